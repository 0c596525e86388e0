"""The default estimator where spillover travels, follows a count, or is mimicked by hidden homophily."""

import numpy as np
import pytest
from scipy.special import expit

from relpipe import Dataset, estimate_effects
from relpipe.effects.extensions.further_ties import Walks
from relpipe.effects.options import EffectsOptions
from relpipe.effects.preparation import prepare
from relpipe.effects.wording import HOMOPHILY_FOUND
from relpipe.simulate import graphs
from relpipe.simulate.fields import friends
from relpipe.simulate.spillover import spillover
from tests.effects.common import ends


def draw(nodes=3000, graph=graphs.small_world, seed=0, **options):
    rng = np.random.default_rng(seed)
    return spillover(graph(rng, nodes=nodes), rng, **{"design": "bernoulli", "confounding": 0} | options)


def fit(data, **options):
    return estimate_effects(data, "t", "y", **options)


def total(result):
    return result.table.set_index("estimand").loc["total"]


def finds_homophily(result):
    return any(note.startswith(HOMOPHILY_FOUND) for note in result.notes)


def test_walks_match_dense_powers(rng):
    data = draw(200)
    problem = prepare(
        data, EffectsOptions(treatment="t", outcome="y", population="c1 > -1"), plain=False, adjusted=True
    )
    ties = data.skeleton.terminal_sets(problem.exposure.path).toarray()
    mean = ties / ties.sum(axis=1, keepdims=True)
    weights = np.array([[1, 0, 0], [0, 0.5, 0.25]])
    terms = Walks(problem, problem.exposure.path, weights).terms(np.eye(200))
    near = np.column_stack([np.eye(200)[problem.rows].ravel(), mean[problem.rows].ravel()])
    for term, of_term in enumerate(weights):
        far = sum(weight * np.linalg.matrix_power(mean, power) for power, weight in enumerate(of_term, 2))
        far = far[problem.rows].ravel()
        removed = far - terms[:, :, term].ravel()
        returning = np.linalg.lstsq(near, removed)[0]
        assert near @ returning == pytest.approx(removed, abs=1e-10)
        assert returning == pytest.approx(np.linalg.lstsq(near, far)[0], abs=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"contagion": 0.5, "individual": 2, "peer": 2},
        {"two_ties": 4, "peer": 4},
        {"exposure": "count", "graph": graphs.erdos_renyi},
    ],
    ids=["contagion", "two ties", "count"],
)
def test_the_total_is_recovered_and_its_parts_sum_to_it(options):
    data = draw(**options)
    result = fit(data)
    truth = data.truth["effects"]
    assert total(result).ci_low < truth["total"] < total(result).ci_high
    assert total(result).estimate == pytest.approx(truth["total"], rel=0.15)
    assert result.table.estimate[10] == pytest.approx(truth["peer"][-1], rel=0.15)
    assert result.by_distance.distance.tolist() == ["own", "1 tie", "2 ties", "3 or more ties"]
    assert result.by_distance.estimate.sum() == pytest.approx(total(result).estimate)


def test_a_declared_reach_sets_the_distances():
    data = draw(two_ties=4)
    direct, far = fit(data, reach=1), fit(data, reach=3)
    assert direct.by_distance.distance.tolist() == ["own", "1 tie"]
    assert far.by_distance.distance.tolist() == ["own", "1 tie", "2 ties", "3 ties"]
    assert total(direct).ci_high < 6
    assert total(far).ci_low < 6 < total(far).ci_high
    assert total(direct).std_error < total(far).std_error
    assert far.by_distance.estimate.sum() == pytest.approx(total(far).estimate)


@pytest.mark.parametrize("options", [{"exposure": "none"}, {"exposure": {"column": "c1"}}, {"method": "linear"}])
def test_a_reach_that_cannot_apply_is_noted(options):
    result = fit(draw(150), reach=2, **options)
    assert any("`reach`" in note for note in result.notes)
    assert "2 ties" not in [row["distance"] for row in result.distances]


