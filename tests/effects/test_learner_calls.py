"""The general learners are called only for a real lack of fit."""

import numpy as np
import pytest
from scipy.special import expit

from relpipe import Dataset
from relpipe.effects.nuisance import stack
from relpipe.simulate import graphs
from relpipe.stats.averaged_regression import Prediction
from tests.effects.common import effects


def dataset(rng, outcome):
    a, b, c, noise = rng.normal(size=(4, 1000))
    t = 1.0 * (rng.random(1000) < expit(a))
    columns = {"a": a, "b": b, "c": c, "t": t, "y": outcome(t + a + noise)}
    return Dataset.from_arrays(graphs.small_world(rng, nodes=1000), {"person": columns})


@pytest.fixture
def trainings(monkeypatch):
    """The calls of the only learner, which always proposes the product of the first three features."""
    calls = []

    def learner(task, rng):
        calls.append(task)
        return Prediction(task.all_features[:, :3].prod(axis=1), np.zeros(len(task.all_features)))

    def learn_nothing(task, rng):
        return Prediction(*np.zeros((2, len(task.all_features))))

    monkeypatch.setattr(stack, "LEARNERS", {"rules": learn_nothing, "network": learner})
    return calls


def test_noise_that_grows_with_the_mean_calls_no_learner(rng, monkeypatch, trainings):
    monkeypatch.setattr(stack, "_lack_of_fit", lambda *_: None)
    monkeypatch.setattr("relpipe.effects.nuisance.models.stacking_share", lambda *_: 0.0)  # its own scale leads
    effects(dataset(rng, lambda line: np.exp(line / 1.5)), ["a", "b", "c"], peer_covariates=[])
    assert not trainings


def test_a_term_that_is_in_the_log_odds_model_has_no_score(rng, monkeypatch):
    data = dataset(rng, lambda line: expit(3 * line))
    covariate = data.column("person", "a").values
    correlations = []

    def correlate(candidates, ridge, residual, treatment_residual):
        weighted = covariate * ridge.centring.root_weights
        correlations.append(weighted @ residual / np.linalg.norm(weighted) / np.linalg.norm(residual))

    monkeypatch.setattr(stack, "find_lack_of_fit", correlate)
    monkeypatch.setattr("relpipe.effects.nuisance.models.stacking_share", lambda *_: 1.0)  # the log-odds lead
    effects(data, ["a", "b", "c"], peer_covariates=[])
    assert correlations == [pytest.approx(0, abs=1e-6)]
