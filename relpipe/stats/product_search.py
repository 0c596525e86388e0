"""A search for the products of columns that a regression lacks, by a forward pass like that of Friedman's (1991) MARS.

The factors are the columns and their squares. A candidate is judged by its score statistic, without being fitted.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import comb

import numpy as np
from scipy import special

from relpipe.stats.forward_design import ForwardDesign
from relpipe.stats.transforms import standardise, subsample

_LEVEL = 0.05  # the chance that a product of two joins where nothing interacts, and the same for one of three
_MOST_TRIPLE_TERMS = 10**9  # rows times products of three columns; a limit on time
_SMALLEST_VARIANCE = 1e-20  # only keeps a score of 0 from being divided by 0

Product = tuple[int, ...]  # the places of its factors, among the columns and then their squares


def find_products(columns: np.ndarray, design: ForwardDesign, targets: np.ndarray, most: int) -> list[Product]:
    """Add to the design the product that best predicts any target, for as long as it passes Bonferroni's bound.

    The columns are standardised. A candidate is a stem times one more factor, where a stem is a single factor or a
    product that has joined. If none of those passes, the products of three columns are tried.
    """
    factors = _factors(columns.astype(np.float32))
    stems: list[Product] = [(place,) for place in range(factors.shape[1])]
    stem_columns = factors
    for _ in range(most):
        scaled = standardise(design.unexplained(targets)).astype(np.float32).T
        statistics = np.max([pair_statistics(stem_columns, factors, residual) for residual in scaled], axis=0)
        stem, factor = np.unravel_index(np.argmax(statistics), statistics.shape)
        if statistics[stem, factor] > special.chdtri(1, _LEVEL / (statistics.size * len(scaled))):
            stems.append((*stems[stem], int(factor)))
        elif triples := significant_triples(factors[:, : columns.shape[1]], scaled):
            stems.append(max(triples, key=triples.__getitem__))
        else:
            break
        column = factors[:, stems[-1]].prod(axis=1, keepdims=True)
        stem_columns = np.hstack([stem_columns, column])
        design.add(column)
    return stems[factors.shape[1] :]


def product_columns(columns: np.ndarray, products: Sequence[Product]) -> np.ndarray:
    """A column for each product. There may be none."""
    factors = _factors(columns)
    return np.column_stack([factors[:, :0], *(factors[:, product].prod(axis=1) for product in products)])


def _factors(columns: np.ndarray) -> np.ndarray:
    return np.hstack([columns, columns**2 - 1])


def pair_statistics(first: np.ndarray, second: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """The chi-square statistic, with White's variance, of each column of ``first`` times each of ``second``."""
    terms = first * residual[:, None]
    return (terms.T @ second) ** 2 / np.maximum((terms**2).T @ second**2, _SMALLEST_VARIANCE)


def significant_triples(columns: np.ndarray, residuals: np.ndarray) -> dict[Product, float]:
    """For each column and each row of ``residuals``, its strongest product with two later columns, and the statistic.

    Only those that pass Bonferroni's bound are given.
    """
    count = max(comb(columns.shape[1], 3), 1) * len(residuals)
    rows = subsample(len(columns), _MOST_TRIPLE_TERMS // count + 1)
    columns, bound = columns[rows], special.chdtri(1, _LEVEL / count)
    triples: dict[Product, float] = {}
    for residual in residuals[:, rows]:
        for first in range(columns.shape[1] - 2):
            later = columns[:, first + 1 :]
            statistics = np.triu(pair_statistics(later, later, residual * columns[:, first]), 1)
            second, third = divmod(int(np.argmax(statistics)), len(statistics))
            if statistics[second, third] > bound:
                triples[first, first + 1 + second, first + 1 + third] = float(statistics[second, third])
    return triples
