"""The search for a route that d-connects two sets of variables in some ground graph.

Between two conditioned colliders a route only climbs to a cause and descends again. The model is acyclic, so there
are finitely many such stretches and no hop threshold is needed. Each is kept unless its pattern is refuted, which is
why the search can report a route that no skeleton holds but cannot miss one.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from relpipe.errors import LimitError
from relpipe.relational.model import Model
from relpipe.relational.paths import Attribute, Variable
from relpipe.relational.pattern import BASE, Hops, Label, Pattern

MAX_STRETCHES = 10_000
UP, DOWN = "<-", "->"
Place = tuple[int, int]  # a walk, and its first (0) or last (-1) node; unlike a node's number, it survives merging


class Route(NamedTuple):
    """Variables, and the arrow between each and the next."""

    variables: tuple[Variable, ...]
    arrows: tuple[str, ...]

    def non_colliders(self) -> list[Variable]:
        turns = zip(self.variables[1:], self.arrows, self.arrows[1:])
        return [variable for variable, before, after in turns if (before, after) != (DOWN, UP)]

    def reverse(self) -> Route:
        return Route(self.variables[::-1], tuple({UP: DOWN, DOWN: UP}.get(a, a) for a in self.arrows[::-1]))

    def __str__(self) -> str:
        return str(self.variables[0]) + "".join(f" {a} {v}" for a, v in zip(self.arrows, self.variables[1:]))


class _Stretch(NamedTuple):
    before: Route  # up to this stretch's first variable
    pattern: Pattern
    place: Place
    attribute: Attribute
    moves: tuple[str, ...]  # the directions in which it may go on
    unconditioned: frozenset[tuple[Place, Attribute, bool]] = frozenset()  # the flag: barriers apply too
    passed: tuple[tuple[str, Place, Attribute], ...] = ()

    def node(self, place: Place) -> int:
        return self.pattern.walks[place[0]][1][place[1]]


class RouteSearch:
    """A breadth-first search from the sources, run one stretch at a time by ``advance``.

    ``first`` restricts the first move. ``barriers`` block a route like conditioned
    variables but open no collider.
    """

    def __init__(
        self,
        model: Model,
        sources: Iterable[Variable],
        targets: Iterable[Variable],
        given: Iterable[Variable] = (),
        *,
        barriers: Iterable[Variable] = (),
        first: tuple[str, ...] = (UP, DOWN),
    ) -> None:
        self.model, self.hops = model, Hops(model.schema)
        self.targets, self.given = self._by_attribute(targets), self._by_attribute(given)
        self.barriers = self._by_attribute(barriers)
        self.useful = model.ancestors([*self.targets, *self.given])
        self.route: Route | None = None
        self.longest = 0
        self.queue: deque[_Stretch] = deque()
        self.seen: set[object] = set()
        for source in sources:
            for stretch in self._start(Route((source,), ()), [self.hops.label(source.path)], first):
                self._pass_through(stretch)

    def run(self) -> Route | None:
        while self.advance():
            pass
        return self.route

    def advance(self) -> bool:
        """Extend one stretch. False once a route is found or none is left."""
        if self.route or not self.queue:
            return False
        if len(self.seen) > MAX_STRETCHES:
            raise LimitError(
                f"this query has more than the limit of {MAX_STRETCHES:,} partial routes to rule out. Ask it of a "
                "smaller model, or accept the published answer of method='maier' at a hop threshold."
            )
        stretch = self.queue.popleft()
        for move in stretch.moves:
            for following in self._move(stretch, move):
                if move == DOWN:
                    self._bounce(following)
                self._pass_through(following)
        return True

    def _by_attribute(self, variables: Iterable[Variable]) -> dict[Attribute, dict[Label, Variable]]:
        table: dict[Attribute, dict[Label, Variable]] = {}
        for variable in variables:
            table.setdefault(variable.attribute, {})[self.hops.label(variable.path)] = variable
        return table

    def _start(self, before: Route, labels: list[Label], moves: tuple[str, ...]) -> Iterator[_Stretch]:
        patterns = list(Pattern(self.hops).add(labels[0], BASE, None))
        for label in labels[1:]:
            patterns = [both for one in patterns for both in one.add(label, BASE, one.walks[0][1][-1])]
        for pattern in patterns:
            yield _Stretch(before, pattern, (0, -1), before.variables[-1].attribute, moves)

    def _move(self, stretch: _Stretch, move: str) -> Iterator[_Stretch]:
        here = stretch.node(stretch.place)
        for dependency in (self.model.causes if move == UP else self.model.effects)[stretch.attribute]:
            attribute = dependency.attributes[move == DOWN]
            if move == DOWN and attribute not in self.useful:
                continue
            patterns, place = [stretch.pattern], stretch.place
            if label := self.hops.label(dependency.cause.path):
                patterns = list(stretch.pattern.add(label, *((here, None) if move == UP else (None, here))))
                place = len(stretch.pattern.walks), -1 if move == UP else 0
            for pattern in patterns:
                yield stretch._replace(
                    pattern=pattern,
                    place=place,
                    attribute=attribute,
                    moves=(UP, DOWN) if move == UP else (DOWN,),
                    passed=(*stretch.passed, (move, place, attribute)),
                )

    def _pass_through(self, stretch: _Stretch) -> None:
        """Take the last variable to be unconditioned: the route may end there or go on."""
        mark = stretch.place, stretch.attribute, bool(stretch.passed)
        blocking = self._blocking(*mark[1:])
        if stretch.node(stretch.place) == BASE:
            if () in blocking:
                return
        elif blocking:
            stretch = stretch._replace(unconditioned=stretch.unconditioned | {mark})
        key = stretch.pattern.walks, stretch.place, stretch.attribute, stretch.moves, stretch.unconditioned
        if key in self.seen or not self._is_possible(stretch):
            return
        self.seen.add(key)
        self.queue.append(stretch)
        self.longest = max(self.longest, sum(len(label) for label, _ in stretch.pattern.walks))
        for closed, target in self._close(stretch, self.targets):
            self.route = self.route or self._describe(closed, target)

    def _bounce(self, stretch: _Stretch) -> None:
        """Take the last variable to be a conditioned collider, and start a new stretch from it."""
        for closed, collider in self._close(stretch, self.given):
            here = closed.node(closed.place)
            labels = sorted({label for label, nodes in closed.pattern.walks if (nodes[0], nodes[-1]) == (BASE, here)})
            if (key := (tuple(labels), collider.attribute)) not in self.seen:
                self.seen.add(key)
                self.queue.extend(self._start(self._describe(closed, collider), labels, (UP,)))

    def _close(
        self, stretch: _Stretch, ends: dict[Attribute, dict[Label, Variable]]
    ) -> Iterator[tuple[_Stretch, Variable]]:
        for label, variable in ends.get(stretch.attribute, {}).items():
            for pattern in stretch.pattern.add(label, BASE, stretch.node(stretch.place)):
                if self._is_possible(closed := stretch._replace(pattern=pattern)):
                    yield closed, variable

    def _blocking(self, attribute: Attribute, barred: bool) -> list[Label]:
        return [*self.given.get(attribute, ()), *(self.barriers.get(attribute, ()) if barred else ())]

    def _is_possible(self, stretch: _Stretch) -> bool:
        forbidden: dict[int, set[Label]] = defaultdict(set)
        for place, attribute, barred in stretch.unconditioned:
            forbidden[stretch.node(place)].update(self._blocking(attribute, barred))
        return stretch.pattern.is_possible(forbidden)

    def _describe(self, stretch: _Stretch, last: Variable) -> Route:
        inner = [
            Variable(stretch.pattern.shortest_path(last.path.base, stretch.node(place)), attribute.name)
            for _, place, attribute in stretch.passed[:-1]
        ]
        arrows = tuple(move for move, _, _ in stretch.passed) or ("=",)
        return Route((*stretch.before.variables, *inner, last), stretch.before.arrows + arrows)
