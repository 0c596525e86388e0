"""Means over each set of peers of curves and products of their own covariates.

A peer's treatment may depend on its covariates in any way, and the moments of each covariate do not show that.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from relpipe.data.numerics import few_levels, is_constant, normal_scores, residualise, standardise
from relpipe.effects.problem import Problem
from relpipe.effects.regression import Block
from relpipe.effects.thresholds import Rule, meets
from relpipe.relational.paths import Path

_COLUMNS = 5
_STEPS, _WIDTH = np.linspace(-2, 2, 14), 0.15  # soft steps in the normal scores follow thresholds and curves alike


def _members(problem: Problem) -> Iterator[tuple[Path, list[np.ndarray]]]:
    """Each path to a set of peers, and the peers' own columns."""
    data = problem.data
    paths = dict.fromkeys(one.path for one in problem.variables if data.schema.is_many(one.path))
    for path in paths if problem.question.moments > 1 else ():
        raw = [column for one in problem.variables if one.path == path for column in data.matrix(one).T]
        yield path, [column for column in raw if not np.isnan(column).all()]


def member_rules(problem: Problem, covariates: np.ndarray, rules: list[Rule]) -> np.ndarray:
    """The share of a unit's peers that meet each rule on the units' own covariates, which are standardised."""
    shares, used = [np.empty((len(covariates), 0))], {one.covariate for rule in rules for one in rule}
    for path, raw in _members(problem) if rules else ():
        scaled = (_as_own(column, problem.rows) for column in raw if path.terminal == problem.item)
        everyone = {at: one for one in scaled for at in used if np.allclose(one[problem.rows], covariates[:, at])}
        if met := [meets(everyone, rule) for rule in rules if all(one.covariate in everyone for one in rule)]:
            shares.append(problem.data.skeleton.means(path, np.array(met, dtype=float).T, 0)[problem.rows])
    return np.hstack(shares)


def _as_own(column: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Everyone's values, filled and standardised as those of the units in use are."""
    known = column[rows & ~np.isnan(column)]
    if is_constant(known):
        return np.zeros(len(column))
    centred = np.nan_to_num(column - known.mean())
    return centred / centred[rows].std()


def member_blocks(problem: Problem) -> Iterator[Block]:
    data = problem.data
    for path, raw in _members(problem):
        if len(raw) > _COLUMNS:
            # Chosen by the whole outcome, they would be those that match the exposure by chance, and take its effect.
            left = residualise(problem.outcome[:, None], standardise(problem.treatments(problem.observed)))[0][:, 0]
            links = [standardise(data.skeleton.means(path, column, 0)[problem.rows]) @ left for column in raw]
            raw = [raw[at] for at in np.sort(np.argsort(-np.abs(links), kind="stable")[:_COLUMNS])]
        scores = [_scores(column) for column in raw]
        curves = [np.tanh((one - _STEPS[:, None]) / _WIDTH).T for one in scores if few_levels(one, 2) is None]
        products = [first * second for first, second in combinations(scores, 2)]
        for columns in curves + [np.array(products).T] * bool(products):
            means = data.skeleton.means(path, columns - columns.mean(axis=0), 0)
            yield Block(means.astype(np.float32)[problem.rows])


def _scores(values: np.ndarray) -> np.ndarray:
    known, scores = ~np.isnan(values), np.zeros(len(values))
    scores[known] = standardise(normal_scores(values[known]))
    return scores
