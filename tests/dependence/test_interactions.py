"""Conditions that act together or at a threshold, among many that do not."""

import numpy as np
import pytest

from relpipe import Dataset, dependence_test
from relpipe.simulate.graphs import small_world

CONFOUNDERS = {
    "a product": lambda a, b, c: a * b,
    "the larger of two": lambda a, b, c: 2 * np.maximum(a, b),
    "a slope that follows a square": lambda a, b, c: a**2 * b / 2,
    "a threshold": lambda a, b, c: 3.0 * (a > 0.3),
    "two thresholds": lambda a, b, c: 3.0 * (a > 0.3) * (b < 0.5),
    "a slope past a threshold": lambda a, b, c: 2 * (a > 0) * b,
    "a product of three": lambda a, b, c: a * b * c,
}


def pvalue(rng, confounder, link):
    conditions = {f"z{number}": rng.normal(size=1000) for number in range(10)}
    shared, noise = confounder(conditions["z3"], conditions["z8"], conditions["z5"]), rng.normal(size=1000)
    columns = {**conditions, "x": shared + noise, "y": shared + link * noise + rng.normal(size=1000)}
    data = Dataset.from_arrays(small_world(rng, nodes=1000), {"person": columns})
    return dependence_test(data, "x", "y", list(conditions)).pvalue


@pytest.mark.parametrize("name", CONFOUNDERS)
def test_a_few_of_ten_conditions_that_no_spline_follows_are_adjusted_for(rng, name):
    assert sum(pvalue(rng, CONFOUNDERS[name], link=0) < 0.05 for _ in range(20)) <= 3
    assert pvalue(rng, CONFOUNDERS[name], link=0.3) < 0.001


def test_a_curve_in_the_sum_of_ten_conditions_is_adjusted_for(rng):
    skeleton, rejections = small_world(rng, nodes=1000), 0
    for _ in range(15):
        conditions = {f"z{number}": rng.normal(size=1000) for number in range(10)}
        x, y = np.abs(sum(conditions.values())) / 2 + rng.normal(size=(2, 1000))
        data = Dataset.from_arrays(skeleton, {"person": {**conditions, "x": x, "y": y}})
        rejections += dependence_test(data, "x", "y", list(conditions)).pvalue < 0.05
    assert rejections <= 3


def test_x_and_y_can_change_places_and_constant_conditions_change_nothing(rng):
    conditions = {f"z{number}": rng.normal(size=1000) for number in range(10)}
    x, y = np.abs(rng.normal(size=(2, 10)) @ list(conditions.values())) + rng.normal(size=(2, 1000))
    constants = {"one": np.ones(1000), "two": np.full(1000, 2)}
    data = Dataset.from_arrays(small_world(rng, nodes=1000), {"person": {**conditions, **constants, "x": x, "y": y}})
    pvalue = dependence_test(data, "x", "y", list(conditions)).pvalue
    assert dependence_test(data, "y", "x", list(conditions)).pvalue == pytest.approx(pvalue)
    assert dependence_test(data, "z0", "z1", list(constants)).pvalue == pytest.approx(
        dependence_test(data, "z0", "z1", "one").pvalue, rel=0.05
    )
