"""Relational d-separation."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from relpipe.errors import InputError, choose
from relpipe.relational.abstract import AbstractGroundGraph
from relpipe.relational.model import Model
from relpipe.relational.notation import VariableLike, parse_variables
from relpipe.relational.paths import Variable
from relpipe.relational.routes import Route, RouteSearch

Variables = VariableLike | Iterable[VariableLike]
abstract_ground_graph = lru_cache(maxsize=32)(AbstractGroundGraph)


@dataclass(frozen=True)
class Separation:
    """True when the variables are separated. For a connection, the default method gives a connecting ``path``."""

    separated: bool
    method: str
    hop_threshold: int
    path: Route | None = None

    def __bool__(self) -> bool:
        return self.separated

    def __str__(self) -> str:
        if self.method == "auto":
            return "separated in every skeleton" if self.separated else f"connected: {self.path}"
        return (
            f"{'separated' if self.separated else 'connected'} by {self.method} at hop threshold {self.hop_threshold}"
        )


def d_separated(
    model: Model,
    x: Variables,
    y: Variables,
    given: Variables = (),
    *,
    hop_threshold: int | None = None,
    method: str = "auto",
) -> Separation:
    """Say whether ``x`` and ``y`` are d-separated by ``given``.

    ``auto`` is sound: if it says separated, no skeleton connects them. It goes as far as the query needs, whatever
    ``hop_threshold`` is, and reports how far that was. ``maier`` is the published procedure; its threshold defaults
    to the longest variable plus twice the longest dependency. ``naive`` looks at attributes and ignores paths.

    >>> from relpipe import Model, Schema
    >>> schema = Schema.from_dict({
    ...     "entities": {"person": ["x", "y"]},
    ...     "relationships": {"friend": {"participation": {"person": "many"}, "directed": False}}})
    >>> model = Model(schema, ["friend.x -> y"])
    >>> print(d_separated(model, "x", "y"))
    separated in every skeleton
    >>> print(d_separated(model, "y", "friend.y"))  # two friends can have a friend in common
    connected: [person].y <- [person, friend, person].x -> [person, friend, person].y
    """
    first, second, conditions = parse_variables(model.schema, x, y, given)
    if not first or not second:
        raise InputError("x and y each need at least one variable")
    return choose("method", method, METHODS)(model, first, second, conditions, hop_threshold)


def _sound(model: Model, x: list[Variable], y: list[Variable], given: list[Variable], _: int | None) -> Separation:
    # Either end decides the matter, and one is often far quicker: take turns.
    searches = RouteSearch(model, x, y, given), RouteSearch(model, y, x, given)
    while True:
        for search in searches:
            if not search.advance():
                route = search.route.reverse() if search.route and search is searches[1] else search.route
                longest = max(search.longest, *(variable.path.hops for variable in x + y + given))
                return Separation(route is None, "auto", longest, route)


def _maier(model: Model, x: list[Variable], y: list[Variable], given: list[Variable], hops: int | None) -> Separation:
    if hops is None:
        hops = max(variable.path.hops for variable in x + y + given)
        hops += 2 * max((dependency.cause.path.hops for dependency in model.dependencies), default=0)
    graph = abstract_ground_graph(model, x[0].path.base, hops)
    return Separation(not graph.connected_to(graph.bits(x), graph.bits(given)) & graph.bits(y), "maier", hops)


def _naive(model: Model, x: list[Variable], y: list[Variable], given: list[Variable], _: int | None) -> Separation:
    import networkx as nx

    graph = nx.DiGraph(dependency.attributes for dependency in model.dependencies)
    graph.add_nodes_from(model.schema.attributes)
    conditions = {variable.attribute for variable in given}
    first, second = ({variable.attribute for variable in side} - conditions for side in (x, y))
    return Separation(not first & second and nx.is_d_separator(graph, first, second, conditions), "naive", 0)


METHODS: dict[str, Callable[..., Separation]] = {"auto": _sound, "maier": _maier, "naive": _naive}
