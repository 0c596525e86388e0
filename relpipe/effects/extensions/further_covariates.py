"""Confounding by the covariates of peers' peers, which act on the exposure through the peers' own treatments.

The exposure's expectation given everyone's covariates is the peers' mean of the propensity score. That one column
stands for all such confounders (Rosenbaum and Rubin 1983), however the outcome depends on them.
"""

from __future__ import annotations

import numpy as np

from relpipe.effects.extensions.extension import Extension
from relpipe.effects.nuisance.models import Models
from relpipe.effects.nuisance.setup import Setup
from relpipe.stats.columns import compact
from relpipe.stats.transforms import is_constant, standardise


def further_covariates(setup: Setup, models: Models) -> Extension | None:
    """At even odds the coefficients are 0, or about as large as the outcome's standard deviation."""
    propensity = models.treatment.own_propensity
    means = [] if is_constant(propensity) else setup.peers_means(propensity)
    if not means:
        return None
    columns = compact(standardise(np.hstack(means)))
    factor = np.sqrt(models.leading.fit.ridge.outcome_variance) * np.eye(columns.shape[1])
    return Extension(columns, lambda _: None, [factor[:, :0], factor], [0.5, 0.5])
