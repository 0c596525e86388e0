"""The default estimator on confounders that its penalised model cannot follow, and in experiments."""

import numpy as np
import pytest
from scipy.special import expit

from relpipe import Dataset, estimate_effects
from relpipe.effects.nuisance import penalised, stack
from relpipe.simulate import graphs
from relpipe.simulate.fields import friends
from relpipe.stats.transforms import standardise

SURFACES = {
    "a triple product": lambda x, mean: np.tanh(2 * x.prod(axis=1)),
    "thresholds": lambda x, mean: 1.0 * (x[:, 0] > 0.7) + ((x[:, 0] < 0) & (x[:, 1] > -0.3) & (x[:, 2] > -1)),
    "a slanted threshold": lambda x, mean: np.sign(x @ [1, -0.5, 0.8]),
    "a region in the peers' values": lambda x, mean: mean(1.0 * ((x[:, 0] > 0) & (x[:, 1] < 0.5))),
}


def confounded(rng, surface, nodes=2000, in_outcome=1.5):
    skeleton, path = friends(graphs.small_world(rng, nodes=nodes, degree=6))
    x = rng.normal(size=(nodes, 3))
    confounder = surface(x, lambda values: skeleton.means(path, values))
    confounder = (confounder - confounder.mean()) / confounder.std()
    t = 1.0 * (rng.random(nodes) < expit(confounder))
    own = t + in_outcome * confounder
    y = own + skeleton.means(path, own) + rng.normal(size=nodes)
    return Dataset.from_arrays(skeleton, {"person": {**dict(zip("abc", x.T)), "t": t, "y": y}})


def errors(data):
    """Of the individual and the total effect."""
    return estimate_effects(data, "t", "y", list("abc")).table.estimate.to_numpy()[[0, -1]] - [1, 2]


@pytest.mark.parametrize("name", SURFACES)
def test_the_learners_remove_confounding_of_any_shape(rng, name):
    individual, total = np.mean([errors(confounded(rng, SURFACES[name])) for _ in range(4)], axis=0)
    assert abs(individual) < 0.1
    assert abs(total) < 0.3


def test_without_the_learners_a_triple_product_confounds(rng, monkeypatch):
    monkeypatch.setattr(stack, "_FEWEST_UNITS", np.inf)
    assert errors(confounded(rng, SURFACES["a triple product"]))[0] > 0.5


def test_a_right_treatment_model_is_enough(rng, monkeypatch):
    """The outcome model is denied its curves and its prognostic score."""
    fit_outcome = penalised.fit_outcome

    def without_curves(setup, link, additive, basis, propensity):
        return fit_outcome(setup, link, additive, basis[:1], propensity)

    monkeypatch.setattr("relpipe.effects.nuisance.models.fit_outcome", without_curves)
    monkeypatch.setattr(stack, "_FEWEST_UNITS", np.inf)
    data = confounded(rng, lambda x, mean: np.abs(x[:, 0]) + np.sin(2 * x[:, 1]), nodes=8000)
    assert estimate_effects(data, "t", "y", list("abc"), method="linear").table.estimate[0] > 1.7
    assert abs(errors(data)[0]) < 0.15


def test_an_effect_that_varies_with_the_propensity_is_averaged_over_all_units(rng):
    skeleton = graphs.small_world(rng, nodes=8000)
    c = rng.normal(size=8000)
    t = 1.0 * (rng.random(8000) < expit(1.2 * c))
    data = Dataset.from_arrays(skeleton, {"person": {"c": c, "t": t, "y": t * c**2 + c + rng.normal(size=8000)}})
    assert estimate_effects(data, "t", "y", ["c"], method="linear").table.estimate[0] < 0.8
    row = estimate_effects(data, "t", "y", ["c"]).table.iloc[0]
    assert row.estimate == pytest.approx(1, abs=0.12)


def test_rare_large_outcomes_in_an_experiment_are_not_fitted_away(rng):
    skeleton, ratios = graphs.regular(rng, degree=8), []
    for _ in range(20):
        t, c = rng.integers(2, size=1000), rng.normal(size=1000)
        y = 20 + c + rng.normal(size=1000) + 500 * (rng.random(1000) < 0.015 * t)
        result = estimate_effects(Dataset.from_arrays(skeleton, {"person": {"c": c, "t": t, "y": y}}), "t", "y", ["c"])
        ratios.append(result.table.estimate[0] / (y[t == 1].mean() - y[t == 0].mean()))
    assert min(ratios) > 0.8
    assert np.mean(ratios) == pytest.approx(1, abs=0.04)


