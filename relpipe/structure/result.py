"""A learned model, and its scores against a true one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from relpipe.relational.model import Model
from relpipe.relational.notation import parse_dependency
from relpipe.relational.paths import Attribute, Dependency, Variable
from relpipe.relational.schema import Schema

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


@dataclass(frozen=True, repr=False)
class StructureResult:
    """``rules`` gives the rule behind each orientation, and ``removed`` the set that separated each candidate.

    ``details`` holds, for each dependency in its undirected form, what a method knows of it: ``pvalue``,
    ``evidence`` for its direction, ``stability``.
    """

    schema: Schema
    oriented: tuple[Dependency, ...]
    unoriented: tuple[Dependency, ...]
    method: str = ""
    rules: Mapping[Dependency, str] = field(default_factory=dict)
    removed: Mapping[Dependency, tuple[Variable, ...]] = field(default_factory=dict)
    details: Mapping[Dependency, Mapping[str, float]] = field(default_factory=dict)
    tests: int = 0
    notes: tuple[str, ...] = ()

    @classmethod
    def from_arrows(
        cls,
        schema: Schema,
        skeleton: Iterable[Dependency],
        arrows: Mapping[tuple[Attribute, Attribute], str],
        **rest: Any,
    ) -> StructureResult:
        both = sorted({one for dependency in skeleton for one in (dependency, dependency.reverse())})
        rules = {one: arrows[one.attributes] for one in both if one.attributes in arrows}
        unoriented = [one for one in both if one == one.undirected() and not rules.keys() & {one, one.reverse()}]
        return cls(schema, tuple(rules), tuple(unoriented), rules=rules, **rest)

    @classmethod
    def from_rows(cls, schema: Schema, rows: Iterable[Mapping[str, Any]]) -> StructureResult:
        parsed = {parse_dependency(schema, row["dependency"]): row for row in rows}
        rules = {one: row["rule"] for one, row in parsed.items() if row["oriented"]}
        numbers = ("pvalue", "evidence", "stability")
        details = {
            one.undirected(): {name: row[name] for name in numbers if name in row} for one, row in parsed.items()
        }
        return cls(schema, tuple(rules), tuple(one for one in parsed if one not in rules), rules=rules, details=details)

    @property
    def model(self) -> Model:
        """The oriented dependencies as a model."""
        return Model(self.schema, self.oriented)

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [
            {"dependency": str(one), "oriented": one in self.oriented, "rule": self.rules.get(one, "")}
            | dict(self.details.get(one.undirected(), {}))
            for one in self.oriented + self.unoriented
        ]

    @property
    def table(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows)

    def to_networkx(self) -> nx.MultiDiGraph:
        """Attributes as nodes, and an edge for each dependency; ``networkx.write_graphml`` saves it."""
        import networkx as nx

        graph = nx.MultiDiGraph()
        graph.add_nodes_from((str(one), {"item": one.item, "attribute": one.name}) for one in self.schema.attributes)
        for dependency, row in zip(self.oriented + self.unoriented, self.rows):
            graph.add_edge(*map(str, dependency.attributes), path=str(dependency.cause.path), **row)
        return graph

    def scores(self, truth: Model) -> dict[str, float]:
        """Precision and recall of the skeleton and of the orientations. An empty denominator scores 1."""
        true = {one for one in truth.dependencies if not truth.unobserved.intersection(one.attributes)}
        true_skeleton = {one.undirected() for one in true}
        skeleton = {one.undirected() for one in self.oriented + self.unoriented}
        shared, right = len(skeleton & true_skeleton), len(true.intersection(self.oriented))
        return {
            "skeleton_precision": shared / len(skeleton) if skeleton else 1.0,
            "skeleton_recall": shared / len(true) if true else 1.0,
            "oriented_precision": right / len(self.oriented) if self.oriented else 1.0,
            "oriented_recall": right / len(true) if true else 1.0,
        }

    def __repr__(self) -> str:
        lines = [f"{len(self.oriented)} oriented and {len(self.unoriented)} unoriented dependencies ({self.method})"]
        lines += [f"  {one}" for one in self.oriented] + [f"  {one.cause} -- {one.effect}" for one in self.unoriented]
        return "\n".join([*lines, *self.notes])
