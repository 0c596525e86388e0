"""Filtering out of two variables what their neighbours' values predict, so that a test can see their own rows.

This is Cochrane and Orcutt's filter, ``I - r W``, where ``W`` averages over a row's neighbours. It is applied to the
features and to their regressors alike, which makes the regression generalised least squares. ``r`` solves the moment
condition of Kelejian and Prucha (1999) that neighbours' filtered values are uncorrelated.

A filter mixes rows, so dependence across a tie could pass for dependence within a row. Three safeguards of our own
keep the question as it was asked. Both variables get the weaker of their two filters, so there is none unless both are
autocorrelated, and dependence across a tie then shows within a row anyway. The attribute's values on the way to a
terminal set, such as own x for ``friend.x``, join the regressors. And ``is_leaked`` looks for what remains.

References
----------
Kelejian and Prucha (1999). A generalized moments estimator for the autoregressive parameter in a spatial model.
International Economic Review 40, 509-533.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from relpipe.dependence.residuals import Columns
from relpipe.stats.blocks import Block, ImplicitBlock, summed_by
from relpipe.stats.graph_operator import Steps
from relpipe.stats.row_graph import RowGraph
from relpipe.stats.sparse_matrices import band
from relpipe.stats.tall_matrices import NO_GRAM, column_count, combine
from relpipe.stats.whitening import is_autocorrelated

# A coefficient is rounded to the sine of a multiple of this angle, so that many pairs share a few filters. In a time
# series the arcsine gives errors of r equal weight, and an error of half a step costs 1% of the information.
_ANGLE_STEP = np.pi / 24


def _rounded_up(coefficient: float) -> float:
    """The next of the 13 coefficients in use: 0, 0.13, 0.26, ..., 0.92, 0.97, 0.99 and 1.

    The estimate is too low if a feature holds noise of its own, as residuals and ranks do. And too weak a filter costs
    more than too strong a one, because the few smoothest patterns that it leaves are large.
    """
    return float(np.sin(np.ceil(np.arcsin(coefficient) / _ANGLE_STEP) * _ANGLE_STEP))


class Neighbours:
    """Means over each row's neighbours, among the rows in use."""

    def __init__(self, graph: RowGraph, rows: np.ndarray) -> None:
        self.graph = graph
        self.rows = rows

    @cached_property
    def steps(self) -> Steps:
        return self.graph.steps.within(self.rows)

    def mean(self, block: Block) -> np.ndarray:
        """``W @ block``."""
        along_ties, from_parents, to_parents = self.steps
        means = summed_by(along_ties, block)
        return means + from_parents @ summed_by(to_parents, block) if to_parents.nnz else means

    def coefficient(self, residual: np.ndarray, feature: np.ndarray) -> float:
        """The filter's coefficient for a feature with this residual. It is 0 unless the residual is autocorrelated.

        Anything rough lowers an estimate. The feature may hold rough effects of the regressors, and the residual holds
        the regression's chance fit to smooth noise, which is rough too. So the larger of their estimates is used.
        """
        of_residual = _rounded_up(self.autoregression(residual))
        if of_residual in (0, 1):
            return of_residual
        return max(of_residual, _rounded_up(self.autoregression(feature - feature.mean())))

    def autoregression(self, values: np.ndarray) -> float:
        """The smallest r, up to 1, for which ``values - r W values`` is not autocorrelated."""
        if not is_autocorrelated(self.graph, self.rows, values):
            return 0.0
        lagged = of_others = self.mean(values)
        lagged_of_others = self.mean(lagged)
        if self.steps.to_parents.nnz:  # a step to a parent may come back to the same row
            returns = (self.steps.from_parents * self.steps.to_parents.T).sum(axis=1)
            of_others = lagged - returns * values
            lagged_of_others = lagged_of_others - returns * lagged
        # The autocovariance of the filtered values is constant - linear * r + quadratic * r^2.
        constant = np.sum(values * of_others, dtype=float)
        linear = np.sum(lagged * of_others + values * lagged_of_others, dtype=float)
        quadratic = np.sum(lagged * lagged_of_others, dtype=float)
        root = np.sqrt(max(linear**2 - 4 * constant * quadratic, 0))
        return float(2 * constant / max(linear + root, 2 * constant)) if constant > 0 else 0.0

    def filtered(self, columns: Columns, coefficient: float, nearer: list[np.ndarray]) -> Columns:
        """The columns less ``coefficient`` times their neighbours' means. ``nearer`` are further conditions."""

        def filter_blocks(blocks: list[Block]) -> list[Block]:
            implicit = [block for block in blocks if isinstance(block, ImplicitBlock)]
            filtered: list[Block] = [
                self.filter(block, coefficient) for block in blocks if isinstance(block, np.ndarray)
            ]
            return [*filtered, _Filtered(self, coefficient, implicit)] if implicit else filtered

        # The filter changes how each row's variance depends on its position, so the plain positions stay too.
        intercept, plain_positions = columns.conditions[0], columns.positions[0]
        return columns._replace(
            features=self.filter(columns.features, coefficient),
            conditions=[intercept, *filter_blocks([*columns.conditions, *nearer])],
            positions=[plain_positions, *filter_blocks(columns.positions)],
            known_gram=NO_GRAM,
        )

    def filter(self, columns: np.ndarray, coefficient: float) -> np.ndarray:
        """``(I - r W) @ columns``, in the graph's precision."""
        columns = np.ascontiguousarray(columns, dtype=self.graph.precision)
        filtered = self.mean(columns)
        filtered *= -coefficient
        filtered += columns
        return filtered


@dataclass
class _Filtered(ImplicitBlock):
    """``(I - r W) @ hstack(blocks)``, computed for a few rows at a time."""

    neighbours: Neighbours
    coefficient: float
    blocks: list[ImplicitBlock]

    def __post_init__(self) -> None:
        self._of_parents = self._sums(self.neighbours.steps.to_parents)

    @property
    def shape(self) -> tuple[int, int]:
        return self.blocks[0].shape[0], column_count(self.blocks)

    def __getitem__(self, rows: slice) -> np.ndarray:
        along_ties, from_parents, _ = self.neighbours.steps
        means = self._sums(band(along_ties, rows))
        if from_parents.nnz:
            means += band(from_parents, rows) @ self._of_parents
        means *= -self.coefficient
        return np.hstack([block[rows] for block in self.blocks]) + means

    def __matmul__(self, coefficients: np.ndarray) -> np.ndarray:
        combined = combine(self.blocks, coefficients, self.neighbours.graph.precision)
        return self.neighbours.filter(combined, self.coefficient)

    def summed_by(self, weights: sparse.csr_array) -> np.ndarray:
        along_ties, from_parents, _ = self.neighbours.steps
        through_parents = (weights @ from_parents) @ self._of_parents
        return self._sums(weights - self.coefficient * (weights @ along_ties)) - self.coefficient * through_parents

    def _sums(self, weights: sparse.csr_array) -> np.ndarray:
        return np.hstack([block.summed_by(weights) for block in self.blocks])


def is_leaked(first: np.ndarray, second: np.ndarray, own_score: float) -> bool:
    """Whether two filtered features' dependence within rows, whose z-score is given, may come from across ties.

    A filter subtracts the neighbours' values. So what it leaks has the opposite sign, and a smaller z-score. The
    features are 0 on the rows that are not in use, and ``second`` is summed over each row's other neighbours.
    """
    terms = first * second
    return bool(-np.sign(own_score) * terms.sum() > abs(own_score) * np.linalg.norm(terms))
