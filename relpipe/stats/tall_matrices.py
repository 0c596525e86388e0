"""Products of tall matrices, and least squares on them by the normal equations.

A matrix is given as blocks of columns, stored or not, and is read a chunk of rows at a time. On a million rows, a
second copy of the whole matrix would not fit in memory.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from relpipe.stats.blocks import ImplicitBlock
from relpipe.stats.columns import Columns
from relpipe.stats.linear_algebra import orthonormaliser
from relpipe.stats.threads import stack_over_rows, sum_over_rows

Blocks = Sequence[Columns | ImplicitBlock]

# Few enough rows for a chunk to stay in the processor's cache, and for single precision to lose few digits in a sum.
_CHUNK_ROWS = 4_096
NO_GRAM = np.empty((0, 0))  # the Gram matrix of no columns


class LeastSquares(NamedTuple):
    """The coefficients, and the design matrix's rank and Gram matrix."""

    coefficients: np.ndarray
    rank: int
    gram: np.ndarray


class Residuals(NamedTuple):
    """Least-squares residuals, and the rank of the design matrix."""

    values: np.ndarray
    rank: int


def column_count(blocks: Blocks) -> int:
    """The number of columns of ``hstack(blocks)``."""
    return sum(block.shape[1] for block in blocks)


def _chunk(blocks: Blocks, rows: slice) -> np.ndarray:
    """``hstack(blocks)[rows]`` in double precision. It is laid out by columns, so that narrow blocks copy quickly."""
    parts = [block[rows] for block in blocks]
    chunk = np.empty((len(parts[0]), column_count(blocks)), order="F")
    return np.concatenate(parts, axis=1, out=chunk)


def side_by_side(blocks: Blocks, precision: type) -> np.ndarray:
    """``hstack(blocks)``, by chunks, since a narrow block's rows lie far apart in the result."""

    def of_chunk(rows: slice) -> np.ndarray:
        return np.hstack([block[rows] for block in blocks], dtype=precision)

    return stack_over_rows(of_chunk, blocks[0].shape[0], _CHUNK_ROWS)


def combine(blocks: Blocks, coefficients: np.ndarray, precision: type = np.float64) -> np.ndarray:
    """``hstack(blocks) @ coefficients``, summed in double precision and stored in the given one."""
    parts = np.split(coefficients, np.cumsum([block.shape[1] for block in blocks])[:-1])
    implicit = [block @ part for block, part in zip(blocks, parts) if isinstance(block, ImplicitBlock)]
    explicit = [(block, part) for block, part in zip(blocks, parts) if not isinstance(block, ImplicitBlock)]

    def of_chunk(rows: slice) -> np.ndarray:
        total = np.zeros((rows.stop - rows.start, *coefficients.shape[1:]))
        for block, part in explicit:
            total += np.dot(block[rows], part)
        for combined in implicit:
            total += combined[rows]
        return total.astype(precision, copy=False)

    return stack_over_rows(of_chunk, blocks[0].shape[0], _CHUNK_ROWS)


def cross_product(first: Columns, second: Columns) -> np.ndarray:
    """``first' second``, in double precision."""
    return sum_over_rows(lambda rows: first[rows].T.astype(float, copy=False) @ second[rows], len(first))


def weighted_sum(weights: np.ndarray, blocks: Sequence[Columns]) -> np.ndarray:
    """``weights @ hstack(blocks)``: each column's weighted sum."""
    return np.hstack([cross_product(weights, block) for block in blocks])


def gram_over_rows(chunk_of: Callable[[slice], np.ndarray], size: int) -> np.ndarray:
    """``X'X``, where ``chunk_of(rows)`` is the part of X that stands for a slice of ``size`` rows."""

    def gram(rows: slice) -> np.ndarray:
        chunk = chunk_of(rows)
        return np.asarray(chunk.T @ chunk, dtype=float)

    return sum_over_rows(gram, size, _CHUNK_ROWS)


def gram_matrix(blocks: Blocks) -> np.ndarray:
    """``X'X`` in double precision, for ``X = hstack(blocks)``."""
    return gram_over_rows(partial(_chunk, blocks), blocks[0].shape[0])


def normal_equations(design: Blocks, targets: Blocks, known: np.ndarray = NO_GRAM) -> tuple[np.ndarray, np.ndarray]:
    """``X'X`` and ``X'Y`` in double precision, where X and Y are these blocks side by side.

    ``known`` is the Gram matrix of X's first columns, which is then not computed again.
    """
    width, known_width = column_count(design), len(known)

    def of_chunk(rows: slice) -> np.ndarray:
        chunk = _chunk([*design, *targets], rows)
        first, rest, values = np.hsplit(chunk, [known_width, width])
        return np.block([[first.T @ rest, first.T @ values], [rest.T @ rest, rest.T @ values]])

    sums = sum_over_rows(of_chunk, design[0].shape[0], _CHUNK_ROWS)
    by_rest, by_targets = sums[:, : width - known_width], sums[:, width - known_width :]
    return np.hstack([np.vstack([known, by_rest[:known_width].T]), by_rest]), by_targets


def least_squares(design: Blocks, targets: Blocks) -> LeastSquares:
    """The coefficients are ``(X'X)^- X'Y``, and 0 for collinear columns."""
    gram, by_targets = normal_equations(design, targets)
    to_orthonormal = orthonormaliser(gram)
    return LeastSquares(to_orthonormal @ (to_orthonormal.T @ by_targets), to_orthonormal.shape[1], gram)


def residualise(columns: np.ndarray, *basis: Columns) -> Residuals:
    """The least-squares residuals of the columns on ``hstack(basis)``. No intercept is added."""
    coefficients, rank, _ = least_squares(basis, [columns])

    def of_chunk(rows: slice) -> np.ndarray:
        residuals = columns[rows] - _chunk(basis, rows) @ coefficients
        return residuals.astype(columns.dtype, copy=False)

    return Residuals(stack_over_rows(of_chunk, len(columns)), rank)
