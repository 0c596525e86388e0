"""Random graphs, as arrays of undirected ties. Each generator takes a random generator and keyword options."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from relpipe.data.skeleton import Skeleton, Ties
from relpipe.errors import InputError, LimitError
from relpipe.relational.schema import Relationship

ENTITY, RELATIONSHIP = "person", "friend"
MAX_TIES = 50_000_000


def network(nodes: int, first: np.ndarray, second: np.ndarray) -> Skeleton:
    """The skeleton of a friendship network with these ties, less repeats and self-ties."""
    first, second = np.asarray(first, dtype=np.int64), np.asarray(second, dtype=np.int64)
    keys = _distinct(_keys(nodes, first, second)[first != second])
    rows = (keys // nodes).astype(np.int32), (keys % nodes).astype(np.int32)
    return Skeleton({ENTITY: nodes}, {RELATIONSHIP: Ties(Relationship((ENTITY, ENTITY), directed=False), rows)})


def regular(rng: np.random.Generator, *, nodes: int = 1000, degree: int = 10) -> Skeleton:
    """Every node has ``degree`` ties: stubs are paired at random, and clashes are dealt again with some others."""
    _check(nodes, degree)
    if nodes * degree % 2:
        raise InputError(f"no regular graph has {nodes} nodes of degree {degree}: their product must be even")
    if degree > nodes / 8:
        import networkx as nx

        return network(nodes, *np.transpose(list(nx.random_regular_graph(degree, nodes, seed=rng).edges)))
    pairs = rng.permutation(np.repeat(np.arange(nodes), degree)).reshape(-1, 2)
    while (clashes := _clashes(nodes, pairs[:, 0], pairs[:, 1])).size:
        again = np.union1d(clashes, rng.integers(len(pairs), size=len(clashes)))
        pairs[again] = rng.permutation(pairs[again].ravel()).reshape(-1, 2)
    return network(nodes, pairs[:, 0], pairs[:, 1])


def erdos_renyi(
    rng: np.random.Generator, *, nodes: int = 1000, degree: float = 10, probability: float | None = None
) -> Skeleton:
    """Each pair is tied with ``probability``, by default the one that gives the mean ``degree``."""
    degree = degree if probability is None else _share("probability", probability) * (nodes - 1)
    _check(nodes, degree)
    return network(nodes, *_random_pairs(rng, nodes, degree / (nodes - 1)))


def small_world(rng: np.random.Generator, *, nodes: int = 1000, degree: int = 10, rewiring: float = 0.1) -> Skeleton:
    """Watts and Strogatz: a ring lattice, with the far end of each tie moved with probability ``rewiring``."""
    _check(nodes, degree)
    if degree % 2:
        raise InputError(f"a small world needs an even degree, not {degree}")
    first = np.tile(np.arange(nodes), degree // 2)
    second = (first + np.repeat(np.arange(1, degree // 2 + 1), nodes)) % nodes
    moved = rng.random(len(first)) < _share("rewiring", rewiring)
    order = np.argsort(moved, kind="stable")  # of two that clash the later is drawn again, so lattice ties stay
    first, second, again = first[order], second[order], np.flatnonzero(moved[order])
    for _ in range(100):
        second[again] = rng.integers(nodes, size=len(again))
        if not (again := _clashes(nodes, first, second)).size:
            break
    return network(nodes, first, second)


def preferential_attachment(
    rng: np.random.Generator, *, nodes: int = 1000, edges: int = 3, power: float = 1.0
) -> Skeleton:
    """Each new node ties to ``edges`` earlier ones, chosen in proportion to their degree to the ``power``."""
    _check(nodes, edges)
    if power < 0:
        raise InputError(f"power cannot be negative, unlike {power}")
    draws = _uniforms(rng)
    degrees = [edges] + [1] * edges
    stubs = [end for leaf in range(1, edges + 1) for end in (leaf, 0)]
    largest = edges
    for node in range(edges + 1, nodes):
        chosen: list[int] = []
        for attempt in range(200 * edges):
            # A random stub picks in proportion to degree; thinning turns that into the wanted power.
            other = stubs[int(draws() * len(stubs))]
            keep = (degrees[other] / (largest if power > 1 else 1)) ** (power - 1)
            if other not in chosen and (power == 1 or draws() < keep or attempt >= 199 * edges):
                chosen.append(other)
                if len(chosen) == edges:
                    break
        degrees.append(len(chosen))
        for other in chosen:
            stubs += node, other
            degrees[other] += 1
            largest = max(largest, degrees[other])
    return network(nodes, np.array(stubs[::2]), np.array(stubs[1::2]))


def stochastic_blocks(
    rng: np.random.Generator, *, nodes: int = 1000, blocks: int = 4, degree: float = 10, mixing: float = 0.1
) -> Skeleton:
    """Equal blocks, with the share ``mixing`` of each node's ties going to other blocks."""
    _check(nodes, degree)
    if not 2 <= blocks <= nodes / 2:
        raise InputError(f"blocks must be between 2 and half the nodes, not {blocks}")
    block = np.arange(nodes) * blocks // nodes
    size = nodes / blocks
    first, second = _random_pairs(rng, nodes, degree * _share("mixing", mixing) / (nodes - size))
    between = block[first] != block[second]
    pairs = [np.array([first[between], second[between]])]
    for start, count in zip(np.searchsorted(block, np.arange(blocks)), np.bincount(block)):
        pairs.append(start + np.array(_random_pairs(rng, count, degree * (1 - mixing) / (size - 1))))
    return network(nodes, *np.hstack(pairs))


def _random_pairs(rng: np.random.Generator, nodes: int, probability: float) -> tuple[np.ndarray, np.ndarray]:
    total = int(nodes) * (int(nodes) - 1) // 2
    picks = rng.choice(total, rng.binomial(total, min(probability, 1)), replace=False, shuffle=False)
    larger = ((1 + np.sqrt(1 + 8 * picks)) // 2).astype(np.int64)
    return picks - larger * (larger - 1) // 2, larger


def _uniforms(rng: np.random.Generator) -> Callable[[], float]:
    """Draw one at a time from batches, which is many times faster than from the generator."""
    return (value for _ in iter(int, 1) for value in rng.random(4096).tolist()).__next__


def _keys(nodes: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.minimum(first, second) * nodes + np.maximum(first, second)


def _distinct(keys: np.ndarray) -> np.ndarray:
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


def _clashes(nodes: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The ties that are loops or repeat an earlier one."""
    keys = _keys(nodes, first, second)
    order = np.argsort(keys, kind="stable")
    return np.union1d(order[np.diff(keys[order], prepend=-1) == 0], np.flatnonzero(first == second))


def _share(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise InputError(f"{name} must be between 0 and 1, not {value}")
    return value


def _check(nodes: int, degree: float) -> None:
    if not 0 < degree < nodes:
        raise InputError(f"a graph of {nodes} nodes cannot give each {degree:g} ties")
    if nodes * degree / 2 > MAX_TIES:
        raise LimitError(f"the graph would have {nodes * degree / 2:,.0f} ties, past the limit of {MAX_TIES:,}")


GENERATORS: dict[str, Callable[..., Skeleton]] = {
    "regular": regular,
    "erdos_renyi": erdos_renyi,
    "small_world": small_world,
    "preferential_attachment": preferential_attachment,
    "stochastic_blocks": stochastic_blocks,
}
