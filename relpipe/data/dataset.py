"""The Dataset: a skeleton, a table for each of its items and, if it was simulated, its truth."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from relpipe.data.audit import Entry
from relpipe.data.skeleton import Skeleton
from relpipe.data.table import Column, Table
from relpipe.errors import find_name, unknown
from relpipe.relational.model import Model
from relpipe.relational.paths import Path, Variable
from relpipe.relational.schema import Schema

_DEGREE = re.compile(r"degree\((.+)\)|(.+)\.degree|(.+)")


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Linked tables. Rows are kept in the order of their ids, so the order of a file never matters.

    ``truth`` is plain data: a simulator may give ``dependencies``, ``unobserved``, ``verdict`` and ``effects``.
    """

    skeleton: Skeleton
    tables: Mapping[str, Table]
    audit: tuple[Entry, ...] = ()
    ids: Mapping[str, Any] = field(default_factory=dict)
    truth: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_network(
        cls,
        nodes: Any,
        edges: Any = None,
        directed: bool | None = None,
        *,
        id: str = "id",
        source: str = "source",
        target: str = "target",
        entity: str = "person",
        relationship: str = "friend",
        **options: Any,
    ) -> Dataset:
        """Make a dataset of one network.

        ``nodes`` is a DataFrame, or a networkx graph with its attributes. ``edges`` is a DataFrame, a networkx graph
        or a sparse matrix in the order of ``nodes``. ``directed`` is required unless a networkx graph says it.
        ``options`` are those of a relationship in a study file, such as ``weight`` and ``unknown_ids``.

        >>> import pandas as pd
        >>> nodes = pd.DataFrame({"id": [1, 2, 3], "x": [1.0, 2.0, 6.0]})
        >>> edges = pd.DataFrame({"source": [1, 1], "target": [2, 3]})
        >>> Dataset.from_network(nodes, edges, directed=False).values("friend.x")
        array([4., 1., 1.])
        """
        from relpipe.data.interchange import from_network

        return from_network(nodes, edges, directed, (id, source, target), entity, relationship, options)

    @classmethod
    def from_tables(cls, entities: Mapping[str, Any], relationships: Mapping[str, Any] | None = None) -> Dataset:
        """Make a dataset as ``data`` in a study file does, with a DataFrame under ``table`` in place of ``file``."""
        from relpipe.data.assemble import assemble

        return assemble(entities, relationships or {})

    @classmethod
    def from_arrays(cls, skeleton: Skeleton, arrays: Mapping[str, Mapping[str, np.ndarray]], **truth: Any) -> Dataset:
        """Put numeric columns, by item and name, on a skeleton. This is what a simulator returns."""
        tables = {
            item: {name: Column(np.asarray(values, dtype=float)) for name, values in arrays.get(item, {}).items()}
            for item in skeleton.sizes
        }
        return cls(skeleton, tables, truth=truth)

    @cached_property
    def schema(self) -> Schema:
        return self._schema({item: tuple(table) for item, table in self.tables.items()})

    @cached_property
    def true_model(self) -> Model | None:
        if "dependencies" not in self.truth:
            return None
        hidden = self.truth.get("unobserved", {})
        schema = self._schema({item: (*table, *hidden.get(item, ())) for item, table in self.tables.items()})
        unobserved = [f"[{item}].{name}" for item, names in hidden.items() for name in names]
        return Model(schema, self.truth["dependencies"], unobserved)

    def column(self, item: str, name: str) -> Column:
        """An item's column, or its number of ties, named ``degree(friend)``.

        A bare relationship is its degree too, unless each row has one partner in it: then it is that partner.
        """
        table = self.tables[item]
        if name not in table and (match := _DEGREE.fullmatch(name)):
            wanted = next(word for word in match.groups() if word).strip()
            ties = {"~" * step.backward + step.end: step for step in self.schema.steps_from[item] if step.to_tie}
            if match[3] and wanted in ties and not self.schema.fans_out[ties[wanted]]:
                path = Path(item, (ties[wanted],))
                partner = path.then(self.schema.next_steps(path)[0])
                return Column(
                    np.round(
                        self.skeleton.means(partner, np.arange(self.skeleton.sizes[partner.terminal], dtype=float))
                    )
                )
            if wanted in ties:
                return Column(self.skeleton.degrees(ties[wanted]))
            if match[1]:
                raise unknown(f"relationship of {item!r}:", wanted, ties)
        return table[find_name(f"column of {item!r}:", name, table)]

    def matrix(self, variable: Variable) -> np.ndarray:
        """The attribute as numeric columns, with a row for each instance at the end of the variable's path."""
        return self.tables[variable.path.terminal][variable.name].as_matrix(str(variable))

    def values(self, variable: Variable | str) -> np.ndarray:
        """A numeric variable's mean over each terminal set; NaN where that is empty."""
        from relpipe.relational.notation import parse_variable

        parsed = parse_variable(self.schema, variable)
        numbers = self.tables[parsed.path.terminal][parsed.name].as_numbers(str(parsed))
        return self.skeleton.means(parsed.path, numbers)

    def _schema(self, names: Mapping[str, tuple[str, ...]]) -> Schema:
        ties = self.skeleton.ties
        return Schema(
            {entity: names[entity] for entity in self.skeleton.entities},
            {name: replace(ties[name].relationship, attributes=names[name]) for name in ties},
        )

    def __repr__(self) -> str:
        lines = [f"{item}: {size:,} rows; {', '.join(self.tables[item])}" for item, size in self.skeleton.sizes.items()]
        return "\n".join([line.removesuffix("; ") for line in lines] + [str(e) for e in self.audit if e.changed])
