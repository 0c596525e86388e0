"""Standardising, ranking and winsorising columns."""

from __future__ import annotations

import numpy as np
from scipy import special

# A relative difference below this is rounding error: it is about 450 times the precision of a double.
_ROUNDING = 1e-13
# The same for a column's whole range, which is wider than its standard deviation.
_RANGE_ROUNDING = 1e-12
# This many values are looked at first, which rules out a continuous column without sorting all of it.
_PREVIEW_ROWS = 200
# The distance between the 5% and 95% quantiles of a standard normal: 2 * 1.645.
_NORMAL_QUANTILE_RANGE = 3.3
# Winsorising starts this many robust standard deviations from the median. One normal value in 16,000 is further out.
_WINSOR_LIMIT = 4
# A column that is 90% one value has no robust scale. This many standard deviations stand in for it. Set by simulation.
_FALLBACK_SCALE = 10


def standardise(values: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and variance 1. A column that is constant, up to rounding, becomes 0."""
    centred = values - values.mean(axis=0)
    deviation = np.sqrt(np.mean(centred**2, axis=0))
    varies = deviation > _ROUNDING * np.abs(values).max(axis=0)
    return centred / np.where(varies, deviation, np.inf)


def is_constant(values: np.ndarray) -> bool:
    """Whether every column is constant, up to rounding. An empty array is."""
    if not values.size:
        return True
    lowest, highest = values.min(axis=0), values.max(axis=0)
    return bool((highest - lowest <= _RANGE_ROUNDING * np.maximum(abs(lowest), abs(highest))).all())


def levels_if_few(values: np.ndarray, most: int) -> np.ndarray | None:
    """The sorted distinct values that are not missing, or None if there are more than ``most``."""
    for sample in (values[:_PREVIEW_ROWS], values):
        levels = np.unique(sample[~np.isnan(sample)])
        if len(levels) > most:
            return None
    return levels


def numbered(labels: np.ndarray) -> np.ndarray:
    """Each label's place among the distinct ones, from 0. Each missing label gets a number of its own."""
    return np.unique(labels, return_inverse=True, equal_nan=False)[1]


def quantile_ranks(values: np.ndarray) -> np.ndarray:
    """``(rank - 1/2) / n``, which lies in (0, 1). Values that are equal, up to rounding, share their mid-rank."""
    order = np.argsort(values)
    ascending = values[order]
    exceeds_previous = np.diff(ascending) > _ROUNDING * np.abs(ascending[1:])
    ranks = np.empty(len(values))
    if exceeds_previous.all():
        ranks[order] = np.arange(0.5, len(values))
    else:
        run_edges = np.flatnonzero(np.concatenate([[True], exceeds_previous, [True]]))
        mid_ranks = (run_edges[:-1] + run_edges[1:]) / 2
        ranks[order] = np.repeat(mid_ranks, np.diff(run_edges))
    return ranks / len(values)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The rank-based inverse normal transform: the standard normal quantile of ``(rank - 1/2) / n``."""
    return special.ndtri(quantile_ranks(values))


def winsorise(values: np.ndarray) -> np.ndarray:
    """Pull in each column's outliers and standardise it, so that a few extreme values cannot carry a regression.

    Distance from the median is measured in robust standard deviations, taken from the 5% and 95% quantiles. A value
    that is ``e`` beyond the limit is moved to ``log(1 + log(1 + e))`` beyond it. Classical winsorising would move it to
    the limit itself; this soft form is relpipe's own, and keeps the values' order.
    """
    low, median, high = _quantiles(values, np.array([0.05, 0.5, 0.95]))
    has_robust_scale = high > low
    robust_scale = np.where(has_robust_scale, (high - low) / _NORMAL_QUANTILE_RANGE, np.inf)
    scaled = (values - median) / robust_scale
    if not has_robust_scale.all():
        scaled = np.where(has_robust_scale, scaled, standardise(values) / _FALLBACK_SCALE)
    excess = np.maximum(np.abs(scaled) - _WINSOR_LIMIT, 0)
    shrinkage = excess - np.log1p(np.log1p(excess))
    return standardise(scaled - np.sign(scaled) * shrinkage)


def _quantiles(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """``np.quantile`` of each column. One sort takes a fraction of the time of its partitions."""
    ascending = np.sort(values, axis=0)
    places = levels * (len(values) - 1)
    below, above = ascending[np.floor(places).astype(int)], ascending[np.ceil(places).astype(int)]
    return below + ((above - below).T * (places % 1)).T


def subsample(count: int, most: int) -> np.ndarray:
    """The ascending indices of a simple random sample of ``most`` of ``count`` rows, or of all if they are no more.

    Every k-th row would alias with a pattern in the rows' order. The seed is fixed, so the sample is always the same.
    """
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
