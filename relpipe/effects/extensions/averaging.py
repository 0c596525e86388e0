"""The default estimator's scores, averaged over the extensions of its outcome model.

The extensions' columns are few, so they are added to the fitted model by the Frisch-Waugh-Lovell theorem, and not by
fitting it again. The combinations of their accounts are weighed by marginal likelihood. What the data cannot
settle, between the accounts or within one, is added to the variance.
"""

from __future__ import annotations

from dataclasses import replace
from math import prod

import numpy as np
from scipy import linalg

from relpipe.effects.estimands import Setting
from relpipe.effects.extensions.extension import Extension
from relpipe.effects.extensions.further_covariates import further_covariates
from relpipe.effects.extensions.further_ties import further_ties
from relpipe.effects.extensions.homophily import homophily
from relpipe.effects.extensions.peer_count import peer_count
from relpipe.effects.extensions.peer_doses import peer_doses
from relpipe.effects.extensions.peer_influence import peer_influence
from relpipe.effects.extensions.thin_overlap import thin_overlap
from relpipe.effects.nuisance.links import Curved
from relpipe.effects.nuisance.models import Models
from relpipe.effects.nuisance.penalised import OutcomeFit
from relpipe.effects.nuisance.setup import Setup
from relpipe.effects.scores import Homophily, Scores
from relpipe.stats.columns import precision
from relpipe.stats.prior_averaging import average_priors, simplest_combinations
from relpipe.stats.tall_matrices import combine, cross_product, weighted_sum
from relpipe.stats.threads import row_chunks


def with_extensions(scores: Scores, setup: Setup, models: Models) -> Scores:
    """Homophily is first weighed alone, so that the effect at one tie, which scales the other priors, is free of it.

    The weights of ``scores`` are changed in place, as they are the largest array of a fit.
    """
    outcome, hidden_trait = models.leading, homophily(models)
    if hidden_trait is None:
        return _averaged(scores, outcome, _other_extensions(setup, models, np.zeros(len(scores.estimate))))[0]
    alone, probabilities = _averaged(_with_own_weights(scores), outcome, [hidden_trait])
    others = _other_extensions(setup, models, alone.estimate - scores.estimate)
    del alone  # its weights are a large array
    unadjusted = _averaged(_with_own_weights(scores), outcome, others)[0].estimate
    adjusted = _averaged(scores, outcome, [hidden_trait, *others])[0]
    return replace(adjusted, homophily=Homophily(1 - probabilities[0], adjusted.estimate - unadjusted))


def _with_own_weights(scores: Scores) -> Scores:
    return replace(scores, weights=scores.weights.copy())


def _other_extensions(setup: Setup, models: Models, moved: np.ndarray) -> list[Extension]:
    """All but homophily. ``moved`` is how far that alone moves each contrast."""
    problem, extensions = models.problem, [further_covariates(setup, models), thin_overlap(models)]
    for exposure, columns in problem.by_exposure(np.arange(problem.observed.share.shape[1])):
        size = _one_tie_effect(models.leading, columns[0], moved)
        extensions += [
            peer_count(problem, exposure, columns, size),
            peer_doses(problem, exposure, columns, size),
            peer_influence(models, exposure, columns, size),
            further_ties(models, exposure, size),
        ]
    return [extension for extension in extensions if extension]


def _averaged(scores: Scores, outcome: OutcomeFit, extensions: list[Extension]) -> tuple[Scores, np.ndarray]:
    """The new scores, and the probability of each combination of accounts. The weights are changed in place."""
    if not extensions:
        return scores, np.ones(1)
    ridge = outcome.fit.ridge
    own_parts = _own_parts(outcome, extensions)
    columns = np.vstack([extension.columns.T for extension in extensions], dtype=precision(len(ridge.residual)))
    ridge.centring.centre_in_place(columns)
    columns = columns.T
    unexplained = ridge.residualise(columns)
    gram, moment = cross_product(columns, unexplained), cross_product(columns, ridge.residual)
    factors, priors = [], []
    for chosen in simplest_combinations([len(extension.accounts) for extension in extensions]):
        factors.append(linalg.block_diag(*(extension.accounts[at] for extension, at in zip(extensions, chosen))))
        priors.append(prod(extension.priors[at] for extension, at in zip(extensions, chosen)))
    posterior = average_priors(gram, moment, ridge.noise, factors, np.array(priors))
    coefficients = posterior.smoother @ moment

    # A column adds its own part of a contrast, and takes back what the other columns had stood in for.
    loadings = own_parts.T - cross_product(columns, scores.weights)
    unseen = posterior.covariance - ridge.noise * posterior.smoother @ gram @ posterior.smoother
    added = posterior.smoother @ loadings
    for rows in row_chunks(len(unexplained)):
        scores.weights[rows] += unexplained[rows] @ added
    averaged = replace(
        scores,
        estimate=scores.estimate + coefficients @ loadings,
        residual=scores.residual - combine([unexplained], coefficients),
        model_variance=scores.model_variance + np.maximum(np.sum(loadings * (unseen @ loadings), axis=0), 0),
    )
    return averaged, posterior.probabilities


def _own_parts(outcome: OutcomeFit, extensions: list[Extension]) -> np.ndarray:
    """For each contrast, its derivative by the coefficient of each column."""
    problem = outcome.response.problem
    shares = problem.unit_shares()

    is_linear = not isinstance(outcome.link, Curved)
    at_shares = [weighted_sum(shares, [extension.columns]) for extension in extensions]

    def derivatives(setting: Setting) -> np.ndarray:
        slopes = shares if is_linear else shares * outcome.mean_and_slope(setting)[1]
        parts = []
        for extension, at_share in zip(extensions, at_shares):
            observed = at_share if is_linear else weighted_sum(slopes, [extension.columns])
            if outcome.scales_outcomes:
                observed = np.zeros_like(observed)
            change = extension.change(setting)
            parts.append(observed + (0 if change is None else weighted_sum(slopes, [change])))
        return np.concatenate(parts)

    return problem.differences(derivatives)


def _one_tie_effect(outcome: OutcomeFit, column: int, moved: np.ndarray) -> float:
    """The size of the effect of treating all the direct peers, on the link's scale, allowing for its own error.

    ``moved`` is how far the adjustment for homophily moved each contrast, on the outcome's scale.
    """
    problem = outcome.response.problem
    share = problem.observed.share
    variance = outcome.fit.ridge.noise / max(len(share) * share[:, column].var(), 1)
    for contrast, move in zip(problem.contrasts, np.nan_to_num(moved)):
        if contrast.estimand == "peer" and contrast.exposure == 1 and np.all(contrast.treated.share[:, column] == 1):
            effect = np.mean(outcome.treatment_part(contrast.treated) - outcome.treatment_part(contrast.control))
            effect += move / outcome.mean_and_slope(problem.observed)[1].mean()
            return float(np.sqrt(effect**2 + variance))
    return float(np.sqrt(variance))
