"""The same data under other defensible readings of a relationship's ties."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from relpipe.data.dataset import Dataset
from relpipe.data.skeleton import UNKNOWN, Skeleton, Ties


def variations(data: Dataset, relationship: str, *, redirect: bool) -> Iterator[tuple[str, Dataset]]:
    """Each reading that differs from the given one. Without ``redirect`` the ties keep their direction."""
    ties = data.skeleton.ties[relationship]
    first, second = ties.rows
    one_entity = ties.relationship.ends[0] == ties.relationship.ends[1]
    known = np.flatnonzero((first != UNKNOWN) & (second != UNKNOWN))
    proper = known[first[known] != second[known]] if one_entity else known

    def reading(rows: np.ndarray, start: np.ndarray, end: np.ndarray, distinct: bool, directed: bool) -> Dataset:
        if distinct:
            rows = rows[np.unique(np.array([start[rows], end[rows]]), axis=1, return_index=True)[1]]
        shape = replace(ties.relationship, directed=directed, many=(True, True)) if one_entity else ties.relationship
        changed = Ties(shape, (start[rows], end[rows]), None if ties.weights is None else ties.weights[rows])
        table = {name: column.take(rows) for name, column in data.tables[relationship].items()}
        skeleton = Skeleton(data.skeleton.entities, {**data.skeleton.ties, relationship: changed})
        return replace(data, skeleton=skeleton, tables={**data.tables, relationship: table})

    directed = ties.relationship.directed
    if len(known) < len(ties):
        yield "ties to unknown ids dropped", reading(known, first, second, False, directed)
    if not ties.relationship.simple:
        yield "only distinct ties between known, different units", reading(proper, first, second, True, directed)
    if one_entity and directed and redirect:
        yield "distinct known ties, reversed", reading(proper, second, first, True, True)
        yield (
            "distinct known ties, made undirected",
            reading(proper, np.minimum(first, second), np.maximum(first, second), True, False),
        )
