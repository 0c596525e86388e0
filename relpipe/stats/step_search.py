"""A search for the thresholds at which a regression jumps, such as an age of retirement.

A smooth fit leaves a sawtooth there. As in jump regression (Müller 1992, Annals of Statistics 20, 737), it shows as a
difference between the residuals just below a cut and just above it. A step may also multiply another term, and so hold
for one group alone or change a slope.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from relpipe.stats.forward_design import ForwardDesign
from relpipe.stats.transforms import levels_if_few

_LEVEL = 0.05  # the chance that a column gets a step where there is none, alone or times another term
_WINDOW = 0.04  # the share of the rows on each side of a cut: about half of the gap between a spline's knots
_CUTS = 4 / _WINDOW  # about as many as are independent, where each shares rows with those near it
_ROUNDS = 4  # a limit on time


class Term(NamedTuple):
    """The product of some columns, by their places, and of the indicators that some lie above their cuts."""

    slopes: tuple[int, ...] = ()
    cuts: tuple[tuple[int, float], ...] = ()

    def of(self, columns: np.ndarray) -> np.ndarray:
        values = columns[:, self.slopes].prod(axis=1)
        for place, cut in self.cuts:
            values = values * (columns[:, place] > cut)
        return values


def find_steps(
    columns: np.ndarray, design: ForwardDesign, targets: np.ndarray, sloped: Sequence[int], most: int
) -> list[Term]:
    """Add steps to the design, in rounds, for as long as some column has one that bears on the targets.

    A step stands alone, or multiplies an earlier one, or one of the columns whose places are in ``sloped``.
    """
    orders = {place: np.argsort(column) for place, column in enumerate(columns.T) if levels_if_few(column, 2) is None}
    found: list[Term] = []
    for _ in range(_ROUNDS):
        stems = [Term(), *(Term((place,)) for place in sloped), *found]
        residuals = design.unexplained(targets).T
        scores = np.array([stem.of(columns) * residuals for stem in stems], dtype=np.float32)
        # Half of the level is for a step alone, and the other stems share the rest.
        levels = _LEVEL / 2 / _CUTS / np.append(1, np.full(len(stems) - 1, len(stems) - 1))
        bounds = special.chdtri(len(residuals), levels)
        passed = {}
        for place, order in orders.items():
            values = columns[order, place]
            excess = _jump_statistics(scores.take(order, axis=2)) * (values[1:] > values[:-1]) - bounds[:, None]
            stem, row = np.unravel_index(np.argmax(excess), excess.shape)
            if excess[stem, row] > 0:
                cut = place, float(values[row] + values[row + 1]) / 2
                passed[Term(stems[stem].slopes, (*stems[stem].cuts, cut))] = excess[stem, row]
        new = [term for term in sorted(passed, key=passed.__getitem__, reverse=True) if term not in found]
        if not (new := new[: most - len(found)]):
            break
        design.add(np.column_stack([term.of(columns) for term in new]))
        found += new
    return found


def _jump_statistics(scores: np.ndarray) -> np.ndarray:
    """For each stem, the chi-square statistic of a cut after each row but the last. The axes are stem, target, row."""
    count = scores.shape[2]
    window = max(int(_WINDOW * count), 1)

    def below_and_above(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        totals = np.cumsum(np.pad(values, [(0, 0), (0, 0), (window, window - 1)]), axis=2, dtype=float)
        in_window = totals[:, :, window:] - totals[:, :, :-window]
        return in_window[:, :, : count - 1], in_window[:, :, window:]

    below, above = below_and_above(scores)
    variances = np.add(*below_and_above(scores**2))
    return np.sum((above - below) ** 2 / np.maximum(variances, 1e-9), axis=1)
