"""Effects in the linear-in-means model, ``y = rho W y + a t + b W t + covariates + noise``.

An assignment acts through the reduced form, ``(I - rho W)^-1 (a t + b W t)``. Each effect is thus linear in the
treatments' slopes, with multipliers that depend on ``rho``. Its error follows by the delta method.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.polynomial import polynomial
from scipy import sparse

from relpipe.effects.estimands import Contrast, Setting
from relpipe.effects.estimators.coefficients import Regression
from relpipe.effects.estimators.two_stage import (
    STRONG_F,
    count_with_unknown_peers,
    exposure_to_peers,
    two_stage_least_squares,
)
from relpipe.effects.peers import mean_over_peers
from relpipe.effects.problem import Problem
from relpipe.effects.scores import Scores
from relpipe.effects.wording import FIRST_STAGE, WEAK_INSTRUMENTS
from relpipe.errors import InputError, counted
from relpipe.stats.walks import averaging_matrix, closed_walks, equilibrium, series_length, walks_from_peers

# At 1 the outcome has no equilibrium. This limit on time keeps the reduced form's series to 2,300 terms.
_LARGEST_CONTAGION = 0.99


def regression(problem: Problem) -> Regression:
    return two_stage_least_squares(problem).regression


def contagion_contrast(problem: Problem) -> Contrast:
    """The row for ``rho``, the effect of the peers' mean outcome with all treatments as they were."""
    if any(contrast.estimand == "contagion" for contrast in problem.contrasts):
        raise InputError("`linear_in_means` has an estimand `contagion`, so a contrast needs another name")
    return Contrast("contagion", np.nan, problem.observed, problem.observed)


def linear_in_means(problem: Problem, seed: int) -> Scores:
    """Each effect includes every route from the treatments that it changes: for ``peer``, the direct peers'."""
    if any(side.network for contrast in problem.contrasts for side in (contrast.treated, contrast.control)):
        raise InputError(
            "`linear_in_means` cannot compare `ties`: other ties would also carry the covariates' and the noise's "
            "part of the peers' outcomes. Use `auto` or `linear`."
        )
    fit, effective_f = two_stage_least_squares(problem)
    width = problem.treatments(problem.observed).shape[1]
    slopes, rho = fit.slopes[:width], float(fit.slopes[-1])
    reduced_form = ReducedForm(problem, rho) if abs(rho) <= _LARGEST_CONTAGION else None

    estimates = np.full(len(problem.contrasts), np.nan)
    gradients = np.zeros((len(problem.contrasts), len(fit.terms)))
    for place, contrast in enumerate(problem.contrasts):
        if contrast.estimand == "contagion":
            estimates[place], gradients[place, -1] = rho, 1
        elif reduced_form:
            multipliers, derivatives = reduced_form.multipliers(contrast)
            estimates[place] = multipliers @ slopes
            gradients[place, :width] = multipliers
            gradients[place, -1] = derivatives @ slopes
    scores = fit.scores(gradients)
    is_weak = not effective_f >= STRONG_F
    problem.notes.extend(_notes(problem, effective_f, is_weak=is_weak, is_stable=reduced_form is not None))
    estimates[np.isnan(scores.estimate)] = np.nan
    return replace(scores, estimate=estimates, is_instrumented=True, has_weak_instruments=is_weak)


