"""What all the nuisance models of one problem share: the covariates, their levels, and the folds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from relpipe.effects.nuisance.differences import differences_from
from relpipe.effects.nuisance.folds import Folds, draw_folds
from relpipe.effects.nuisance.levels import Level, own_level, peer_levels
from relpipe.effects.nuisance.random_effects import natural_groups
from relpipe.effects.nuisance.response import Response
from relpipe.effects.peers import are_listable
from relpipe.effects.problem import Problem
from relpipe.stats.columns import Columns
from relpipe.stats.linear_algebra import on_all_rows


@dataclass(frozen=True)
class Setup:
    """``covariates`` are standardised. ``groups`` labels units that may share noise, which then share a fold."""

    problem: Problem
    response: Response
    groups: np.ndarray | None
    folds: Folds
    covariates: Columns
    own: Level
    peers: list[Level]

    def peers_means(self, scores: np.ndarray) -> list[np.ndarray]:
        """For each kind of peer, the peers' mean of columns that have a row for each unit in use.

        A score is carried only to peers for whom all of the units' own covariates are adjusted for anyway.
        """
        problem = self.problem
        everyone = on_all_rows(scores - scores.mean(axis=0), problem.rows, fill=np.nan)
        means = []
        for level in self.peers:
            are_units = level.path and level.path.terminal == problem.item
            if are_units and problem.covariate_names() <= problem.covariate_names(level.path):
                means.append(level.means(everyone))
        return means

    def levels_to_learn(self) -> Iterator[Level]:
        """The learners need every pair of a unit and a peer, which the penalised model's curves do not."""
        yield self.own
        for level in self.peers:
            if level.path and are_listable(level.skeleton, level.path):
                yield level
                if differences := differences_from(self.problem, level):
                    yield differences


def set_up(problem: Problem, rng: np.random.Generator) -> Setup:
    covariates = problem.standardised_covariates()
    groups = natural_groups(problem)
    folds = draw_folds(len(covariates), groups, rng)
    own = own_level(problem, covariates, folds.sample)
    return Setup(problem, Response(problem), groups, folds, covariates, own, peer_levels(problem, folds.sample))
