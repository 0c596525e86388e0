"""The dependent wild bootstrap's multipliers (Arbour 2017, section 3.3). These methods need dense matrices."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from relpipe.data.row_graph import row_graph
from relpipe.data.skeleton import Skeleton
from relpipe.errors import LimitError

MAX_ROWS = 2_000
_POWERS = range(1, 21)
_PENALTY = 0.01


class Laplacian:
    """The eigenvalues, ascending, and eigenvectors of the normalised Laplacian, on the rows in use."""

    def __init__(self, skeleton: Skeleton, item: str, rows: np.ndarray) -> None:
        if len(rows) > MAX_ROWS:
            raise LimitError(f"the wild bootstrap is limited to {MAX_ROWS:,} rows, not {len(rows):,}. Use 'auto'.")
        identity = np.eye(len(rows))
        self.values, vectors = skeleton.once(
            ("laplacian", item), lambda: np.linalg.eigh(identity - row_graph(skeleton, item).symmetric(identity))
        )
        self.vectors = vectors[rows]

    def root(self, weights: np.ndarray) -> np.ndarray:
        """R such that ``RR'`` has these eigenvalues before it is scaled to a unit diagonal."""
        root = self.vectors * np.sqrt(np.maximum(weights, 1e-12 * weights.max()))
        return root / np.linalg.norm(root, axis=1, keepdims=True)


def random_walk(laplacian: Laplacian, target: np.ndarray) -> np.ndarray:
    return _best_aligned(laplacian, target, ((2 - laplacian.values) ** power for power in _POWERS))


def diffusion(laplacian: Laplacian, target: np.ndarray) -> np.ndarray:
    return _best_aligned(laplacian, target, (np.exp(-width / 2 * laplacian.values) for width in _POWERS))


def optimised(laplacian: Laplacian, target: np.ndarray) -> np.ndarray:
    weights = optimal_eigenvalues(laplacian.vectors, target)
    return laplacian.root(weights if weights.any() else np.ones(len(weights)))


def optimal_eigenvalues(vectors: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Equation 3.5, with weights that do not grow with the Laplacian's eigenvalue, by projected gradient."""
    from scipy.optimize import isotonic_regression

    centred = vectors - vectors.mean(axis=0)
    overlap, gains = (centred.T @ centred) ** 2, np.sum(centred * (target @ centred), axis=0) - _PENALTY / 2
    weights = np.zeros(len(gains))
    for _ in range(200):
        step = np.maximum(isotonic_regression(weights + gains - overlap @ weights, increasing=False).x, 0) - weights
        weights += step
        if np.abs(step).max() <= 1e-6 * weights.max():
            break
    return weights


def _best_aligned(laplacian: Laplacian, target: np.ndarray, candidates: Iterable[np.ndarray]) -> np.ndarray:
    def aligned(root: np.ndarray) -> float:
        centred = root - root.mean(axis=0)
        kernel = centred @ centred.T
        return float(np.vdot(kernel, target) / np.linalg.norm(kernel))

    return max(map(laplacian.root, candidates), key=aligned)


MULTIPLIERS: dict[str, Callable[[Laplacian, np.ndarray], np.ndarray]] = {
    "wild_random_walk": random_walk,
    "wild_diffusion": diffusion,
    "wild_optimised": optimised,
}
