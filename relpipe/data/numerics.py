"""Small numerical pieces that several stages share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import ParamSpec, TypeVar

import numpy as np
from scipy import linalg, special
from threadpoolctl import ThreadpoolController

P = ParamSpec("P")
T = TypeVar("T")
_CHUNK = 8_192
_controller = functools.cache(ThreadpoolController)


def single_threaded(function: Callable[P, T]) -> Callable[P, T]:
    """Run on one BLAS thread, so that sums round alike on any number of cores."""

    @functools.wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> T:
        with _controller().limit(limits=1, user_api="blas"):
            return function(*args, **kwargs)

    return limited


def standardise(values: np.ndarray) -> np.ndarray:
    """Mean 0 and variance 1 for each column. A column that is constant, up to rounding, becomes 0."""
    centred = values - values.mean(axis=0)
    spread = np.sqrt(np.mean(centred**2, axis=0))
    return centred / np.where(spread > 1e-13 * np.abs(values).max(axis=0), spread, np.inf)


def is_constant(values: np.ndarray) -> bool:
    return not values.size or bool(np.all(np.ptp(values, axis=0) <= 1e-12 * np.abs(values).max(axis=0)))


def few_levels(values: np.ndarray, most: int) -> np.ndarray | None:
    """The distinct values, if there are at most so many."""
    for sample in (values[:200], values):
        if len(levels := np.unique(sample[~np.isnan(sample)])) > most:
            return None
    return levels


def quantile_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks scaled into (0, 1). Values that are equal, up to rounding, share their middle rank."""
    order = np.argsort(values)
    ordered = values[order]
    ranks = np.empty(len(values))
    distinct = np.diff(ordered) > 1e-13 * np.abs(ordered[1:])
    if distinct.all():
        ranks[order] = np.arange(0.5, len(values))
    else:
        edges = np.flatnonzero(np.concatenate([[True], distinct, [True]]))
        ranks[order] = np.repeat((edges[:-1] + edges[1:]) / 2, np.diff(edges))
    return ranks / len(values)


def normal_scores(values: np.ndarray) -> np.ndarray:
    return special.ndtri(quantile_ranks(values))


def tame(values: np.ndarray) -> np.ndarray:
    """Standardise, then shrink what lies far out, so that a few extreme values cannot carry a regression."""
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
    spread = np.where(high > low, (high - low) / 3.3, np.inf)
    scaled = np.where(high > low, (values - middle) / spread, standardise(values) / 10)
    excess = np.maximum(np.abs(scaled) - 4, 0)
    return standardise(scaled - np.sign(scaled) * (excess - np.log1p(np.log1p(excess))))


def bumps(scores: np.ndarray, count: int, reach: float = 2.4, width: float | None = None) -> np.ndarray:
    """Gaussian bumps, evenly spaced from ``-reach`` to ``reach``, by default as wide as they are apart."""
    centres = np.linspace(-reach, reach, count)
    result = np.clip(scores, -reach - 1, reach + 1) - centres[:, None]
    result *= result
    result *= -0.5 / (width or centres[1] - centres[0]) ** 2
    return np.exp(np.maximum(result, -40, out=result), out=result).T


def principal_axes(gram: np.ndarray, most: int, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues that exceed ``floor``, and their vectors."""
    values, vectors = np.linalg.eigh(gram)
    keep = np.flatnonzero(values > floor)[::-1][:most]
    return values[keep], vectors[:, keep]


def orthonormaliser(gram: np.ndarray, tolerance: float = 1e-11) -> np.ndarray:
    """``M`` such that ``X M`` is an orthonormal basis for the span of the columns ``X`` whose Gram matrix is given."""
    scale = np.sqrt(np.diag(gram))
    scale = np.where(scale > 0, scale, np.inf)
    factor, pivots, rank, _ = linalg.lapack.dpstrf(gram / scale / scale[:, None], tol=tolerance)
    result = np.zeros((len(gram), rank))
    if rank:
        result[pivots[:rank] - 1] = np.triu(linalg.lapack.dtrtri(factor[:rank, :rank])[0])
    return result / scale[:, None]


def evenly(count: int, most: int) -> slice:
    """At most ``most`` of ``count`` rows, evenly spaced."""
    return slice(None, None, -(-count // most))


def in_chunks(blocks: Sequence[np.ndarray]) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of columns side by side, some rows at a time. On a million rows the whole would not fit twice."""
    ends = np.cumsum([block.shape[1] for block in blocks])
    for start in range(0, len(blocks[0]), _CHUNK):
        rows = slice(start, start + _CHUNK)
        chunk = np.empty((ends[-1], len(blocks[0][rows]))).T
        for block, end in zip(blocks, ends):
            chunk[:, end - block.shape[1] : end] = block[rows]
        yield rows, chunk


def weighted_sum(weights: np.ndarray, blocks: Sequence[np.ndarray]) -> np.ndarray:
    """``weights @ hstack(blocks)``, in double precision and with no copy of a whole block."""
    starts = range(0, len(weights), _CHUNK)
    return np.hstack([sum(weights[at : at + _CHUNK] @ one[at : at + _CHUNK] for at in starts) for one in blocks])


def gram_matrix(blocks: Sequence[np.ndarray]) -> np.ndarray:
    return np.asarray(sum(chunk.T @ chunk for _, chunk in in_chunks(blocks)))


def subtract_fit(columns: np.ndarray, blocks: Sequence[np.ndarray], coefficients: np.ndarray) -> np.ndarray:
    left = columns.copy()
    for rows, chunk in in_chunks(blocks):
        left[rows] -= chunk @ coefficients
    return left


def residualise(columns: np.ndarray, *basis: np.ndarray) -> tuple[np.ndarray, int]:
    """What least squares on the blocks of a basis leaves of the columns, and the basis's rank."""
    gram, own = gram_matrix([columns, *basis]), columns.shape[1]
    whiten = orthonormaliser(gram[own:, own:])
    return subtract_fit(columns, basis, whiten @ (whiten.T @ gram[own:, :own])), whiten.shape[1]