@pytest.mark.parametrize("graph", [graphs.small_world, graphs.erdos_renyi])
def test_most_of_the_bias_of_hidden_homophily_is_removed(graph):
    estimates = []
    for seed in range(4):
        data = draw(graph=graph, seed=seed, design="observational", hidden_in_treatment=1, hidden_in_outcome=1)
        result = fit(data)
        assert finds_homophily(result)
        estimates.append([ends(result), ends(fit(data, method="linear"))])
    bias, naive_bias = np.mean(estimates, axis=0) - [1, 1, 2]
    assert np.all(np.abs(bias) < naive_bias / 4)


def test_a_declared_experiment_has_no_homophily():
    data = draw(1500, design="observational", hidden_in_treatment=1, hidden_in_outcome=1)
    assert finds_homophily(fit(data))
    assert not finds_homophily(fit(data, design="bernoulli"))


def observational(rng, log_odds, outcome):
    """``log_odds`` takes a covariate and the mean over friends. ``outcome`` takes the treatment too."""
    skeleton, path = friends(graphs.small_world(rng, nodes=6000, degree=4, rewiring=0.5))

    def mean(values):
        return skeleton.means(path, values, 0)

    x = rng.normal(size=6000)
    t = 1.0 * (rng.random(6000) < expit(log_odds(x, mean)))
    columns = {"x": x, "t": t, "y": outcome(x, mean, t) + rng.normal(size=6000) / 2}
    return ends(fit(Dataset.from_arrays(skeleton, {"person": columns}), covariates="x", reach=1))


def test_peers_peers_covariates_are_adjusted_for(rng):
    def outcome(x, mean, t):
        return t + mean(t) + 3 * x + 3 * mean(mean(x))

    assert observational(rng, lambda x, mean: 3 * mean(x), outcome) == pytest.approx([1, 1, 2], abs=0.15)


def test_influential_peers_who_are_treated_first_do_not_inflate_the_spillover(rng):
    def outcome(x, mean, t):
        return t + mean(t * (1.5 + x)) + x

    assert observational(rng, lambda x, mean: 1.3 * x - 2, outcome) == pytest.approx([1, 1.5, 2.5], abs=0.2)


def test_a_spillover_that_takes_two_treated_peers_is_found(rng):
    skeleton, path = friends(graphs.preferential_attachment(rng, nodes=4000, edges=1))
    t = 1.0 * (rng.random(4000) < 0.35)
    y = t + 2 * (skeleton.sums(path, t) >= 2) + rng.normal(size=4000) / 2
    result = fit(Dataset.from_arrays(skeleton, {"person": {"t": t, "y": y}}), reach=1)
    assert total(result).estimate == pytest.approx(1 + 2 * np.mean(skeleton.counts(path) >= 2), abs=0.1)


def test_a_dose_that_levels_off_in_each_peer_is_followed(rng):
    skeleton, path = friends(graphs.small_world(rng, nodes=4000, degree=4))
    t = rng.lognormal(0, 0.7, 4000)
    y = t + 3 * skeleton.means(path, np.log(t), 0) + rng.normal(size=4000) / 2
    result = fit(Dataset.from_arrays(skeleton, {"person": {"t": t, "y": y}}), levels=[0.5, 1.5], reach=1)
    assert total(result).estimate == pytest.approx(1 + 3 * np.log(3), abs=0.3)


def test_popularity_on_directed_ties_is_adjusted_for(rng):
    appeal = rng.lognormal(size=2000)
    ties = {"source": np.arange(2000).repeat(3), "target": rng.choice(2000, 6000, p=appeal / appeal.sum())}
    popularity = np.log1p(np.bincount(ties["target"], minlength=2000))
    t = 1.0 * (rng.random(2000) < expit(popularity - 1))
    nodes = {"id": np.arange(2000), "t": t, "y": t + 2 * popularity + rng.normal(size=2000)}
    assert ends(fit(Dataset.from_network(nodes, ties, directed=True)))[0] == pytest.approx(1, abs=0.15)
