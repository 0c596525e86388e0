"""The part of the default estimator's basis that changes with the treatments."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from relpipe.data.numerics import few_levels
from relpipe.effects.problem import Problem, Setting
from relpipe.effects.regression import Block, Regression

_KNOTS = 8
# A cap on a curve's penalty keeps in the intervals a curve too faint to show. More units leave less room for one.
_CURVE_PENALTY, _USUAL_UNITS = 150.0, 1_000
_BEND = 2.0  # a plain bend is taken to be this much likelier in size than a step


class Response:
    """The columns that change with the treatments, and their averages under each contrast."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        own, dose = problem.observed.own, problem.dose(problem.observed)
        self.own_line, self.dose_line = _line(own), _line(dose)
        self.own_curve, self.dose_curve = _curve(own), _curve(dose)
        self.observed = self._terms(problem.observed)

    def _terms(self, setting: Setting) -> list[np.ndarray]:
        """The lines, the first arm's own and peer terms with their product, the two curves, and own times the curve."""
        own, dose = setting.own, self.problem.dose(setting)
        rows = max(len(own), len(dose))
        lines = [np.broadcast_to(line, (rows, line.shape[1])) for line in (self.own_line(own), self.dose_line(dose))]
        main = [line[:, :1] for line in lines]
        both = main[0] * main[1] if main[0].size and main[1].size else np.empty((rows, 0))
        curve = self.dose_curve(dose)
        varying = main[0] * curve if main[0].size else np.empty((rows, 0))
        return [np.hstack(lines), *main, both, self.own_curve(own), curve, varying]

    def blocks(self, modifiers: list[np.ndarray]) -> list[Block]:
        lines, own, dose, both, own_curve, dose_curve, varying = self.observed
        cap = _CURVE_PENALTY * max(len(lines) / _USUAL_UNITS, 1) ** 0.75
        blocks = [Block(lines, shrunk=False), Block(both), Block(own_curve, most=cap)]
        blocks += [Block(dose_curve, most=cap), Block(varying)]
        return blocks + [Block(term * columns) for columns in modifiers for term in (own, dose, both) if term.size]

    def _average(self, setting: Setting, modifiers: list[np.ndarray]) -> np.ndarray:
        lines, own, dose, both, own_curve, dose_curve, varying = self._terms(setting)
        means = [_mean(term) for term in (lines, both, own_curve, dose_curve, varying)]
        main = np.hstack([own, dose, both])
        for columns in modifiers:
            products = main.T @ columns / len(main) if len(main) > 1 else np.outer(main, _mean(columns))
            means.append(products.ravel())
        return np.concatenate(means)

    def fit(self, modifiers: list[np.ndarray], basis: list[Block]) -> Regression:
        return Regression(self.blocks(modifiers) + basis, self.problem.outcome, self.problem.fixed_effects)

    def differences(self, modifiers: list[np.ndarray]) -> np.ndarray:
        """Each contrast as weights on the first coefficients of a fit."""
        return self.problem.differences(lambda side: self._average(side, modifiers))


def _mean(columns: np.ndarray) -> np.ndarray:
    """Many times faster than ``mean`` on a few long columns."""
    return np.ones(len(columns)) @ columns / len(columns)


def _line(observed: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    centre, spread = observed.mean(axis=0), observed.std(axis=0)
    return lambda values: (values - centre) / np.where(spread > 1e-12, spread, 1)


def _curve(observed: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Smooth steps and a bend over the observed range of the first arm.

    Unlike polynomials, they level off beyond it.
    """
    if not observed.size or few_levels(observed[:, 0], 2) is not None:
        return lambda values: np.empty((len(values), 0))
    low, high = (
        np.quantile(observed[:, 0], [0.001, 0.999])
        if len(observed) > 5_000
        else (observed[:, 0].min(), observed[:, 0].max())
    )
    centres, width = np.linspace(low, high, _KNOTS + 1)[1:-1], max(high - low, 1e-12) / _KNOTS

    def columns(values: np.ndarray) -> np.ndarray:
        bend = np.square(np.clip((values - (low + high) / 2) / (width * _KNOTS / 2), -1, 1))
        return np.hstack([np.tanh((values - centres) / width) / 2, _BEND * bend])

    centre = columns(observed[:, :1].mean(axis=0, keepdims=True))
    return lambda values: columns(values[:, :1]) - centre
