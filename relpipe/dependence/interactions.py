"""Regressors for what additive splines miss in a test's conditions: interactions and thresholds.

Radial basis functions of all the conditions at once can follow any smooth surface in two or three of them, but not in
many. So products, curves in weighted sums, and steps are also searched for. A term joins if it predicts either
variable, as in the double selection of Belloni, Chernozhukov and Hansen (2014).
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from relpipe.stats.blocks import Block, on_rows
from relpipe.stats.forward_design import ForwardDesign
from relpipe.stats.product_search import Product, find_products, product_columns
from relpipe.stats.projection_pursuit import CURVE_COLUMNS, curve_in, find_directions
from relpipe.stats.step_search import Term, find_steps
from relpipe.stats.tall_matrices import column_count
from relpipe.stats.threads import row_chunks, stack_over_rows
from relpipe.stats.transforms import subsample

# The most radial basis functions in one set of conditions. Set by simulation.
_MOST_CENTRES = 60
# Those are exp(-d^2 / (this * the number of conditions)) at distance d. Set by simulation.
_WIDTH = 1.5
# The search reads this many times the root of the number of rows. A term too weak to show on those, with a chi-square
# of about 15, then shifts a z score on all the rows by about 15 / 50.
_SEARCHED_ROWS_PER_ROOT = 50
# Limits on time.
_MOST_PRODUCTS = 20
_MOST_STEPS = 12
_MOST_SUMS = 3
# So many of the strongest products also get radial basis functions of their own conditions. Set by simulation.
_MOST_SURFACES = 2


def interaction_blocks(
    conditions: np.ndarray,
    additive: Sequence[Block],
    targets: Sequence[np.ndarray],
    room: int,
    sample_size: int,
    seed: int,
) -> list[Block]:
    """At most ``room`` columns, for what the ``additive`` basis leaves of the targets' regression on the conditions.

    ``targets`` has the columns of each tested variable. They and the conditions are standardised. ``sample_size`` is
    the number of independent values among their rows.
    """
    count, width = conditions.shape
    if room < 1:
        return []
    rows = subsample(count, int(_SEARCHED_ROWS_PER_ROOT * count**0.5))
    design = ForwardDesign(np.hstack([on_rows(block, rows)[:] for block in additive]))
    found = search_terms(conditions[rows], design, np.hstack([target[rows] for target in targets]), room)
    blocks: list[Block] = []
    if found.columns(conditions[:1]).size:
        blocks.append(stack_over_rows(lambda chunk: found.columns(conditions[chunk]), count))
    room -= column_count(blocks)
    interacting = dict.fromkeys(frozenset(factor % width for factor in product) for product in found.products)
    for places in dict.fromkeys([*islice(interacting, _MOST_SURFACES), frozenset(range(width))]):
        if len(places) > 1 and (centre_count := min(room, int(sample_size**0.5), _MOST_CENTRES)) > 0:
            blocks.append(_radial_basis(conditions[:, sorted(places)], centre_count, seed))
            room -= centre_count
    return blocks


class FoundTerms(NamedTuple):
    """``sums`` has a column of weights for each. The steps are in the conditions, and then in those sums."""

    products: list[Product]
    sums: np.ndarray
    steps: list[Term]

    def columns(self, conditions: np.ndarray) -> np.ndarray:
        sums = conditions @ self.sums
        with_sums = np.hstack([conditions, sums])
        steps = [step.of(with_sums) for step in self.steps]
        return np.column_stack([product_columns(conditions, self.products), *map(curve_in, sums.T), *steps])


def search_terms(conditions: np.ndarray, design: ForwardDesign, targets: np.ndarray, room: int) -> FoundTerms:
    """Products, then sums, then steps, each beyond those before it. They take at most ``room`` columns."""
    width = conditions.shape[1]
    products = find_products(conditions, design, targets, min(room, _MOST_PRODUCTS)) if width > 1 else []
    room -= len(products)
    sums = np.empty((width, 0))
    for target in targets.T if width > 1 else ():
        most = min(room // CURVE_COLUMNS, _MOST_SUMS) - sums.shape[1]
        sums = np.hstack([sums, find_directions(conditions, design, target, most)])
    room -= CURVE_COLUMNS * sums.shape[1]
    sloped = sorted({factor % width for product in products for factor in product})
    with_sums = np.hstack([conditions, conditions @ sums])
    return FoundTerms(products, sums, find_steps(with_sums, design, targets, sloped, min(room, _MOST_STEPS)))


def _radial_basis(points: np.ndarray, centre_count: int, seed: int) -> np.ndarray:
    """Gaussian radial basis functions in all the columns at once, centred on rows drawn at random."""
    count, dimension = points.shape
    centres = points[np.random.default_rng(seed).choice(count, centre_count, replace=False)]
    basis = np.empty((count, centre_count), dtype=np.float32)
    for rows in row_chunks(count):
        chunk = points[rows].astype(float, copy=False)
        squared_distances = np.sum(chunk**2, axis=1)[:, None] - 2 * chunk @ centres.T + np.sum(centres**2, axis=1)
        basis[rows] = np.exp(-squared_distances / (_WIDTH * dimension))
    return basis
