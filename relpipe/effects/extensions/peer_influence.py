"""Peers whose influence goes with their chance of treatment, as when the well-connected are treated first.

The share of treated peers then measures the influence of those whose treatment could have gone either way, and not
that of everyone. This is ``thin_overlap`` on the peers' side. The prior is our own.
"""

from __future__ import annotations

import numpy as np

from relpipe.effects.estimands import Setting
from relpipe.effects.exposure import Exposure
from relpipe.effects.extensions.extension import Extension
from relpipe.effects.extensions.further_ties import can_travel
from relpipe.effects.nuisance.models import Models
from relpipe.effects.other_ties import exposure_in
from relpipe.stats.columns import compact
from relpipe.stats.linear_algebra import on_all_rows


def peer_influence(models: Models, exposure: Exposure, arms: np.ndarray, size: float) -> Extension | None:
    """The peers' mean of each arm's residual times the normal score of its propensity.

    ``size`` is that of the effect at one tie. At even odds the coefficients are about as large, or they are 0.
    """
    problem, own = models.problem, models.problem.observed.own
    if exposure.kind != "share" or exposure.threshold is not None or not can_travel(exposure) or not own.size:
        return None
    if not models.treatment.normal_scores.any():
        return None
    scores = on_all_rows(models.treatment.normal_scores, problem.rows)

    def peers_mean(treatments: np.ndarray | float, over: Exposure = exposure) -> np.ndarray:
        return compact(over.skeleton.means(over.path, np.nan_to_num(treatments * scores), 0)[problem.rows])

    observed, of_ones = peers_mean(problem.assignment), peers_mean(1)

    def change(setting: Setting) -> np.ndarray | None:
        if setting.share is problem.observed.share:
            return None
        over = exposure_in(setting, exposure)
        if setting.assignment is not None and len(setting.assignment) > 1:
            return peers_mean(setting.assignment, over) - observed
        # A share alone does not say who is treated, so each peer is as likely to be.
        return setting.share[:, arms] * (of_ones if over is exposure else peers_mean(1, over)) - observed

    columns = observed - peers_mean(on_all_rows(models.treatment.own_propensity, problem.rows))
    width = columns.shape[1]
    return Extension(columns, change, [np.zeros((width, 0)), size * np.eye(width)], [0.5, 0.5])
