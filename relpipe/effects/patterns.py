"""Signs in the residuals of what additive splines and products miss."""

from __future__ import annotations

from itertools import combinations

import numpy as np

_MAX_ROWS = 30_000
_CELLS, _FINE_CELLS = 7, 32
_WINDOW, _JUMP = 0.05, 3.9  # the share of rows on each side of a jump, and its least size in standard errors


def _binned(covariates: np.ndarray, bins: int) -> list[np.ndarray]:
    edges = np.sort(covariates, axis=0)[np.arange(1, bins) * len(covariates) // bins]
    return [np.searchsorted(own, column) for own, column in zip(edges.T, covariates.T)]


def _surprise(cells: np.ndarray, residual: np.ndarray) -> float:
    """How many standard deviations more of the residual the cells' means hold than chance would give them."""
    sums, squares = np.bincount(cells, residual), np.bincount(cells, residual**2)
    # With a rare outcome most cells hold no event, and against their own spread alone all would look surprising.
    squares = np.maximum(squares, 0.5 * np.bincount(cells) * np.mean(residual**2))
    shares = sums[squares > 0] ** 2 / squares[squares > 0]
    return float((shares.sum() - len(shares)) / np.sqrt(2 * max(len(shares), 1)))


def unexplained(covariates: np.ndarray, residual: np.ndarray) -> tuple[list[tuple[int, int]], bool]:
    """The pairs of covariates on whose plane the residual has a pattern, strongest first, and whether there is any."""
    step = -(-len(residual) // _MAX_ROWS)
    covariates, residual = covariates[::step], residual[::step] - residual[::step].mean()
    coarse = _binned(covariates, _CELLS)
    pairs = {
        (a, b): _surprise(coarse[a] * _CELLS + coarse[b], residual) for a, b in combinations(range(len(coarse)), 2)
    }
    found = sorted((pair for pair in pairs if pairs[pair] > 3.5), key=pairs.__getitem__, reverse=True)
    return found, bool(found) or any(_is_rough(column, residual) for column in covariates.T)


def _is_rough(column: np.ndarray, residual: np.ndarray) -> bool:
    """Whether the residual has a fine pattern along a covariate, or a jump at one value."""
    order, width = np.argsort(column, kind="stable"), max(int(_WINDOW * len(column)), 20)
    cells, residual = _binned(column[order, None], _FINE_CELLS)[0], residual[order]
    sums, squares, middle = np.cumsum(residual), np.cumsum(residual**2), column[order[width:-width]]
    change = sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width]
    spread = np.maximum(squares[2 * width :] - squares[: -2 * width], 2 * width * squares[-1] / len(column))
    is_cut = middle < column[order[width + 1 : 1 - width]]
    return bool(np.any(is_cut & (change**2 > _JUMP**2 * spread))) or _surprise(cells, residual) > 3
