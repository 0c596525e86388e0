"""Ground graphs: a model's dependencies on the instances of a skeleton."""

from __future__ import annotations

import networkx as nx

from relpipe.data.dataset import Dataset
from relpipe.data.skeleton import Skeleton
from relpipe.errors import LimitError
from relpipe.relational.model import Model

MAX_GROUND_SIZE = 2_000_000


def ground_graph(model: Model, data: Dataset | Skeleton) -> nx.DiGraph:
    """Nodes are ``(item, row, attribute)``, with rows counted in the order of their ids."""
    skeleton = data.skeleton if isinstance(data, Dataset) else data
    edges = {dependency: skeleton.terminal_sets(dependency.cause.path) for dependency in model.dependencies}
    size = sum(skeleton.sizes[item] for item, _ in model.schema.attributes) + sum(one.nnz for one in edges.values())
    if size > MAX_GROUND_SIZE:
        raise LimitError(f"the ground graph has {size:,} nodes and edges, past the limit of {MAX_GROUND_SIZE:,}")
    graph = nx.DiGraph()
    graph.add_nodes_from(
        (item, row, name) for item, name in model.schema.attributes for row in range(skeleton.sizes[item])
    )
    for dependency, matrix in edges.items():
        cause, effect = dependency.attributes
        graph.add_edges_from(
            ((cause.item, int(parent), cause.name), (effect.item, int(child), effect.name))
            for child, parent in zip(*matrix.nonzero())
        )
    return graph
