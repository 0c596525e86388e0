"""The statistics of products, beside their definition."""

from itertools import combinations

import numpy as np
import pytest

from relpipe.stats.product_scores import pair_statistics, triple_statistics


def statistic(product, residual):
    return np.sum(product * residual) ** 2 / np.sum((product * residual) ** 2)


def test_pairs_match_the_definition(rng):
    first, second, residual = rng.normal(size=(50, 3)), rng.normal(size=(50, 4)), rng.normal(size=50)
    expected = [[statistic(one * other, residual) for other in second.T] for one in first.T]
    assert pair_statistics(first, second, residual) == pytest.approx(np.array(expected))


def test_each_column_has_its_strongest_triple(rng):
    columns, residual = rng.normal(size=(50, 6)), rng.normal(size=50)
    every = {triple: statistic(columns[:, triple].prod(axis=1), residual) for triple in combinations(range(6), 3)}
    strongest = [max((triple for triple in every if triple[0] == place), key=every.get) for place in range(4)]
    assert triple_statistics(columns, residual) == pytest.approx({triple: every[triple] for triple in strongest})
