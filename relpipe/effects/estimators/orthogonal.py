"""The default estimator: a cross-fitted, orthogonal estimator on stacked nuisance models.

It is the one-step estimator of automatic debiased machine learning (Chernozhukov, Newey and Singh 2022): the outcome
model's average prediction under each setting, plus its residuals weighted by the contrast's Riesz representer. The
representer is taken in the span of the penalised model, as in adaptive debiased machine learning (van der Laan,
Carone, Luedtke and van der Laan 2023). That span holds the propensity score, which makes the estimate doubly robust
where the effects have the model's form. The learners and the scores' penalised terms are cross-fitted. The scores'
linear terms and the last fit are not.

The span holds effects that vary only as far as the data show it, so thin overlap gives no extreme weights: the estimate
leans on the outcome model there, and the bias that this shrinkage could have is added to the variance.

Our own parts are the peers' means of each learned score, and the extrapolation in ``_with_remainder``.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from relpipe.effects.estimands import Setting
from relpipe.effects.extensions.averaging import with_extensions
from relpipe.effects.nuisance.links import Curved, Log
from relpipe.effects.nuisance.models import Models
from relpipe.effects.nuisance.penalised import CARRIED, OutcomeFit
from relpipe.effects.nuisance.response import modifier_sums
from relpipe.effects.nuisance.setup import Setup
from relpipe.effects.nuisance.stack import Nuisance, fit_nuisance
from relpipe.effects.problem import Problem
from relpipe.effects.scores import Scores
from relpipe.stats.ridge import Ridge
from relpipe.stats.tall_matrices import weighted_sum


def orthogonal(problem: Problem, seed: int) -> Scores:
    nuisance = fit_nuisance(problem, seed)
    return replace(nuisance_scores(nuisance), nuisance=nuisance)


def nuisance_scores(nuisance: Nuisance) -> Scores:
    """The scores of the problem's contrasts, from its fitted models."""
    scores = stacked_scores(nuisance.setup, nuisance.final)
    if nuisance.unlearned:
        scores = _with_remainder(scores, nuisance)
    return with_extensions(scores, nuisance.setup, nuisance.final)


def _with_remainder(scores: Scores, nuisance: Nuisance) -> Scores:
    """Allow for the confounding that the learners' own error leaves.

    If what they have yet to learn confounds as much as what they did learn, the estimate would move on in proportion
    to the outcome's variance that is still to explain (Oster 2019). It is moved so far, and since that is only a
    supposition, the whole move also counts as error.
    """
    moved = scores.estimate - stacked_scores(nuisance.setup, nuisance.penalised).estimate
    remainder = np.nan_to_num(nuisance.unlearned * moved)
    return replace(scores, estimate=scores.estimate + remainder, model_variance=scores.model_variance + remainder**2)


def stacked_scores(setup: Setup, models: Models) -> Scores:
    """Average the scales by their stacking weights. Their spread counts as error (Buckland et al. 1997)."""
    by_scale = {
        place: one_step_scores(setup, outcome)
        for place, outcome in enumerate(models.outcomes)
        if models.stacking[place]
    }
    leading = by_scale[int(np.argmax(models.stacking))]
    estimate = sum(models.stacking[place] * scores.estimate for place, scores in by_scale.items())
    spread = sum(models.stacking[place] * (scores.estimate - estimate) ** 2 for place, scores in by_scale.items())
    return replace(leading, estimate=np.asarray(estimate), model_variance=leading.model_variance + spread)


def one_step_scores(setup: Setup, outcome: OutcomeFit) -> Scores:
    """The plug-in estimate plus the weighted residuals."""
    problem, response, ridge = setup.problem, setup.response, outcome.fit.ridge
    shares = problem.unit_shares()
    differences = problem.differences(_mean_and_gradient(outcome, shares))
    plug_in, by_intercept, gradients = differences[:, 0], differences[:, 1], differences[:, 2:]
    debiased = {block.name for block in outcome.basis if block.name != CARRIED}
    linear = response.estimate(ridge, {name: gradients[:, place] for name, place in ridge.places.items()}, debiased)
    correction = linear.estimate - gradients @ ridge.coefficients
    if isinstance(outcome.link, Log):
        correction += outcome.link.own_pull(outcome.fit) @ linear.weights
    # Noise that all the units share is part of their outcomes' level, so only their own noise is an error in it.
    level_variance = np.sum((ridge.centring.intercept_weights * ridge.residual) ** 2)
    model_variance = linear.shrinkage_variance + by_intercept**2 * level_variance
    unit_effects = None
    if problem.weights is not None or outcome.scales_outcomes:
        unit_effects = problem.differences(lambda setting: outcome.mean_and_slope(setting)[0]).T
    if problem.weights is None and unit_effects is not None:  # with survey weights, the sampling variance has this
        model_variance += (shares**2 * _noise_shares(ridge)) @ unit_effects**2
    return Scores(
        plug_in + correction,
        linear.weights,
        ridge.residual,
        ridge,
        model_variance,
        row_scales=ridge.centring.root_weights,
        unit_effects=unit_effects,
    )


def _mean_and_gradient(outcome: OutcomeFit, shares: np.ndarray) -> Callable[[Setting], np.ndarray]:
    """The function that gives a setting's mean outcome, and its derivatives by the intercept and the coefficients."""
    response, ridge = outcome.response, outcome.fit.ridge
    is_linear = not isinstance(outcome.link, Curved)
    of_modifiers = modifier_sums(outcome.modifiers, shares)

    def of_setting(setting: Setting) -> np.ndarray:
        gradient = np.zeros(len(ridge.coefficients))
        if is_linear:
            for name, sums in response.weighted_sums(setting, outcome.modifiers, shares, of_modifiers).items():
                gradient[ridge.places[name]] = sums
            return np.concatenate([[gradient @ ridge.coefficients, 1], gradient])
        means, slopes = outcome.mean_and_slope(setting)
        slopes *= shares
        for name, sums in response.weighted_sums(setting, outcome.modifiers, slopes).items():
            gradient[ridge.places[name]] = sums
        if outcome.scales_outcomes:
            for name, sums in response.weighted_sums(response.problem.observed, outcome.modifiers, slopes).items():
                gradient[ridge.places[name]] -= sums
            return np.concatenate([[shares @ means, 0], gradient])
        for block in outcome.basis:
            gradient[ridge.places[block.name]] = weighted_sum(slopes, [block.columns])
        return np.concatenate([[shares @ means, slopes.sum()], gradient - slopes.sum() * ridge.means])

    return of_setting


def _noise_shares(ridge: Ridge) -> np.ndarray:
    """The share of each outcome's expected square that is noise, from a fit on the log scale."""
    return ridge.noise / (ridge.noise + ridge.centring.weights)
