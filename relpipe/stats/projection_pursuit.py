"""Projection pursuit regression (Friedman and Stuetzle 1981): the weighted sums of columns along which a target bends.

A curve in a sum of many columns is an interaction among them all, of which no pair shows much. One search starts from
the linear fit, if Ramsey's (1969) test finds a bend along it. The others start from a principal Hessian direction
(Li 1992), if that holds up on rows that did not choose it.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from relpipe.stats.forward_design import ForwardDesign
from relpipe.stats.linear_algebra import TINY, orthonormaliser
from relpipe.stats.tall_matrices import least_squares
from relpipe.stats.transforms import subsample

_LEVEL = 0.025  # of each of the two tests, so that 5% at most of linear targets get a direction
_REACH = 2.5  # of the curve in a sum, in standard deviations on either side
_KNOTS = (6, 6, 6, 12, 12, 24, 24, 24)  # of that curve, in each step of Gauss and Newton; limits on time
CURVE_COLUMNS = 12  # of the curve that a regression then keeps


def find_directions(columns: np.ndarray, design: ForwardDesign, target: np.ndarray, most: int) -> np.ndarray:
    """A column of weights for each of at most ``most`` sums of the columns. Each sum has variance 1.

    The target bends along each sum, beyond its fit on the design, which must hold the columns. It gains the curves.
    """
    centred = columns - columns.mean(axis=0)
    to_uncorrelated = orthonormaliser(centred.T @ centred / len(centred))
    points = centred @ to_uncorrelated
    linear = target @ points
    linear /= max(np.linalg.norm(linear), TINY)
    directions = np.empty((points.shape[1], 0))
    while directions.shape[1] < most and points.shape[1] > 1:
        residual = design.unexplained(target)
        if _holds_up(points, residual):
            start = _hessian_direction(points, residual)
        elif _bends_along(points @ linear, residual, design):
            start, linear = linear, np.zeros(len(linear))  # it serves once
        else:
            break
        direction = _refined(points, residual, design, start)
        directions = np.column_stack([directions, direction])
        design.add(curve_in(points @ direction))
    return to_uncorrelated @ directions


def curve_in(sums: np.ndarray, knots: int = CURVE_COLUMNS) -> np.ndarray:
    """Smooth steps along a standardised sum, each as wide as the gap to the next."""
    centres, gap = np.linspace(-_REACH, _REACH, knots, retstep=True)
    return np.tanh((sums[:, None] - centres) / gap)


def _bends_along(sums: np.ndarray, residual: np.ndarray, design: ForwardDesign) -> bool:
    """The score test of a coarse curve in the sums, in Wooldridge's (1991) form that allows for unequal variances."""
    if not sums.any():
        return False
    scores = design.unexplained(curve_in(sums, _KNOTS[0])) * residual[:, None]
    statistic = np.sum((scores.sum(axis=0) @ orthonormaliser(scores.T @ scores)) ** 2)
    return bool(statistic > special.chdtri(_KNOTS[0], _LEVEL))


def _hessian_direction(points: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """The direction of greatest mean curvature. Each row is scaled to unit length, so that no outlier decides it."""
    weights = residual / np.maximum(np.sum(points**2, axis=1), TINY)
    curvatures, directions = np.linalg.eigh((points.T * (weights - weights.mean())) @ points)
    return directions[:, np.argmax(np.abs(curvatures))]


def _holds_up(points: np.ndarray, residual: np.ndarray) -> bool:
    """Whether the bend that each half of the rows shows is in the other half too, by a robust score test."""
    is_first = np.isin(np.arange(len(points)), subsample(len(points), len(points) // 2))
    scores = np.empty(len(points))
    for is_chooser in (is_first, ~is_first):
        distances = np.abs(points @ _hessian_direction(points[is_chooser], residual[is_chooser]))
        terms = residual * (distances - distances.mean())
        scores[~is_chooser] = terms[~is_chooser] * np.sign(terms[is_chooser].sum())
    # The halves' statistics are dependent, but their mean has a standard deviation of at most 1.
    statistics = [half.sum() / np.sqrt(half @ half + TINY) for half in (scores[is_first], scores[~is_first])]
    return bool(np.mean(statistics) > special.ndtri(1 - _LEVEL))


def _refined(points: np.ndarray, residual: np.ndarray, design: ForwardDesign, direction: np.ndarray) -> np.ndarray:
    """Fit a curve in the sum, and turn the direction by a regression on the curve's slope times each column.

    A coarse curve finds the way from afar, and a fine one places a sharp edge.
    """
    for knots in _KNOTS:
        steps = curve_in(points @ direction, knots)
        new_steps = design.unexplained(steps)
        heights = least_squares([new_steps], [residual[:, None]]).coefficients
        slopes = (1 - steps**2) @ heights * (knots - 1) / (2 * _REACH)
        turn = least_squares([design.unexplained(slopes * points), new_steps], [residual[:, None]]).coefficients
        turn = turn[: len(direction), 0]
        direction = direction + turn - (turn @ direction) * direction  # a longer direction is the same one
        direction /= np.linalg.norm(direction)
    return direction
