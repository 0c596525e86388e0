"""The adjacency search of PC and RCD."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from relpipe.relational.paths import Dependency, Variable
from relpipe.structure.oracles import Conditions, Oracle

Neighbours = dict[Variable, list[Variable]]


def neighbours_of(dependencies: Iterable[Dependency]) -> Neighbours:
    """For each attribute, as its item sees it, the variables next to it in either direction."""
    neighbours: Neighbours = defaultdict(list)
    for dependency in dependencies:
        for one in (dependency, dependency.reverse()):
            neighbours[one.effect].append(one.cause)
    return neighbours


def separating_sets(
    oracle: Oracle, x: Variable, y: Variable, pool: Sequence[Variable], sizes: Iterable[int]
) -> Iterator[Conditions]:
    others = [variable for variable in pool if variable != x]
    return (given for size in sizes for given in combinations(others, size) if oracle.separates(x, y, given))


def search(oracle: Oracle, candidates: Sequence[Dependency], depth: int) -> dict[Dependency, Conditions]:
    """Phase I of RCD. The result has the removed dependencies, each in the direction in which it was separated."""
    neighbours, removed = neighbours_of(candidates), {}
    for size in range(depth + 1):
        for effect, causes in sorted(neighbours.items()):
            for cause in list(causes):
                given = next(separating_sets(oracle, cause, effect, causes, [size]), None)
                if given is not None:
                    dependency = Dependency(cause, effect.name)
                    removed[dependency] = given
                    causes.remove(cause)
                    neighbours[dependency.reverse().effect].remove(dependency.reverse().cause)
    return removed
