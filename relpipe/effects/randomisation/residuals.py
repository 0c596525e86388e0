"""The focal units' outcomes as scores, less what the held treatments and the covariates explain.

Nothing here sees a free treatment or another unit's outcome. So under the null the scores are the same for every
assignment in the reference set, and no choice made here can change a test's level.

References
----------
Rosenbaum (2002). Covariance adjustment in randomized experiments and observational studies. Statistical Science 17.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from relpipe.effects.problem import Problem
from relpipe.stats.groups import without_group_effects
from relpipe.stats.noise_shape import is_continuous
from relpipe.stats.tall_matrices import residualise
from relpipe.stats.transforms import is_constant, normal_scores, numbered, standardise, winsorise

_WINSORISED = (0.05, 0.95)  # the quantiles at which residuals are cut off while the regression is fitted
_REFITS = 3  # a limit on time


def outcome_scores(problem: Problem, focal: np.ndarray, own: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """A score for each focal unit, with a mean square of 1, or 0 if nothing is left to explain.

    ``focal`` marks rows of the problem. ``own`` has those units' held treatments, and ``expected`` their exposures'
    expectations. A continuous outcome gives the normal scores of its residuals, each over the spread in its own arm,
    so that neither heavy tails nor varying direct effects drown a spillover. Others give winsorised residuals.
    """
    outcome = problem.outcome[focal]
    if is_constant(outcome):
        return np.zeros(len(outcome))
    groups = [numbered(labels[focal]) for labels in problem.fixed_effects]
    blocks = [_within(block, groups) for block in _regressors(problem, focal, own, expected)]

    def residuals_of(values: np.ndarray) -> np.ndarray:
        return _best_residuals(_within(values[:, None], groups), blocks)

    if is_continuous(outcome):
        are_arms = own.size and np.isin(own, (0, 1)).all()
        arms = own @ np.arange(1, own.shape[1] + 1) if are_arms else np.zeros(len(outcome))
        members = [np.flatnonzero(arms == arm) for arm in np.unique(arms)]
        fitted = np.empty(len(outcome))
        for rows in members:
            fitted[rows] = np.median(outcome[rows])
        for _ in range(_REFITS):
            pulled_in = fitted + _clipped(outcome - fitted, members)
            fitted = pulled_in - residuals_of(pulled_in)
        scores = residuals_of(_rank_scores(outcome - fitted, members))
    else:
        scores = residuals_of(winsorise(outcome))
    if np.abs(scores).max() < 1e-9:
        return np.zeros(len(outcome))
    if problem.weights is not None:
        scores = scores * problem.weights[focal]
    return standardise(scores)


def _regressors(problem: Problem, focal: np.ndarray, own: np.ndarray, expected: np.ndarray) -> list[np.ndarray]:
    """Blocks of columns, the likeliest to matter first. A missing covariate is filled from the focal units alone."""
    covariates = [replace(covariate, values=covariate.values[focal]) for covariate in problem.covariates]
    of_focal = replace(problem, outcome=problem.outcome[focal], covariates=covariates)
    columns, is_own = standardise(of_focal.covariate_matrix()), of_focal.covariate_is_own()
    own_columns = columns[:, is_own]
    interactions = (own[:, :, None] * own_columns[:, None, :]).reshape(len(own), -1)
    blocks = [own, own_columns, expected, interactions, columns[:, ~is_own], own_columns**2]
    return [standardise(block) for block in blocks if block.size]


def _within(columns: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """The columns less their means, and less their group means for each fixed effect in turn."""
    for labels in groups:
        columns = without_group_effects(columns, labels)
    return columns - columns.mean(axis=0)


def _best_residuals(centred: np.ndarray, blocks: list[np.ndarray]) -> np.ndarray:
    """Least-squares residuals on the blocks, each taken in turn if it lowers the generalised cross-validation error."""
    size = len(centred)
    best, least_error = centred, np.sum(centred**2) / (size - 1) ** 2
    taken: list[np.ndarray] = []
    for block in blocks:
        residuals, rank = residualise(centred, *taken, block)
        if 2 * (rank + 1) > size:  # near an exact fit the criterion is too noisy to trust
            continue
        error = np.sum(residuals**2) / (size - 1 - rank) ** 2
        if error < least_error * (1 - 1e-9):
            best, least_error = residuals, error
            taken.append(block)
    return best[:, 0]


def _clipped(residuals: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """The residuals, winsorised within each arm."""
    clipped = np.empty(len(residuals))
    for rows in members:
        clipped[rows] = np.clip(residuals[rows], *np.quantile(residuals[rows], _WINSORISED))
    return clipped


def _rank_scores(residuals: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """Normal scores within each arm, over its standard deviation. The pooled variance counts as one more residual."""
    squares = _clipped(residuals, members) ** 2
    scores = np.zeros(len(residuals))
    for rows in members if squares.any() else ():
        relative_variance = (squares[rows].sum() / squares.mean() + 1) / (len(rows) + 1)
        scores[rows] = normal_scores(residuals[rows]) / np.sqrt(relative_variance)
    return scores
