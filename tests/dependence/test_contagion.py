"""The test of contagion against hidden causes."""

import numpy as np
import pytest

from relpipe import Dataset, InputError, contagion_test
from relpipe.dependence import contagion
from relpipe.simulate.fields import field, friends
from relpipe.simulate.graphs import preferential_attachment, small_world
from relpipe.simulate.layers import layers


def of(skeleton, **columns):
    return Dataset.from_arrays(skeleton, {"person": columns})


@pytest.mark.parametrize("graph", [small_world, preferential_attachment])
def test_the_statistic_is_standard_normal_on_a_strong_gaussian_markov_field(rng, graph):
    skeleton, path = friends(graph(rng, nodes=500))
    ties = skeleton.terminal_sets(path).toarray()
    covariance = np.linalg.inv(np.diag(ties.sum(axis=1)) - 0.9 * ties)
    draws = rng.normal(size=(200, 500)) @ np.linalg.cholesky(covariance).T
    results = [contagion_test(of(skeleton, y=y), "y") for y in draws]
    statistics = [result.statistic for result in results]
    assert np.mean([result.pvalue < 0.05 for result in results]) < 0.09
    assert abs(np.mean(statistics)) < 0.3
    assert np.std(statistics) == pytest.approx(1, abs=0.15)


def test_hidden_causes_are_found_and_the_papers_contagion_is_not(rng):
    skeleton = small_world(rng, nodes=6000, degree=4, rewiring=0.5)
    assert contagion_test(layers(skeleton, rng, mechanism="hidden"), "y", ["c", "t"]).pvalue < 0.001
    assert contagion_test(layers(skeleton, rng), "y", ["c", "t"]).pvalue > 0.01
    trait = field(skeleton, rng, sar=0.9)
    noisy_copy = of(skeleton, y=trait + rng.normal(size=6000), trait=trait)
    assert contagion_test(noisy_copy, "y").pvalue < 0.001
    assert contagion_test(noisy_copy, "y", "trait").pvalue > 0.01


def test_the_likeness_at_one_tie_predicts_the_score_under_a_cause_on_each_tie(rng, monkeypatch):
    calls = []
    monkeypatch.setattr(contagion, "two_sided_pvalue", lambda *arguments: calls.append(arguments) or 0.5)
    skeleton, path = friends(small_world(rng, nodes=5000, degree=6, rewiring=1))
    ends = skeleton.incidence(path.steps[0])
    for _ in range(10):
        y = ends @ rng.normal(size=ends.shape[1]) / np.sqrt(ends.sum(axis=1)) + rng.normal(size=5000) / 2
        contagion_test(of(skeleton, y=y), "y")
    statistic, below, _ = np.mean(calls, axis=0)
    assert -statistic == pytest.approx(below, rel=0.2)


def test_units_near_a_missing_value_are_counted_and_bad_questions_refused(rng):
    skeleton = small_world(rng, nodes=300, degree=4, rewiring=0)
    data = of(skeleton, y=np.append(np.nan, rng.normal(size=299)))
    assert contagion_test(data, "y").n == 295
    assert "5 of 300" in contagion_test(data, "y").note
    with pytest.raises(InputError, match="units themselves"):
        contagion_test(data, "y", ["friend.y"])
