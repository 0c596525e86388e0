"""A dose that acts through a curve in each peer, as when a peer's influence levels off.

The mean of the peers' doses is then not all that matters: two peers with middling doses do more than one with none and
one with a great deal. The prior is our own.
"""

from __future__ import annotations

import numpy as np

from relpipe.effects.estimands import Setting
from relpipe.effects.exposure import Exposure
from relpipe.effects.extensions.extension import Extension
from relpipe.effects.other_ties import exposure_in
from relpipe.effects.problem import Problem
from relpipe.stats.columns import compact

_SEGMENTS = 5  # of the curve, between quantiles of the dose; they set its resolution


def peer_doses(problem: Problem, exposure: Exposure, arms: np.ndarray, size: float) -> Extension | None:
    """The peers' mean of a broken line in the dose. ``size`` is the slope of the effect at one tie.

    At even odds each segment's slope differs from that by about as much again, or not at all.
    """
    if exposure.doses is None or exposure.kind != "share" or exposure.threshold is not None or not exposure.path.hops:
        return None
    inner_knots = np.unique(np.nanquantile(problem.assignment, np.arange(1, _SEGMENTS) / _SEGMENTS))

    def segments(doses: np.ndarray) -> np.ndarray:
        return np.clip(doses, np.append(-np.inf, inner_knots), np.append(inner_knots, np.inf))

    def peers_mean(doses: np.ndarray, over: Exposure) -> np.ndarray:
        return compact(over.skeleton.means(over.path, segments(doses))[problem.rows])

    observed = peers_mean(problem.assignment, exposure)

    def change(setting: Setting) -> np.ndarray | None:
        if setting.assignment is not None and len(setting.assignment) > 1:
            return np.nan_to_num(peers_mean(setting.assignment, exposure_in(setting, exposure)) - observed)
        if setting.share is problem.observed.share:
            return None
        return np.nan_to_num(segments(setting.share[:, arms]) - observed)  # every peer has that dose

    width = observed.shape[1]
    columns = np.nan_to_num(observed - np.nanmean(observed, axis=0))
    return Extension(columns, change, [np.zeros((width, 0)), size * np.eye(width)], [0.5, 0.5])
