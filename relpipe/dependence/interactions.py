"""Regressors for the interactions among a test's conditions.

Radial basis functions of all the conditions at once can follow any surface in two or three of them, but not in many.
So the conditions that interact are also searched for. A product joins if it predicts either variable, as in the double
selection of Belloni, Chernozhukov and Hansen (2014).
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

import numpy as np

from relpipe.stats.blocks import Block, on_rows
from relpipe.stats.product_search import Product, find_products, product_columns
from relpipe.stats.threads import row_chunks, stack_over_rows
from relpipe.stats.transforms import subsample

# The most radial basis functions in one set of conditions. Set by simulation.
_MOST_CENTRES = 60
# Those are exp(-d^2 / (this * the number of conditions)) at distance d. Set by simulation.
_WIDTH = 1.5
# Limits on time. A product too weak to show on so many rows shifts a z score on a million by about a quarter.
_MOST_SEARCHED_ROWS = 50_000
_MOST_PRODUCTS = 20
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
    width = conditions.shape[1]
    if width < 2 or room < 1:
        return []
    products = _search(conditions, additive, targets, min(room, _MOST_PRODUCTS)) if width > 2 else []
    blocks: list[Block] = []
    if products:
        blocks.append(stack_over_rows(lambda rows: product_columns(conditions[rows], products), len(conditions)))
    room -= len(products)
    interacting = dict.fromkeys(frozenset(factor % width for factor in product) for product in products)
    for places in dict.fromkeys([*islice(interacting, _MOST_SURFACES), frozenset(range(width))]):
        if (centre_count := min(room, int(sample_size**0.5), _MOST_CENTRES)) > 0:
            blocks.append(_radial_basis(conditions[:, sorted(places)], centre_count, seed))
            room -= centre_count
    return blocks


def _search(
    conditions: np.ndarray, additive: Sequence[Block], targets: Sequence[np.ndarray], most: int
) -> list[Product]:
    rows = subsample(len(conditions), _MOST_SEARCHED_ROWS)
    design = np.hstack([np.ones((len(rows), 1)), *(on_rows(block, rows)[:] for block in additive)])
    return find_products(conditions[rows], design, np.hstack([target[rows] for target in targets]), most)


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
