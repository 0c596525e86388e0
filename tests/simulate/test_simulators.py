import networkx as nx
import numpy as np
import pytest

from relpipe.data.row_graph import row_graph
from relpipe.simulate import graphs, models
from relpipe.simulate.designs import three_net
from relpipe.simulate.fields import field, friends
from relpipe.simulate.network_effects import network_effects


def adjacency(skeleton):
    return skeleton.terminal_sets(friends(skeleton)[1])


def as_networkx(skeleton):
    return nx.from_scipy_sparse_array(adjacency(skeleton))


def test_each_generator_has_its_shape(rng):
    assert set(dict(as_networkx(graphs.regular(rng, nodes=200, degree=7)).degree).values()) == {7}
    assert as_networkx(graphs.erdos_renyi(rng, nodes=400, probability=0.2)).size() == pytest.approx(
        0.2 * 400 * 399 / 2, rel=0.03
    )
    world = as_networkx(graphs.small_world(rng, rewiring=0.1))
    assert world.size() == 5000
    assert nx.average_clustering(world) == pytest.approx(
        nx.average_clustering(nx.watts_strogatz_graph(1000, 10, 0.1, 0)), abs=0.03
    )
    first, second = graphs.stochastic_blocks(rng, mixing=0.2).ties["friend"].rows
    assert (len(first), np.mean(first // 250 != second // 250)) == pytest.approx((5000, 0.2), rel=0.1)


@pytest.mark.parametrize("power", [0.1, 1, 1.5])
def test_attachment_equals_drawing_by_the_definition(rng, power):
    def slow():
        degrees = np.array([1, 1] + [0] * 198)
        for node in range(2, 200):
            weights = degrees[:node] ** power
            degrees[[node, rng.choice(node, p=weights / weights.sum())]] += 1
        return degrees

    fast = [
        adjacency(graphs.preferential_attachment(rng, nodes=200, edges=1, power=power)).sum(axis=1) for _ in range(40)
    ]
    assert np.mean(np.equal(fast, 1)) == pytest.approx(np.mean([slow() == 1 for _ in range(40)]), abs=0.025)


@pytest.mark.parametrize("power", [3, 16])
def test_a_field_has_the_random_walk_covariance(rng, power):
    skeleton = graphs.preferential_attachment(rng, nodes=20, edges=2)
    kernel = np.linalg.matrix_power(np.eye(20) + row_graph(skeleton, "person").symmetric(np.eye(20)), power)
    drawn = np.array([field(skeleton, rng, power) for _ in range(2000)])
    np.testing.assert_allclose(
        drawn.T @ drawn / 2000, kernel / np.sqrt(np.outer(np.diag(kernel), np.diag(kernel))), atol=0.12
    )


def test_three_net_clusters_have_a_centre_within_two_ties(rng):
    skeleton = graphs.small_world(rng, nodes=200, degree=4)
    clusters = three_net(adjacency(skeleton), rng)
    distances = nx.floyd_warshall_numpy(as_networkx(skeleton))
    assert 10 < clusters.max() < 60
    assert all(distances[np.ix_(clusters == one, clusters == one)].max(axis=1).min() <= 2 for one in set(clusters))


def test_true_effects_are_those_of_the_outcome(rng):
    data = network_effects(
        graphs.small_world(rng, nodes=20_000), rng, individual=2, peer=5, design="cluster", confounding=0
    )
    design = np.column_stack([data.values("t"), data.values("friend.t"), np.ones(20_000)])
    np.testing.assert_allclose(np.linalg.lstsq(design, data.values("y"))[0], [2, 5, 0], atol=0.1)
    truth = data.truth["effects"]
    assert (truth["individual"], truth["peer"][4], truth["total"]) == pytest.approx((2, 2.5, 7))


def test_a_random_model_keeps_its_limits_and_its_cardinalities(rng):
    for _ in range(10):
        data = models.drawn_model(
            None, rng, entities=3, dependencies=8, self_relationships=1, rows=50, link="nonlinear"
        )
        assert len(data.true_model.dependencies) == 8
        assert max(map(len, data.true_model.causes.values())) <= 3
        assert all(many or data.skeleton.degrees(step).max() == 1 for step, many in data.schema.fans_out.items())
