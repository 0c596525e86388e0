"""Networks from networkx graphs and matrices."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from relpipe.data.assemble import assemble
from relpipe.data.dataset import Dataset
from relpipe.errors import InputError


def graph_nodes(graph: Any, id: str = "id") -> pd.DataFrame:
    return pd.DataFrame([{**attributes, id: node} for node, attributes in graph.nodes(data=True)])


def graph_edges(graph: Any, source: str = "source", target: str = "target") -> pd.DataFrame:
    return pd.DataFrame([{**attributes, source: u, target: v} for u, v, attributes in graph.edges(data=True)])


def from_network(
    nodes: Any,
    edges: Any,
    directed: bool | None,
    names: tuple[str, str, str],
    entity: str,
    relationship: str,
    options: Mapping[str, Any],
) -> Dataset:
    id, source, target = names
    if hasattr(nodes, "is_directed"):
        nodes, edges = graph_nodes(nodes, id), nodes if edges is None else edges
    nodes = pd.DataFrame(nodes)
    if hasattr(edges, "is_directed"):
        if directed and not edges.is_directed():
            edges = edges.to_directed()
        directed = edges.is_directed() if directed is None else directed
        edges = graph_edges(edges, source, target)
    elif sparse.issparse(edges) or isinstance(edges, np.ndarray):
        if edges.shape != (len(nodes), len(nodes)):
            raise InputError(f"the matrix is {edges.shape}, but there are {len(nodes):,} nodes")
        nodes = nodes if id in nodes else nodes.assign(**{id: np.arange(len(nodes))})
        matrix = sparse.coo_array(edges)
        ties, own = matrix.data != 0, nodes[id].to_numpy()
        edges = pd.DataFrame({source: own[matrix.row[ties]], target: own[matrix.col[ties]]})
        if np.any(matrix.data[ties] != 1):
            edges, options = edges.assign(weight=matrix.data[ties]), {"weight": "weight", **options}
    elif edges is None:
        raise InputError("give the edges, or a networkx graph in place of the nodes")
    if id not in nodes and nodes.index.name == id:
        nodes = nodes.reset_index()
    ties_spec = {"table": edges, "between": {source: entity, target: entity}, "directed": directed, **options}
    data = assemble({entity: {"table": nodes, "id": id}}, {relationship: ties_spec})
    log_changes(data)
    return data


def log_changes(data: Dataset) -> None:
    for entry in data.audit:
        if entry.changed:
            logging.getLogger("relpipe").warning("%s", entry)
