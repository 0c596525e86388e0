"""Taking group effects out of a regression by transforming its rows.

For fixed effects this is the within transformation. For random effects it is the quasi-demeaning that turns
generalised into ordinary least squares: only a part of each group's mean is taken away. Noise that is alike along a
graph is whitened by a filter, to the same end.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from relpipe.stats.columns import Columns
from relpipe.stats.threads import sum_over_rows
from relpipe.stats.transforms import numbered
from relpipe.stats.whitening import GraphFilter

_FILTERED_CELLS = 8_000_000  # that are filtered at a time; it bounds memory


class RandomEffects(NamedTuple):
    """Each row's group, and the variance of the noise that a group shares over that of a row's own noise."""

    groups: np.ndarray
    variance_ratio: float

    def take(self, rows: np.ndarray | slice) -> RandomEffects:
        return RandomEffects(numbered(self.groups[rows]), self.variance_ratio)


class Centring:
    """Centres columns and scales each row by the root of its weight, so that least squares needs no intercept.

    ``fixed_effect`` gives each row's group, numbered from 0; without it there is one intercept. ``random_effects``
    takes the place of a fixed effect. The mean of ``weights`` should be near 1.
    """

    def __init__(
        self,
        size: int,
        fixed_effect: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        random_effects: RandomEffects | None = None,
        whitening: GraphFilter | None = None,
    ) -> None:
        self.size = size
        self.whitening = whitening
        self.is_weighted = weights is not None
        # A view of one number takes no memory, however many rows there are.
        self.weights = np.broadcast_to(1.0, size) if weights is None else weights
        self.root_weights = self.weights if weights is None else np.sqrt(weights)
        self.intercept_of = np.broadcast_to(0, size) if fixed_effect is None else fixed_effect
        self.intercepts = int(self.intercept_of.max()) + 1
        self._groups = random_effects.groups if random_effects else self.intercept_of
        totals = self._totals = np.bincount(self._groups, self.weights)

        self._is_partial = random_effects is not None
        self._kept_share = np.ones(len(totals))  # of a group's distance from the overall mean
        if random_effects:
            self._kept_share /= np.sqrt(1 + random_effects.variance_ratio * totals)
        self._group_precisions = totals * self._kept_share**2

        self._intercept_lengths = np.sqrt(np.bincount(self.intercept_of, self._transformed_ones() ** 2))

    @property
    def is_by_row(self) -> bool:
        """Whether a row is transformed by the columns' overall means and its own weight alone."""
        return len(self._kept_share) == 1 and not self.whitening

    def _transformed_ones(self, rows: slice = slice(None)) -> np.ndarray:
        return self.root_weights[rows] * self._kept_share[self._groups[rows]]

    def _unit_intercept(self, rows: slice = slice(None)) -> np.ndarray:
        """The transformed column of ones, with unit length within each intercept's rows."""
        return self._transformed_ones(rows) / self._intercept_lengths[self.intercept_of[rows]]

    @property
    def intercept_weights(self) -> np.ndarray:
        """Each transformed outcome's weight in its intercept."""
        return self._transformed_ones() / self._intercept_lengths[self.intercept_of] ** 2

    def on_intercepts(self, columns: Columns) -> np.ndarray:
        """``U' columns``, for the ``loadings`` ``U``."""
        if self.intercepts == 1:
            return sum_over_rows(lambda rows: self._unit_intercept(rows)[None] @ columns[rows], self.size)
        return self.loadings().T @ np.asarray(columns)

    def from_intercepts(self, coordinates: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """``U[rows] @ coordinates``."""
        if self.intercepts == 1:
            return self._unit_intercept(rows)[:, None] @ coordinates
        return (coordinates[self.intercept_of[rows]].T * self._unit_intercept(rows)).T

    @cached_property
    def _averaging(self) -> sparse.csr_array:
        """The matrix that gives each group's weighted mean."""
        return sparse.csr_array((self.weights / self._totals[self._groups], (self._groups, np.arange(self.size))))

    def centre_in_place(self, columns: np.ndarray) -> np.ndarray:
        """Transform an array that has a row for each *column* of a design. Returns the columns' overall means."""
        if len(self._kept_share) == 1:
            means = columns @ (self.weights / self.weights.sum()).astype(columns.dtype)
            columns -= means[:, None]
        else:
            group_means = self._averaging @ columns.T
            means = np.average(group_means, axis=0, weights=self._group_precisions)
            if self._is_partial:
                group_means += self._kept_share[:, None] * (means - group_means)
            for column, column_means in zip(columns, group_means.T):
                column -= column_means[self._groups]
        if self.is_weighted:
            columns *= self.root_weights.astype(columns.dtype)
        if self.whitening:
            self._whiten_in_place(columns, self.whitening)
        return means

    def _whiten_in_place(self, columns: np.ndarray, whitening: GraphFilter) -> None:
        """Filter the columns, and take out what that puts back on the intercepts."""
        width = max(_FILTERED_CELLS // self.size, 1)
        for start in range(0, len(columns), width):
            filtered = whitening.apply(columns[start : start + width].T)
            filtered -= self.from_intercepts(self.on_intercepts(filtered))
            columns[start : start + width] = filtered.T

    def leverage(self) -> np.ndarray:
        """The diagonal of the projection on the intercepts."""
        return self._unit_intercept() ** 2

    def loadings(self) -> sparse.csr_array:
        """``U`` with orthonormal columns, one for each intercept, so that the projection on them is ``U U'``."""
        return sparse.csr_array((self._unit_intercept(), np.array(self.intercept_of), np.arange(self.size + 1)))
