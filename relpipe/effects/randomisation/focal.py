"""The choice of focal units, from the ties and the design alone.

A focal unit holds the treatments on which its outcome may depend under the null. Its information is the variance of the
exposure that is left to vary, which is proportional to the sum of its squared weights on the free clusters. Maximising
the total is a maximum cut problem. Athey, Eckles and Imbens (2018) solve it greedily; this is a local search.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from relpipe.stats.groups import indicator_matrix
from relpipe.stats.transforms import numbered

_ROUNDS = 100  # of the search; a limit on time, which has no bearing on a test's level


class FocalSet(NamedTuple):
    is_focal: np.ndarray  # for each unit
    is_held: np.ndarray  # for each cluster
    information: float


def choose_focal_sets(holds: sparse.csr_array, variances: sparse.csr_array, eligible: np.ndarray) -> list[FocalSet]:
    """Up to two disjoint sets of focal units: the best that is found, and the best among the units that it leaves.

    Both matrices are units by clusters. ``holds`` is 1 where a focal unit keeps the cluster's arm. ``variances`` has
    what a free cluster adds to the variance of the unit's exposure.
    """
    variances = variances - variances.multiply(holds)
    rng = np.random.default_rng(0)  # not the user's seed, so that another seed cannot give another test
    found = []
    for _ in range(2):
        units = np.flatnonzero(eligible & (variances.sum(axis=1) > 0))
        if not len(units):
            break
        candidates = _candidates(holds[units])
        members = indicator_matrix(candidates)
        is_chosen = _local_search((members @ holds[units]).sign(), members @ variances[units], rng)
        is_held = holds[units].T @ is_chosen[candidates] > 0
        # Any unit whose treatments are held anyway is focal at no cost, and helps to fit the outcome.
        is_focal = eligible & (holds @ ~is_held == 0)
        found.append(FocalSet(is_focal, is_held, float(is_focal @ (variances @ ~is_held))))
        eligible = eligible & ~is_focal
    return [focal for focal in found if focal.information > 0]


def _candidates(holds: sparse.csr_array) -> np.ndarray:
    """Labels that join the units which hold one and the same cluster, as they are chosen together."""
    labels = holds.shape[1] + np.arange(holds.shape[0])
    holds_one = np.diff(holds.indptr) == 1
    labels[holds_one] = holds.indices[holds.indptr[:-1][holds_one]]
    return numbered(labels)


def _local_search(holds: sparse.csr_array, variances: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Marks the candidates to make focal.

    Each round switches a random share of those whose switch alone would lose no information. If together they lose
    some, the round is undone and the share is halved.
    """
    holds_by_cluster, variances_by_cluster = holds.T, variances.T

    def assess(is_chosen: np.ndarray) -> tuple[float, np.ndarray]:
        holders = holds_by_cluster @ is_chosen
        offered = variances_by_cluster @ is_chosen  # by each cluster, if it is free
        brought = variances @ (holders == 0)
        on_joining = brought - holds @ (offered * (holders == 0))
        on_leaving = holds @ (offered * (holders == 1)) - brought
        return float(is_chosen @ brought), np.where(is_chosen, on_leaving, on_joining)

    is_chosen = np.arange(holds.shape[0]) == np.argmax(variances.sum(axis=1))
    information, gains = assess(is_chosen)
    rounding = 1e-9 * information
    share = 0.25
    for _ in range(_ROUNDS):
        movable = gains >= -rounding
        if not movable.any():
            break
        proposal = is_chosen ^ (movable & (rng.random(len(gains)) < share))
        new_information, new_gains = assess(proposal)
        if new_information >= information - rounding:
            is_chosen, information, gains = proposal, new_information, new_gains
            share = min(share * 1.25, 0.25)
        else:
            share /= 2
    return is_chosen
