"""The default test: kernel features, with a null that allows for dependence between rows. Linear in the ties."""

from __future__ import annotations

import numpy as np

from relpipe.data.numerics import (
    bumps,
    is_constant,
    normal_scores,
    orthonormaliser,
    principal_axes,
    residualise,
    standardise,
)
from relpipe.data.row_graph import RowGraph, row_graph
from relpipe.dependence.features import Features, kernel_features
from relpipe.dependence.tails import quadratic_form_pvalue
from relpipe.dependence.variance import product_covariance

# The summaries of position explain a part of the cross-product. What they miss is allowed this share of that part.
_UNSEEN_POSITION = 0.15
_ROWS_PER_COLUMN = 4
_FLATTEN = 0.9  # evens the kernel's weights a little, in favour of curved links


def spectral_test(
    x: Features, y: Features, given: list[Features], rows: np.ndarray, *, seed: int = 0
) -> tuple[float, float]:
    graph = row_graph(x.skeleton, x.variable.path.base)
    pick = slice(None) if rows.all() else rows
    sizes = [one.sizes[pick] for one in (x, y, *given)]
    positions = np.hstack([*sizes, graph.positions[pick]])
    if not given:
        return cross_product_test(graph, x.tested[pick], y.tested[pick], np.ones((rows.sum(), 1)), positions, rows)
    basis = _basis(given, pick, seed)
    targets = np.column_stack([column[pick, 0] for one in (x, y) for column in (one.linear, one.scores)])
    residuals = residualise(targets, basis)[0]
    features, curves = [], []
    for one, pair in ((x, slice(0, 2)), (y, slice(2, 4))):
        # On the scale where the noise is most nearly additive, features of the residual hardly depend on the
        # conditions; what they keep of them comes mostly through the fit.
        best = pair.start + np.argmin(np.mean(np.square(standardise(residuals[:, pair]) ** 2), axis=0))
        if residuals[:, best].std() < 1e-6:
            return 0.0, 1.0
        features.append(
            one.tested[pick] if one.is_discrete else one.with_members(kernel_features(residuals[:, best]), pick)
        )
        fit = np.round(targets[:, best] - residuals[:, best], 9)
        knots = min((len(basis) // _ROWS_PER_COLUMN - basis.shape[1]) // 2, int(len(basis) ** 0.25) + 2, 10)
        if knots >= 3 and not is_constant(fit):
            curves.append(bumps(normal_scores(fit), knots))
    positions = np.hstack([positions, *(standardise(positions[:, :1]) * curve for curve in curves if positions.size)])
    return cross_product_test(graph, features[0], features[1], np.hstack([basis, *curves]), positions, rows)


def cross_product_test(
    graph: RowGraph,
    first: np.ndarray,
    second: np.ndarray,
    conditions: np.ndarray,
    positions: np.ndarray,
    rows: np.ndarray,
) -> tuple[float, float]:
    """Test whether two sets of features covary, beyond the conditions and the rows' positions in the graph."""
    count, split = first.shape
    features, basis = np.hstack([first, second]), np.hstack([conditions, positions[:, : count // 30]])
    gram, overlap, own = basis.T @ basis, basis.T @ features, conditions.shape[1]
    whiten, without = orthonormaliser(gram), orthonormaliser(gram[:own, :own])
    explained, by_conditions = whiten.T @ overlap, without.T @ overlap[:own]
    features -= basis @ (whiten @ explained)
    covariance = features.T @ features / count
    by_position = (explained.T @ explained - by_conditions.T @ by_conditions)[:split, split:]

    (weights_x, axes_x), (weights_y, axes_y) = (
        principal_axes(block, len(block), 1e-8) for block in (covariance[:split, :split], covariance[split:, split:])
    )
    if not len(weights_x) or not len(weights_y):
        return 0.0, 1.0
    axes_x, axes_y = axes_x / np.sqrt(weights_x), axes_y / np.sqrt(weights_y)
    products = count * (axes_x.T @ covariance[:split, split:] @ axes_y).ravel()
    null = product_covariance(graph, features[:, :split] @ axes_x, features[:, split:] @ axes_y, rows, entangled=True)
    unseen = _UNSEEN_POSITION * (axes_x.T @ by_position @ axes_y).ravel()
    null = (null - np.outer(products, products) / (2 * count)) * count / (count - whiten.shape[1])
    null += np.outer(unseen, unseen)
    # Each product is set against its own spread, so that one smooth feature cannot drown the others.
    spread = np.maximum(np.diag(null), 0.25 * count)
    null[np.diag_indices_from(null)] = spread
    scale = np.sqrt(np.outer(weights_x / weights_x.sum(), weights_y / weights_y.sum()).ravel() ** _FLATTEN / spread)
    statistic = float(np.sum((scale * products) ** 2))
    return statistic, quadratic_form_pvalue(statistic, null * np.outer(scale, scale))


def _basis(given: list[Features], pick: slice | np.ndarray, seed: int) -> np.ndarray:
    """A basis for the functions of the conditions: additive splines, and Gaussian bumps for their interactions."""
    linear = np.hstack([one.linear[pick] for one in given])
    count = len(linear)
    room = count // _ROWS_PER_COLUMN
    basis = np.hstack([np.ones((count, 1)), *(one.conditions[pick] for one in given)])
    if basis.shape[1] > room:
        basis = np.hstack([basis[:, :1], linear, linear**2])[:, : max(room, min(linear.shape[1] + 1, count - 3))]
    if linear.shape[1] > 1 and (spare := min(room - basis.shape[1], int(count**0.5), 60)) > 0:
        centres = linear[np.random.default_rng(seed).choice(count, spare, replace=False)]
        distances = np.sum(linear**2, axis=1)[:, None] - 2 * linear @ centres.T + np.sum(centres**2, axis=1)
        basis = np.hstack([basis, np.exp(-distances / (1.5 * linear.shape[1]))])
    return basis
