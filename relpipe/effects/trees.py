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
    "bin_construct_sample_cnt": 1_000,
    "num_leaves": 4,
    "max_depth": 2,
    "min_data_in_leaf": 10,
    "learning_rate": 0.7,
}


class Trees:
    """The covariates are binned once, for any number of targets."""

    def __init__(self, covariates: np.ndarray, weights: np.ndarray) -> None:
        import lightgbm

        self.rows = lightgbm.Dataset(covariates, np.zeros(len(weights)), weight=weights, params=_PARAMETERS)

    def nodes(self, target: np.ndarray, count: int) -> list[Rule]:
        import lightgbm

        booster = lightgbm.Booster(_PARAMETERS, self.rows.set_label(target))
        for _ in range(count):
            booster.update()
        trees = booster.dump_model()["tree_info"]
        return [rule for tree in trees for rule in _rules(tree["tree_structure"], frozenset())]


def _rules(node: dict[str, Any], path: Rule) -> Iterator[Rule]:
    if "split_feature" in node:
        below, above = (path | {Condition(node["split_feature"], node["threshold"], side)} for side in (False, True))
        yield above
        yield from _rules(node["left_child"], below)
        yield from _rules(node["right_child"], above)
