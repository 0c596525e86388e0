"""Averaging over normal priors, against the joint normal distribution of coefficients and outcomes."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from relpipe.stats.prior_averaging import average_priors, simplest_combinations


def test_posterior_matches_dense_gaussian_algebra(rng):
    columns, outcome, noise = rng.normal(size=(25, 3)), rng.normal(size=25), 0.7
    factors = [np.zeros((3, 0)), 0.3 * rng.normal(size=(3, 1)), 0.3 * rng.normal(size=(3, 3))]
    priors = np.array([0.2, 0.3, 0.5])
    likelihoods, means, second_moments = [], [], []
    for factor in factors:
        prior = factor @ factor.T
        marginal = columns @ prior @ columns.T + noise * np.eye(25)
        gain = prior @ columns.T @ np.linalg.inv(marginal)
        likelihoods.append(stats.multivariate_normal(cov=marginal).pdf(outcome))
        means.append(gain @ outcome)
        second_moments.append(prior - gain @ columns @ prior + np.outer(means[-1], means[-1]))
    probabilities = priors * likelihoods / (priors @ likelihoods)
    mean = probabilities @ means

    posterior = average_priors(columns.T @ columns, columns.T @ outcome, noise, factors, priors)
    assert posterior.probabilities == pytest.approx(probabilities)
    assert posterior.means == pytest.approx(np.array(means))
    assert posterior.smoother @ columns.T @ outcome == pytest.approx(mean)
    assert posterior.covariance == pytest.approx(np.tensordot(probabilities, second_moments, 1) - np.outer(mean, mean))


def test_a_few_groups_get_every_combination_of_priors():
    chosen = simplest_combinations([2, 1, 3, 2])
    assert chosen[0] == [0, 0, 0, 0]
    assert sorted(map(tuple, chosen)) == list(product(range(2), range(1), range(3), range(2)))


def test_many_groups_get_the_combinations_with_few_departures():
    every = product(*map(range, [3, 2] * 5))
    expected = [chosen for chosen in every if np.count_nonzero(chosen) <= 4]
    assert sorted(map(tuple, simplest_combinations([3, 2] * 5))) == expected
