"""The default estimator: penalised splines and interactions, with boosted trees for what those miss."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from relpipe.data.numerics import bumps, few_levels, is_constant, residualise, standardise, tame
from relpipe.effects.problem import Estimates, Problem, Setting
from relpipe.effects.regression import Block, Regression
from relpipe.effects.trees import steps, unexplained
from relpipe.effects.variance import with_errors

_EXPANDED = 10  # covariates that get splines and products
_KNOTS = 8
_TREE_ROWS = 200
_SURFACES = 2
_TUNING_ROWS = 100_000
_CURVE_PENALTY = 150.0
_BEND = 2.0  # a plain bend is taken to be this much likelier in size than a step


def smooth(problem: Problem, seed: int) -> Estimates:
    """Fit on the covariates' basis; then fit again with that fit's own score, which lets the effects vary with it."""
    covariates = standardise(problem.covariate_matrix())
    response = Response(problem)
    if not covariates.shape[1]:
        return response.estimates([], [])
    count, treatments = len(covariates), problem.treatments(problem.observed)
    chosen = covariates[:, _most_relevant(covariates, treatments, problem.outcome)]
    leading = tame(chosen)
    plain = Block(covariates, shrunk=covariates.shape[1] > count / 5)
    some = slice(None, None, -(-count // _TUNING_ROWS))
    basis = [plain, *_expansion(chosen, leading)]

    own = response.blocks([])
    groups = [np.unique(one[some], return_inverse=True)[1] for one in problem.fixed_effects]

    def fit(basis: list[Block]) -> tuple[Regression, list[Block], np.ndarray, np.ndarray]:
        """The fit, the blocks that it keeps, and its parts for the treatments and for the covariates."""
        blocks = own + basis
        found = Regression([one._replace(columns=one.columns[some]) for one in blocks], problem.outcome[some], groups)
        parts = [one.columns @ found.coefficients[found.owner == at] for at, one in enumerate(blocks)]
        kept = [
            one._replace(start=found.penalties[at])
            for at, one in enumerate(blocks)
            if at >= len(own) and at in found.owner[found.active]
        ]
        return found, kept, np.sum(parts[: len(own)], axis=0), np.sum(parts[len(own) :], axis=0)

    first, basis, treated, score = fit(basis)
    pairs, is_rough = unexplained(leading[some], first.residual) if count >= _TREE_ROWS else ([], False)
    if is_rough:
        first, basis, treated, score = fit([*basis, Block(steps(covariates, problem.outcome - treated))])
        pairs = unexplained(leading[some], first.residual)[0] or pairs[:1]
    if pairs:
        first, basis, treated, score = fit([*basis, *(Block(_surface(leading[:, pair])) for pair in pairs[:_SURFACES])])
    # The penalties stay as they are. Tuned again, these blocks would give way to the score that they made.
    basis = [one._replace(least=one.start, most=one.start) for one in basis]
    if is_constant(score):
        return response.estimates([leading], basis)
    curve = bumps(tame(score), 7)
    return response.estimates([leading, curve - curve.mean(axis=0)], [*basis, Block(curve)])


def _surface(pair: np.ndarray) -> np.ndarray:
    knots = int(np.clip(len(pair) ** 0.3, 5, 10))
    first, second = (bumps(column, knots, reach=2.6, width=4.2 / knots) for column in pair.T)
    return (first[:, :, None] * second[:, None]).reshape(len(pair), -1)


def _most_relevant(covariates: np.ndarray, treatments: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """The covariates that bear most, directly or by their square, on what a linear fit leaves and on the treatments."""
    if covariates.shape[1] <= _EXPANDED:
        return np.arange(covariates.shape[1])
    step = -(-len(outcome) // 20_000)
    covariates, targets = tame(covariates[::step]), standardise(np.column_stack([treatments, outcome])[::step])
    left = standardise(residualise(targets[:, -1:], np.hstack([covariates, targets[:, :-1]]))[0])
    targets = np.hstack([targets, left])
    shapes = (covariates, standardise(np.abs(covariates)), standardise(np.sign(covariates) - covariates * 0.8))
    return np.sort(
        np.argsort(-sum(np.sum((shape.T @ targets) ** 2, axis=1) for shape in shapes), kind="stable")[:_EXPANDED]
    )


def _expansion(chosen: np.ndarray, leading: np.ndarray) -> list[Block]:
    first, second = np.transpose(list(combinations_with_replacement(range(leading.shape[1]), 2)))
    products = (chosen.T[first] * chosen.T[second]).T
    varied = [column for column in leading.T if few_levels(column, 2) is None]
    return [
        Block(products),
        *(Block(bumps(column, _KNOTS + 2 * (len(column) > 600) + 2 * (len(column) > 1500))) for column in varied),
    ]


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
        blocks = [Block(lines, shrunk=False), Block(both), Block(own_curve, most=_CURVE_PENALTY)]
        blocks += [Block(dose_curve, most=_CURVE_PENALTY), Block(varying)]
        return blocks + [Block(term * columns) for columns in modifiers for term in (own, dose, both) if term.size]

    def _average(self, setting: Setting, modifiers: list[np.ndarray]) -> np.ndarray:
        lines, own, dose, both, own_curve, dose_curve, varying = self._terms(setting)
        means = [term.mean(axis=0) for term in (lines, both, own_curve, dose_curve, varying)]
        count = len(self.problem.outcome)
        means += [
            np.broadcast_to(term[:, 0], count) @ columns / count
            for columns in modifiers
            for term in (own, dose, both)
            if term.size
        ]
        return np.concatenate(means)

    def estimates(self, modifiers: list[np.ndarray], basis: list[Block]) -> Estimates:
        problem = self.problem
        fit = Regression(self.blocks(modifiers) + basis, problem.outcome, problem.fixed_effects)
        return with_errors(problem, fit, problem.differences(lambda side: self._average(side, modifiers)))


def _line(observed: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    centre, spread = observed.mean(axis=0), observed.std(axis=0)
    return lambda values: (values - centre) / np.where(spread > 1e-12, spread, 1)


def _curve(observed: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Smooth steps and a bend over the observed range of the first arm. Unlike polynomials, they level off beyond it."""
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
