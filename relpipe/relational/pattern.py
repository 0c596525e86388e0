"""Patterns: the least that a skeleton must contain for given paths to hold between given instances.

A pattern is a set of walks, one for each claim "this instance is in that path's terminal set from that one". Two
nodes are merged only where a cardinality forces it, so the pattern maps into every skeleton in which the claims hold.
Whatever bridge burning forbids in the pattern is therefore forbidden in all of them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

from relpipe.relational.paths import Path
from relpipe.relational.schema import Schema

Label = tuple[int, ...]  # a path's hops, by number
Walk = tuple[Label, tuple[int, ...]]  # a label, and the nodes that it passes
Links = dict[int, dict[int, set[int]]]  # node, hop, neighbours
BASE = 0


class Hops:
    """A schema's hops, by number."""

    def __init__(self, schema: Schema) -> None:
        self.steps = list(schema.fans_out)
        self.number = {step: number for number, step in enumerate(self.steps)}
        self.reverse = [self.number[step.reverse()] for step in self.steps]
        self.most = [
            (float("inf") if step.to_tie else 2) if schema.fans_out[step] else 1 for step in self.steps
        ]  # neighbours that one node can have by this hop
        self.leaves_simple_tie = [not step.to_tie and schema.relationships[step.start].simple for step in self.steps]

    def label(self, path: Path) -> Label:
        return tuple(self.number[step] for step in path.steps)


class Pattern:
    """Walks whose nodes are numbered, with ``BASE`` for the instance that the question is about."""

    def __init__(self, hops: Hops, walks: tuple[Walk, ...] = ()) -> None:
        self.hops, self.walks = hops, walks
        self.links: Links = defaultdict(dict)
        for label, nodes in walks:
            for hop, start, end in zip(label, nodes, nodes[1:]):
                self.links[start].setdefault(hop, set()).add(end)
                self.links[end].setdefault(hops.reverse[hop], set()).add(start)

    def add(self, label: Label, start: int | None, end: int | None) -> Iterator[Pattern]:
        """The patterns with one more walk; an end that is ``None`` is a new node."""
        fresh = max(self.links, default=BASE) + 1
        nodes = list(range(fresh, fresh + len(label) + 1))
        if start is not None:
            nodes[0] = start
        pattern = Pattern(self.hops, (*self.walks, (label, tuple(nodes))))
        return (pattern if end is None else pattern._merge([(nodes[-1], end)]))._fold()

    def is_possible(self, forbidden: Mapping[int, set[Label]]) -> bool:
        """False if no skeleton holds the walks while keeping each node out of its ``forbidden`` terminal sets."""
        origins = {nodes[0] for _, nodes in self.walks}
        return all(self._is_consistent(origin, forbidden if origin == BASE else {}) for origin in origins)

    def shortest_path(self, base: str, node: int) -> Path:
        paths, queue = {BASE: Path(base)}, [BASE]
        for start in queue:
            for hop, ends in sorted(self.links[start].items()):
                for end in sorted(ends - paths.keys()):
                    paths[end] = paths[start].then(self.hops.steps[hop])
                    queue.append(end)
        return paths[node]

    def _merge(self, pairs: Iterable[tuple[int, int]]) -> Pattern:
        renamed = {max(pair): min(pair) for pair in pairs}
        return Pattern(
            self.hops, tuple((label, tuple(renamed.get(node, node) for node in nodes)) for label, nodes in self.walks)
        )

    def _fold(self) -> Iterator[Pattern]:
        """Merge what the cardinalities say is one instance. A tie with three ends can be mended in three ways."""
        if any(len(set(nodes)) < len(nodes) for _, nodes in self.walks):
            return
        forced, choices = [], []
        ties: dict[frozenset[tuple[int, int]], int] = {}
        for node, by_hop in self.links.items():
            for hop, neighbours in by_hop.items():
                if len(neighbours) > self.hops.most[hop]:
                    first = sorted(neighbours)[: int(self.hops.most[hop]) + 1]
                    if len(first) == 2:
                        forced.append((first[0], first[1]))
                    else:
                        choices = list(combinations(first, 2))
            if by_hop and self.hops.leaves_simple_tie[next(iter(by_hop))]:
                ends = frozenset((hop, end) for hop, neighbours in by_hop.items() for end in neighbours)
                if len({end for _, end in ends}) < len(ends):
                    return
                if len(ends) == 2 and ties.setdefault(ends, node) != node:
                    if len(by_hop) == 2:
                        forced.append((ties[ends], node))
                    else:  # the two ends seen of a mutual tie may be the same end twice
                        choices = [(ties[ends], node), (min(ends)[1], max(ends)[1])]
        if forced:
            yield from self._merge(forced)._fold()
        elif choices:
            for pair in choices:
                yield from self._merge([pair])._fold()
        else:
            yield self

    def _is_consistent(self, origin: int, forbidden: Mapping[int, set[Label]]) -> bool:
        """Follow bridge burning from one origin, carrying for each node the labels of which it must have one.

        The neighbour of an instance with label P has the label P plus that hop, unless it was burned, and then it has
        a prefix of P. A node that is left with no label refutes the pattern.
        """
        known: dict[int, set[Label]] = defaultdict(set)
        not_origin: set[int] = set()
        for label, nodes in self.walks:
            if origin in nodes:
                not_origin.update(nodes)
            if nodes[0] == origin:
                for depth, node in enumerate(nodes):
                    known[node].add(label[:depth])
        not_origin.remove(origin)
        relevant = set().union(*known.values())
        relevant.update(label[:n] for labels in forbidden.values() for label in labels for n in range(len(label) + 1))

        def allowed(node: int, label: Label) -> bool:
            if label in forbidden.get(node, ()) or (not label and node in not_origin):
                return False
            return not any(
                own != label and (own == label[: len(own)] or label == own[: len(label)]) for own in known.get(node, ())
            )

        queue = [(node, frozenset([label])) for node, labels in known.items() for label in labels]
        if not all(allowed(node, label) for node, (label,) in queue):
            return False
        seen = set(queue)
        for node, labels in queue:
            for hop, neighbours in self.links[node].items():
                onward = {option for label in labels for option in self._after(label, hop)}
                for neighbour in neighbours:
                    state = neighbour, frozenset(label for label in onward if allowed(neighbour, label))
                    if not state[1]:
                        return False
                    if state not in seen and state[1] <= relevant:
                        seen.add(state)
                        queue.append(state)
        return True

    def _after(self, label: Label, hop: int) -> Iterator[Label]:
        back, item = self.hops.reverse[hop], self.hops.steps[hop].end
        if label and label[-1] == back:
            yield label[:-1]
            if self.hops.most[hop] == 1:
                return
        yield (*label, hop)
        for depth, taken in enumerate(label):
            # Had the path gone on from that prefix by the reverse hop, it would have burned this instance there.
            if taken != back and self.hops.steps[taken].start == item:
                yield label[:depth]