def test_one_treated_unit_gives_an_estimate_near_the_truth(rng):
    skeleton, path = friends(graphs.regular(rng, nodes=600, degree=8))
    for _ in range(10):
        t, c = 1.0 * (np.arange(600) == rng.integers(600)), rng.normal(size=600)
        y = t + 2 * skeleton.means(path, t) + c + rng.normal(size=600)
        result = estimate_effects(Dataset.from_arrays(skeleton, {"person": {"c": c, "t": t, "y": y}}), "t", "y", ["c"])
        assert not abs(result.table.estimate[0] - 1) > 5
        assert not result.table.supported.any()


def test_the_learners_give_one_answer_on_a_sample_of_many_units(rng, monkeypatch):
    monkeypatch.setattr("relpipe.effects.nuisance.folds.LEARNING_UNITS", 1500)
    data = confounded(rng, SURFACES["thresholds"], nodes=4000)
    np.testing.assert_array_equal(errors(data), errors(data))
    assert abs(errors(data)[0]) < 0.12


@pytest.mark.parametrize("edge", [lambda a, b, mean: a - 0.5 * b + mean > 0, lambda a, b, mean: a**2 + b**2 < 1.8])
def test_the_interval_shows_what_a_sharp_edge_leaves(rng, edge):
    skeleton, path = friends(graphs.small_world(rng, nodes=2000))
    covered = 0
    for _ in range(4):
        a, b, noise = rng.normal(size=(3, 2000))
        confounder = 4.0 * edge(a, b, skeleton.means(path, b)) - 2
        t = 1.0 * (rng.random(2000) < expit(confounder))
        data = Dataset.from_arrays(skeleton, {"person": {"a": a, "b": b, "t": t, "y": t + confounder + noise}})
        row = estimate_effects(data, "t", "y", ["a", "b"]).rows[0]
        covered += row["ci_low"] < 1 < row["ci_high"]
    assert covered >= 3


def test_many_covariates_leak_no_noise_into_the_fit(rng, monkeypatch):
    """Forty covariates and their peers' summaries are 200 columns. The noise has a variance of 1."""
    noises, fit_outcome = [], penalised.fit_outcome

    def recorded(*arguments):
        outcome = fit_outcome(*arguments)
        noises.append(outcome.fit.ridge.noise)
        return outcome

    monkeypatch.setattr("relpipe.effects.nuisance.models.fit_outcome", recorded)
    skeleton = graphs.small_world(rng, nodes=2000, degree=6)
    covariates = {f"x{number}": rng.normal(size=2000) for number in range(40)}
    confounder = sum(covariates.values()) / np.sqrt(40)
    t = 1.0 * (rng.random(2000) < expit(confounder))
    columns = {**covariates, "t": t, "y": t + confounder + rng.normal(size=2000)}
    estimate_effects(Dataset.from_arrays(skeleton, {"person": columns}), "t", "y", list(covariates))
    assert noises[-1] == pytest.approx(1, abs=0.1)


def test_an_effect_on_those_who_are_seldom_treated_is_covered(rng):
    skeleton = graphs.small_world(rng, nodes=2000, degree=6)
    covered = []
    for _ in range(25):
        x = rng.normal(size=2000)
        t, effects = 1.0 * (rng.random(2000) < expit(2 * x - 1)), np.maximum(-x, 0)
        data = Dataset.from_arrays(skeleton, {"person": {"x": x, "t": t, "y": x + t * effects + rng.normal(size=2000)}})
        row = estimate_effects(data, "t", "y", "x").table.iloc[0]
        covered.append(row.ci_low < effects.mean() < row.ci_high)
    assert np.mean(covered) >= 0.8


