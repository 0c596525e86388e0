"""The scales on which the default estimator's terms add up: the outcome's own, and the log-odds within its range.

Both model the outcome's mean, so the scale changes how much the basis must bend, and not what is estimated.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from relpipe.effects.pooling import Pooling
from relpipe.effects.problem import Problem
from relpipe.effects.regression import Block, Regression

_EDGE, _CROWD = 0.05, 0.15  # an outcome crowds an end of its range if this near to it lies this share of the values
_FEWEST_EVENTS = 30
_STEPS, _LONGEST_STEP = 8, 4.0
_SETTLED = 0.05  # the last step's mean square, as a share of the noise
_LEAST_WEIGHT = 0.01  # of the mean weight; without it one surprise at the end of the range would carry the fit


class OwnScale:
    """Least squares. After a fit, ``working`` is the outcome on this scale, and ``weights`` are its precisions."""

    def __init__(self, problem: Problem, pooling: Pooling | None = None) -> None:
        self.problem, self.pooling, self.working = problem, pooling, problem.outcome
        self.weights: np.ndarray | None = None

    def fit(self, blocks: Sequence[Block], rows: slice = slice(None)) -> Regression:
        groups = [np.unique(one[rows], return_inverse=True)[1] for one in self.problem.fixed_effects]
        blocks = [one._replace(columns=one.columns[rows]) for one in blocks]
        weights = None if self.weights is None else self.weights[rows]
        return Regression(blocks, self.working[rows], groups, weights, self.pooling and self.pooling.take(rows))

    def held_out_errors(self, fit: Regression, rows: slice) -> np.ndarray:
        """The error in each unit's outcome had it been left out."""
        return fit.residual / np.maximum(1 - fit.leverage(), 1e-3)


class LogOdds(OwnScale):
    """Fractional logit (Papke and Wooldridge), by reweighted least squares. Near one end alone it is a log link.

    Each fit starts from the ``index`` that the last one left.
    """

    weights: np.ndarray

    def __init__(self, problem: Problem, pooling: Pooling | None = None) -> None:
        super().__init__(problem, pooling)
        self.span = np.ptp(problem.outcome)
        self.shares = (problem.outcome - problem.outcome.min()) / self.span
        self.index = logit((self.shares + self.shares.mean()) / 2)

    def fit(self, blocks: Sequence[Block], rows: slice = slice(None)) -> Regression:
        for _ in range(_STEPS):
            start, means = self.index, expit(self.index)
            slopes = means * expit(-start)
            slopes += _LEAST_WEIGHT * slopes.mean()
            self.weights, self.working = slopes / slopes.mean(), start + (self.shares - means) / slopes
            found = super().fit(blocks, rows)
            self.index = found.intercept + sum(found.parts(blocks), np.zeros(len(start)))
            step = np.clip(self.index - start, -_LONGEST_STEP, _LONGEST_STEP)
            if np.mean(self.weights * step**2) < _SETTLED * found.noise:
                break
            self.index = start + step
            blocks = [one._replace(start=penalty) for one, penalty in zip(blocks, found.penalties)]
        return found

    def held_out_errors(self, fit: Regression, rows: slice) -> np.ndarray:
        index = self.working[rows] - super().held_out_errors(fit, rows) / np.sqrt(self.weights[rows])
        return self.span * (self.shares[rows] - expit(index))


def crowds_an_end(problem: Problem) -> bool:
    """The log-odds are not tried on a few events, or with fixed effects: some would be fitted without bound."""
    outcome, near = problem.outcome, _EDGE * np.ptp(problem.outcome)
    crowded = np.mean((outcome < outcome.min() + near) | (outcome > outcome.max() - near))
    return bool(crowded > _CROWD and not is_rare(outcome) and not problem.fixed_effects)


def is_rare(outcome: np.ndarray) -> bool:
    return bool(min(np.sum(outcome > outcome.min()), np.sum(outcome < outcome.max())) < _FEWEST_EVENTS)
