"""What a stage is given for one cell, and how datasets are laid out as rows."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, is_dataclass
from typing import Any

import numpy as np

from relpipe.data.audit import Entry
from relpipe.data.dataset import Dataset
from relpipe.data.skeleton import Skeleton, Ties
from relpipe.data.table import Column
from relpipe.errors import InputError
from relpipe.relational.schema import Relationship

Rows = list[dict[str, Any]]
Method = str | Callable[..., Any]  # ours by name, or a user's function


@dataclass(frozen=True)
class Cell:
    """``earlier`` has the rows of the tasks that this one needs. A row's ``table``, if any, names a side table."""

    data: Dataset
    seed: int
    earlier: Mapping[str, Rows]


def call(ours: Callable[..., Any], method: Method, cell: Cell, options: Mapping[str, Any]) -> Any:
    """A user's function takes what ours takes, but for ``method``."""
    if callable(method):
        if (result := method(cell.data, **options, seed=cell.seed)) is None:
            raise InputError("the method returned nothing")
        return result
    return ours(cell.data, **options, method=method, seed=cell.seed)


def fields(result: Any, required: str) -> dict[str, Any]:
    """The fields of one of our results, or of a user's mapping or object."""
    found = asdict(result) if is_dataclass(result) and not isinstance(result, type) else result
    found = dict(found) if isinstance(found, Mapping) else {required: getattr(result, required, result)}
    found.pop("method", None)
    return {required: found[required]} | {k: ", ".join(v) if isinstance(v, tuple) else v for k, v in found.items()}


def _row(part: str, item: str, name: str, values: Any, about: Any) -> dict[str, Any]:
    return {
        "part": part,
        "item": item,
        "name": name,
        "values": np.asarray(values),
        "about": json.dumps(about, default=float),
    }


def skeleton_rows(skeleton: Skeleton) -> Rows:
    rows = [_row("entity", name, "", [], int(size)) for name, size in skeleton.entities.items()]
    for name, ties in skeleton.ties.items():
        values = np.concatenate([*ties.rows, [] if ties.weights is None else ties.weights])
        rows.append(_row("ties", name, "", values, {**asdict(ties.relationship), "size": len(ties)}))
    return rows


def skeleton_from(rows: Rows) -> Skeleton:
    ties = {}
    for row in (row for row in rows if row["part"] == "ties"):
        about = {
            key: tuple(value) if isinstance(value, list) else value for key, value in json.loads(row["about"]).items()
        }
        first, second, weights = np.split(row["values"], np.array([1, 2]) * about.pop("size"))
        ends = first.astype(np.int32), second.astype(np.int32)
        ties[row["item"]] = Ties(Relationship(**about), ends, weights if len(weights) else None)  # type: ignore[arg-type]
    return Skeleton({row["item"]: json.loads(row["about"]) for row in rows if row["part"] == "entity"}, ties)


def dataset_rows(data: Dataset, graph: Skeleton | None) -> Rows:
    """A skeleton that the graphs stage has stored is not stored again."""
    audit = [[entry.item, entry.what, float(entry.number), bool(entry.changed)] for entry in data.audit]
    rows = [_row("about", "", "", [], {"truth": data.truth, "audit": audit})]
    for item, table in data.tables.items():
        rows += [
            _row("column", item, name, one.numbers, [one.kind, one.levels, one.problem]) for name, one in table.items()
        ]
    return rows if data.skeleton is graph else rows + skeleton_rows(data.skeleton)


def dataset_from(rows: Rows, graph: Skeleton | None) -> Dataset:
    skeleton = graph if graph and all(row["part"] != "entity" for row in rows) else skeleton_from(rows)
    tables: dict[str, dict[str, Column]] = {item: {} for item in skeleton.sizes}
    for row in (row for row in rows if row["part"] == "column"):
        kind, levels, problem = json.loads(row["about"])
        tables[row["item"]][row["name"]] = Column(row["values"].copy(), kind, tuple(levels), problem)
    about = json.loads(rows[0]["about"])
    return Dataset(skeleton, tables, tuple(Entry(*entry) for entry in about["audit"]), truth=about["truth"])
