"""A peer effect that follows the number of treated peers, and not only their share."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from relpipe.effects.estimands import Setting
from relpipe.effects.exposure import Exposure
from relpipe.effects.extensions.extension import Extension
from relpipe.effects.other_ties import exposure_in
from relpipe.effects.peers import peer_counts
from relpipe.effects.problem import Problem
from relpipe.stats.columns import precision
from relpipe.stats.transforms import is_constant

_RAMPS = 4  # of the curve in the count, from 0 to 1 and then in equal ratios; they set its resolution


def peer_count(problem: Problem, exposure: Exposure, arms: np.ndarray, size: float) -> Extension | None:
    """The share times the number of peers, that number itself, and a curve in the number of treated peers.

    ``size`` is that of the effect at one tie. If the count is all that matters, that is the product's coefficient, or
    the whole rise of the curve. The odds are even that the share is all, and else even that there is a curve, as when
    it takes two peers to persuade.
    """
    counts = peer_counts(problem.data.skeleton, exposure.path)[problem.rows, None]
    if exposure.kind != "share" or is_constant(counts):
        return None
    share = problem.observed.share[:, arms]
    relative = counts / counts.mean() - 1
    highest = max(np.quantile(counts * share, 0.95), 2)
    knots = np.empty(0) if exposure.doses or exposure.column else np.append(0, np.geomspace(1, highest, _RAMPS))

    def curve(treated_counts: np.ndarray) -> np.ndarray:
        ramps = [np.clip((treated_counts - low) / (high - low), 0, 1) for low, high in pairwise(knots)]
        return np.hstack([treated_counts[:, :0], *ramps], dtype=precision(len(counts)))

    observed_curve = curve(counts * share)

    def change(setting: Setting) -> np.ndarray:
        moved = exposure_in(setting, exposure)
        counts_there, share_there = peer_counts(moved.skeleton, moved.path)[problem.rows, None], setting.share[:, arms]
        of_product = (counts_there / counts.mean() - 1) * share_there - relative * share
        of_curve = curve(counts_there * share_there) - observed_curve
        return np.hstack([of_product, np.zeros_like(relative), of_curve], dtype=of_curve.dtype)

    lines = [relative * (share - share.mean(axis=0)), relative]
    columns = np.hstack([*lines, observed_curve], dtype=observed_curve.dtype)
    line_count = len(arms) + 1
    with_curve = size * np.diag(np.append(np.ones(line_count), np.full(observed_curve.shape[1], _RAMPS**-0.5)))
    return Extension(columns, change, [with_curve[:, :0], with_curve[:, :line_count], with_curve], [0.5, 0.25, 0.25])
