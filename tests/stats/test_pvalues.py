import numpy as np
import pytest
from scipy import stats

from relpipe.stats.pvalues import (
    harmonic_mean_pvalue,
    holm,
    monte_carlo_pvalue,
    quadratic_form_pvalue,
    two_sided_pvalue,
)


def test_the_tail_of_a_quadratic_form_matches_simulation(rng):
    weights = np.array([3, 1, 0.3, 0.1])
    draws = rng.chisquare(1, (200_000, 4)) @ weights
    assert quadratic_form_pvalue(np.quantile(draws, 0.99), np.diag(weights)) == pytest.approx(0.01, rel=0.1)


def test_a_monte_carlo_pvalue_counts_the_statistic_and_its_ties():
    assert monte_carlo_pvalue(0.1 + 0.2, np.array([0.1, 0.2, 0.3])) == 2 / 4


def test_holm_equals_a_worked_example():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03])), [0.06, 0.03, 0.06])


@pytest.mark.parametrize("weights", [[1, 1], [1, 9]])
def test_the_harmonic_mean_s_pvalue_is_its_rank_among_independent_draws(rng, weights):
    draws = stats.hmean(rng.random((200_000, 2)), weights=weights, axis=1)
    for pvalues in ([0.03, 0.15], [0.6, 0.2], [1, 1]):
        expected = np.mean(draws <= stats.hmean(pvalues, weights=weights))
        assert harmonic_mean_pvalue(np.array(pvalues), np.array(weights)) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("statistic", [-50, -4, -1.8, 0.3, 2.2, 6])
def test_equal_scales_give_the_usual_two_sided_pvalue(statistic):
    assert two_sided_pvalue(statistic, 2, 2) == pytest.approx(2 * stats.norm.sf(abs(statistic)), rel=1e-4, abs=1e-290)


@pytest.mark.parametrize("statistic", [-3, -1.8, 0.5, 2.2])
def test_the_two_sided_pvalue_is_the_null_chance_of_as_large_a_bayes_factor(statistic):
    quantiles = stats.halfnorm.ppf((np.arange(500) + 0.5) / 500)
    means = np.concatenate([-3 * quantiles, 12 * quantiles])
    scores, step = np.linspace(-6, 6, 4001, retstep=True)
    factors = np.exp(np.append(scores, statistic)[:, None] * means - means**2 / 2).mean(axis=1)
    chance = step * stats.norm.pdf(scores) @ (factors[:-1] >= factors[-1])
    assert two_sided_pvalue(statistic, 3, 12) == pytest.approx(chance, rel=0.02)
