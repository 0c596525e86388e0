"""The reference set: the assignments that the design could have given, with some clusters keeping their arms."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
from scipy import special

from relpipe.effects.designs import Design
from relpipe.stats.schemes import FREE, Bernoulli, Complete, Scheme, TwoStage
from relpipe.stats.transforms import numbered

_BATCH_ENTRIES = 2**22  # of an array of draws by units; a limit on memory

Listing = tuple[np.ndarray, np.ndarray]  # assignments by units, and each assignment's probability


def assigned_arms(design: Design, assignment: np.ndarray) -> np.ndarray:
    """The arm that each cluster got, or ``FREE`` if no member's treatment is known."""
    known = assignment[design.known]
    if known.shape[1] == 1:
        arms = np.searchsorted(design.arms[:, 0], known[:, 0])
    else:
        arms = np.unique(known, axis=0, return_inverse=True)[1]
    assigned = np.full(design.clusters.max() + 1, FREE)
    assigned[design.clusters[design.known]] = arms
    return assigned


class ReferenceSet:
    """The distribution of the ``free`` clusters' arms, given the arms of the ``held`` ones.

    A cluster of unknown treatment is neither. A Bernoulli design that states no probability is conditioned on the
    number in each arm, which is exact whatever the probability was.
    """

    def __init__(self, design: Design, assigned: np.ndarray, is_held: np.ndarray) -> None:
        self.arms = design.arms
        self.assigned = assigned
        self.free = ~is_held & (assigned != FREE)
        self.held = np.where(is_held, assigned, FREE)
        self.observed = assigned[self.free]
        self.scheme: Scheme = design.scheme
        if isinstance(design.scheme, Complete):
            blocks = numbered(design.scheme.blocks[self.free])
            self.scheme = Complete(blocks, self.observed, len(self.arms))
        elif isinstance(design.scheme, Bernoulli) and design.options.probability is None:
            self.scheme = Complete(np.zeros(len(self.observed), dtype=int), self.observed, len(self.arms))
        elif isinstance(design.scheme, Bernoulli):
            self.scheme = Bernoulli(len(self.observed), design.scheme.arm_chances)

    def expected(self) -> np.ndarray:
        """Each cluster's expected row of the assignment. It is 0 where the treatment is unknown."""
        means = np.where(self.assigned[:, None] == FREE, 0, self.arms[self.assigned])
        scheme = self.scheme
        if isinstance(scheme, Bernoulli):
            means[self.free] = scheme.arm_chances @ self.arms
        elif isinstance(scheme, Complete):
            totals = np.column_stack([np.bincount(scheme.blocks, column) for column in means[self.free].T])
            means[self.free] = (totals / np.bincount(scheme.blocks)[:, None])[scheme.blocks]
        else:
            means[self.free, 0] = (self._posterior(scheme) @ scheme.saturations)[scheme.groups[self.free]]
        return means

    def draws(self, rng: np.random.Generator, count: int) -> Iterator[np.ndarray]:
        """Random assignments, in batches of draws by free clusters."""
        batch = max(_BATCH_ENTRIES // len(self.assigned), 1)
        sizes = [min(batch, count - start) for start in range(0, count, batch)]
        scheme = self.scheme
        if isinstance(scheme, TwoStage):
            return (scheme.draw(rng, size, self.held)[:, self.free] for size in sizes)
        if isinstance(scheme, Complete) and scheme.arm_count > 2:
            return _draws_of_many_arms(scheme, rng, sizes)
        return (scheme.draw(rng, size) for size in sizes)

    def listing(self, most: int) -> Listing | None:
        """Every possible assignment with its probability, or None if there are more than ``most``."""
        scheme = self.scheme
        if isinstance(scheme, Bernoulli):
            groups = np.arange(scheme.size)
            log_count = scheme.size * np.log(len(scheme.arm_chances))
        elif isinstance(scheme, Complete):
            groups = scheme.blocks
            repeats = np.unique(groups * scheme.arm_count + scheme.dealt, return_counts=True)[1]
            log_count = special.gammaln(np.bincount(groups) + 1).sum() - special.gammaln(repeats + 1).sum()
        else:
            groups = scheme.groups[self.free]
            posterior = self._posterior(scheme)
            sizes = np.bincount(groups, minlength=len(posterior))
            can_mix = posterior @ (scheme.saturations * (1 - scheme.saturations)) > 0
            can_flip = (posterior @ scheme.saturations > 0) & (posterior @ (1 - scheme.saturations) > 0)
            log_count = np.log(2) * np.where(can_mix, sizes, can_flip & (sizes > 0)).sum()
        if log_count > np.log(most + 0.5):
            return None

        assignments, chances = self.observed[None].astype(np.min_scalar_type(-len(self.arms))), np.ones(1)
        order = np.argsort(groups, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):  # groups are independent
            if isinstance(scheme, Bernoulli):
                ways, way_chances = np.arange(len(self.arms))[:, None], scheme.arm_chances
            elif isinstance(scheme, Complete):
                ways, way_chances = _rearrangements(self.observed[members])
            else:
                ways, way_chances = _mixture(len(members), scheme.saturations, posterior[groups[members[0]]])
            if len(ways) > 1:
                assignments = np.repeat(assignments, len(ways), axis=0)
                assignments[:, members] = np.tile(ways, (len(chances), 1))
                chances = np.outer(chances, way_chances).ravel()
        return assignments, chances

    def _posterior(self, scheme: TwoStage) -> np.ndarray:
        """The chance of each saturation given the held arms, groups by saturations."""
        return special.softmax(scheme.log_likelihoods(self.held), axis=1)


def _draws_of_many_arms(scheme: Complete, rng: np.random.Generator, sizes: list[int]) -> Iterator[np.ndarray]:
    """Each block numbers its own arms from 0. Every dose is an arm, so a table of blocks by all arms could be huge."""
    origins = scheme.blocks * scheme.arm_count
    pairs, pair_of_unit = np.unique(origins + scheme.dealt, return_inverse=True)
    first_pair = np.searchsorted(pairs, origins)
    renumbered = pair_of_unit - first_pair
    within_blocks = Complete(scheme.blocks, renumbered, int(renumbered.max()) + 1)
    for size in sizes:
        yield pairs[first_pair + within_blocks.draw(rng, size)] - origins


def _rearrangements(arms: np.ndarray) -> Listing:
    """The distinct orders of these arms, which are equally likely."""
    values, counts = np.unique(arms, return_counts=True)
    commonest = values[np.argmax(counts)]
    ways = [np.full(len(arms), commonest)]
    for arm, count in zip(values[values != commonest], counts[values != commonest]):
        extended = []
        for way in ways:
            for places in combinations(np.flatnonzero(way == commonest), count):
                extended.append(way.copy())
                extended[-1][list(places)] = arm
        ways = extended
    return np.array(ways), np.full(len(ways), 1 / len(ways))


def _mixture(size: int, saturations: np.ndarray, posterior: np.ndarray) -> Listing:
    """The possible treatments of a group's free members, who are independent given its saturation."""
    if posterior @ (saturations * (1 - saturations)) > 0:
        ways = np.array(list(product((0, 1), repeat=size)))
    else:
        ways = np.repeat([[0], [1]], size, axis=1)
    treated = ways.sum(axis=1, keepdims=True)
    chances = (saturations**treated * (1 - saturations) ** (size - treated)) @ posterior
    return ways[chances > 0], chances[chances > 0]
