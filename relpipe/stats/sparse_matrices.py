"""Operations on sparse matrices that share index arrays with the input where SciPy would copy, or use all the cores."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relpipe.stats.threads import stack_over_rows

_BAND_ROWS = 32_768  # of a sparse matrix, that one thread multiplies at a time
_FEWEST_BANDS = 4  # with fewer, joining their results costs about what the threads save
_TAKEN_ENTRIES = 1_000_000  # at a time
_MOST_STORED_ONES = 2_000_000  # up to here, a product is a little faster if they are stored


def product(matrix: sparse.csr_array, columns: np.ndarray) -> np.ndarray:
    """``matrix @ columns`` to the last bit, by bands of rows on all the cores."""
    if matrix.shape[0] < _FEWEST_BANDS * _BAND_ROWS:
        return matrix @ columns
    columns = np.ascontiguousarray(columns, dtype=np.result_type(matrix.dtype, columns.dtype))
    return stack_over_rows(lambda rows: band(matrix, rows) @ columns, matrix.shape[0], _BAND_ROWS)


def without_stored_ones(matrix: sparse.csr_array) -> sparse.csr_array:
    """The matrix itself. If it is large and all its entries are 1, they become a read-only view of one number."""
    if matrix.nnz > _MOST_STORED_ONES and np.all(matrix.data == 1):
        matrix.data = np.broadcast_to(matrix.dtype.type(1), matrix.nnz)
    return matrix


def band(matrix: sparse.csr_array, rows: slice) -> sparse.csr_array:
    """``matrix[rows]`` as a view of its entries. SciPy's constructor would copy them."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    entries = slice(starts[0], starts[-1])
    view = sparse.csr_array((len(starts) - 1, matrix.shape[1]), dtype=matrix.dtype)
    view.data, view.indices, view.indptr = matrix.data[entries], matrix.indices[entries], starts - starts[0]
    return view


def taken(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """``values[indices]`` on all the cores, and without a copy of all the indices in NumPy's own wider type."""
    return stack_over_rows(lambda chunk: values.take(indices[chunk]), len(indices), _TAKEN_ENTRIES)


def reciprocal_or_zero(values: np.ndarray) -> np.ndarray:
    """``1 / values`` where they are positive, and 0 elsewhere, as for the degree of a row with no ties."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 0)


def entries_per_row(matrix: sparse.csr_array) -> np.ndarray:
    """The number of stored entries in each row, whatever their weights."""
    return np.diff(matrix.indptr)


def squared(matrix: sparse.csr_array) -> sparse.csr_array:
    """The square of each entry."""
    return _with_entries(matrix, matrix.data**2)


def pattern(matrix: sparse.csr_array) -> sparse.csr_array:
    """A 1 in the place of each entry."""
    return _with_entries(matrix, np.ones(matrix.nnz))


def by_entry(matrix: sparse.csr_array) -> sparse.csr_array:
    """The same rows, with each stored entry in a column of its own."""
    columns = np.arange(matrix.nnz, dtype=matrix.indptr.dtype)
    return sparse.csr_array((matrix.data, columns, matrix.indptr), shape=(matrix.shape[0], matrix.nnz))


def upper_entries(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each entry above the diagonal."""
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype).repeat(entries_per_row(matrix))
    is_above = rows < matrix.indices
    return rows.compress(is_above), matrix.indices.compress(is_above)


def scale_rows(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    """``diag(factors) @ matrix``."""
    return _with_entries(matrix, matrix.data * np.repeat(factors, entries_per_row(matrix)))


def scale_rows_and_columns(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    """``diag(factors) @ matrix @ diag(factors)``, in the precision of the factors.

    The two factors are multiplied first, so that a symmetric matrix stays symmetric to the last bit.
    """
    entries = np.repeat(factors, entries_per_row(matrix))
    entries *= taken(factors, matrix.indices)
    entries *= matrix.data
    return _with_entries(matrix, entries)


def _with_entries(matrix: sparse.csr_array, entries: np.ndarray) -> sparse.csr_array:
    """A matrix with other entries in the same places."""
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)
