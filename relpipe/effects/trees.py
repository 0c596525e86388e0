"""Finding what additive splines and products miss: surfaces in two covariates, and steps, which boosted trees
locate.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

QUIET = {"objective": "regression", "verbosity": -1, "num_threads": 1, "force_col_wise": True, "deterministic": True}
_PARAMETERS = {
    **QUIET,
    "max_bin": 1023,
    "min_data_in_bin": 1,
    "num_leaves": 4,
    "max_depth": 2,
    "min_data_in_leaf": 10,
    "learning_rate": 0.7,
}
_MAX_ROWS = 30_000
_TREES = 20
_CELLS, _FINE_CELLS = 7, 32
Rule = frozenset[tuple[int, float, bool]]  # a covariate, a threshold, and whether the value is above it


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
    return found, bool(found) or any(_surprise(cells, residual) > 3 for cells in _binned(covariates, _FINE_CELLS))


def steps(covariates: np.ndarray, target: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """An indicator for each node of a few shallow boosted trees."""
    import lightgbm

    step = -(-len(target) // _MAX_ROWS)
    weights = None if weights is None else weights[::step]
    rows = lightgbm.Dataset(covariates[::step], target[::step], weight=weights, params=_PARAMETERS)
    booster = lightgbm.Booster(_PARAMETERS, rows)
    for _ in range(_TREES):
        booster.update()
    trees = (tree["tree_structure"] for tree in booster.dump_model()["tree_info"])
    rules = dict.fromkeys(rule for tree in trees for rule in _rules(tree, frozenset()))
    columns = [np.logical_and.reduce([(covariates[:, at] > cut) == above for at, cut, above in rule]) for rule in rules]
    return np.array(columns, dtype=bool).reshape(len(rules), len(target)).T


def _rules(node: dict[str, Any], path: Rule) -> Iterator[Rule]:
    if "split_feature" in node:
        below, above = (path | {(node["split_feature"], node["threshold"], side)} for side in (False, True))
        yield above
        yield from _rules(node["left_child"], below)
        yield from _rules(node["right_child"], above)
