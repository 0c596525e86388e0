"""The regression step of the default test: features of x and y, less their fit on the conditions and the graph.

Testing the cross-products of residualised kernel features follows Strobl, Zhang and Visweswaran (2019), Journal of
Causal Inference 7(1). The regression basis, the features of residuals and the adjustment for each row's position in
the graph are relpipe's own.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from relpipe.dependence.features import Features, RowSelection
from relpipe.dependence.interactions import interaction_blocks
from relpipe.stats.bases import basis_of_ranks, kernel_features
from relpipe.stats.blocks import Block, Lookup, on_rows, summed_by_few
from relpipe.stats.groups import without_group_effects
from relpipe.stats.linear_algebra import on_all_rows, orthonormaliser
from relpipe.stats.product_sums import sides_of
from relpipe.stats.row_graph import RowGraph
from relpipe.stats.sparse_matrices import band, entries_per_row, reciprocal_or_zero, squared
from relpipe.stats.tall_matrices import NO_GRAM, column_count, combine, least_squares, normal_equations, side_by_side
from relpipe.stats.threads import ordered_map, stack_over_rows
from relpipe.stats.transforms import is_constant, standardise

# The conditions get at most one column for this many independent values. Set by simulation.
_VALUES_PER_COLUMN = 4
# The rows' positions get at most one column for this many rows. Set by simulation.
_ROWS_PER_POSITION = 30
# Even the smallest basis leaves this many rows more than it has columns, so that there are residuals to test.
_SPARE_ROWS = 4
# A curve in a variable's fitted values is left out if there is room for fewer knots than this...
_FEWEST_CURVE_KNOTS = 3
# ...and has at most this many. Both are set by simulation.
_MOST_CURVE_KNOTS = 10
# A standardised variable whose residual has a smaller standard deviation is a function of the conditions.
_SMALLEST_RESIDUAL = 1e-6
# Fitted values are rounded to this many decimals, so that equal fits get equal ranks.
_FIT_DECIMALS = 9


class Regression(NamedTuple):
    """What the null distribution must know about the regression that gave the residuals."""

    rank: int  # of the design matrix
    explained_by_position: np.ndarray  # the part of the features' cross-products that the rows' positions removed
    group_leverage: float  # the mean leverage of the independent groups' means, or 0 if there are no such groups
    hub_leverages: np.ndarray  # that of each hub's loadings


class ResidualFeatures(NamedTuple):
    """The residuals of the variables' features, on the rows in use."""

    features: np.ndarray  # side by side
    sides: list[slice]  # the columns of each variable
    regression: Regression


class Columns(NamedTuple):
    """The features, and the blocks of columns on which to regress them, on the rows in use."""

    features: np.ndarray  # side by side
    sides: list[slice]  # the columns of each variable
    conditions: list[Block]  # the intercept comes first
    positions: list[Block]
    groups: sparse.csr_array | None  # indicators of the independent groups, if there are any
    hubs: sparse.csr_array  # the loadings of the rows on the hubs
    period_count: int  # whose effects have been taken out of every column; 1 outside a panel
    known_gram: np.ndarray = NO_GRAM  # that of the conditions' first columns

    def of_variables(self, variables: Sequence[int]) -> Columns:
        """The same, with the features of only some variables, in ascending order."""
        if len(variables) == len(self.sides):
            return self
        kept = [self.features[:, self.sides[variable]] for variable in variables]
        return self._replace(
            features=side_by_side(kept, self.features.dtype.type), sides=sides_of([side.shape[1] for side in kept])
        )


