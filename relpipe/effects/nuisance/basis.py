"""The columns of the penalised model, which is the first learner of both the outcome and the treatment.

They are the covariates themselves, their normal scores, a smooth curve in each leading covariate, products of pairs of
those, and a cubic in each other covariate. At a level of peers they are the peers' means of the same, since a peer's
treatment may depend on its covariates in any way.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import numpy as np

from relpipe.effects.nuisance.levels import Level
from relpipe.effects.problem import Problem
from relpipe.stats.bases import radial_basis
from relpipe.stats.columns import Columns, compact, half_precision, mapped, precision
from relpipe.stats.ridge import Block
from relpipe.stats.tall_matrices import weighted_sum
from relpipe.stats.transforms import levels_if_few, normal_scores, standardise, subsample, winsorise

LINEAR = "covariates"  # how the names of the blocks of linear terms begin
ROWS_PER_COEFFICIENT = 5  # with fewer, some linear terms are penalised too
# These save time and memory, and are set by hand. A leading covariate with this correlation with its normal scores goes
# without them, since its curve can follow the 2% of their variance that its line leaves.
_ALIKE = 0.99
_MOST_COMPARED = 2_000


def linear_blocks(problem: Problem, covariates: Columns) -> list[Block]:
    """One unpenalised block, if the rows allow it. Otherwise own values, peers' means and other summaries are apart.

    They are then left unpenalised in that order, for as long as there is room. Under one penalty the many weak
    summaries would shrink the few strong confounders, and what is shrunk away stays as bias.
    """
    room = len(covariates) / ROWS_PER_COEFFICIENT
    if covariates.shape[1] <= room:
        return [Block(LINEAR, covariates, penalised=False)]
    is_own, is_plain = problem.covariate_is_own(), problem.covariate_is_plain()
    kinds = {"own": is_own, "means": is_plain & ~is_own, "other summaries": ~is_plain & ~is_own}
    blocks = []
    for name, is_of_kind in kinds.items():
        room -= is_of_kind.sum()
        blocks.append(Block(f"{LINEAR}, {name}", np.asarray(covariates)[:, is_of_kind], penalised=room < 0))
    return blocks


def is_linear(block: Block) -> bool:
    """Whether a block of the basis is one of the ``linear_blocks``."""
    return block.name.startswith(LINEAR)


def curve_blocks(level: Level) -> list[Block]:
    """Single precision halves the memory, and a basis is no worse for being rounded."""
    if not level.features.size:
        return []
    products = mapped(partial(_products, with_squares=level.path is None), level.features)
    blocks = [Block(f"{level.name} products", level.basis_means(products))] if products.size else []
    if level.other_products is not None:
        blocks.append(Block(f"{level.name} other products", level.other_products))
    knots = int(np.clip(len(level.features) ** (1 / 3), 8, 12))
    for number, feature in enumerate(level.winsorised.T):
        if levels_if_few(feature, 2) is None:
            curve = level.basis_means(mapped(partial(_curve, knots=knots), feature))
            if isinstance(curve, np.ndarray):
                curve = half_precision(curve)
            blocks.append(Block(f"{level.name} curve {number}", curve))
    return blocks


def rank_blocks(level: Level) -> list[Block]:
    """Hermite polynomials in normal scores, with one penalty for each degree. Many slight bends then show together.

    The first degree straightens a skewed covariate, such as an income that acts through its logarithm. A leading
    covariate needs no higher one, as it has a curve.
    """
    leading = [level.winsorised[:, place] for place in np.flatnonzero(level.is_direct)]
    of_leading, of_others = _scores_of(filter(_is_unlike_its_scores, leading)), _scores_of(level.others)
    by_degree = {
        1: of_leading + of_others,
        2: [(scores**2 - 1) / np.sqrt(2) for scores in of_others],
        3: [(scores**3 - 3 * scores) / np.sqrt(6) for scores in of_others],
    }
    return [
        Block(f"{level.name} scores of degree {degree}", level.basis_means(np.array(columns, dtype=np.float32).T))
        for degree, columns in by_degree.items()
        if columns
    ]


def _scores_of(columns: Iterable[np.ndarray]) -> list[np.ndarray]:
    """The normal scores of the columns that have more than two values."""
    return [normal_scores(column).astype(np.float32) for column in columns if levels_if_few(column, 2) is None]


def _is_unlike_its_scores(values: np.ndarray) -> bool:
    some = values[subsample(len(values), _MOST_COMPARED)].astype(float)
    return bool(np.mean(standardise(some) * standardise(normal_scores(some))) < _ALIKE)


def _curve(feature: np.ndarray, knots: int) -> np.ndarray:
    return radial_basis(feature, knots).astype(np.float32, copy=False)


def _products(features: np.ndarray, *, with_squares: bool) -> np.ndarray:
    """The product of each pair of features, in single precision."""
    first, second = np.triu_indices(features.shape[1], 0 if with_squares else 1)
    by_feature = np.ascontiguousarray(features.T, dtype=np.float32)
    return (by_feature[first] * by_feature[second]).T


def score_curve(score: np.ndarray) -> Columns:
    """Centred columns that span the smooth functions of a score."""
    curve = mapped(partial(radial_basis, count=7), compact(winsorise(score)))
    means = weighted_sum(np.full(len(score), 1 / len(score)), [curve]).astype(precision(len(score)))
    return mapped(lambda chunk: chunk - means, curve)
