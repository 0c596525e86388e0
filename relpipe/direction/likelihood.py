"""Penalised likelihoods of regressions whose errors are autoregressive along the row graph."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping

import numpy as np

from relpipe.data.numerics import normal_scores, standardise, tame
from relpipe.data.row_graph import RowGraph


def near_normal(values: np.ndarray) -> np.ndarray:
    """The values, standardised; or their normal scores, if their tails would break a normal likelihood. Gaps stay."""
    known = ~np.isnan(values)
    tamed = tame(values[known])
    result = np.full(len(values), np.nan)
    result[known] = standardise(normal_scores(values[known])) if np.mean(tamed**4) > 8 else tamed
    return result


def _identified(points: np.ndarray, weights: np.ndarray, orders: int, size: int) -> int:
    """The highest order at which a power of W is new. Among siblings, for one, W squared is W."""
    lengths = np.abs(np.diag(np.linalg.qr(np.sqrt(weights)[:, None] * points[:, None] ** np.arange(orders + 1), "r")))
    return int(np.sum(np.cumprod(lengths[1:] ** 2 > max(1e-3, 2 / size) * lengths[:-1] ** 2)))


class Regressions:
    """Every regression of one target on a choice of named terms. The data are passed over once, for all of them.

    The errors ``e`` satisfy ``(I + a_1 W + ... + a_p W^p) e = noise``, for the order p that scores best.
    """

    def __init__(self, graph: RowGraph, target: np.ndarray, terms: Mapping[Hashable, np.ndarray], orders: int) -> None:
        rows = ~np.isnan(target)
        points, weights = (np.zeros(1), np.ones(1)) if graph.is_empty else graph.quadrature
        self.weights: np.ndarray = weights
        self.count, self.orders = int(rows.sum()), _identified(points, self.weights, orders, graph.size)
        self.price = np.log(self.count) / 2  # of one coefficient, as in BIC
        positions = standardise(graph.positions[:, : self.count // 30])
        self.fixed = 2 + positions.shape[1]
        ends = np.cumsum([self.fixed, *(columns.shape[1] for columns in terms.values())])
        self.places = {name: range(start, end) for name, start, end in zip(terms, ends, ends[1:])}
        lags = [np.column_stack([np.nan_to_num(target), rows, positions, *terms.values()]) * rows[:, None]]
        for _ in range(self.orders):
            lags.append(graph.walk(lags[-1]))
        used = lags if rows.all() else [lag[rows] for lag in lags]
        self.grams = np.empty((len(lags), len(lags), ends[-1], ends[-1]))
        for j, k in zip(*np.triu_indices(len(lags))):
            self.grams[j, k] = used[j].T @ used[k] / self.count
            self.grams[k, j] = self.grams[j, k].T
        self.powers = points[:, None] ** np.arange(self.orders + 1)

    def score(self, names: Iterable[Hashable]) -> float:
        """The log-likelihood less the price of the coefficients."""
        return max(self._by_order(names))

    def shortfall(self) -> float:
        """What the last two orders still added, with no term. Higher ones would add about as much again."""
        scores = self._by_order([])
        return max(scores) - max(scores[:-2]) if len(scores) > max(self.orders, 2) else 0.0

    def _by_order(self, names: Iterable[Hashable]) -> list[float]:
        chosen = [*range(self.fixed), *(place for name in names for place in self.places[name])]
        grams = self.grams[:, :, chosen][:, :, :, chosen]
        scores, lag = [], np.ones(1)
        for order in range(self.orders + 1):
            value, lag = self._fit(grams[: order + 1, : order + 1], np.append(lag, 0)[: order + 1])
            scores.append(float(self.count * value - self.price * (order + len(chosen) - self.fixed)))
            if order > 1 and max(scores[-2:]) < max(scores):  # two in turn, since odd orders often add nothing
                break
        return scores

    def _fit(self, grams: np.ndarray, lag: np.ndarray) -> tuple[float, np.ndarray]:
        """Alternate least squares for the coefficients with Newton steps for the lag polynomial.

        The polynomial carries the noise's scale, which makes its part of the likelihood concave.
        """
        powers, value = self.powers[:, : len(lag)], -np.inf
        ridge = 1e-10 * np.eye(grams.shape[2] - 1)
        flat = grams.reshape(len(lag) ** 2, -1)
        for _ in range(60):
            gram = (np.outer(lag, lag).ravel() @ flat).reshape(grams.shape[2:]) / lag[0] ** 2
            residual = np.concatenate([[1], -np.linalg.solve(gram[1:, 1:] + ridge, gram[1:, 0])])
            moments = grams @ residual @ residual + 1e-12 * np.eye(len(lag))
            lag = lag / np.sqrt(lag @ moments @ lag)
            gains = powers @ lag
            previous, value = value, self.weights @ np.log(gains)
            if len(lag) == 1 or (value - previous) * self.count < 0.02:
                break
            slopes = powers / gains[:, None]
            step = np.linalg.solve(moments + (slopes.T * self.weights) @ slopes, self.weights @ slopes - moments @ lag)
            lag = lag + step / max(1, 1.5 * np.max(-slopes @ step))
        return max(value, previous), lag