def columns_to_regress(
    variables: list[Features], given: list[Features], graph: RowGraph, rows: np.ndarray, seed: int
) -> Columns:
    """The features of the variables, a basis in the conditions, and the rows' positions.

    The positions are the sizes of the terminal sets and summaries of the graph, such as the inverse degree. ``rows``
    is the mask of rows in use, and ``seed`` chooses the centres of the conditions' interactions. In a panel each
    period also has its own intercept.
    """
    count = int(rows.sum())
    selection = slice(None) if rows.all() else rows
    periods = None if variables[0].periods is None else variables[0].periods[selection]
    by_path = {variable.variable.path: variable for variable in variables if variable.inverse_sizes.size}
    sets = [by_path[path] for path in sorted(by_path)] + given
    set_sizes = [variable.inverse_sizes[selection] for variable in sets if variable.inverse_sizes.size]
    positions = np.hstack([*set_sizes, graph.positions[selection]]) if set_sizes else graph.positions[selection]
    condition_blocks: list[Block] = [np.ones((count, 1), dtype=graph.precision)]
    position_blocks: list[Block] = [positions]
    known_gram = NO_GRAM
    if given:
        sample_size = min(count, max(condition.effective_sample_size for condition in given))
        condition_blocks += _condition_basis(variables, given, selection, sample_size, seed)
        sides, curves, known_gram = _conditional_features(
            variables, condition_blocks, selection, sample_size, periods, graph.precision
        )
        condition_blocks += curves
        if positions.size:  # the curves may differ by position, as the spread of the noise does
            leading_position = standardise(positions[:, 0]).astype(graph.precision)
            position_blocks += [Lookup(curve.table, curve.index, leading_position) for curve in curves]
    else:
        sides = [variable.tested[selection] for variable in variables]
    groups = graph.independent_groups
    if groups is not None:
        groups = groups[groups @ rows > 0][:, rows]
    (features,) = _within_periods([side_by_side(sides, graph.precision)], periods)
    return Columns(
        features[:],
        sides_of([side.shape[1] for side in sides]),
        _within_periods(condition_blocks, periods),
        _within_periods(position_blocks, periods),
        groups,
        graph.hubs.loadings if rows.all() else graph.hubs.loadings[:, rows],
        period_count=1 if periods is None else len(np.unique(periods)),
        known_gram=known_gram,
    )


def _within_periods(blocks: list[Block], periods: np.ndarray | None) -> list[Block]:
    """The blocks less their period effects, if there are periods."""
    return blocks if periods is None else [without_group_effects(block[:], periods) for block in blocks]


