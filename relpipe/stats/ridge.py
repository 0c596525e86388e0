"""Ridge regression on blocks of columns, each with the penalty that maximises the marginal likelihood.

The penalties follow the evidence updates of MacKay (1992), "Bayesian interpolation". A block that the data do not
need is shrunk to nothing and leaves the system, as in automatic relevance determination. With no penalised block this
is ordinary least squares.
"""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from relpipe.stats.centring import Centring
from relpipe.stats.columns import Columns, precision, take_rows
from relpipe.stats.design_matrix import DesignMatrix
from relpipe.stats.hat_matrix import HatMatrix
from relpipe.stats.threads import stack_over_rows

_JITTER = 1e-10  # the ridge, for each row, on unpenalised columns: only enough to reveal collinearity
_ROUNDS = 8  # of evidence updates
_ROUNDS_FROM_A_START = 3  # when every penalty has a starting value


@dataclass(frozen=True)
class Block:
    """Columns of about unit size that share a penalty, which starts at ``start`` and stays within its bounds."""

    name: str
    columns: Columns
    penalised: bool = True
    start: float = 0.0
    least: float = 0.0
    most: float = np.inf

    def take(self, rows: np.ndarray | slice) -> Block:
        return replace(self, columns=take_rows(self.columns, rows))


class LinearEstimates(NamedTuple):
    """Estimates of linear functions of the coefficients. Each is ``weights' y`` for the transformed outcome ``y``.

    ``shrinkage_variance`` is the expected squared bias from the penalties, under the prior that they stand for.
    """

    estimate: np.ndarray
    weights: np.ndarray
    shrinkage_variance: np.ndarray


class Profile(NamedTuple):
    """The Gram matrix and the moments of some columns, once the others are fitted.

    ``directions`` holds the change in every coefficient for a unit change in each of these columns' coefficients.
    """

    columns: np.ndarray
    gram: np.ndarray
    moment: np.ndarray
    directions: np.ndarray
    others: np.ndarray
    others_root: np.ndarray


