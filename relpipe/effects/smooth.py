"""The default estimator: penalised splines and interactions, with thresholds and surfaces for what those miss."""

from __future__ import annotations

from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from relpipe.data.numerics import bumps, few_levels, is_constant, residualise, standardise, tame
from relpipe.effects.members import member_blocks, member_rules
from relpipe.effects.pooling import natural_groups, pooling
from relpipe.effects.problem import Estimates, Problem
from relpipe.effects.regression import Block, Contrasts, Regression
from relpipe.effects.response import Response
from relpipe.effects.scale import LogOdds, OwnScale, crowds_an_end
from relpipe.effects.thresholds import indicators
from relpipe.effects.trees import threshold_rules, unexplained
from relpipe.effects.variance import with_errors

_EXPANDED = 10  # covariates that get splines and products
_KNOTS = 8
_TREE_ROWS = 200
_SURFACES = 2
_TUNING_ROWS = 100_000
_LEAST_FREEDOM = 30  # with fewer informative units to spare, the log-odds would fit them exactly


class Fit(NamedTuple):
    """A fit, the covariates' blocks that it keeps, and its parts for the treatments and for the covariates."""

    scale: OwnScale
    regression: Regression
    basis: list[Block]
    treated: np.ndarray
    score: np.ndarray


def smooth(problem: Problem, seed: int) -> Estimates:
    """Fit on the outcome's own scale. If it saturates, and its log-odds predict it better, average the two scales."""
    fitter = Fitter(problem)
    scale = OwnScale(problem)
    if (groups := natural_groups(problem)) is not None:
        scale.pooling = pooling(groups, scale.fit(fitter.lines).residual)
    first = fitter.fit(scale, fitter.basis)
    second = _on_log_odds(fitter, first) if crowds_an_end(problem) else None
    own = with_errors(problem, *fitter.finish(first))
    if second is None:
        return own
    final, contrasts = fitter.finish(second)
    return _average(own, with_errors(problem, final, contrasts)) if final.freedom >= _LEAST_FREEDOM else own


def _on_log_odds(fitter: Fitter, first: Fit) -> Fit | None:
    """The same fit on the log-odds, if that predicts held-out units better."""
    scale = LogOdds(fitter.problem, first.scale.pooling)
    scale.fit(fitter.lines, fitter.some)  # most steps are taken on the few linear terms
    second = fitter.fit(scale, fitter.basis)
    own, odds = (one.scale.held_out_errors(one.regression, fitter.some) for one in (first, second))
    predicts_better = odds @ odds < own @ own and np.abs(odds).sum() < np.abs(own).sum()
    return second if predicts_better and second.regression.freedom >= _LEAST_FREEDOM else None


def _average(own: Estimates, odds: Estimates) -> Estimates:
    """Neither scale is known to be right, so half their difference counts as error too."""
    gap = np.nan_to_num(odds.estimate - own.estimate) / 2
    spread = np.where(odds.std_error > own.std_error, odds.std_error, own.std_error)
    return Estimates(own.estimate + gap, np.hypot(spread, gap), own.freedom)


class Fitter:
    """The bases of one problem, and the steps of a fit on either scale."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.response = problem, Response(problem)
        self.covariates = self.leading = covariates = standardise(problem.covariate_matrix())
        self.some = slice(None, None, -(-len(covariates) // _TUNING_ROWS))
        self.own, self.basis = self.response.blocks([]), []
        if covariates.size:
            chosen = covariates[:, _most_relevant(covariates, problem.treatments(problem.observed), problem.outcome)]
            self.leading = tame(chosen)
            plain = Block(covariates, shrunk=covariates.shape[1] > len(covariates) / 5)
            self.basis = [plain, *_expansion(chosen, self.leading), *member_blocks(problem)]
        self.lines = self.own[:1] + self.basis[:1]

    def fit(self, scale: OwnScale, basis: list[Block]) -> Fit:
        found, own = scale.fit(self.own + basis, self.some), len(self.own)
        parts, nothing = found.parts(self.own + basis), np.zeros(len(self.covariates))
        kept = [
            one._replace(start=found.penalties[at])
            for at, one in enumerate(basis, own)
            if at in found.owner[found.active]
        ]
        return Fit(scale, found, kept, sum(parts[:own], nothing), sum(parts[own:], nothing))

    def finish(self, first: Fit) -> tuple[Regression, Contrasts]:
        """Fit again with the first fit's score. If the residuals then show a pattern, add thresholds and surfaces."""
        scale, leading = first.scale, self.leading
        final, modifiers = self._refit(first)
        has_room = len(leading) >= _TREE_ROWS and leading.size
        if has_room and unexplained(leading, final.residual)[1]:
            groups = final.groups
            del final
            first = self.fit(scale, first.basis + self._thresholds(first, groups))
            if pairs := unexplained(leading[self.some], first.regression.residual)[0]:
                surfaces = [Block(_surface(leading[:, pair])) for pair in pairs[:_SURFACES]]
                first = self.fit(scale, first.basis + surfaces)
            final, modifiers = self._refit(first)
        return final, self.response.contrasts(final, modifiers, scale)

    def _thresholds(self, first: Fit, groups: np.ndarray) -> list[Block]:
        """Blocks for the threshold rules in the covariates, and for the shares of peers that meet them."""
        scale, shares = first.scale, partial(member_rules, self.problem, self.covariates)
        # Rules on a group's own covariate would pick out the groups' noise.
        group_effects = np.bincount(groups, scale.working - first.treated - first.score) / np.bincount(groups)
        target, lines = scale.working - group_effects[groups], [one.columns for one in self.lines]
        rules = threshold_rules(
            self.covariates, target, first.treated, scale.weights, lambda known: np.hstack([*lines, shares(known)])
        )
        return [Block(indicators(self.covariates.T, rules), shrunk=False), Block(shares(rules))]

    def _refit(self, first: Fit) -> tuple[Regression, list[np.ndarray]]:
        """The final fit, and the columns with which it lets the effects vary."""
        # The penalties stay as they are. Tuned again, these blocks would give way to the score that they made.
        basis = [one._replace(least=one.start, most=one.start) for one in first.basis]
        modifiers = [self.leading] if self.leading.size else []
        if not is_constant(first.score):
            curve = bumps(tame(first.score), 7)
            basis, modifiers = [*basis, Block(curve)], [self.leading, curve - curve.mean(axis=0)]
        return first.scale.fit(self.response.blocks(modifiers) + basis), modifiers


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
