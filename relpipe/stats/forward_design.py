"""The design matrix of a forward search, to which columns are added without fitting the regression again."""

from __future__ import annotations

import numpy as np

from relpipe.stats.linear_algebra import orthonormaliser

_LEAST_NEW_SHARE = 1e-9  # a column with less of its sum of squares left by the design adds only rounding error


class ForwardDesign:
    """It starts as an intercept and some columns. Those that are added are kept orthonormal to all before them."""

    def __init__(self, columns: np.ndarray) -> None:
        self._first = np.column_stack([np.ones(len(columns)), columns])
        self._to_orthonormal = orthonormaliser(self._first.T @ self._first)
        self._added = np.empty((len(columns), 0))

    def unexplained(self, values: np.ndarray) -> np.ndarray:
        """The least-squares residuals of the values."""
        coefficients = self._to_orthonormal @ (self._to_orthonormal.T @ (self._first.T @ values))
        return values - self._first @ coefficients - self._added @ (self._added.T @ values)

    def add(self, columns: np.ndarray) -> None:
        new = self.unexplained(columns)
        new = new[:, np.sum(new**2, axis=0) > _LEAST_NEW_SHARE * np.sum(columns**2, axis=0)]
        if new.size:
            self._added = np.hstack([self._added, new @ orthonormaliser(new.T @ new, _LEAST_NEW_SHARE)])
