"""The statistics of products, beside their definition."""

from itertools import combinations

import numpy as np
import pytest

from relpipe.stats.forward_design import ForwardDesign
from relpipe.stats.product_search import find_products, pair_statistics, significant_triples


def statistic(product, residual):
    return np.sum(product * residual) ** 2 / np.sum((product * residual) ** 2)


def test_pairs_match_the_definition(rng):
    first, second, residual = rng.normal(size=(50, 3)), rng.normal(size=(50, 4)), rng.normal(size=50)
    expected = [[statistic(one * other, residual) for other in second.T] for one in first.T]
    assert pair_statistics(first, second, residual) == pytest.approx(np.array(expected))


def test_a_triple_matches_the_definition(rng):
    columns = rng.normal(size=(500, 6))
    residual = columns[:, [1, 3, 4]].prod(axis=1) + rng.normal(size=500)
    every = {triple: statistic(columns[:, triple].prod(axis=1), residual) for triple in combinations(range(6), 3)}
    assert significant_triples(columns, residual[None]) == pytest.approx({(1, 3, 4): max(every.values())})


def test_the_search_finds_each_product_in_either_target(rng):
    columns = rng.normal(size=(2000, 8))
    a, b, c, d, e, f, *_ = columns.T
    targets = np.column_stack([a * b + a * b * c, d * e * f + (a**2 - 1) * f]) + rng.normal(size=(2000, 2))
    products = find_products(columns, ForwardDesign(columns), targets, most=10)
    assert sorted(map(sorted, products)) == [[0, 1], [0, 1, 2], [3, 4, 5], [5, 8]]


def test_the_search_seldom_finds_a_product_in_noise(rng):
    found = 0
    for _ in range(100):
        columns = rng.normal(size=(300, 5))
        noise = rng.normal(size=(300, 1)) * np.exp(columns[:, :1] / 2)
        found += bool(find_products(columns, ForwardDesign(columns), noise, most=10))
    assert found <= 10
