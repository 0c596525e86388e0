"""Orientation rules. A model is acyclic, so all dependencies between two attributes point the same way: orienting
the pair of attributes is what carries an orientation across paths and perspectives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from relpipe.relational.paths import Attribute, Dependency, Variable
from relpipe.relational.schema import Schema
from relpipe.structure.adjacency import neighbours_of

RULES = ["CD", "RBO", "KNC", "CA", "MR3"]
Node = TypeVar("Node", bound=Hashable)


class Triple(NamedTuple):
    """An unshielded triple of an abstract ground graph, whose first end is its perspective's own attribute."""

    own: Variable
    middle: Variable
    far: Variable

    @property
    def attributes(self) -> tuple[Attribute, Attribute, Attribute]:
        return self.own.attribute, self.middle.attribute, self.far.attribute

    @property
    def is_bivariate(self) -> bool:
        return self.own.attribute == self.far.attribute


def unshielded_triples(schema: Schema, skeleton: Iterable[Dependency], hop_threshold: int) -> Iterator[Triple]:
    neighbours = neighbours_of(skeleton)
    for own, adjacent in sorted(neighbours.items()):
        for middle in adjacent:
            for onward in neighbours[Variable(middle.path.reverse().prefix(0), middle.name)]:
                for path in schema.extend(middle.path, onward.path):
                    far = Variable(path, onward.name)
                    if path.hops <= hop_threshold and far != own and far not in adjacent:
                        yield Triple(own, middle, far)


class Orientations(Generic[Node]):
    """A partly directed graph that stays acyclic. ``rules`` names the rule behind each arrow."""

    def __init__(self, edges: Iterable[tuple[Node, Node]]) -> None:
        self.edges = list(dict.fromkeys(pair for edge in edges for pair in (edge, edge[::-1])))
        self.rules: dict[tuple[Node, Node], str] = {}
        self.children: dict[Node, list[Node]] = defaultdict(list)
        self.non_colliders: dict[tuple[Node, Node, Node], None] = {}

    def is_open(self, first: Node, second: Node) -> bool:
        return (first, second) not in self.rules and (second, first) not in self.rules

    def leads_to(self, start: Node, end: Node) -> bool:
        found = [start]
        for node in found:
            found += [child for child in self.children[node] if child not in found]
        return end in found

    def orient(self, cause: Node, effect: Node, rule: str) -> bool:
        if not self.is_open(cause, effect) or self.leads_to(effect, cause):
            return False
        self.rules[cause, effect] = rule
        self.children[cause].append(effect)
        return True

    def record(self, first: Node, middle: Node, last: Node, collider: bool) -> None:
        """Collider detection (CD) or, where the two ends are one attribute, bivariate orientation (RBO)."""
        if first == last:
            self.orient(*((first, middle) if collider else (middle, first)), "RBO")
        elif collider:
            self.orient(first, middle, "CD")
            self.orient(last, middle, "CD")
        else:
            self.non_colliders[first, middle, last] = self.non_colliders[last, middle, first] = None

    def propagate(self) -> None:
        """Known non-colliders (KNC), cycle avoidance (CA) and Meek's third rule (MR3), until nothing changes."""
        count = -1
        while count < len(self.rules):
            count = len(self.rules)
            for first, middle, last in self.non_colliders:
                if (first, middle) in self.rules:
                    self.orient(middle, last, "KNC")
            for cause, effect in self.edges:
                if self.is_open(cause, effect) and self.leads_to(cause, effect):
                    self.orient(cause, effect, "CA")
            for first, middle, last in self.non_colliders:
                for child in list(self.children[first]):
                    if (last, child) in self.rules and (middle, child) in self.edges:
                        self.orient(middle, child, "MR3")
