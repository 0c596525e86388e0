"""Score statistics for the products of two and three columns, as terms that might join a regression."""

from __future__ import annotations

import numpy as np

from relpipe.stats.linear_algebra import TINY


def pair_statistics(first: np.ndarray, second: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """The chi-square statistic, with White's variance, of each column of ``first`` times each of ``second``."""
    terms = first * residual[:, None]
    return (terms.T @ second) ** 2 / np.maximum((terms**2).T @ second**2, TINY)


def triple_statistics(columns: np.ndarray, residual: np.ndarray) -> dict[tuple[int, int, int], float]:
    """For each column, the strongest product of it and two later ones, by their places, with its statistic."""
    strongest = {}
    for place in range(columns.shape[1] - 2):
        later = columns[:, place + 1 :]
        statistics = np.triu(pair_statistics(later, later, residual * columns[:, place]), 1)
        second, third = divmod(int(np.argmax(statistics)), len(statistics))
        strongest[place, place + 1 + second, place + 1 + third] = float(statistics[second, third])
    return strongest
