"""A quick test of whether a flexible learner could add anything to a fit. It only saves time.

Many features of a level are each offered to the fit in a score test, as in the neural network test for neglected
nonlinearity of Lee, White and Granger (1993). A shape that resembles none of them still makes the residuals of
units with like covariates alike, which is Zheng's (1996) test. Whether a learner stays is decided later, by its
held-out error.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, combinations
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse, spatial, special

from relpipe.effects.nuisance.differences import Differences
from relpipe.effects.nuisance.levels import Level
from relpipe.stats.columns import Columns
from relpipe.stats.ridge import Ridge
from relpipe.stats.tall_matrices import residualise

_LEVEL = 0.02  # how often the learners run for nothing
_STEPS = 20  # for each feature, at its quantiles
_WAVES = 12  # for each feature
_NEAREST = 5  # the units with which each is compared
_MOST_COMPARED = 4_000  # a cap on the time

NuisanceModel = Literal["outcome", "treatment"]


class Candidates(NamedTuple):
    """A row for each candidate feature, with its value for each unit in the sample.

    ``alike`` marks the pairs of units that are nearest in their own values. A level of peers has none.
    """

    values: np.ndarray
    alike: sparse.coo_array | None = None


def candidate_features(level: Level, sample: np.ndarray | slice, rng: np.random.Generator) -> Candidates:
    """Steps in each feature, products of two and three features, and waves along random directions.

    Differences get only the steps, since their pairs far outnumber the units.
    """
    if level.path is None:
        members, averaging = level.features[sample], None
    else:
        members, averaging = _members_in_use(level, sample)
    features = np.array(members.T, dtype=np.float32, order="C")
    batches = _steps(features, rng)
    if not isinstance(level, Differences):
        batches = chain(batches, _products_and_waves(features, level.is_direct, rng))
    values = [batch if averaging is None else (averaging @ batch.T).T for batch in batches]
    alike = None
    if level.path is None and level.is_direct.any():
        alike = _nearest_pairs(members[:, level.is_direct], rng)
    return Candidates(np.vstack(values, dtype=np.float32), alike)


def _members_in_use(level: Level, sample: np.ndarray | slice) -> tuple[np.ndarray, sparse.csr_array]:
    """The features of the sample's peers, and the matrix that averages over those."""
    averaging = level.averaging_of(sample).astype(np.float32)
    if isinstance(sample, slice):
        return level.features[sample], averaging
    members = np.flatnonzero(np.bincount(averaging.indices))
    return level.features[members], averaging[:, members]


def _nearest_pairs(points: np.ndarray, rng: np.random.Generator) -> sparse.coo_array:
    """A symmetric matrix that counts how often one of two units is among the other's nearest."""
    chosen = rng.permutation(len(points))[:_MOST_COMPARED]
    nearest = chosen[spatial.KDTree(points[chosen]).query(points[chosen], _NEAREST + 1)[1]].ravel()
    units = np.repeat(chosen, _NEAREST + 1)
    pairs = sparse.csr_array((1.0 * (units != nearest), (units, nearest)), shape=(len(points), len(points)))
    return (pairs + pairs.T).tocoo()


def _are_alike(pairs: sparse.coo_array, residual: np.ndarray) -> bool:
    """Zheng's test. Each pair is in the matrix twice, which doubles the variance of the sum."""
    products = pairs.data * residual[pairs.row] * residual[pairs.col]
    return bool(products.sum() > special.ndtri(1 - _LEVEL) * np.sqrt(2 * products @ products))


def _steps(features: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    some = features[:, rng.integers(features.shape[1], size=1_000)]
    for feature, values in zip(features, np.sort(some)):
        cuts = np.unique(values[np.linspace(0, len(values), _STEPS + 2, dtype=int)[1:-1]])
        yield feature > cuts[:, None]


def _products_and_waves(features: np.ndarray, is_direct: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The waves' directions lean to the features that are values themselves, and no summaries of peers."""
    bounded = np.vstack([np.tanh(2 * features), np.ones_like(features[:1])])
    for first, second in combinations(range(len(features)), 2):
        yield bounded[first] * bounded[second] * bounded[[first, *range(second, len(bounded))]]
    spreads = np.sqrt(is_direct / max(is_direct.sum(), 1) + 0.1 / len(features))
    directions = rng.normal(size=(_WAVES * len(features), len(features))) * spreads
    directions *= rng.uniform(1, 2.5, (len(directions), 1))
    phases = rng.uniform(0, np.pi, (len(directions), 1))
    yield np.sin(directions.astype(np.float32) @ features + phases.astype(np.float32))


def is_uneven_along(score_curve: Columns, residual: np.ndarray) -> bool:
    """Koenker's (1981) test of whether the residuals' spread varies with the fit, as it does beside a sharp edge."""
    squares = (residual**2 - np.mean(residual**2))[:, None]
    unexplained = residualise(squares, score_curve)[0]
    explained_share = 1 - np.sum(unexplained**2) / max(np.sum(squares**2), 1e-300)
    return bool(len(residual) * explained_share > special.chdtri(score_curve.shape[1], _LEVEL))


def find_lack_of_fit(
    candidates: Candidates, ridge: Ridge, outcome_residual: np.ndarray, treatment_residual: np.ndarray
) -> NuisanceModel | None:
    """The model that falls short, if any. Each candidate's score statistic is compared with Bonferroni's bound.

    A score's variance is White's or the classical one, whichever is larger, times the share of the candidate that
    ``ridge`` does not explain already. The bias from a shape that both models miss is the product of their errors. So
    if the outcome's statistics are all within the bound, that bias is under half a standard error unless the shape is
    ``1 / (4 bound)`` of the treatment's residual variance, and a smaller flaw in the treatment's model is let be.
    """
    values = candidates.values.copy()
    ridge.centring.centre_in_place(values)
    residuals = np.column_stack([outcome_residual, treatment_residual])
    residuals = (residuals / np.maximum(np.abs(residuals).max(axis=0), 1e-100)).astype(np.float32)
    scores = values @ residuals
    explained = ridge.explained_squares(values)
    squares = np.square(values, out=values)
    sizes = squares.sum(axis=1)
    new_share = np.maximum(1 - explained / np.maximum(sizes, 1e-30), 1e-3)
    variances = np.maximum(squares @ residuals**2, np.outer(sizes, np.mean(residuals**2, axis=0)))
    for_outcome, for_treatment = (scores**2 / (new_share[:, None] * variances + 1e-6)).T
    bound = special.chdtri(1, _LEVEL / len(values))
    if for_outcome.max() > bound or (candidates.alike is not None and _are_alike(candidates.alike, outcome_residual)):
        return "outcome"
    if for_treatment.max() > bound + len(residuals) / (4 * bound):
        return "treatment"
    return None