class ReducedForm:
    """The multipliers of the treatments' slopes in an effect, with their derivatives in ``rho`` as a second row."""

    def __init__(self, problem: Problem, rho: float) -> None:
        self.problem, self.rho = problem, rho
        self.exposure = exposure_to_peers(problem)
        ties = problem.data.skeleton.terminal_sets(self.exposure.path)
        averaging = averaging_matrix(ties)
        self.has_peers = averaging.sum(axis=1) > 0
        shares = np.zeros(len(problem.rows))
        shares[problem.rows] = problem.unit_shares()

        # How much a push to each unit's outcome moves the population's mean: shares' (I - rho W)^-1.
        backward = averaging.T.tocsr()
        influence = equilibrium(backward, rho, shares)
        self.influence = np.array([influence, equilibrium(backward, rho, backward @ influence)])

        # How much of a push to a unit, or to those exposed to it, comes back to the unit itself.
        terms = series_length(rho) + 1
        from_peers = closed_walks(averaging, averaging, shares, terms)
        self.own_feedback = self._series(np.append(1, from_peers))
        if self.exposure.column:
            from_peers = np.zeros(terms)
        elif self.exposure.kind == "count":
            from_peers = closed_walks(averaging, sparse.csr_array(ties), shares, terms)
        self.peer_feedback = self._series(from_peers)

        # How much of a push to its direct peers, or to those exposed to them, arrives at the unit.
        arrivals = walks_from_peers(averaging, averaging, shares, terms)
        self.own_arrival = self._series(np.append(0, arrivals))
        if self.exposure.kind == "count":
            arrivals = walks_from_peers(averaging, sparse.csr_array(ties), shares, terms)
        self.peer_arrival = self._series(arrivals)

    def multipliers(self, contrast: Contrast) -> np.ndarray:
        problem = replace(self.problem, contrasts=[contrast])
        if contrast.estimand not in ("individual", "dose", "peer"):
            return np.asarray(problem.differences(lambda setting: self.influence @ self._of_everyone(setting))[0])
        change = problem.differences(lambda setting: problem.average(problem.treatments(setting)))[0]
        arms = problem.observed.own.shape[1]
        multipliers = np.array([change, np.zeros(len(change))])
        if contrast.estimand != "peer":
            multipliers[:, :arms] = np.outer(self.own_feedback, change[:arms])
            if not self.exposure.column:
                multipliers[:, arms:] = np.outer(self.peer_feedback, change[:arms])
        elif arms and not self.exposure.column:  # the peers' own response passes on through their outcomes
            share_change = (contrast.treated.share - contrast.control.share).mean(axis=0)
            multipliers[:, :arms] = np.outer(self.own_arrival, share_change)
            multipliers[:, arms:] = np.outer(self.peer_arrival, share_change)
        return multipliers

    def _series(self, coefficients: np.ndarray) -> np.ndarray:
        """A power series in ``rho``, and its derivative."""
        return np.array(
            [polynomial.polyval(self.rho, part) for part in (coefficients, polynomial.polyder(coefficients))]
        )

    def _of_everyone(self, setting: Setting) -> np.ndarray:
        """Own treatment and exposure of all units, since those who are not in use pass effects on too."""
        assert setting.assignment is not None
        size = len(self.has_peers)
        share = setting.share
        if len(share) > 1:
            share = mean_over_peers(self.problem.data, self.exposure.path, setting.assignment)
        dose = self.exposure.of_share(share, np.ones(size, dtype=bool)) * self.has_peers[:, None]
        arms = setting.own.shape[1]
        return np.nan_to_num(np.hstack([np.broadcast_to(setting.assignment[:, :arms], (size, arms)), dose]))


def _notes(problem: Problem, effective_f: float, *, is_weak: bool, is_stable: bool) -> list[str]:
    strength = f"{FIRST_STAGE} is {effective_f:.3g}; Montiel Olea and Pflueger ask for {STRONG_F:.3g}."
    if is_weak:
        strength += f" {WEAK_INSTRUMENTS}: estimates may be biased and intervals too narrow, so none is supported."
    notes = [strength]
    if affected := count_with_unknown_peers(problem):
        notes.append(
            f"{counted(affected, 'unit has', 'units have')} peers whose outcome is unknown. "
            "Their peers' mean outcome is that of the known ones or, with none, the mean over units."
        )
    if not is_stable:
        notes.append(f"The contagion is past {_LARGEST_CONTAGION} in size. At 1 the outcome has no equilibrium.")
    return notes
