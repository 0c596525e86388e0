"""Sandwich variances of estimates ``weights' y`` that stay valid when a few units or clusters carry them.

A fit absorbs part of the noise. Bell and McCaffrey (2002) scale each cluster's residuals back up (CR2, which is HC2 for
single units), and take degrees of freedom from Satterthwaite's approximation. Imbens and Kolesar (2016) work those out
under random cluster effects.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from relpipe.stats.columns import Columns, computed
from relpipe.stats.groups import indicator_matrix
from relpipe.stats.sparse_matrices import reciprocal_or_zero
from relpipe.stats.threads import sum_over_rows
from relpipe.stats.transforms import numbered

ABSORBED = 1e-4  # a share of the noise below this is lost in the rounding of a fit in single precision
_BATCH_CELLS = 200_000  # of the weights whose leverages are found at once; it bounds memory


class Smoother(Protocol):
    """The fit ``H y`` that left an estimator's residuals. The variance allows for the noise that it absorbed."""

    degrees_of_freedom: float

    def residualise(self, columns: np.ndarray) -> np.ndarray:
        """``(I - H)`` times the columns."""

    def residual_gram(self, matrices: Sequence[Columns]) -> np.ndarray:
        """The sum of ``V' (I - H) V`` over matrices ``V`` of one shape."""

    def leverage(self) -> np.ndarray:
        """The diagonal of ``H``."""

    def group_leverage(self, vectors: sparse.csr_array) -> np.ndarray:
        """``v' H v`` for each row ``v``."""


class Variance(NamedTuple):
    """An entry for each estimate. The variance is NaN where the residuals cannot show it."""

    variance: np.ndarray
    degrees_of_freedom: np.ndarray


def unit_sandwich(weights: np.ndarray, residual: np.ndarray, visible: np.ndarray, scales: np.ndarray) -> Variance:
    """HC2. ``visible`` is one less each unit's leverage, and ``scales`` the working model's size of its noise."""
    inverse = _inverse(visible)
    squared_scales = scales**2
    seen_scales = squared_scales * (visible > ABSORBED)

    def sums(rows: slice) -> np.ndarray:
        factors = np.array([residual[rows] ** 2 * inverse[rows], squared_scales[rows]])
        return factors @ np.square(weights[rows], dtype=float)

    variance, total = sum_over_rows(sums, len(weights))
    parts = computed(lambda rows: np.square(weights[rows], dtype=float) * seen_scales[rows, None], len(weights))
    return _with_satterthwaite(variance, parts, visible[:, None], total)


def cluster_sandwich(
    weights: np.ndarray, residual: np.ndarray, smoother: Smoother, clusters: np.ndarray, scales: np.ndarray
) -> Variance:
    """CR2, with each cluster's block of ``I - H`` restricted to a plane so that the cost is linear in its size.

    The plane holds the two directions that matter: that of an effect which the cluster shares, ``scales``, and that of
    the estimate's weights. Arrays have a row for each cluster and a column for each estimate.
    """
    members = indicator_matrix(clusters)
    sizes = members @ scales**2
    level = (scales * np.sqrt(reciprocal_or_zero(sizes))[clusters])[:, None]
    on_level = members @ (level * weights)
    within = weights - level * on_level[clusters]
    on_within = np.sqrt(members @ within**2)
    has_within = on_within > 1e-6 * np.abs(on_level)
    within *= (has_within * reciprocal_or_zero(on_within))[clusters]

    level_leverage = _leverages(smoother, members, level)
    within_leverage = _leverages(smoother, members, within)
    cross_leverage = (_leverages(smoother, members, level + within) - level_leverage - within_leverage) / 2
    level_residual = members @ (level * residual[:, None])
    within_residual = members @ (within * residual[:, None])
    shared = sizes[:, None] * _variance_ratio(residual, level_residual[:, 0], 1 - level_leverage[:, 0], sizes, smoother)

    # Each 2 by 2 block is inverted along its two eigenvectors, which lie at these angles to the level.
    angle = np.arctan2(2 * cross_leverage, level_leverage - within_leverage) / 2
    scores, seen_on_level, seen_squares, visible_squares = np.zeros((4, *on_level.shape))
    for cos, sin in ((np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))):
        visible = 1 - cos**2 * level_leverage - 2 * cos * sin * cross_leverage - sin**2 * within_leverage
        weight = (cos * on_level + sin * on_within) * (visible > ABSORBED)
        scores += weight * (cos * level_residual + sin * within_residual) * np.sqrt(_inverse(visible))
        seen_on_level += cos * weight
        seen_squares += weight**2
        visible_squares += weight**2 * _inverse(visible)
    total = np.sum(on_level**2 * (1 + shared) + on_within**2, axis=0)
    parts = seen_squares + shared * seen_on_level**2
    visible = seen_squares * reciprocal_or_zero(visible_squares)
    return _with_satterthwaite(np.sum(scores**2, axis=0), parts, visible, total)


