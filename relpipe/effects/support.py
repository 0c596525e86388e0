"""Whether the data hold units near both sides of a contrast, and whether those units are alike in their covariates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from relpipe.effects.estimands import Setting
from relpipe.effects.overlap import Overlap
from relpipe.effects.problem import Problem
from relpipe.stats.transforms import numbered

# These define "supported", and enter no estimate or interval.
_NEAR_SHARE = 0.05  # a share this close to a level is near it
_NEAR_DOSE = 0.25  # the same for a dose or a count, in standard deviations
_MOST_UNREACHED = 0.1  # the share of a side's settings that may have no unit near them
FEWEST_UNITS = 10

# A value of each treatment column, own treatment first: a single one for all units, or one for each.
Columns = list[np.ndarray]


class Support(NamedTuple):
    """The effective number of units near a contrast's scarcer side, which is 0 if the sides do not overlap."""

    units: int
    is_enough: bool


def support(problem: Problem) -> list[Support]:
    """The support of each contrast. Enough is 2% of the units, but at least 10 and at most 100."""
    needed = min(max(len(problem.outcome) // 50, FEWEST_UNITS), 100)
    observed = _columns(problem, problem.observed)
    radii = _radii(problem, observed)
    settings = {id(side): side for contrast in problem.contrasts for side in (contrast.treated, contrast.control)}
    sides = {key: _columns(problem, setting) for key, setting in settings.items()}
    units_near = {key: effective_units(observed, side, radii) for key, side in sides.items()}
    overlap = Overlap(problem, observed)
    is_exposure_fixed = _adjusts_for_peers_assignment(problem) and not _arms_overlap(observed[0], overlap)
    rarest = _rarer_arm_size(problem)

    found = []
    for contrast in problem.contrasts:
        treated, control = id(contrast.treated), id(contrast.control)
        units = min(units_near[treated], units_near[control])
        if rarest < FEWEST_UNITS:  # however many peers they reach
            units = min(units, rarest)
        if units >= needed and (
            is_exposure_fixed or not _sides_overlap(observed, sides[treated], sides[control], radii, overlap)
        ):
            units = 0
        found.append(Support(units, units >= needed))
    return found


def effective_units(observed: Columns, wanted: Columns, radii: list[float]) -> int:
    """Kish's effective sample size of the units near a side, once they are weighted to stand for that side.

    A column that is set to one value keeps the units within its radius. Columns that vary are cut into cells. If the
    side has a share ``q`` of its settings in a cell that holds ``n`` of the kept units, the result is
    ``1 / sum(q^2 / n)``. For a single setting, that is the number of units near it.
    """
    size = len(observed[0])
    is_near = np.ones(size, dtype=bool)
    cells = np.zeros(2 * size, dtype=int)  # the observed settings' cells, then the wanted ones'
    for values, targets, radius in zip(observed, wanted, radii):
        if len(targets) == 1:
            is_near &= np.abs(values - targets) <= radius
        else:
            bins = _renumber(np.rint(np.concatenate([values, targets]) / (2 * radius)))
            cells = _renumber(cells * (bins.max() + 1) + bins)
    wanted_counts = np.bincount(cells[size:], minlength=cells.max() + 1)
    unit_counts = np.bincount(cells[:size][is_near], minlength=len(wanted_counts))
    is_reached = unit_counts > 0
    reached = wanted_counts[is_reached]
    if reached.sum() < (1 - _MOST_UNREACHED) * size:
        return 0
    return round(1 / np.sum((reached / reached.sum()) ** 2 / unit_counts[is_reached]))


def _renumber(labels: np.ndarray) -> np.ndarray:
    """Whole-number labels as integers from 0 to less than their number. They are sorted only if far apart."""
    labels = labels - labels.min()
    if labels.max() < len(labels):
        return labels.astype(int)
    return numbered(labels)


def _columns(problem: Problem, setting: Setting) -> Columns:
    """Own treatment and exposure in a setting. A column that is the same for all units has one entry."""
    columns = [*setting.own.T, *problem.dose(setting).T]
    return [column[:1] if setting is not problem.observed and _is_uniform(column) else column for column in columns]


def _is_uniform(column: np.ndarray) -> bool:
    return len(column) == 1 or column.min() == column.max()


def _radii(problem: Problem, observed: Columns) -> list[float]:
    """For each column, the distance within which two values are near."""
    is_count = [False] * problem.observed.own.shape[1]
    for exposure, share in problem.by_exposure(problem.observed.share):
        is_count += [exposure.kind == "count"] * share.shape[1]
    radii = []
    for values, has_counts in zip(observed, is_count):
        if has_counts and not np.any(np.round(values, 9) % 1):
            radius = max(_NEAR_DOSE * values.std(), 0.5)  # the nearest whole number is always near
        elif values.min() >= 0 and values.max() <= 1 + 1e-9:
            radius = _NEAR_SHARE
        else:
            radius = _NEAR_DOSE * values.std()
        radii.append(float(radius) + 1e-9)  # so that rounding cannot decide a value on the boundary
    return radii


def _sides_overlap(observed: Columns, treated: Columns, control: Columns, radii: list[float], overlap: Overlap) -> bool:
    """Whether, in each column that the contrast moves, the units found at its two ends overlap in their covariates."""
    for place, (values, high, low, radius) in enumerate(zip(observed, treated, control, radii)):
        is_moved = np.abs(high - low) > radius
        at_treated = is_moved & (np.abs(values - high) <= radius)
        at_control = is_moved & (np.abs(values - low) <= radius)
        is_comparable = min(np.count_nonzero(at_treated), np.count_nonzero(at_control)) >= FEWEST_UNITS
        if is_comparable and not overlap.holds(place, at_treated, at_control):
            return False
    return True


def _rarer_arm_size(problem: Problem) -> int:
    """The number of units, in use or not, in the rarer arm. It is all units if only others' treatments are at issue."""
    if not problem.observed.own.size or any(exposure.column for exposure in problem.exposures):
        return len(problem.outcome)
    assigned = problem.assignment[:, 0]
    return int(min(np.count_nonzero(assigned > np.nanmin(assigned)), np.count_nonzero(assigned < np.nanmax(assigned))))


def _adjusts_for_peers_assignment(problem: Problem) -> bool:
    """Whether exposure is to the units' own treatment, with the peers' covariates held fixed.

    Covariates that fix a unit's treatment then fix the exposure too.
    """
    paths = {exposure.path for exposure in problem.exposures if not exposure.column}
    return problem.observed.own.size > 0 and any(variable.path in paths for variable in problem.variables)


def _arms_overlap(own: np.ndarray, overlap: Overlap) -> bool:
    """Whether the units above and below the mean treatment overlap. For a binary treatment these are the two arms."""
    is_high = own > own.mean()
    return not is_high.any() or overlap.holds(0, is_high, ~is_high)
