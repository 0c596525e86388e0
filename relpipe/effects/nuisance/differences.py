"""Covariates that act by comparison: a unit's rank among its peers, or how like them it is.

Each is a mean, over the unit's peers, of some function of the peer's value less the unit's own. So the learners get a
level whose members are the pairs of a unit and a peer.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from relpipe.effects.nuisance.levels import Level
from relpipe.effects.problem import Problem
from relpipe.stats.columns import Rows
from relpipe.stats.sparse_matrices import by_entry, entries_per_row
from relpipe.stats.transforms import levels_if_few, standardise

_MOST_PAIRS = 5_000_000  # a limit on memory


@dataclass(frozen=True, kw_only=True)
class Differences(Level):
    """``pair_shares`` has a row for each unit and a column for each pair. The penalised model has no terms here."""

    pair_shares: sparse.csr_array

    def averaging_of(self, units: Rows) -> sparse.csr_array:
        return self.pair_shares[units]


def differences_from(problem: Problem, peers: Level) -> Differences | None:
    """None unless the peers' covariates are the units' own too, and some have more than two values.

    A function of two indicators is a product of own values and peers' means, which the units' own level has.
    """
    path, skeleton = peers.path, peers.skeleton
    if path is None or path.terminal != problem.item or not problem.covariate_names(path) <= problem.covariate_names():
        return None
    varied = [column for column in np.asarray(peers.features).T if levels_if_few(column, 2) is None]
    if not varied or skeleton.terminal_sets(path).nnz > _MOST_PAIRS:
        return None
    shares = peers.averaging
    of_peers, own = shares.indices, np.flatnonzero(problem.rows).repeat(entries_per_row(shares))
    return Differences(
        name=f"differences over {path}",
        features=np.array([standardise(column[of_peers] - column[own]) for column in varied]).T,
        others=[],
        skeleton=skeleton,
        rows=problem.rows,
        is_direct=np.ones(len(varied), dtype=bool),
        path=path,
        pair_shares=by_entry(shares),
    )
