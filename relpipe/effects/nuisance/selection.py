"""Choosing the leading covariates: those that get curves, products and flexible learners besides a linear term."""

from __future__ import annotations

from copy import copy

import numpy as np
from scipy import special

from relpipe.stats.forward_design import ForwardDesign
from relpipe.stats.linear_algebra import orthonormaliser
from relpipe.stats.product_search import Product, find_products, pair_statistics, significant_triples
from relpipe.stats.projection_pursuit import find_directions
from relpipe.stats.tall_matrices import residualise
from relpipe.stats.transforms import standardise, winsorise

_LEVEL = 0.05  # the chance that some irrelevant covariate is taken for a relevant one
# Limits on time.
_MOST_SUMS = 3
_MOST_PRODUCTS = 30


def leading_columns(
    columns: np.ndarray, treatments: np.ndarray, outcome: np.ndarray, tiers: list[np.ndarray], most: int
) -> np.ndarray:
    """The places of at most ``most`` standardised columns.

    Each of ``tiers`` marks some columns. Tiers are taken whole, in turn, while they fit, since no screening shows
    every kind of interaction. Other columns join if they bear on the outcome or on a treatment, as in the double
    selection of Belloni, Chernozhukov and Hansen (2014). Those of the first tier may do so in a product of three.
    """
    is_chosen = np.zeros(columns.shape[1], dtype=bool)
    for tier in tiers:
        if np.sum(is_chosen | tier) > most:
            break
        is_chosen |= tier
    if is_chosen.all():
        return np.flatnonzero(is_chosen)
    columns = winsorise(columns)
    statistics = [_score_statistics(columns, outcome, standardise(treatments))]
    statistics += [_score_statistics(columns, treatment, columns[:, :0]) for treatment in treatments.T]
    strongest = np.hstack(statistics).max(axis=1)
    is_relevant = strongest > special.chdtri(1, _LEVEL / np.hstack(statistics).size)
    if not is_chosen.any():
        places = np.flatnonzero(tiers[0])
        residuals = residualise(standardise(outcome)[:, None], columns[:, places], standardise(treatments)).values.T
        for triple, statistic in significant_triples(columns[:, places], residuals).items():
            members = places[list(triple)]
            strongest[members] = np.maximum(strongest[members], statistic)
            is_relevant[members] = True
    ranked = np.argsort(-np.where(is_chosen, np.inf, strongest), kind="stable")
    return np.sort(ranked[(is_chosen | is_relevant)[ranked]][:most])


def _score_statistics(columns: np.ndarray, target: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """For each column, a row of chi-square statistics beside a linear fit on all the columns and the controls.

    They test its own coefficient, an even shape, a step, and its product with each column.
    """
    design = np.hstack([columns, controls])
    whiten = orthonormaliser(design.T @ design)
    inverse = whiten @ whiten.T
    target = target - target.mean()
    coefficients = inverse @ (target @ design)
    residual = target - design @ coefficients
    linear = coefficients**2 / np.maximum(np.diag(inverse) * np.mean(residual**2), 1e-300)
    statistics = [linear[: columns.shape[1]]]
    for shape in (np.abs(columns), np.sign(columns) - np.sqrt(2 / np.pi) * columns):
        terms = (shape - shape.mean(axis=0)) * residual[:, None]
        statistics.append(terms.sum(axis=0) ** 2 / np.maximum(np.sum(terms**2, axis=0), 1e-300))
    return np.column_stack([*statistics, pair_statistics(columns, columns, residual)])


def further_terms(
    columns: np.ndarray, leading: np.ndarray, treatments: np.ndarray, outcome: np.ndarray
) -> tuple[np.ndarray, list[Product]]:
    """The weights of the columns' sums along which the outcome bends, and the columns' products that bear on it.

    Only what the penalised model would miss counts. It has each column's curve, and the ``leading`` columns' products.
    """
    first, second = np.triu_indices(leading.shape[1], 1)
    held = np.hstack([treatments, columns, winsorise(columns) ** 2, leading[:, first] * leading[:, second]])
    if len(held) < 2 * held.shape[1]:  # the residuals would say too little
        return np.empty((columns.shape[1], 0)), []
    design = ForwardDesign(held)
    sums = find_directions(columns, copy(design), outcome, _MOST_SUMS)  # neither search is to take the other's terms
    return sums, find_products(columns, design, outcome[:, None], _MOST_PRODUCTS)
