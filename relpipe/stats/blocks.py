"""Blocks of a design matrix that are never written out in full.

Seventy columns on ten million rows take 5.6 GB. Most of them are functions of one variable's rank, so they are kept as
a small table with an index into it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from relpipe.stats.sparse_matrices import by_entry, product


class ImplicitBlock(ABC):
    """Columns with a structure that lets them be combined and summed without being written out."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""

    @abstractmethod
    def __getitem__(self, rows: slice) -> np.ndarray:
        """Some rows, written out."""

    @abstractmethod
    def __matmul__(self, coefficients: np.ndarray) -> ImplicitBlock | np.ndarray:
        """Linear combinations of the columns."""

    @abstractmethod
    def summed_by(self, weights: sparse.csr_array) -> np.ndarray:
        """``weights @ self``."""


Block = np.ndarray | ImplicitBlock


@dataclass(frozen=True)
class Lookup(ImplicitBlock):
    """Row i is ``table[index[i]]``, times ``scale[i]`` if there is a scale."""

    table: np.ndarray
    index: np.ndarray
    scale: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index), self.table.shape[1]

    def __getitem__(self, rows: slice) -> np.ndarray:
        columns = self.table.take(self.index[rows], axis=0)
        if self.scale is not None:
            columns *= self.scale[rows, None]
        return columns

    def __matmul__(self, coefficients: np.ndarray) -> Lookup:
        return Lookup(self.table @ coefficients, self.index, self.scale)

    def summed_by(self, weights: sparse.csr_array) -> np.ndarray:
        of_table = sparse.csr_array((weights.shape[0], len(self.table)), dtype=weights.dtype)
        of_table.indptr = weights.indptr
        of_table.indices = self.index.take(weights.indices).astype(weights.indptr.dtype)
        of_table.data = weights.data if self.scale is None else weights.data * self.scale.take(weights.indices)
        return of_table @ self.table.astype(weights.dtype, copy=False)

    def on_rows(self, rows: slice | np.ndarray) -> Lookup:
        """The block of the rows in a slice or a mask."""
        return Lookup(self.table, self.index[rows], None if self.scale is None else self.scale[rows])


def summed_by(weights: sparse.csr_array, block: Block) -> np.ndarray:
    """``weights @ block``."""
    return block.summed_by(weights) if isinstance(block, ImplicitBlock) else product(weights, block)


def summed_by_few(weights: sparse.csr_array, block: Block) -> np.ndarray:
    """``summed_by``, for weights on a small part of the rows. SciPy would first copy them all to its order and type."""
    if isinstance(block, ImplicitBlock):
        return block.summed_by(weights)
    return by_entry(weights) @ block[weights.indices]


def on_rows(block: Block, rows: slice | np.ndarray) -> Block:
    """The block of some rows. A table with an index stays one."""
    return block.on_rows(rows) if isinstance(block, Lookup) else block[:][rows]
