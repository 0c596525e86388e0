"""A rise across a slanted or curved boundary in the covariates, as when a sum of scores decides who is eligible."""

from __future__ import annotations

import numpy as np

from relpipe.effects.stepwise import Stepwise

_WIDTHS = np.geomspace(1, 0.01, 22)
_PATIENCE = 3  # the widths that are tried after the best so far
_DAMPING = 0.01


def find_boundary(features: np.ndarray, fit: Stepwise, guess: np.ndarray) -> np.ndarray:
    """The direction for which ``tanh(features @ direction)`` fits best, by Gauss-Newton steps on ever sharper rises.

    The features include a constant. The first index is their fit to ``guess``.
    """
    columns = np.ascontiguousarray(features.T)
    direction = np.linalg.lstsq(columns @ features, columns @ (guess - guess.mean()), rcond=1e-10)[0]
    best, best_turn, found = 0.0, 0, np.zeros(len(columns))
    for turn, width in enumerate(_WIDTHS):
        direction /= max((direction @ columns).std(), 1e-100)
        rise = np.tanh(direction @ columns / width)
        gram, moment = fit.products(np.vstack([rise, columns * (1 - rise**2)]).T)
        if gram[0, 0] < 1e-6 or not moment[0] or turn > best_turn + _PATIENCE:
            break
        size = moment[0] / gram[0, 0]
        if size * moment[0] > best:
            best, best_turn, found = size * moment[0], turn, direction / width
        curvature = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0]
        curvature += np.eye(len(columns)) * (_DAMPING * np.trace(curvature) / len(columns) + 1e-9)
        move = np.linalg.solve(curvature, moment[1:] - size * gram[0, 1:]) / size
        direction += width * move / max(1.0, float(np.linalg.norm(move)))
    return found