def textbook_sandwich(scores: np.ndarray, clusters: np.ndarray, coefficients: float) -> np.ndarray:
    """The clustered variance that regression software prints (CR1), scaled by ``G/(G-1) * (n-1)/(n-k)``."""
    sums = indicator_matrix(clusters) @ scores
    return np.sum(sums**2, axis=0) * len(sums) / (len(sums) - 1) * (len(scores) - 1) / (len(scores) - coefficients)


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The clusters of the units that are together in both ways of clustering, numbered from 0."""
    return numbered(first * (second.max() + 1) + second)


def two_way(first: np.ndarray, second: np.ndarray, both: np.ndarray) -> np.ndarray:
    """The two-way variance of Cameron, Gelbach and Miller (2011), kept from falling below either one-way variance."""
    return np.maximum(first + second - both, np.maximum(first, second))


def _inverse(visible: np.ndarray) -> np.ndarray:
    return reciprocal_or_zero(visible * (visible > ABSORBED))


def _leverages(smoother: Smoother, members: sparse.csr_array, columns: np.ndarray) -> np.ndarray:
    """``v' H v`` for the part ``v`` of each column that lies in each cluster."""
    leverages = []
    width = max(_BATCH_CELLS // len(columns), 1)
    for start in range(0, columns.shape[1], width):
        batch = columns[members.indices, start : start + width].T
        ends = np.cumsum(np.tile(np.diff(members.indptr), len(batch)))
        vectors = sparse.csr_array((batch.ravel(), np.tile(members.indices, len(batch)), np.append(0, ends)))
        leverages.append(smoother.group_leverage(vectors).reshape(len(batch), -1))
    return np.vstack(leverages).T


def _variance_ratio(
    residual: np.ndarray, level_residual: np.ndarray, visible: np.ndarray, sizes: np.ndarray, smoother: Smoother
) -> float:
    """The variance of the clusters' effects over that of the units' own noise, by analysis of variance."""
    between = level_residual @ level_residual
    within = (residual @ residual - between) / max(smoother.degrees_of_freedom - visible.sum(), 1)
    if visible.sum() < ABSORBED or not between:
        return 0.0
    excess = between / max(within, 1e-12 * between) - visible.sum()
    return float(max(excess, 0) / (visible @ sizes))


def _with_satterthwaite(variance: np.ndarray, parts: Columns, visible: np.ndarray, total: np.ndarray) -> Variance:
    """Add degrees of freedom to a sum of squared scores whose expectations, in the working model, are ``parts``.

    A score's squared covariances with all scores sum to about ``part^2 / visible``, because ``I - H`` is idempotent,
    and to at most ``part * sum(parts)``. ``total`` also counts the wholly absorbed noise, which is taken to be like the
    rest unless it is the greater part. Where the parts are unequal, the degrees of freedom err on the low side.
    """
    seen = sum_over_rows(lambda rows: parts[rows].sum(axis=0), len(parts))

    def of_chunk(rows: slice) -> np.ndarray:
        chunk = parts[rows]
        return np.einsum("ij,ij->j", chunk, np.minimum(chunk * _inverse(visible[rows]), seen))

    squared_covariances = sum_over_rows(of_chunk, len(parts))
    variance = np.where(seen >= total / 2, variance * total * reciprocal_or_zero(seen), np.nan)
    return Variance(variance, np.maximum(seen**2 * reciprocal_or_zero(squared_covariances), 1))
