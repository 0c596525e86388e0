"""Bayesian model averaging over normal priors for a few columns that are added to a regression.

The rest of the regression is profiled out. Each prior is given by a factor ``F``: the coefficients are ``F`` times
independent standard normals, so a factor with no column leaves the columns out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

_MOST_COMBINATIONS = 2_000  # a limit on time and memory


class Posterior(NamedTuple):
    """The coefficients have mean ``smoother @ moment``. ``means`` has a row for each prior, given that prior."""

    smoother: np.ndarray
    covariance: np.ndarray
    probabilities: np.ndarray
    means: np.ndarray


def average_priors(
    gram: np.ndarray, moment: np.ndarray, noise: float, factors: Sequence[np.ndarray], priors: np.ndarray
) -> Posterior:
    """``gram`` and ``moment`` are the columns' ``X'X`` and ``X'y``, and ``noise`` is the noise's variance."""
    smoothers, log_determinants = [], []
    for factor in factors:
        precision = np.eye(factor.shape[1]) + factor.T @ gram @ factor / noise
        smoothers.append(factor @ np.linalg.solve(precision, factor.T) / noise)
        log_determinants.append(np.linalg.slogdet(precision)[1])
    means = np.array(smoothers) @ moment
    probabilities = softmax(np.log(priors) + (means @ moment / noise - log_determinants) / 2)
    smoother = np.tensordot(probabilities, smoothers, 1)
    deviations = means - probabilities @ means
    return Posterior(smoother, noise * smoother + (deviations.T * probabilities) @ deviations, probabilities, means)


def simplest_combinations(counts: Sequence[int]) -> list[list[int]]:
    """The ways to choose one prior for each group of columns, where the groups have ``counts`` priors.

    Those that depart least from each group's first prior come first. If they are too many, the number of departures
    is limited, as a model's size often is in averaging.
    """

    def with_departures(number: int) -> Iterator[list[int]]:
        for departing in combinations(range(len(counts)), number):
            choices = [range(1, count) if group in departing else [0] for group, count in enumerate(counts)]
            yield from map(list, product(*choices))

    kept: list[list[int]] = []
    for number in range(len(counts) + 1):
        further = list(islice(with_departures(number), _MOST_COMBINATIONS + 1))
        if len(kept) + len(further) > _MOST_COMBINATIONS:
            break
        kept += further
    return kept
