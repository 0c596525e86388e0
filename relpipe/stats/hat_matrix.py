"""The hat matrix of a penalised regression, applied without being written out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from relpipe.stats.centring import Centring
from relpipe.stats.columns import Columns, ComputedColumns
from relpipe.stats.design_matrix import DesignMatrix
from relpipe.stats.tall_matrices import gram_matrix
from relpipe.stats.threads import stack_over_rows, sum_over_rows


class HatMatrix:
    """``H = U U' + X (X'X + P)^-1 X'``, for the intercepts ``U``, the active columns ``X`` and their penalties ``P``.

    The fit that derives from this class sets the attributes.
    """

    centring: Centring
    _design: DesignMatrix
    _active: np.ndarray  # the places of the design's columns that are in the fit
    _root: np.ndarray  # R, for which R R' is the inverse of X'X + P

    def _padded(self, values: np.ndarray) -> np.ndarray:
        """Values for the active columns, with zeros for the others."""
        padded = np.zeros((self._design.width, *values.shape[1:]))
        padded[self._active] = values
        return padded

    def _solved(self, values: np.ndarray) -> np.ndarray:
        """``(X'X + P)^-1`` times values, on the active columns."""
        return self._root @ (self._root.T @ values)

    def residualise(self, columns: np.ndarray) -> np.ndarray:
        """``(I - H)`` times columns of transformed rows, where ``H`` is the hat matrix, intercepts included."""
        on_intercepts = self.centring.on_intercepts(columns)
        moments = self._design.transposed_times(columns, self._active)
        coefficients = self._padded(self._solved(moments[self._active]))

        def of_chunk(rows: slice) -> np.ndarray:
            fitted = self._design.chunk(rows, self._active).T @ coefficients
            residuals = columns[rows] - self.centring.from_intercepts(on_intercepts, rows) - fitted
            return residuals.astype(columns.dtype, copy=False)

        return stack_over_rows(of_chunk, len(columns))

    def residual_gram(self, matrices: Sequence[Columns]) -> np.ndarray:
        """The sum of ``V' (I - H) V`` over matrices ``V`` of one shape, from one pass over the design."""
        side_by_side = ComputedColumns(lambda rows: np.hstack([matrix[rows] for matrix in matrices]), len(matrices[0]))
        on_design = self._root.T @ self._design.transposed_times(side_by_side, self._active)[self._active]
        explained = np.vstack([on_design, self.centring.on_intercepts(side_by_side)])
        parts = np.hsplit(explained, len(matrices))
        return np.asarray(sum(gram_matrix([matrix]) - part.T @ part for matrix, part in zip(matrices, parts)))

    def _active_chunk(self, rows: slice) -> np.ndarray:
        return self._design.chunk(rows, self._active)[self._active]

    def leverage(self) -> np.ndarray:
        """The diagonal of the hat matrix."""

        def of_chunk(rows: slice) -> np.ndarray:
            whitened = self._root.T @ self._active_chunk(rows)
            return np.einsum("ij,ij->j", whitened, whitened)

        return stack_over_rows(of_chunk, self.centring.size) + self.centring.leverage()

    def explained_squares(self, vectors: np.ndarray) -> np.ndarray:
        """``v' H v`` for each centred row ``v``, to single precision."""
        products = sum_over_rows(
            lambda rows: self._active_chunk(rows).astype(np.float32) @ vectors[:, rows].T, self.centring.size
        )
        return np.sum((self._root.T @ products) ** 2, axis=0)

    def group_leverage(self, vectors: sparse.csr_array) -> np.ndarray:
        """``v' H v`` for each row ``v`` of a sparse matrix."""
        by_columns = vectors.tocsc()
        products = sum_over_rows(lambda rows: by_columns[:, rows] @ self._active_chunk(rows).T, self.centring.size)
        on_intercepts = (vectors @ self.centring.loadings()).power(2).sum(axis=1)
        return np.sum((products @ self._root) ** 2, axis=1) + on_intercepts
