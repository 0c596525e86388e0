"""Blocks for what is too sharp for the default estimator's splines: a boundary, and threshold rules."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from relpipe.data.numerics import bumps, standardise, tame
from relpipe.effects.boundary import find_boundary
from relpipe.effects.members import member_rules
from relpipe.effects.problem import Problem
from relpipe.effects.regression import Block
from relpipe.effects.stepwise import Stepwise
from relpipe.effects.thresholds import Rule, Search, indicators
from relpipe.effects.trees import Trees

_MAX_ROWS = 30_000
_TREES = (8, 5)  # in each round
# What a search must explain, in noise variances, to have found more than noise holds:
_RULE_GAIN, _RULE_GAIN_A_LOG = 6.0, 4.0  # a rule, and more for each log of the number of covariates
_RISE_GAIN, _RISE_GAIN_BESIDE = 5.0, 3.5  # a rise, for each feature: beside the lines, and beside the smooth fit


@dataclass(frozen=True)
class Rough:
    """A target that a smooth fit follows only roughly. ``treated`` and ``score`` are its first fit's two parts."""

    target: np.ndarray
    weights: np.ndarray
    treated: np.ndarray
    score: np.ndarray
    fitted: np.ndarray
    noise: float
    has_pairs: bool

    @property
    def some(self) -> slice:
        return slice(None, None, -(-len(self.target) // _MAX_ROWS))

    def beside(self, *controls: np.ndarray) -> Stepwise:
        return Stepwise(self.target[self.some], [one[self.some] for one in controls], self.weights[self.some])


def sharp_blocks(
    problem: Problem, covariates: np.ndarray, leading: np.ndarray, lines: list[np.ndarray], rough: Rough
) -> list[Block]:
    """Each shape is sought beside the linear terms alone, since splines blur it, and must then prove its worth."""
    blocks = _boundary(leading, lines, rough)
    return blocks + _thresholds(problem, covariates, lines + [one.columns for one in blocks[:1]], rough)


def _boundary(leading: np.ndarray, lines: list[np.ndarray], rough: Rough) -> list[Block]:
    """The rise is kept if it can replace the smooth fit, or adds much to it."""
    features, some = np.column_stack([leading, standardise(leading**2), np.ones(len(leading))]), rough.some
    linear, count = rough.beside(*lines), features.shape[1]
    index = features @ find_boundary(features[some], linear, rough.score[some])
    rise = np.tanh(index)[:, None]
    chosen, sizes = linear.select(rise[some], _RISE_GAIN * count)
    if not chosen.size or min(np.sum(index > 0), np.sum(index < 0)) < 2 * count:
        return []
    left = linear.residual(rise[some] @ sizes) * linear.roots
    replaces = left @ left < rough.noise * linear.freedom
    if not replaces and not rough.beside(*lines, rough.fitted).select(rise[some], _RISE_GAIN_BESIDE * count)[0].size:
        return []
    slopes = (features * (1 - rise**2)).astype(np.float32)  # these keep the boundary's own error in the intervals
    return [Block(rise, shrunk=False), Block(slopes), Block(bumps(tame(index), 9).astype(np.float32))]


def _thresholds(problem: Problem, covariates: np.ndarray, controls: list[np.ndarray], rough: Rough) -> list[Block]:
    """The rules that add to the smooth fit, and the shares of peers that meet them."""
    gain, some = _RULE_GAIN + _RULE_GAIN_A_LOG * np.log(max(covariates.shape[1], 7)), rough.some
    search, residual = Search(covariates[some], gain), (rough.target - rough.treated)[some]
    trees = Trees(covariates[some], rough.weights[some])
    rules: list[Rule] = []
    shares = member_rules(problem, covariates, rules)
    for count in _TREES:
        rules, residual = search.sharpen(rules + trees.nodes(residual, count), rough.beside(*controls, shares))
        met, shares = indicators(covariates.T, rules), member_rules(problem, covariates, rules)
        kept = rough.beside(*controls, shares, rough.fitted).select(met[some], 0.75 * gain, backward=True)[0]
        if not kept.size and not rough.has_pairs:  # trees may need both rounds to find a pattern in a pair
            break
    if not kept.size:
        return []
    return [Block(met[:, kept], shrunk=False), Block(member_rules(problem, covariates, [rules[at] for at in kept]))]
