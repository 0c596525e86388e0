"""The sums along which a target bends."""

import numpy as np
import pytest

from relpipe.stats.forward_design import ForwardDesign
from relpipe.stats.projection_pursuit import find_directions


def correlated_columns(rng, rows):
    columns = rng.normal(size=(rows, 12)) + rng.normal(size=(rows, 1))
    return columns - columns.mean(axis=0)


@pytest.mark.parametrize("curve", [np.abs, np.cos, lambda sums: np.abs(sums) < 0.7])
def test_the_sum_is_recovered(rng, curve):
    columns = correlated_columns(rng, 2000)
    sums = columns @ rng.normal(size=12)
    sums /= sums.std()
    target = 2.0 * curve(sums) + columns[:, 0] + rng.normal(size=2000)
    found = columns @ find_directions(columns, ForwardDesign(columns), target, 3)[:, 0]
    assert found.std() == pytest.approx(1)
    assert abs(np.corrcoef(found, sums)[0, 1]) > 0.99


def test_a_threshold_with_no_mean_curvature_is_found_from_the_linear_fit(rng):
    columns = correlated_columns(rng, 2000)
    sums = columns @ rng.normal(size=12)
    target = 2.0 * (sums > 0) + rng.normal(size=2000)
    found = columns @ find_directions(columns, ForwardDesign(columns), target, 3)[:, 0]
    assert abs(np.corrcoef(found, sums)[0, 1]) > 0.998


def test_a_linear_target_with_unequal_noise_seldom_has_a_direction(rng):
    counts = []
    for _ in range(100):
        columns = correlated_columns(rng, 300)
        target = columns.sum(axis=1) + np.exp(columns[:, 0] / 2) * rng.normal(size=300)
        counts.append(find_directions(columns, ForwardDesign(columns), target, 3).shape[1])
    assert np.count_nonzero(counts) <= 5


def test_a_bend_that_the_design_holds_is_not_found_again(rng):
    columns = correlated_columns(rng, 1000)
    square = columns.sum(axis=1, keepdims=True) ** 2
    design = ForwardDesign(np.hstack([columns, square]))
    assert not find_directions(columns, design, square[:, 0] + rng.normal(size=1000), 3).size
