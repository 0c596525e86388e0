import numpy as np
import pytest

from relpipe.data import skeleton as module
from relpipe.data.filters import Moments
from relpipe.data.row_graph import row_graph
from relpipe.errors import LimitError
from relpipe.relational.notation import parse_path
from relpipe.simulate import graphs
from tests import twins


def test_terminal_sets_and_sums_equal_bridge_burning_by_hand(rng):
    unlisted = 0
    for _ in range(40):
        schema = twins.small_schema(rng)
        skeleton = twins.small_skeleton(rng, schema)
        paths = [path for item in schema.items for path in schema.paths(item, 5)]
        for path in (paths[at] for at in rng.permutation(len(paths))[:25]):
            values = rng.normal(size=(skeleton.sizes[path.terminal], 2))
            sets = [sorted(twins.terminal_set(skeleton, path, row)) for row in range(skeleton.sizes[path.base])]
            assert [np.flatnonzero(row).tolist() for row in skeleton.terminal_sets(path).toarray()] == sets
            expected = np.array([values[own].sum(axis=0) for own in sets]).reshape(-1, 2)
            np.testing.assert_allclose(skeleton.sums(path, values), expected, atol=1e-12)
            unlisted += skeleton._has_unique_walks(path)
    assert unlisted > 30


def test_a_path_through_a_hub_is_refused_before_it_is_listed():
    star = graphs.network(20_000, np.zeros(19_999), np.arange(1, 20_000))
    with pytest.raises(LimitError, match=f"{module.MAX_WALKS:,}"):
        star.terminal_sets(parse_path(star.schema, "friend.friend"))


def test_moments_and_quadrature_equal_the_eigenvalues(rng):
    for _ in range(15):
        schema = twins.small_schema(rng)
        skeleton = twins.small_skeleton(rng, schema, 12)
        graph = row_graph(skeleton, "A")
        values, vectors = np.linalg.eigh(graph.symmetric(np.eye(graph.size)))
        columns = rng.normal(size=(graph.size, 3))
        polynomials = np.polynomial.chebyshev.chebvander(values, 9)
        expected = np.einsum("ik,ia,ib->kab", polynomials, vectors.T @ columns, vectors.T @ columns)
        np.testing.assert_allclose(Moments(graph.symmetric, columns).up_to(9), expected, atol=1e-9)
        np.testing.assert_allclose(graph.walk(np.ones(graph.size)), graph.degrees > 0)
    graph = row_graph(graphs.small_world(rng, nodes=600), "person")
    points, weights = graph.quadrature
    exact = np.linalg.slogdet(np.eye(600) - 0.8 * graph.symmetric(np.eye(600)))[1]
    assert 600 * weights @ np.log(1 - 0.8 * points) == pytest.approx(exact, abs=1)
