"""An individual effect that differs where overlap is thin, among the units that are nearly always or never treated.

The penalties keep only the modifiers that the data show plainly, and the data say least about those units. An average
effect is biased by a missed modifier only in so far as it goes with the propensity score (Rosenbaum and Rubin 1983).
So that one direction is given a prior of its own, and the interval widens as the overlap thins. The prior is our own.
"""

from __future__ import annotations

import numpy as np

from relpipe.effects.estimands import Setting
from relpipe.effects.extensions.extension import Extension
from relpipe.effects.nuisance.models import Models
from relpipe.effects.nuisance.penalised import OutcomeFit
from relpipe.stats.columns import compact
from relpipe.stats.transforms import is_constant


def thin_overlap(models: Models) -> Extension | None:
    """Each arm's residual, times a line and a parabola in the normal scores of its propensity. None if none varies.

    At even odds, the coefficients are about as large as the variation that the fit has found in the arm's effect, or
    they have the unit-information prior of Kass and Wasserman (1995).
    """
    outcome, own, propensity = models.leading, models.problem.observed.own, models.treatment.propensity
    arms = [arm for arm in range(own.shape[1]) if not is_constant(propensity[:, arm])]
    if not arms:
        return None
    scores = models.treatment.normal_scores[:, arms]

    def times_shapes(treatments: np.ndarray) -> np.ndarray:
        return compact(np.hstack([treatments * scores, treatments * (scores**2 - 1) / np.sqrt(2)]))

    def change(setting: Setting) -> np.ndarray | None:
        return None if setting.own is own else times_shapes(setting.own[:, arms] - own[:, arms])

    as_found = np.diag(np.tile([_spread_of_effect(outcome, arm) for arm in arms], 2))
    unit_information = np.sqrt(outcome.fit.ridge.noise) * np.eye(len(as_found))
    columns = times_shapes(own[:, arms] - propensity[:, arms])
    return Extension(columns, change, [as_found, unit_information], [0.5, 0.5])


def _spread_of_effect(outcome: OutcomeFit, arm: int) -> float:
    """The standard deviation over the units of the arm's fitted effect, on the link's scale."""
    observed = outcome.response.problem.observed
    treated = np.eye(1, observed.own.shape[1], arm)
    with_arm, without = (outcome.treatment_part(Setting(own, observed.share)) for own in (treated, 0 * treated))
    return float(np.std(with_arm - without))
