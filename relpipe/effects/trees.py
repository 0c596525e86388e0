"""The nodes of a few shallow boosted trees, as proposals for threshold rules."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from relpipe.effects.thresholds import Condition, Rule

QUIET = {"objective": "regression", "verbosity": -1, "num_threads": 1, "force_col_wise": True, "deterministic": True}
_PARAMETERS = {
    **QUIET,
    "max_bin": 63,
    "min_data_in_bin": 1,
    "num_leaves": 4,
    "max_depth": 2,
    "min_data_in_leaf": 10,
    "learning_rate": 0.7,
}
_TREES = 8


def tree_nodes(covariates: np.ndarray, target: np.ndarray, weights: np.ndarray) -> list[Rule]:
    import lightgbm

    booster = lightgbm.Booster(_PARAMETERS, lightgbm.Dataset(covariates, target, weight=weights, params=_PARAMETERS))
    for _ in range(_TREES):
        booster.update()
    return [rule for tree in booster.dump_model()["tree_info"] for rule in _rules(tree["tree_structure"], frozenset())]


def _rules(node: dict[str, Any], path: Rule) -> Iterator[Rule]:
    if "split_feature" in node:
        below, above = (path | {Condition(node["split_feature"], node["threshold"], side)} for side in (False, True))
        yield above
        yield from _rules(node["left_child"], below)
        yield from _rules(node["right_child"], above)
