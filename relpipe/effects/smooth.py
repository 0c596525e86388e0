"""The default estimator: penalised splines and interactions, with boosted trees for what those miss."""

from __future__ import annotations

from itertools import combinations_with_replacement

import numpy as np

from relpipe.data.numerics import bumps, few_levels, is_constant, residualise, standardise, tame
from relpipe.effects.problem import Estimates, Problem
from relpipe.effects.regression import Block, Regression
from relpipe.effects.response import Response
from relpipe.effects.trees import steps, unexplained
from relpipe.effects.variance import with_errors

_EXPANDED = 10  # covariates that get splines and products
_KNOTS = 8
_TREE_ROWS = 200
_SURFACES = 2
_TUNING_ROWS = 100_000


def smooth(problem: Problem, seed: int) -> Estimates:
    """Fit on the covariates' basis; then fit again with that fit's own score, which lets the effects vary with it."""
    covariates = standardise(problem.covariate_matrix())
    response = Response(problem)
    if not covariates.shape[1]:
        return with_errors(problem, response.fit([], []), response.differences([]))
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
        parts = [
            np.einsum("ij,j->i", one.columns, found.coefficients[found.owner == at]) for at, one in enumerate(blocks)
        ]
        kept = [
            one._replace(start=found.penalties[at])
            for at, one in enumerate(blocks)
            if at >= len(own) and at in found.owner[found.active]
        ]
        return found, kept, np.sum(parts[: len(own)], axis=0), np.sum(parts[len(own) :], axis=0)

    def refit(basis: list[Block], score: np.ndarray) -> tuple[Regression, list[np.ndarray]]:
        """The final fit, and the columns with which it lets the effects vary."""
        # The penalties stay as they are. Tuned again, these blocks would give way to the score that they made.
        basis, modifiers = [one._replace(least=one.start, most=one.start) for one in basis], [leading]
        if not is_constant(score):
            curve = bumps(tame(score), 7)
            basis, modifiers = [*basis, Block(curve)], [leading, curve - curve.mean(axis=0)]
        return response.fit(modifiers, basis), modifiers

    _, basis, treated, score = fit(basis)
    final, modifiers = refit(basis, score)
    pairs, is_rough = unexplained(leading, final.residual) if count >= _TREE_ROWS else ([], False)
    if is_rough:
        del final
        first, basis, _, score = fit([*basis, Block(steps(covariates, problem.outcome - treated))])
        if pairs := unexplained(leading[some], first.residual)[0] or pairs[:1]:
            _, basis, _, score = fit([*basis, *(Block(_surface(leading[:, pair])) for pair in pairs[:_SURFACES])])
        final, modifiers = refit(basis, score)
    return with_errors(problem, final, response.differences(modifiers))


def _surface(pair: np.ndarray) -> np.ndarray:
    knots = int(np.clip(len(pair) ** 0.3, 5, 10))
    first, second = (bumps(column, knots, reach=2.6, width=4.2 / knots).astype(np.float32) for column in pair.T)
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
    """Single precision halves the memory, and a basis is no worse for being rounded."""
    single, knots = chosen.T.astype(np.float32), _KNOTS + 2 * (len(chosen) > 600) + 2 * (len(chosen) > 1500)
    products = np.array([first * second for first, second in combinations_with_replacement(single, 2)]).T
    varied = [column for column in leading.T if few_levels(column, 2) is None]
    return [Block(products), *(Block(bumps(column, knots).astype(np.float32)) for column in varied)]
