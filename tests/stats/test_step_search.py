"""The search for thresholds, and the design that it adds to."""

import numpy as np
import pytest

from relpipe.stats import step_search
from relpipe.stats.bases import spline
from relpipe.stats.forward_design import ForwardDesign
from relpipe.stats.step_search import find_steps


def test_a_design_that_has_grown_leaves_the_residuals_of_least_squares(rng):
    first, added, values = rng.normal(size=(3, 60, 4))
    design = ForwardDesign(first)
    design.add(added[:, :2])
    design.add(np.column_stack([added, first[:, 0] - added[:, 3]]))  # with columns that it has already
    whole = np.column_stack([np.ones(60), first, added])
    assert design.unexplained(values) == pytest.approx(values - whole @ np.linalg.lstsq(whole, values)[0], abs=1e-8)


def test_the_statistics_match_the_definition(rng):
    scores = rng.normal(size=(2, 3, 100))
    expected = np.empty((2, 99))
    for row in range(1, 100):
        below, above = scores[:, :, max(row - 4, 0) : row], scores[:, :, row : row + 4]
        variances = np.sum(below**2, axis=2) + np.sum(above**2, axis=2)
        expected[:, row - 1] = np.sum((above.sum(axis=2) - below.sum(axis=2)) ** 2 / variances, axis=1)
    assert step_search._jump_statistics(scores) == pytest.approx(expected)


def steps_in(columns, targets):
    design = ForwardDesign(np.hstack([spline(column, 12) for column in columns.T]))
    return find_steps(columns, design, targets, sloped=[], most=10)


def test_a_threshold_that_a_spline_blurs_is_placed(rng):
    columns = rng.normal(size=(2000, 3))
    signal = np.sin(columns[:, :1]) + 3 * (columns[:, 1:2] > 0.4)
    ((place, cut),) = steps_in(columns, signal + rng.normal(size=(2000, 2)))[0].cuts
    assert (place, cut) == (1, pytest.approx(0.4, abs=0.01))


def test_a_smooth_curve_seldom_gets_a_step(rng):
    found = 0
    for _ in range(100):
        columns = rng.normal(size=(1000, 1))
        found += bool(steps_in(columns, np.sin(2 * columns) + rng.normal(size=(1000, 2))))
    assert found <= 10
