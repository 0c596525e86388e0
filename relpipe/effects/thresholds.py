"""The few threshold rules that hold in the covariates, each with its cuts placed exactly.

When a threshold also sets the treatment, the units on the wrong side of a rough cut look like the only ones that
overlap, and carry the estimate. So does any part of a jump that is shrunk away.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from relpipe.effects.stepwise import Stepwise

_WORTH_MOVING = 1.0  # in noise variances
_PASSES = 3


class Condition(NamedTuple):
    covariate: int
    cut: float
    above: bool


Rule = frozenset[Condition]


def meets(columns: np.ndarray | Mapping[int, np.ndarray], rule: Rule) -> np.ndarray:
    """``columns[at]`` is a covariate."""
    return reduce(np.logical_and, ((columns[at] > cut) == above for at, cut, above in rule))


def indicators(columns: np.ndarray, rules: Sequence[Rule]) -> np.ndarray:
    return np.array([meets(columns, rule) for rule in rules], dtype=bool).reshape(len(rules), columns.shape[1]).T


class Search:
    """A rule must explain ``gain`` times the noise's variance."""

    def __init__(self, covariates: np.ndarray, gain: float) -> None:
        self.columns, self.gain = np.ascontiguousarray(covariates.T), gain
        self._orders: dict[int, np.ndarray] = {}

    def sharpen(self, rules: list[Rule], fit: Stepwise) -> tuple[list[Rule], np.ndarray]:
        """Select rules and move their cuts, in turn. Gives the rules that stay, and the residual."""
        weights = fit.roots**2
        for turn in range(_PASSES + 1):
            rules = _with_relatives(rules)
            columns = indicators(self.columns, rules)
            chosen, sizes = fit.select(columns, self.gain)
            rules, residual = [rules[at] for at in chosen], fit.residual(columns[:, chosen] @ sizes)
            if turn == _PASSES:
                break
            left = residual.copy()
            moved = [self.recut(rule, size, left, weights) for rule, size in zip(rules, sizes)]
            if weights @ (residual**2 - left**2) < _WORTH_MOVING * weights @ residual**2 / len(left):
                break
            rules = moved
        return rules, residual

    def recut(self, rule: Rule, size: float, residual: np.ndarray, weights: np.ndarray) -> Rule:
        """Move each cut to where a jump of this size fits best. The residual is updated in place."""
        residual += size * meets(self.columns, rule)
        gains = weights * (2 * size * residual - size**2)
        for condition in sorted(rule):
            at, rest = condition.covariate, rule - {condition}
            if at not in self._orders:
                self._orders[at] = np.argsort(self.columns[at])
            order = self._orders[at]
            order = order[meets(self.columns, rest)[order]] if rest else order
            values = self.columns[at][order]
            if (ends := np.flatnonzero(values[1:] > values[:-1])).size:
                below = np.cumsum(gains[order])[ends]
                best = ends[np.argmin(below) if condition.above else np.argmax(below)]
                rule = rest | {condition._replace(cut=float(values[best] + values[best + 1]) / 2)}
        residual -= size * meets(self.columns, rule)
        return rule


def _with_relatives(rules: Iterable[Rule]) -> list[Rule]:
    """Each cut alone, and every corner that a rule's cuts mark out."""
    found: list[Rule] = []
    for conditions in map(sorted, rules):
        found += [frozenset({Condition(at, cut, True)}) for at, cut, _ in conditions]
        for sides in product((True, False), repeat=len(conditions)) if len(conditions) > 1 else ():
            found.append(frozenset(Condition(at, cut, side) for (at, cut, _), side in zip(conditions, sides)))
    return list(dict.fromkeys(found))
