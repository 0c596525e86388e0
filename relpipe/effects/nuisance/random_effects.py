"""Noise that whole groups share. Left out of a fit, it is taken for the effect of the groups' covariates."""

from __future__ import annotations

import numpy as np

from relpipe.data.row_graph import row_graph
from relpipe.effects.nuisance.folds import FOLDS
from relpipe.effects.problem import Problem
from relpipe.stats.centring import RandomEffects
from relpipe.stats.transforms import numbered


def natural_groups(problem: Problem) -> np.ndarray | None:
    """The question's first clusters, else a panel's units, else the groups that nothing joins to each other."""
    if problem.clusters:
        groups = problem.clusters[0]
    elif problem.panel:
        groups = problem.panel.units
    elif (members := row_graph(problem.data.skeleton, problem.item).independent_groups) is not None:
        groups = numbered(members.tocsc().indices[problem.rows])
    else:
        return None
    return groups if FOLDS <= groups.max() + 1 < len(groups) else None


def estimate_random_effects(groups: np.ndarray, residual: np.ndarray) -> RandomEffects | None:
    """The one-way analysis-of-variance estimator; None if the groups' means differ no more than chance has them."""
    sizes = np.bincount(groups)
    means = np.bincount(groups, residual) / sizes
    within = np.sum((residual - means[groups]) ** 2) / (len(groups) - len(sizes))
    between = sizes @ means**2 / (len(sizes) - 1)
    if between <= within or within < 1e-6 * between:
        return None
    typical_size = (len(groups) - sizes @ sizes / len(groups)) / (len(sizes) - 1)
    return RandomEffects(groups, float((between / within - 1) / typical_size))
