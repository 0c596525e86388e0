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
from relpipe.effects.trees import tree_nodes

_MAX_ROWS = 30_000
_ROUNDS = 2
_RULE_GAIN, _GAIN_A_FEATURE = 8.0, 4.0  # what must be explained beside the smooth fit, in noise variances


@dataclass(frozen=True)
class Rough:
    """A target that a smooth fit follows only roughly. ``treated`` and ``score`` are its first fit's two parts."""

    target: np.ndarray
    weights: np.ndarray
    treated: np.ndarray
    score: np.ndarray
    fitted: np.ndarray


def sharp_blocks(
    problem: Problem, covariates: np.ndarray, leading: np.ndarray, lines: list[np.ndarray], rough: Rough
) -> list[Block]:
    """Each shape is sought beside the linear terms alone, since splines blur it, and kept if it adds to the splines."""
    some = slice(None, None, -(-len(covariates) // _MAX_ROWS))
    target, weights, fitted = rough.target[some], rough.weights[some], rough.fitted[some]
    controls, blocks = [one[some] for one in lines], []

    linear = covariates if len(target) > 20 * covariates.shape[1] else leading
    features = np.column_stack([linear, standardise(leading**2), np.ones(len(linear))])
    index = features @ find_boundary(features[some], Stepwise(target, controls, weights), rough.score[some])
    rise = np.tanh(index)[:, None]
    if Stepwise(target, [*controls, fitted], weights).select(rise[some], _GAIN_A_FEATURE * features.shape[1])[0].size:
        slopes = (features * (1 - rise**2)).astype(np.float32)  # these keep the boundary's own error in the intervals
        blocks += [Block(rise, shrunk=False), Block(slopes), Block(bumps(tame(index), 9).astype(np.float32))]
        controls.append(rise[some])

    search, residual = Search(covariates[some], target, weights), target - rough.treated[some]
    rules: list[Rule] = []
    shares = member_rules(problem, covariates, rules)
    for _ in range(_ROUNDS):
        proposed = tree_nodes(covariates[some], residual, weights)
        rules, residual = search.sharpen(rules + proposed, [*controls, shares[some]])
        shares = member_rules(problem, covariates, rules)
    met = indicators(covariates.T, rules)
    rival = Stepwise(target, [*controls, shares[some], fitted], weights)
    kept = rival.select(met[some], _RULE_GAIN, backward=True)[0]
    return [
        *blocks,
        Block(met[:, kept], shrunk=False),
        Block(member_rules(problem, covariates, [rules[at] for at in kept])),
    ]
