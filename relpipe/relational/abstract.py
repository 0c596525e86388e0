"""Maier et al.'s abstract ground graph, and d-separation on it.

Maier, Marazopoulou and Jensen, "Reasoning about Independence in Probabilistic Models of Relational Data".
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from relpipe.errors import InputError, LimitError
from relpipe.relational.model import Model
from relpipe.relational.paths import Path, Variable

if TYPE_CHECKING:
    import networkx as nx

MAX_EXPORTED_INTERSECTIONS = 200_000


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def _union(table: list[int], bits: int) -> int:
    found = 0
    while bits:
        last = bits.bit_length() - 1
        found |= table[last]
        bits ^= 1 << last
    return found


class AbstractGroundGraph:
    """The graph of one perspective, up to a hop threshold.

    Sets of variables are the bits of an integer. An intersection variable has exactly the edges of its two sources,
    so only the pairs are kept: there can be thousands for a few hundred variables.
    """

    def __init__(self, model: Model, perspective: str, hop_threshold: int) -> None:
        schema = model.schema
        self.hop_threshold = hop_threshold
        self.variables = schema.variables(perspective, hop_threshold)
        self.index = {variable: position for position, variable in enumerate(self.variables)}
        self.parents = [0] * len(self.variables)
        self.children = [0] * len(self.variables)
        same_attribute: dict[tuple[str, str], int] = defaultdict(int)
        for child, variable in enumerate(self.variables):
            same_attribute[variable.attribute] |= 1 << child
            for dependency in model.causes[variable.attribute]:
                for path in schema.extend(variable.path, dependency.cause.path):
                    if path.hops <= hop_threshold:
                        parent = self.index[Variable(path, dependency.cause.name)]
                        self.parents[child] |= 1 << parent
                        self.children[parent] |= 1 << child
        self.intersects = [same_attribute[variable.attribute] for variable in self.variables]
        for longer, ((base, steps), name) in enumerate(self.variables):
            for hops in range(len(steps) % 2, len(steps) + 1, 2):
                shorter = self.index.get(Variable(Path(base, steps[:hops]), name))
                if shorter is not None:
                    self.intersects[longer] &= ~(1 << shorter)
                    self.intersects[shorter] &= ~(1 << longer)

    def bits(self, variables: Iterable[Variable]) -> int:
        found = 0
        for variable in variables:
            position = self.index.get(variable)
            if position is None:
                raise InputError(f"{variable} has more hops than the threshold, {self.hop_threshold}")
            found |= 1 << position
        return found

    def connected_to(self, sources: int, given: int) -> int:
        """The variables that are d-connected to the sources, themselves or through an intersection variable.

        This is the Bayes-ball walk. A ball that comes from an ordinary variable also enters the intersections of the
        variable that it reaches; one that comes from an intersection does not, since no edge joins two of those.
        """
        parents, children, intersects = self.parents, self.children, self.intersects
        free = ~given
        rose = fell = overlap_rose = overlap_fell = 0  # arrivals from ordinary variables, and from intersections
        left_up = left_down = overlap_left_up = overlap_left_down = 0
        new_rose, new_fell, connected = sources & free, 0, 0
        while True:
            rose, fell = rose | new_rose, fell | new_fell
            beside_rising = _union(intersects, new_rose & free) & free
            beside_falling = _union(intersects, new_fell & free)
            overlap_up = beside_rising | (beside_falling & given) | _union(intersects, new_fell & given)
            overlap_down = beside_rising | (beside_falling & free)
            if beside_falling & given:
                overlap_up |= _union(intersects, beside_falling & given) & new_fell
            connected |= overlap_down
            overlap_rose |= _union(parents, overlap_up & ~overlap_left_up)
            overlap_fell |= _union(children, overlap_down & ~overlap_left_down)
            overlap_left_up, overlap_left_down = overlap_left_up | overlap_up, overlap_left_down | overlap_down

            from_child, from_parent = rose | overlap_rose, fell | overlap_fell
            up = ((from_child & free) | (from_parent & given)) & ~left_up
            down = (from_child | from_parent) & free & ~left_down
            if not up and not down:
                return connected | left_down
            left_up, left_down = left_up | up, left_down | down
            new_rose, new_fell = _union(parents, up) & ~rose, _union(children, down) & ~fell

    def to_networkx(self) -> nx.DiGraph:
        """Nodes are the variables as text; an intersection variable is named ``a ∩ b``."""
        import networkx as nx

        if sum(bits.bit_count() for bits in self.intersects) > 2 * MAX_EXPORTED_INTERSECTIONS:
            raise LimitError(f"over {MAX_EXPORTED_INTERSECTIONS:,} intersection variables: lower the hop threshold")
        names = [str(variable) for variable in self.variables]
        graph = nx.DiGraph()
        graph.add_nodes_from(names, intersection=False)
        for first, name in enumerate(names):
            graph.add_edges_from((names[parent], name) for parent in members(self.parents[first]))
            for second in members(self.intersects[first] >> first << first):
                both = f"{name} ∩ {names[second]}"
                graph.add_node(both, intersection=True)
                graph.add_edges_from((names[p], both) for p in members(self.parents[first] | self.parents[second]))
                graph.add_edges_from((both, names[c]) for c in members(self.children[first] | self.children[second]))
        return graph
