"""Slow versions, written from the definitions, that the tests and the benchmarks compare relpipe with."""

import gzip
import itertools
import json
from pathlib import Path

import networkx as nx
import numpy as np

from relpipe.data.skeleton import Skeleton, Ties
from relpipe.relational.schema import Relationship, Schema
from relpipe.simulate.models import random_model

FRIENDS = {"friend": {"participation": {"person": "many"}, "directed": False}}


def friendship(*attributes):
    return Schema.from_dict({"entities": {"person": list(attributes)}, "relationships": FRIENDS})


def reference(name):
    with gzip.open(Path(__file__).parent / "reference" / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def small_schema(rng):
    """One to three entities, with cycles, parallel relationships and self-relationships of both kinds."""
    names = "ABC"[: rng.integers(1, 4)]
    pairs = [(names[rng.integers(at)], name) for at, name in enumerate(names) if at]
    pairs += [tuple(map(str, rng.choice(list(names), 2))) for _ in range(max(rng.integers(2), not pairs))]
    relationships = {}
    for number, ends in enumerate(pairs):
        directed = bool(ends[0] != ends[1] or rng.random() < 0.5)
        many = [bool(rng.random() < 0.65) for _ in ends]
        own = tuple(f"r{number}{k}" for k in range(rng.integers(3)))
        relationships[f"R{number}"] = Relationship(ends, (many[0], many[directed]), directed, own)
    entities = {name: tuple(f"{name.lower()}{k}" for k in range(rng.integers(1, 4))) for name in names}
    return Schema(entities, relationships)


def small_model(rng):
    return random_model(rng, small_schema(rng), int(rng.integers(1, 7)), int(rng.integers(2, 5)))


def small_skeleton(rng, schema, most=6):
    sizes = {entity: int(rng.integers(2, most + 1)) for entity in schema.entities}
    ties = {}
    for name, tie in schema.relationships.items():
        density, chosen = rng.uniform(0.15, 0.8), []
        pairs = list(itertools.product(range(sizes[tie.ends[0]]), range(sizes[tie.ends[1]])))
        for a, b in (pairs[at] for at in rng.permutation(len(pairs))):
            taken = chosen + [pair[::-1] for pair in chosen if tie.symmetric]
            full = any((not tie.many[0] and a == c) or (not tie.many[1] and b == d) for c, d in taken)
            loop = tie.ends[0] == tie.ends[1] and (a == b or (tie.symmetric and a > b))
            if not full and not loop and rng.random() < density:
                chosen.append((a, b))
        ties[name] = Ties(tie, tuple(np.array(chosen, dtype=int).reshape(-1, 2).T))
    return Skeleton(sizes, ties)


def terminal_set(skeleton, path, start):
    """Bridge burning, instance by instance."""
    current, seen = {start}, {(path.base, start)}
    for step in path.steps:
        ties = skeleton.ties[step.relationship]
        entity = step.start if step.to_tie else step.end
        ends = [
            end for end in (0, 1) if ties.relationship.ends[end] == entity and step.role != ("target", "source")[end]
        ]
        links = [(row, tie) for end in ends for tie, row in enumerate(ties.rows[end].tolist()) if row >= 0]
        links = links if step.to_tie else [link[::-1] for link in links]
        current = {far for near, far in links if near in current and (step.end, far) not in seen}
        seen |= {(step.end, far) for far in current}
    return current


def ground(model, skeleton):
    graph = nx.DiGraph()
    graph.add_nodes_from(
        (item, row, name) for item, name in model.schema.attributes for row in range(skeleton.sizes[item])
    )
    for (path, cause), effect in model.dependencies:
        for row in range(skeleton.sizes[path.base]):
            graph.add_edges_from(
                ((path.terminal, far, cause), (path.base, row, effect)) for far in terminal_set(skeleton, path, row)
            )
    return graph


class World:
    """A model on one skeleton."""

    def __init__(self, model, skeleton):
        self.skeleton, self.graph, self.sets = skeleton, ground(model, skeleton), {}

    def nodes(self, variables, row):
        for path, _ in variables:
            if (path, row) not in self.sets:
                self.sets[path, row] = terminal_set(self.skeleton, path, row)
        return {(path.terminal, far, name) for path, name in variables for far in self.sets[path, row]}

    def connects(self, x, y, given, back_door=False):
        for row in range(self.skeleton.sizes[x[0].path.base]):
            blocked = self.nodes(given, row)
            first, second = self.nodes(x, row) - blocked, self.nodes(y, row) - blocked
            graph = nx.restricted_view(self.graph, [], list(self.graph.out_edges(first))) if back_door else self.graph
            if first and second and (first & second or _ball_reaches(graph, first, second, blocked)):
                return True
        return False


def _ball_reaches(graph, sources, targets, blocked):
    stack = [(node, True) for node in sources]
    seen = set(stack)
    while stack:
        node, from_child = stack.pop()
        if node in targets:
            return True
        moves = [] if node in blocked else [(child, False) for child in graph.succ[node]]
        if from_child != (node in blocked):
            moves += [(parent, True) for parent in graph.pred[node]]
        stack += [move for move in moves if move not in seen]
        seen.update(moves)
    return False


def random_query(rng, model):
    """Disjoint x, y and given, on attributes that the dependencies touch, so that few answers are trivial."""
    touched = {attribute for dependency in model.dependencies for attribute in dependency.attributes}
    base = str(rng.choice(list(model.schema.items)))
    pool = [
        variable for variable in model.schema.variables(base, int(rng.integers(2, 7))) if variable.attribute in touched
    ]
    if len(pool) < 2:
        return None
    x, y, *given = (pool[at] for at in rng.permutation(len(pool))[: rng.integers(2, 7)])
    return [x], [y], given
