"""The default estimator's nuisance models: the penalised model first, and general learners where it falls short.

At each level of the covariates, a test for lack of fit calls in the rule ensemble, which is the quicker learner. Its
out-of-fold predictions, and their means over the peers, become columns of both penalised models, which is stacking
(Wolpert 1992). Unless it has mended the flaw, the neural network follows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from relpipe.effects.nuisance.basis import curve_blocks, is_linear, linear_blocks, rank_blocks
from relpipe.effects.nuisance.flexible import Learner, Target, cross_fit
from relpipe.effects.nuisance.lack_of_fit import (
    Candidates,
    NuisanceModel,
    candidate_features,
    find_lack_of_fit,
    is_uneven_along,
)
from relpipe.effects.nuisance.levels import Level
from relpipe.effects.nuisance.link_choice import links_to_try
from relpipe.effects.nuisance.links import Curved
from relpipe.effects.nuisance.models import Models, fit_models, with_whitening
from relpipe.effects.nuisance.setup import Setup, set_up
from relpipe.effects.problem import Problem
from relpipe.stats.neural_network import learn_network
from relpipe.stats.ridge import Block
from relpipe.stats.rule_ensemble import learn_rules
from relpipe.stats.stacking import stacking_share
from relpipe.stats.transforms import standardise

_FEWEST_UNITS = 200  # on fewer, the general learners are not tried
LEARNERS: dict[str, Learner] = {"rules": learn_rules, "network": learn_network}


@dataclass(frozen=True)
class Nuisance:
    """The models before and after the general learners.

    ``unlearned`` is the learners' estimation error over the fall in held-out error that they brought, at most 1.
    """

    setup: Setup
    penalised: Models
    final: Models
    unlearned: float


def fit_penalised(setup: Setup) -> Models:
    """The first learner alone."""
    linear = linear_blocks(setup.problem, setup.covariates)
    curves = [block for level in [setup.own, *setup.peers] for block in curve_blocks(level) + rank_blocks(level)]
    return with_whitening(setup, fit_models(setup, linear + curves, links_to_try(setup, linear)))


def fit_nuisance(problem: Problem, seed: int) -> Nuisance:
    rng = np.random.default_rng(seed)
    setup = set_up(problem, rng)
    penalised = models = fit_penalised(setup)
    estimation_error = 0.0
    for level in setup.levels_to_learn():
        if level.features.size and len(problem.outcome) >= _FEWEST_UNITS:
            models, level_error = _stack_learners(setup, level, models, rng)
            estimation_error += level_error
    if not estimation_error:
        return Nuisance(setup, penalised, models, 0.0)
    before, after = models.standardised(penalised.held_out_errors, models.held_out_errors)
    fall = np.sum(before**2) / np.sum(after**2) - 1
    models = with_whitening(setup, models)  # what the learners found may have passed for dependence in the noise
    return Nuisance(setup, penalised, models, estimation_error / max(fall, estimation_error))


def _stack_learners(setup: Setup, level: Level, models: Models, rng: np.random.Generator) -> tuple[Models, float]:
    """The models with one level's learners, and their estimation error as a share of the held-out error."""
    candidates = candidate_features(level, setup.folds.sample, rng)
    flaw = _lack_of_fit(setup, candidates, models)
    if flaw is None and level.path is None and _has_uneven_residuals(models):
        flaw = "outcome"
    if flaw is None:
        return models, 0.0
    estimation_errors: list[float] = []
    for name, learner in LEARNERS.items():
        # The candidates show what rules leave of a smooth shape, but not what the network would leave of a sharp one.
        if estimation_errors and _lack_of_fit(setup, candidates, models) is None:
            break
        target = _outcome_target(setup, level, models) if flaw == "outcome" else _treatment_target(setup, models)
        learned = cross_fit(setup, level, learner, target, rng)
        if learned is None:
            continue
        columns = standardise(learned.columns).T
        blocks = [Block(f"{level.name} {name} {number}", column[:, None]) for number, column in enumerate(columns)]
        if flaw == "treatment":
            models = fit_models(setup, models.basis + blocks, models.starts)
            continue
        starts = {link.reweighted(learned.precisions): start for link, start in models.starts.items()}
        stacked = fit_models(setup, models.basis + blocks, starts)
        errors = models.standardised(models.held_out_errors, stacked.held_out_errors)
        if stacking_share(*errors) > 0.5:  # the new models predict better
            models = stacked
            estimation_errors.append(learned.estimation_error / learned.held_out_error)
    return models, estimation_errors[-1] if estimation_errors else 0.0


def _has_uneven_residuals(models: Models) -> bool:
    """Outcomes that crowd an end of their range, for which the log-odds were tried, have uneven noise by nature."""
    outcome = models.leading
    if any(isinstance(link, Curved) for link in models.starts) or "prognostic score" not in outcome.modifiers:
        return False
    return is_uneven_along(outcome.modifiers["prognostic score"], outcome.fit.ridge.residual)


def _lack_of_fit(setup: Setup, candidates: Candidates, models: Models) -> NuisanceModel | None:
    sample, outcome = setup.folds.sample, models.leading
    ridge = outcome.additive.ridge
    # The candidates get this fit's weights, but a score needs those of the residual's own fit. On the log-odds scale
    # the two differ.
    final = outcome.fit.ridge
    residual = final.residual[sample] * (final.centring.root_weights[sample] / ridge.centring.root_weights)
    if not outcome.modifiers or not isinstance(sample, slice):  # the residual is not yet free of this fit's columns
        residual = ridge.residualise(residual)
    treatment_residual = np.zeros(len(residual))
    # Another entity's treatment is shared by units in different folds, so a learner would only learn it by heart.
    if (treatment_ridge := models.treatment.ridge) is not None and setup.problem.observed.own.size:
        treatment = setup.problem.treatments(setup.problem.observed)[:, 0]
        treatment_residual += (treatment - models.treatment.propensity[:, 0])[sample]
        treatment_ridge.centring.centre_in_place(treatment_residual[None])
        treatment_residual = treatment_ridge.residualise(treatment_residual)
        treatment_residual *= treatment_ridge.centring.root_weights / ridge.centring.root_weights
    return find_lack_of_fit(candidates, ridge, residual, treatment_residual)


def _outcome_target(setup: Setup, level: Level, models: Models) -> Target:
    """The outcome less its group effects, with the parts of the fit so far as controls or as rivals."""
    outcome = models.leading
    ridge = outcome.fit.ridge
    values = outcome.fit.index - outcome.fit.fixed_part + ridge.residual / ridge.centring.root_weights
    lines, *curves = setup.response.blocks(outcome.modifiers)
    nothing = np.zeros(len(values))
    controls = [np.asarray(lines.columns), nothing + ridge.predict(curves)]
    rivals = [nothing]
    for block in outcome.basis:
        is_rival = level.path is None or block.name.startswith(level.name) or block.name.endswith("score")
        if not is_linear(block):
            (rivals if is_rival else controls).append(nothing + ridge.predict([block]))
    return Target(values, ridge.centring.weights, np.column_stack(controls), np.column_stack(rivals))


def _treatment_target(setup: Setup, models: Models) -> Target:
    treatment = setup.problem.treatments(setup.problem.observed)[:, 0]
    return Target(treatment, np.ones(len(treatment)), np.empty((len(treatment), 0)), models.treatment.propensity[:, :1])
