"""A likelihood for a target with tied values, such as a count, an amount with many zeros, or a rating.

Given an index x of its causes, the target takes its level y with a probability proportional to

    f(y) exp(b(x) y + c(x) y^2 + d(x) [y is the lowest]),

where f is free, and b, c and d are quadratic. So its mean, its spread and its share of zeros each follow the index in
their own way. With b alone this is a generalised linear model whose family is estimated. It is fitted as a log-linear
model of the table of index by level, so that the time hardly depends on the number of rows. This is relpipe's own.
"""

from __future__ import annotations

import numpy as np

from relpipe.stats.transforms import normal_scores, numbered, standardise

# The table's size is a cap on the time. The two likelihoods that are compared lose about as much by its coarseness.
_INDEX_POINTS = 24
_LEVELS_PER_DEVIATION = 3  # of the target's normal scores
_MOST_DEVIATIONS = 2.5  # values further out share a level

_RIDGE = 1e-2  # keeps the steps finite where the index separates the levels
_MAX_NEWTON_STEPS = 25  # a cap on the time; the tolerance is usually met first
_NEWTON_TOLERANCE = 0.01  # on the squared Newton decrement, which is twice the log-likelihood still to be gained


def ordered_levels(target: np.ndarray) -> np.ndarray:
    """Each row's level, from 0 up. Equal values share a level, and so do rare values that are close in rank."""
    scores = np.clip(normal_scores(target), -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    return numbered(np.round(scores * _LEVELS_PER_DEVIATION))


def ordered_correction(target: np.ndarray, levels: np.ndarray, fitted: np.ndarray) -> float:
    """The log-likelihood gained, for each row, by this model in place of a normal one, with ``fitted`` as the index.

    Each model is measured against its own fit with no index. The coefficients beyond the one slope that both have are
    charged for as in AIC. BIC would make a first cause far dearer than any other.
    """
    index = standardise(np.round(fitted, 9))  # rounding error in a constant fit would reveal the target
    if not index.any() or not levels.any():
        return 0.0
    points = np.linspace(index.min(), index.max(), _INDEX_POINTS)
    table = _cross_tabulate(index, points, levels)
    values = np.bincount(levels, standardise(target)) / np.bincount(levels)

    of_level = np.column_stack([values, values**2, values == values[0]])[:, : len(values) - 1]
    of_index = np.column_stack([points, points**2])
    associations = np.einsum("ia,kb->ikab", of_index, of_level).reshape(*table.shape, -1)
    gain = _log_likelihood_ratio(table, associations) - (associations.shape[2] - 1)

    moments = np.cov(np.repeat(points, len(values)), np.tile(values, len(points)), aweights=table.ravel())
    r_squared = moments[0, 1] ** 2 / (moments[0, 0] * moments[1, 1])
    return float(gain / len(target) + np.log(max(1 - r_squared, 1e-12)) / 2)


def _cross_tabulate(index: np.ndarray, points: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The counts of points by levels. A row is shared between the points on either side, so the table has no jumps."""
    place = (index - points[0]) / (points[1] - points[0])
    below = np.minimum(place.astype(int), len(points) - 2)
    share_above = np.clip(place - below, 0, 1)
    n_levels = levels.max() + 1
    cells = below * n_levels + levels
    n_cells = len(points) * n_levels
    counts = np.bincount(cells, 1 - share_above, n_cells) + np.bincount(cells + n_levels, share_above, n_cells)
    return counts.reshape(len(points), n_levels)


def _log_likelihood_ratio(table: np.ndarray, associations: np.ndarray) -> float:
    """The gain over independence of a multinomial logit of the column given the row, by Newton's method.

    ``associations`` holds the regressors of each cell, and each column of the table also has an intercept.
    """
    n_rows, n_columns = table.shape
    intercepts = np.broadcast_to(np.eye(n_columns), (n_rows, n_columns, n_columns))
    design = np.concatenate([intercepts, associations], axis=2)
    flat_design = design.reshape(table.size, -1)
    row_totals = table.sum(axis=1)

    log_chances = _normalised(np.broadcast_to(np.log(table.sum(axis=0)), table.shape))
    independent = log_likelihood = np.sum(table * log_chances)
    for _ in range(_MAX_NEWTON_STEPS):
        chances = np.exp(log_chances)
        expected = (chances * row_totals[:, None]).ravel()
        row_means = np.einsum("ik,ikp->ip", chances, design)
        gradient = (table.ravel() - expected) @ flat_design
        information = (flat_design.T * expected) @ flat_design - (row_means.T * row_totals) @ row_means
        step = np.linalg.solve(information + _RIDGE * np.eye(len(gradient)), gradient)
        while step @ gradient >= _NEWTON_TOLERANCE:
            proposed = _normalised(log_chances + design @ step)
            if np.sum(table * proposed) > log_likelihood:
                break
            step /= 2
        else:
            break
        log_chances = proposed
        log_likelihood = np.sum(table * log_chances)
    return float(log_likelihood - independent)


def _normalised(log_weights: np.ndarray) -> np.ndarray:
    """The logarithms of each row's weights as shares of their sum. SciPy's checks take longer than a small table."""
    shifted = log_weights - log_weights.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
