"""The penalised models of the outcome and of the treatment, on whatever columns stand for the covariates.

Each is fitted in two steps. An additive fit gives a cross-fitted score: the covariates' part of the outcome (the
prognostic score) or of the treatment (the propensity score). The outcome is then fitted again with a curve in its
score, with effects that vary along both scores, and with the propensity score unpenalised. That last column makes the
estimates' weights orthogonal to the propensity score, so that either model being right is enough (Robins, Mark and
Newey 1992).

Only a score's penalised terms are cross-fitted. The second fit holds the unpenalised terms too, so it could subtract
them from the score. What remained would be the gap between a fold's fit and the whole one, which is that fold's own
noise. Fitted on all the units they leak nothing, as least-squares fitted values are independent of the residuals
(Milliken and Graybill 1970).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from relpipe.effects.designs import design_of
from relpipe.effects.estimands import Setting
from relpipe.effects.known_propensity import known_propensity
from relpipe.effects.nuisance.basis import LINEAR, score_curve
from relpipe.effects.nuisance.folds import Folds
from relpipe.effects.nuisance.links import Identity, LinkedFit, Log
from relpipe.effects.nuisance.response import PROPENSITY, Modifiers, Response
from relpipe.effects.nuisance.setup import Setup
from relpipe.stats.columns import Columns, compact
from relpipe.stats.ridge import Block, Ridge
from relpipe.stats.stacking import stacking_share
from relpipe.stats.tall_matrices import residualise
from relpipe.stats.transforms import is_constant, normal_scores, standardise

CARRIED = "peers' prognostic score"  # it reaches the peers' peers' covariates, which count only where they matter


@dataclass(frozen=True)
class OutcomeFit:
    """The outcome model on one link's scale. ``basis`` is what it uses of the covariates' blocks."""

    link: Identity
    additive: LinkedFit
    fit: LinkedFit
    basis: list[Block]
    modifiers: Modifiers
    response: Response

    @cached_property
    def covariate_part(self) -> np.ndarray:
        """The part of each unit's linear predictor that no treatment changes."""
        return self.fit.index - self.treatment_part(self.response.problem.observed)

    def treatment_part(self, setting: Setting) -> np.ndarray:
        return self.response.predict(setting, self.modifiers, self.fit.ridge)

    def mean_and_slope(self, setting: Setting) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's mean outcome in a setting, and its derivative by the linear predictor."""
        index = self.covariate_part + self.treatment_part(setting)
        if self.scales_outcomes:
            means = self.response.problem.outcome * np.exp(index - self.fit.index)
            return means, means.copy()
        return self.link.mean_and_slope(index)

    @property
    def scales_outcomes(self) -> bool:
        """Whether a unit's mean in a setting is its observed outcome times the fitted ratio of the two means.

        The log link allows that. The covariates' part then cancels, so one unit's wild prediction does no harm.
        """
        return isinstance(self.link, Log)


@dataclass(frozen=True)
class TreatmentFit:
    """``propensity`` is the expectation of own treatment and of exposure given the covariates, column by column."""

    ridge: Ridge | None  # of the first column; None in an experiment
    propensity: np.ndarray
    arms: int  # the number of columns for own treatment

    @property
    def own_propensity(self) -> np.ndarray:
        """The columns of own treatment's arms."""
        return self.propensity[:, : self.arms]

    @cached_property
    def normal_scores(self) -> np.ndarray:
        """Those of each arm's propensity. They are 0 where it does not vary."""
        return compact(np.array([normal_scores(column) for column in self.own_propensity.T]).T)


def fit_additive(setup: Setup, link: Identity, basis: Sequence[Block], start: LinkedFit | None) -> LinkedFit:
    return link.fit([*setup.response.main_effects(), *basis], setup.folds.sample, start)


def _score(ridge: Ridge, basis: Sequence[Block], by_fold: np.ndarray, folds: Folds) -> np.ndarray:
    """The covariates' part of a fit, for each unit from its own fold's column of coefficients."""
    if not any(ridge.uses(block.name) for block in basis):
        return np.zeros(len(folds.labels))
    return folds.own(np.asarray(ridge.predict(basis, by_fold)))


def fit_treatment(setup: Setup, ridge: Ridge, basis: Sequence[Block]) -> TreatmentFit:
    """A linear probability model on the outcome model's blocks gives a score, and a curve in that score the mean.

    A column is its overall mean unless the score predicts held-out units better. A declared design gives the means.
    """
    arms = setup.problem.observed.own.shape[1]
    if design := design_of(setup.problem):
        return TreatmentFit(None, known_propensity(setup.problem, design), arms)
    treatments, folds = setup.problem.treatments(setup.problem.observed), setup.folds
    names = {block.name for block in basis} | {name for name in ridge.blocks if name.startswith("fixed effect")}
    propensity = np.tile(treatments.mean(axis=0), (len(treatments), 1))
    fits = [ridge.refitted(treatment[folds.sample], names) for treatment in treatments.T]
    for arm, (treatment, fit) in enumerate(zip(treatments.T, fits)):
        by_fold = fit.coefficients_without_each(folds.labels[folds.sample])
        centred = treatment - treatment.mean()
        if stacking_share(centred, centred - _score(fit, basis, by_fold, folds)):
            score = _score(fit, basis, fit.with_unpenalised_refitted(by_fold), folds)
            unexplained = residualise(centred[:, None], standardise(score)[:, None], score_curve(score)).values
            propensity[:, arm] = treatment - unexplained[:, 0]
    return TreatmentFit(fits[0], propensity, arms)


def fit_outcome(
    setup: Setup, link: Identity, additive: LinkedFit, basis: Sequence[Block], propensity: np.ndarray
) -> OutcomeFit:
    """The second step, on all the units."""
    ridge, folds = additive.ridge, setup.folds
    # These penalties stay as they are. Tuned again, the blocks would give way to the score that they made.
    used = [_with_fixed_penalty(block, ridge.penalties[block.name]) for block in basis if ridge.uses(block.name)]
    modifiers: dict[str, Columns] = {}
    if setup.own.features.size:
        modifiers[LINEAR] = setup.own.winsorised
    by_fold = ridge.coefficients_without_each(folds.labels[folds.sample])
    score = _score(ridge, basis, ridge.with_unpenalised_refitted(by_fold), folds)
    if not is_constant(score):
        modifiers["prognostic score"] = score_curve(score)
        used.append(Block("prognostic score", modifiers["prognostic score"]))
        if means := setup.peers_means(score[:, None]):
            used.append(Block(CARRIED, compact(standardise(np.hstack(means)))))
    varying = propensity[:, np.ptp(propensity, axis=0) > 0]
    if varying.size:
        modifiers[PROPENSITY] = score_curve(varying[:, 0])
        used.append(Block(PROPENSITY, compact(standardise(varying)), penalised=False))
    treatments = [_kept_from(ridge, block) for block in setup.response.blocks(modifiers)]
    fit = link.fit([*treatments, *used], slice(None), additive)
    return OutcomeFit(link, additive, fit, used, modifiers, setup.response)


def _kept_from(additive: Ridge, block: Block) -> Block:
    """A curve that the additive fit found is shrunk no further, as the principle of marginality asks.

    Where own treatment goes with exposure, their interactions could otherwise mimic the curve and take its place.
    """
    if not block.penalised or not additive.uses(block.name):
        return block
    penalty = additive.penalties[block.name]
    return replace(block, start=penalty, most=penalty)


def _with_fixed_penalty(block: Block, penalty: float) -> Block:
    return replace(block, start=penalty, least=penalty, most=penalty)
