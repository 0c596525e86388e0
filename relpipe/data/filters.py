"""Graph filters without eigenvectors: Chebyshev moments of a symmetric operator whose spectrum is in [-1, 1]."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

Operator = Callable[[np.ndarray], np.ndarray]


class Moments:
    """``X' T_k(S) X`` for the Chebyshev polynomials ``T_k``, as far as they are asked for.

    Each sparse product gives two more moments, since ``2 T_j T_k = T_(j+k) + T_(j-k)``. With ``trace`` only their
    traces are kept.
    """

    def __init__(self, operator: Operator, columns: np.ndarray, trace: bool = False) -> None:
        self._operator = operator
        self._inner: Callable[[np.ndarray, np.ndarray], np.ndarray] = np.vdot if trace else lambda a, b: a.T @ b  # type: ignore[assignment]
        self._previous: np.ndarray | None = None
        self._current = columns
        self._moments = [self._inner(columns, columns)]

    def up_to(self, order: int) -> np.ndarray:
        moments = self._moments
        while len(moments) <= order:
            following = self._operator(self._current)
            if self._previous is None:
                moments.append(self._inner(following, self._current))
            else:
                following *= 2
                following -= self._previous
                moments.append(2 * self._inner(following, self._current) - moments[1])
            moments.append(2 * self._inner(following, following) - moments[0])
            self._previous, self._current = self._current, following
        return np.array(moments[: order + 1])


def gram(traces: np.ndarray, order: int) -> np.ndarray:
    """``tr(T_j T_k)`` for j and k up to ``order``, from the traces of the polynomials up to twice that."""
    j, k = np.indices((order + 1, order + 1))
    return (traces[j + k] + traces[abs(j - k)]) / 2
