"""Columns with a row for each unit, held so that millions of rows fit in memory.

Two hundred columns of ten million rows take 16 GB. Most of them are cheap functions of a few others, so on many rows
they are computed anew for each chunk of rows that is read. The rest are stored in single precision.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from relpipe.stats.threads import stack_over_rows

MOST_STORED_ROWS = 120_000  # a limit on memory; up to here every column is stored, in double precision
_TOP_OF_HALF = 2**15  # the largest power of 2 that half precision holds
_SMALLEST_SCALE = 1e-30  # for columns of zeros; single precision still holds it over _TOP_OF_HALF
Rows = np.ndarray | slice


class ComputedColumns:
    """A tall matrix of which only the rows that are indexed exist. ``np.asarray`` gives the whole."""

    def __init__(self, of_rows: Callable[[Rows], np.ndarray], row_count: int) -> None:
        self._of_rows = of_rows
        self.shape = (row_count, of_rows(slice(0, 1)).shape[1])
        self.size = self.shape[0] * self.shape[1]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Rows) -> np.ndarray:
        return self._of_rows(rows)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return stack_over_rows(lambda rows: np.asarray(self[rows], dtype), len(self), order="F")


Columns = np.ndarray | ComputedColumns


def computed(of_rows: Callable[[Rows], np.ndarray], row_count: int) -> Columns:
    """The matrix whose rows are ``of_rows(rows)``: an array, unless the rows are many."""
    return of_rows(slice(None)) if row_count <= MOST_STORED_ROWS else ComputedColumns(of_rows, row_count)


def mapped(function: Callable[..., np.ndarray], *arguments: Columns) -> Columns:
    """``function(*arguments)``, for a function that treats each row alone."""
    return computed(lambda rows: function(*(argument[rows] for argument in arguments)), len(arguments[0]))


def take_rows(columns: Columns, rows: Rows) -> Columns:
    """``columns[rows]``, without computing them if they are all the rows."""
    return columns if isinstance(rows, slice) and rows == slice(None) else columns[rows]


def precision(row_count: int) -> type[np.floating]:
    """The type in which columns of so many rows are stored."""
    return np.float64 if row_count <= MOST_STORED_ROWS else np.float32


def compact(values: np.ndarray) -> np.ndarray:
    """The values, in single precision if their rows are many."""
    return values.astype(precision(len(values)), copy=False)


def half_precision(columns: np.ndarray) -> Columns:
    """The columns, kept to three significant digits if their rows are many. They are read in single precision."""
    if len(columns) <= MOST_STORED_ROWS:
        return columns
    # The largest entry goes near the top of the type's short range, so that small ones keep their digits too.
    largest = max(columns.max(), -columns.min(), _SMALLEST_SCALE)
    unit = np.float32(largest / _TOP_OF_HALF)
    halves = stack_over_rows(lambda rows: (columns[rows] / unit).astype(np.float16), len(columns), order="F")
    return mapped(lambda chunk: np.multiply(chunk, unit, dtype=np.float32), halves)


def standardised(columns: Sequence[np.ndarray], row_count: int) -> Columns:
    """Columns that are not constant, side by side, each with mean 0 and variance 1."""
    means = np.array([column.mean(dtype=float) for column in columns])
    deviations = np.array([column.std(dtype=float) for column in columns])

    def of_rows(rows: Rows) -> np.ndarray:
        return (np.array([column[rows] for column in columns]).T - means) / deviations

    return computed(of_rows, row_count) if columns else np.empty((row_count, 0))