def regress(columns: Columns, hub_leverages: np.ndarray | None = None) -> ResidualFeatures:
    """Least squares of the features F on all the conditions' columns, and as many positions as the rows allow.

    With P the projection on that design and C the projection on the conditions alone, position explains
    ``F'(P - C)F``. The ``hub_leverages`` of a like design, if given, stand in for this one's.
    """
    features, sides, condition_blocks, position_blocks, groups, hubs, period_count, known_gram = columns
    count, width = features.shape
    blocks = [*condition_blocks, *position_blocks]
    condition_width = column_count(condition_blocks)
    design_width = min(column_count(blocks), condition_width + count // _ROWS_PER_POSITION)
    gram, by_features = normal_equations(blocks, [features], known_gram)
    design_gram = gram[:design_width, :design_width]
    design_by_features = by_features[:design_width]

    to_orthonormal = orthonormaliser(design_gram)
    on_design = to_orthonormal.T @ design_by_features
    conditions_to_orthonormal = orthonormaliser(design_gram[:condition_width, :condition_width])
    on_conditions = conditions_to_orthonormal.T @ design_by_features[:condition_width]

    coefficients = np.zeros((column_count(blocks), width))
    coefficients[:design_width] = to_orthonormal @ on_design
    regression = Regression(
        rank=min(to_orthonormal.shape[1] + period_count - 1, count - 1),
        explained_by_position=on_design.T @ on_design - on_conditions.T @ on_conditions,
        group_leverage=0.0 if groups is None else _leverages(groups, blocks, to_orthonormal).mean(),
        hub_leverages=_leverages(hubs, blocks, to_orthonormal) if hub_leverages is None else hub_leverages,
    )
    fitted = combine(blocks, coefficients, features.dtype.type)
    return ResidualFeatures(np.subtract(features, fitted, out=fitted), sides, regression)


def _leverages(patterns: sparse.csr_array, blocks: list[Block], to_orthonormal: np.ndarray) -> np.ndarray:
    """``g'Pg / g'g`` for each row g of the patterns, where P projects on the design.

    It is the share of a random effect with that pattern which the regression fits by chance. The design is the leading
    columns of the blocks, and ``to_orthonormal`` makes them orthonormal.
    """
    is_in_use = entries_per_row(patterns) > 0
    patterns = patterns if is_in_use.all() else patterns[is_in_use]

    def of_chunk(chunk: slice) -> np.ndarray:
        weights = band(patterns, chunk).astype(float)
        sums = np.hstack([summed_by_few(weights, block) for block in blocks])
        coordinates = sums[:, : len(to_orthonormal)] @ to_orthonormal
        return np.einsum("ij,ij->i", coordinates, coordinates) * reciprocal_or_zero(squared(weights).sum(axis=1))

    return on_all_rows(stack_over_rows(of_chunk, patterns.shape[0]) if is_in_use.any() else np.zeros(0), is_in_use)


def _conditional_features(
    variables: list[Features],
    basis: list[Block],
    selection: RowSelection,
    sample_size: int,
    periods: np.ndarray | None,
    precision: type,
) -> tuple[list[np.ndarray], list[Lookup], np.ndarray]:
    """Each variable's features for a conditional test, blocks of further regressors, and the basis's Gram matrix.

    Each variable is regressed on the ``basis`` twice: as winsorised values, and as normal scores. The scale whose
    residual has the lower kurtosis is taken as the one on which the noise is additive. Kernel features of that residual
    hardly depend on the conditions. What dependence remains comes mostly through the fitted values, so a radial basis
    in those is returned as well. A discrete variable has no additive noise, and keeps its usual features.
    """
    count = basis[0].shape[0]
    scales = list(ordered_map(lambda variable: variable.scales()[selection], variables, count))
    adjusted = _within_periods([*scales, *basis], periods)
    targets, design = adjusted[: len(scales)], adjusted[len(scales) :]
    coefficients, _, gram = least_squares(design, targets)
    spare_columns = sample_size // _VALUES_PER_COLUMN - column_count(basis)
    knots = min(spare_columns // 2, int(sample_size**0.25) + 2, _MOST_CURVE_KNOTS)

    def features_and_curve(place: int) -> tuple[np.ndarray, Lookup | None]:
        variable = variables[place]
        fits = combine(design, coefficients[:, 2 * place : 2 * place + 2])
        residuals = [target - fit for target, fit in zip(targets[place][:].T, fits.T)]
        chosen = np.argmin([np.mean(np.square(standardise(residual) ** 2)) for residual in residuals])
        residual = residuals[chosen]
        if residual.std() < _SMALLEST_RESIDUAL:
            features = np.empty((count, 0))
        elif variable.is_discrete:
            features = variable.tested[selection]
        else:
            features = variable.with_set_shape(kernel_features(residual), selection)
        features = features.astype(precision, copy=False)
        fitted = np.round(scales[place][:, chosen] - residual, _FIT_DECIMALS)
        has_curve = knots >= _FEWEST_CURVE_KNOTS and not is_constant(fitted)
        return features, basis_of_ranks(fitted, knots) if has_curve else None

    results = list(ordered_map(features_and_curve, range(len(variables)), count))
    return [features for features, _ in results], [curve for _, curve in results if curve is not None], gram


def _condition_basis(
    variables: list[Features], given: list[Features], selection: RowSelection, sample_size: int, seed: int
) -> list[Block]:
    """Blocks that span the smooth functions of the conditions: additive splines, and a basis for interactions.

    If ``sample_size`` independent values cannot support the splines, linear and quadratic terms replace them.
    """
    linear = np.hstack([condition.linear[selection] for condition in given])
    count, linear_width = linear.shape
    most_columns = sample_size // _VALUES_PER_COLUMN - 1  # one is the intercept
    basis = [on_rows(block, selection) for condition in given for block in condition.condition_blocks]
    if column_count(basis) > most_columns:
        fewest_columns = min(linear_width, count - _SPARE_ROWS)
        polynomial = np.hstack([linear, linear**2])
        basis = [polynomial[:, : max(most_columns, fewest_columns)]]
    in_order = sorted(variables, key=lambda features: features.variable)  # so that x and y can change places
    targets = [variable.linear[selection] for variable in in_order]
    return basis + interaction_blocks(linear, basis, targets, most_columns - column_count(basis), sample_size, seed)