def test_the_peers_many_summaries_do_not_shrink_the_units_own_confounders(rng):
    """Twenty covariates give 100 columns, which is too many for 300 units to leave unpenalised."""
    skeleton, estimates = graphs.small_world(rng, nodes=300, degree=6), []
    for _ in range(15):
        covariates = {f"x{number}": rng.normal(size=300) for number in range(20)}
        confounder = sum(covariates.values()) / np.sqrt(20)
        t = 1.0 * (rng.random(300) < expit(confounder))
        columns = {**covariates, "t": t, "y": t + confounder + rng.normal(size=300)}
        data = Dataset.from_arrays(skeleton, {"person": columns})
        estimates.append(estimate_effects(data, "t", "y", list(covariates)).table.estimate[0])
    assert np.mean(estimates) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("recorded", "acting"), [(np.exp, np.positive), (np.positive, np.square)])
def test_twenty_covariates_that_each_bend_a_little_are_adjusted_for(rng, recorded, acting):
    scores = rng.normal(size=(20, 3000))
    confounder = standardise(acting(scores).sum(axis=0))
    t = 1.0 * (rng.random(3000) < expit(confounder))
    covariates = {f"x{number}": recorded(column) for number, column in enumerate(scores)}
    columns = {**covariates, "t": t, "y": t + confounder + rng.normal(size=3000)}
    data = Dataset.from_arrays(graphs.small_world(rng, nodes=3000, degree=6), {"person": columns})
    assert estimate_effects(data, "t", "y", list(covariates)).table.estimate[0] == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize(
    "surface",
    [
        lambda x: np.cos(1.5 * standardise(x.sum(axis=0))),
        lambda x: x[:8].sum(axis=0) * x[8:].sum(axis=0),
        lambda x: x[-1] * x[-2] * x[-3],
        lambda x: np.sum(x[:7] * x[7:14], axis=0),
    ],
    ids=["a curve in their sum", "a product of two sums", "a product of three", "seven products"],
)
def test_an_interaction_among_fifteen_covariates_is_adjusted_for(rng, surface):
    values = rng.normal(size=(15, 1500))
    confounder = standardise(surface(values))
    t = 1.0 * (rng.random(1500) < expit(confounder))
    covariates = {f"x{number}": column for number, column in enumerate(values)}
    columns = {**covariates, "t": t, "y": t + confounder + rng.normal(size=1500)}
    data = Dataset.from_arrays(graphs.small_world(rng, nodes=1500, degree=6), {"person": columns})
    result = estimate_effects(data, "t", "y", list(covariates), peer_covariates=[])
    assert result.table.estimate[0] == pytest.approx(1, abs=0.2)


def test_a_units_rank_among_its_peers_is_adjusted_for(rng):
    skeleton, path = friends(graphs.small_world(rng, nodes=3000, degree=6, rewiring=0.5))
    x = rng.normal(size=3000)
    units, peers = skeleton.terminal_sets(path).nonzero()
    rank = standardise(np.bincount(units, x[units] > x[peers], 3000) / np.maximum(skeleton.counts(path), 1))
    t = 1.0 * (rng.random(3000) < expit(rank))
    data = Dataset.from_arrays(skeleton, {"person": {"x": x, "t": t, "y": t + 3 * rank + rng.normal(size=3000)}})
    assert estimate_effects(data, "t", "y", "x").table.estimate[0] == pytest.approx(1, abs=0.12)


def test_a_treatment_that_many_units_share_is_not_learned_by_heart(rng):
    """Six covariates tell 100 actors apart, and every fold of the films holds most of the actors."""
    for _ in range(3):
        traits = rng.normal(size=(6, 100))
        actors = {"id": range(100), "t": 1.0 * (rng.random(100) < expit(traits[0])), **dict(zip("abcdef", traits))}
        casts = np.array([rng.choice(100, 3, replace=False) for _ in range(1500)])
        films = {"id": range(1500), "y": (actors["t"] + traits[0])[casts].mean(axis=1) + rng.normal(size=1500)}
        roles = {"film": np.arange(1500).repeat(3), "actor": casts.ravel()}
        data = Dataset.from_tables(
            {"film": {"table": films}, "actor": {"table": actors}},
            {"role": {"table": roles, "between": {"film": "film", "actor": "actor"}}},
        )
        total = estimate_effects(data, "role.t", "y", [f"role.{name}" for name in "abcdef"]).table.iloc[-1]
        assert total.std_error < 0.25
        assert total.estimate == pytest.approx(1, abs=0.5)
