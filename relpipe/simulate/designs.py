"""Randomised designs on a network."""

import numpy as np
from scipy import sparse


def three_net(ties: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Ugander et al.'s clusters: pick an unmarked node, mark all within two ties, repeat; join the nearest pick."""
    ties = (ties + ties.T).tocsr()
    starts, neighbours = ties.indptr, ties.indices
    distance = np.full(ties.shape[0], 3)
    clusters = np.zeros(ties.shape[0], dtype=int)
    count = 0
    for pick in rng.permutation(ties.shape[0]).tolist():
        if distance[pick] == 3:
            near = neighbours[starts[pick] : starts[pick + 1]]
            far = [neighbours[starts[node] : starts[node + 1]] for node in near.tolist()]
            for steps, nodes in enumerate([np.array([pick]), near, np.concatenate([near, *far])]):
                closer = nodes[distance[nodes] > steps]
                distance[closer], clusters[closer] = steps, count
            count += 1
    return clusters


def assign(clusters: np.ndarray, probability: float, rng: np.random.Generator) -> np.ndarray:
    """Treat each cluster whole, independently, with the probability."""
    return (rng.random(int(clusters.max()) + 1) < probability)[clusters.astype(int)] * 1.0