class Ridge(HatMatrix):
    """The fit of an outcome on blocks. Residuals and weights refer to the rows as ``centring`` leaves them."""

    def __init__(self, blocks: Sequence[Block], outcome: np.ndarray, centring: Centring) -> None:
        self.blocks = {block.name: block for block in blocks if block.columns.size}
        self.centring = centring
        widths = [block.columns.shape[1] for block in self.blocks.values()]
        self._block_of = np.repeat(np.arange(len(widths)), widths)
        self._design = DesignMatrix([block.columns for block in self.blocks.values()], centring)
        self.places = dict(zip(self.blocks, self._design.places))
        self.means = self._design.means
        self._gram = self._design.gram()
        self._fold_grams: list[np.ndarray] = []
        self._fit(outcome, self.blocks)

    def _copy(self) -> Ridge:
        """A fit that shares this one's arrays, and will compute a residual of its own."""
        other = copy.copy(self)
        other.__dict__.pop("residual", None)
        return other

    def refitted(self, outcome: np.ndarray, names: Collection[str]) -> Ridge:
        """The fit of another outcome on some of the blocks, with penalties of its own. The Gram matrix is shared."""
        other = self._copy()
        other._fit(outcome, names)
        return other

    def without_rows(self, is_held_out: np.ndarray) -> Ridge:
        """The coefficients and penalties that the other transformed rows give. ``residual`` still covers all rows."""
        other = self._copy()
        other._gram = self._gram - self._design.gram(is_held_out)
        other._fold_grams = []
        other._informative_rows = self._informative_rows * (1 - is_held_out.mean())
        other._outcome = np.where(is_held_out, 0, self._outcome)
        other._tune(self.blocks)
        other.residual = self._outcome - other._times(other.coefficients)
        return other

    def with_penalties_of(self, tuned: Ridge) -> Ridge:
        """The fit on all these rows, with the penalties and the blocks in use of another fit on the same blocks."""
        other = self._copy()
        other.penalties = tuned.penalties
        other._solve(np.array(list(tuned.penalties.values())), np.array([tuned.uses(name) for name in self.blocks]))
        return other

    def _times(self, coefficients: np.ndarray, dtype: type = float) -> np.ndarray:
        """The transformed design times coefficients of the active columns, padded with zeros."""
        return self._design.times(coefficients, self._active, dtype)

    def _fit(self, outcome: np.ndarray, names: Collection[str]) -> None:
        self._outcome = np.array(outcome, dtype=float)
        self._outcome_mean = self.centring.centre_in_place(self._outcome[None])[0]
        self._tune(names)

    def _tune(self, names: Collection[str]) -> None:
        """Alternate the ridge solution with MacKay's update, ``penalty = noise * degrees of freedom / |beta|^2``."""
        self._moment = self._design.transposed_times(self._outcome)
        blocks = list(self.blocks.values())
        is_offered = np.array([block.name in names for block in blocks], dtype=bool)
        is_penalised = np.array([block.penalised for block in blocks], dtype=bool)
        self._is_penalised = is_penalised[self._block_of]
        energy = self._by_block(np.diag(self._gram))
        most = np.array([block.most for block in blocks])
        least = np.minimum(np.maximum([block.least for block in blocks], 1e-7 * energy + 1e-9), most)
        starts = np.array([block.start for block in blocks])
        penalties = np.clip(np.where(starts > 0, starts, energy / 100), least, most)
        penalties[~is_penalised] = _JITTER * self.centring.size

        is_tuned = is_offered & is_penalised & (least < most)
        rounds = _ROUNDS_FROM_A_START if np.all(starts[is_tuned] > 0) else _ROUNDS
        for update in range(rounds if is_tuned.any() else 1):
            if update:
                penalties[is_tuned] = np.clip(self._evidence_update(penalties, is_penalised), least, most)[is_tuned]
            is_negligible = is_penalised & np.isinf(most) & (penalties >= 10 * energy)  # under 0.1 degrees of freedom
            self._solve(penalties, is_offered & ~is_negligible)
        self.penalties = dict(zip(self.blocks, penalties))

    def _by_block(self, values: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(self._block_of[columns], values, len(self.blocks))

    def _evidence_update(self, penalties: np.ndarray, is_penalised: np.ndarray) -> np.ndarray:
        spent = self._by_block(self._spent, self._active)
        size = np.maximum(self._by_block(self.coefficients**2), 1e-30)
        updated = np.where(spent > 0, self.noise * spent / size, np.inf)
        updated *= np.clip(updated / np.minimum(penalties, 1e100), 1, 2)  # a rising penalty converges slowly: overshoot
        # On few rows the updates can run away to an exact fit, so push back once half of the room is spent.
        room = max(self._informative_rows - spent[~is_penalised].sum(), 1)
        return updated * max(1, 2 * spent[is_penalised].sum() / room) ** 6

    @cached_property
    def _informative_rows(self) -> float:
        """Rows with next to no weight say next to nothing of the noise."""
        return float(np.minimum(2 * self.centring.weights, 1).sum()) - self.centring.intercepts

    def _solve(self, penalties: np.ndarray, is_active: np.ndarray) -> None:
        self._active = np.flatnonzero(is_active[self._block_of])
        self._penalty = penalties[self._block_of[self._active]]
        gram = self._gram.take(self._active, 0).take(self._active, 1)
        moment = self._moment[self._active]
        self._root = _inverse_root(gram + np.diag(self._penalty))
        solution = self._root @ (moment @ self._root)
        self.coefficients = self._padded(solution)
        self._spent = 1 - self._penalty * np.einsum("ij,ij->i", self._root, self._root)
        self.degrees_of_freedom = self._informative_rows - self._spent.sum()
        total = self._outcome @ self._outcome
        residual_squares = max(total - 2 * solution @ moment + solution @ gram @ solution, 1e-14 * total)
        self.noise = residual_squares / max(self.degrees_of_freedom, 1)

    @cached_property
    def residual(self) -> np.ndarray:
        return self._outcome - self._times(self.coefficients)

    @property
    def intercept(self) -> float:
        """The overall level, about which any group effects lie."""
        return float(self._outcome_mean - self.means @ self.coefficients)

    def uses(self, name: str) -> bool:
        """Whether a block is in the fit, and has not been shrunk away."""
        return name in self.places and self.places[name].start in self._active

    def predict(self, blocks: Sequence[Block], coefficients: np.ndarray | None = None) -> np.ndarray | float:
        """These blocks' part of the fit, about its mean, on any rows. ``coefficients`` may have several columns."""
        coefficients = self.coefficients if coefficients is None else coefficients
        used = [(block.columns, self.places[block.name]) for block in blocks if self.uses(block.name)]
        if not used:
            return 0.0
        level = sum(self.means[place] @ coefficients[place] for _, place in used)

        def of_chunk(rows: slice) -> np.ndarray:
            return np.asarray(sum(columns[rows] @ coefficients[place] for columns, place in used)) - level

        return stack_over_rows(of_chunk, len(used[0][0]))

    def draw_coefficients(self, deviation: float, rng: np.random.Generator) -> np.ndarray:
        """A draw from the coefficients' normal posterior, given the penalties and the noise's standard deviation."""
        return self.coefficients + deviation * self._padded(self._root @ rng.normal(size=len(self._active)))

    def coefficients_without_each(self, folds: np.ndarray) -> np.ndarray:
        """A column of coefficients for each fold, fitted on the other folds with the same penalties.

        Every call on a fit and its refitted copies must give the same folds.
        """
        if not self._active.size:
            return np.zeros((self._design.width, folds.max() + 1))
        if not self._fold_grams:  # the list is shared with refitted copies, so this is done once
            self._fold_grams.extend(self._design.gram(folds == fold) for fold in range(folds.max()))
            self._fold_grams.append(self._gram - sum(self._fold_grams))
        held_out_moments = self._design.transposed_times(
            self._outcome[:, None] * (folds[:, None] == np.arange(folds.max() + 1))
        )
        columns = []
        for held_out_gram, held_out_moment in zip(self._fold_grams, held_out_moments.T):
            gram = (self._gram - held_out_gram).take(self._active, 0).take(self._active, 1)
            # A column that varies only in this fold is held at 0 by a ridge that rounding cannot undo.
            gram[np.diag_indices_from(gram)] += self._penalty + 1e-6 * self.centring.size
            columns.append(linalg.lapack.dposv(gram, (self._moment - held_out_moment)[self._active])[1])
        return self._padded(np.column_stack(columns))

    def with_unpenalised_refitted(self, coefficients: np.ndarray) -> np.ndarray:
        """Columns of coefficients, with the unpenalised ones fitted again on all the rows, given the others."""
        is_free = ~self._is_penalised[self._active]
        free = self._active[is_free]
        root = _inverse_root(self._gram[np.ix_(free, free)] + np.diag(self._penalty[is_free]))
        refitted = coefficients.copy()
        refitted[free] = 0
        refitted[free] = root @ (root.T @ (self._moment[free, None] - self._gram[free] @ refitted))
        return refitted

    @property
    def outcome_variance(self) -> float:
        return float(np.mean(self._outcome**2))

    def profile(self, columns: np.ndarray) -> Profile:
        """Profile out all the other active columns, with their penalties."""
        is_other = ~np.isin(self._active, columns)
        others = self._active[is_other]
        root = _inverse_root(self._gram[np.ix_(others, others)] + np.diag(self._penalty[is_other]))
        directions = np.zeros((len(self._block_of), len(columns)))
        directions[columns] = np.eye(len(columns))
        directions[others] = -root @ (root.T @ self._gram[np.ix_(others, columns)])
        return Profile(columns, self._gram[columns] @ directions, self._moment @ directions, directions, others, root)

    def with_smoother(self, profile: Profile, smoother: np.ndarray) -> Ridge:
        """The fit in which the profiled columns' coefficients are ``smoother @ profile.moment``.

        That is their posterior mean under some other prior, whose shrinkage is the caller's to count.
        """
        other = self._copy()
        other._active = np.concatenate([profile.others, profile.columns])
        other._penalty = self._padded(self._penalty)[other._active]
        other._penalty[len(profile.others) :] = 0
        other._is_penalised = self._is_penalised.copy()
        other._is_penalised[profile.columns] = False
        variances, axes = np.linalg.eigh(smoother)
        others_root = np.vstack([profile.others_root, np.zeros((len(profile.columns), len(profile.others)))])
        own_root = profile.directions[other._active] @ axes * np.sqrt(np.maximum(variances, 0))
        other._root = np.hstack([others_root, own_root])
        other.coefficients = other._padded(other._solved(self._moment[other._active]))
        return other

    def gradients(self, functions: Mapping[str, np.ndarray]) -> np.ndarray:
        """Each block's part of some linear functions, stacked with a row for each coefficient."""
        wanted = np.zeros((len(self._block_of), len(next(iter(functions.values())))))
        for name in functions.keys() & self.places:
            wanted[self.places[name]] = functions[name].T
        return wanted

    def estimate(self, functions: Mapping[str, np.ndarray], debiased: Collection[str] = ()) -> LinearEstimates:
        """Estimate ``d'beta``, where ``functions`` holds each block's part of ``d`` with a row for each function.

        For the blocks in ``debiased`` the first-order bias from their penalty is taken away. That is the one-step
        correction, which adds the residuals as weighted by the estimate's own weights. An estimate that rests on
        collinear columns is NaN.
        """
        wanted = self.gradients(functions)[self._active]
        is_penalised = self._is_penalised[self._active]
        directions = self._solved(wanted)
        from_jitter = self._penalty[~is_penalised] @ directions[~is_penalised] ** 2
        is_collinear = from_jitter > 0.1 * np.sum(directions * wanted, axis=0)

        is_debiased = np.array([name in debiased for name in self.blocks], dtype=bool)[self._block_of[self._active]]
        correction = self._penalty[:, None] * directions * (is_debiased & is_penalised)[:, None]
        directions = directions + self._solved(correction)
        imbalance = (self._penalty[:, None] * directions - correction)[is_penalised]  # d less the weights times X
        return LinearEstimates(
            np.where(is_collinear, np.nan, self._moment[self._active] @ directions),
            self._times(self._padded(directions), precision(self.centring.size)),
            self.noise * (1 / self._penalty[is_penalised]) @ imbalance**2,
        )


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The upper triangular ``R`` for which ``R R'`` is the inverse of a positive definite matrix."""
    if not matrix.size:
        return matrix
    factor, failed = linalg.lapack.dpotrf(matrix.T, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the penalised Gram matrix is not positive definite")
    return linalg.lapack.dtrtri(factor, overwrite_c=True)[0]
