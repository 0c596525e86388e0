"""Conditions that act together, among many that do not."""

import numpy as np
import pytest

from relpipe import Dataset, dependence_test
from relpipe.simulate.graphs import small_world

CONFOUNDERS = {
    "a product": lambda a, b, c: a * b,
    "the larger of two": lambda a, b, c: 2 * np.maximum(a, b),
    "a slope that follows a square": lambda a, b, c: a**2 * b / 2,
    "a product of three": lambda a, b, c: a * b * c,
}


def pvalue(rng, confounder, link):
    conditions = {f"z{number}": rng.normal(size=1000) for number in range(10)}
    shared, noise = confounder(conditions["z3"], conditions["z8"], conditions["z5"]), rng.normal(size=1000)
    columns = {**conditions, "x": shared + noise, "y": shared + link * noise + rng.normal(size=1000)}
    data = Dataset.from_arrays(small_world(rng, nodes=1000), {"person": columns})
    return dependence_test(data, "x", "y", list(conditions)).pvalue


@pytest.mark.parametrize("name", CONFOUNDERS)
def test_a_few_of_ten_conditions_that_interact_are_adjusted_for(rng, name):
    assert sum(pvalue(rng, CONFOUNDERS[name], link=0) < 0.05 for _ in range(20)) <= 3
    assert pvalue(rng, CONFOUNDERS[name], link=0.3) < 0.001
