"""A ridge regression with a problem's fixed effects and survey weights."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from relpipe.effects.problem import Problem
from relpipe.errors import LimitError
from relpipe.stats.centring import Centring, RandomEffects
from relpipe.stats.ridge import Block, Ridge
from relpipe.stats.transforms import numbered
from relpipe.stats.whitening import GraphFilter

MAX_DUMMY_CELLS = 100_000_000


def dummies(fixed_effects: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each fixed effect, an indicator of each group but the first."""
    cells = sum(len(groups) * int(groups.max()) for groups in fixed_effects)
    if cells > MAX_DUMMY_CELLS:
        raise LimitError(
            f"the fixed effects need {cells:,} dummy cells, past the limit of {MAX_DUMMY_CELLS:,}. "
            "'auto' and 'linear' need none for the one with the most levels."
        )
    return [groups[:, None] == np.arange(1, groups.max() + 1) for groups in fixed_effects]


def regress(
    problem: Problem,
    blocks: Sequence[Block],
    outcome: np.ndarray,
    *,
    rows: np.ndarray | slice = slice(None),
    precisions: np.ndarray | None = None,
    random_effects: RandomEffects | None = None,
    whitening: GraphFilter | None = None,
) -> Ridge:
    """Fit on some of the units. The fixed effect with the most levels is absorbed, and the others become dummies.

    Random effects take the absorbed one's place. A fit on a sample of the units is not whitened, since few of them are
    neighbours.
    """
    weights = problem.weights
    if precisions is not None:
        weights = precisions if weights is None else weights * precisions
    if weights is not None:
        weights = weights[rows] / weights[rows].mean()
    fixed_effects = [numbered(groups[rows]) for groups in problem.fixed_effects]
    fixed_effects.sort(key=np.max, reverse=True)
    absorbed = fixed_effects.pop(0) if fixed_effects and not random_effects else None
    blocks = [block.take(rows) for block in blocks]
    for number, columns in enumerate(dummies(fixed_effects)):
        blocks.append(Block(f"fixed effect {number}", columns, penalised=False))
    random_effects = random_effects and random_effects.take(rows)
    whitening = whitening if isinstance(rows, slice) else None
    centring = Centring(len(outcome[rows]), absorbed, weights, random_effects, whitening)
    return Ridge(blocks, outcome[rows], centring)
