"""The search for the order of the attributes, causes first, under which the data are best explained."""

from __future__ import annotations

import graphlib
from collections.abc import Mapping

import numpy as np

from relpipe.errors import InputError
from relpipe.relational.paths import Attribute
from relpipe.structure.scores import Explanation

Order = list[Attribute]
Precedence = set[tuple[Attribute, Attribute]]
_RESTARTS = 6


class OrderSearch:
    def __init__(self, explanations: Mapping[Attribute, Explanation], before: Precedence) -> None:
        self.explanations = explanations
        self.before = {pair for pair in before if pair[0] in explanations and pair[1] in explanations}

    def score(self, order: Order) -> float:
        return sum(self.explanations[one].best(set(order[:at]))[0] for at, one in enumerate(order))

    def best(self, rng: np.random.Generator) -> Order:
        attributes = sorted(self.explanations)
        starts = ([attributes[at] for at in rng.permutation(len(attributes))] for _ in range(_RESTARTS))
        return max((self.climb(start, self.before) for start in starts), key=self.score)

    def reversing(self, order: Order, cause: Attribute, effect: Attribute) -> Order | None:
        """The best order found in which the effect comes first, if what is known allows one."""
        before = self.before | {(effect, cause)}
        try:
            return max((self.climb(order, before, late) for late in (False, True)), key=self.score)
        except InputError:
            return None

    def climb(self, order: Order, before: Precedence, late: bool = False) -> Order:
        """Move one attribute at a time to its best place, until none moves."""
        order = _respecting(order[::-1], {pair[::-1] for pair in before})[::-1] if late else _respecting(order, before)
        moved = True
        while moved:
            moved = False
            for attribute in list(order):
                rest = [other for other in order if other != attribute]
                scores = self._scores_by_place(rest, attribute, before)
                if max(scores) > scores[order.index(attribute)] + 1e-6:
                    rest.insert(int(np.argmax(scores)), attribute)
                    order, moved = rest, True
        return order

    def _scores_by_place(self, rest: Order, attribute: Attribute, before: Precedence) -> list[float]:
        scores, shift = [], 0.0
        earlier: set[Attribute] = set()
        for other in rest:
            scores.append(shift + self.explanations[attribute].best(earlier)[0])
            if attribute in self.explanations[other].sources:
                shift += (
                    self.explanations[other].best(earlier)[0] - self.explanations[other].best(earlier | {attribute})[0]
                )
            earlier.add(other)
        scores.append(shift + self.explanations[attribute].best(earlier)[0])
        first = max((at + 1 for at, other in enumerate(rest) if (other, attribute) in before), default=0)
        last = min((at for at, other in enumerate(rest) if (attribute, other) in before), default=len(rest))
        return [score if first <= at <= last else -np.inf for at, score in enumerate(scores)]


def _respecting(order: Order, before: Precedence) -> Order:
    """The nearest order that has each pair in its given sequence."""
    sorter = graphlib.TopologicalSorter({one: [first for first, second in before if second == one] for one in order})
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise InputError(f"`required` and `time_order` form a cycle: {' -> '.join(map(str, error.args[1]))}") from None
    result: Order = []
    ready: Order = []
    while sorter.is_active():
        ready = sorted([*ready, *sorter.get_ready()], key=order.index)
        result.append(ready.pop(0))
        sorter.done(result[-1])
    return result
