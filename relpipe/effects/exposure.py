"""Exposure: the one number that sums up the treatments of a unit's peers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from relpipe.data.dataset import Dataset
from relpipe.data.skeleton import Skeleton
from relpipe.errors import InputError, find_name, unknown
from relpipe.relational.notation import parse_path, parse_variable
from relpipe.relational.paths import Path, Variable

KINDS = ["share", "count", "threshold"]
_KEYS = ["path", "kind", "threshold", "column"]


@dataclass(frozen=True)
class Exposure:
    """``column`` is the variable that is averaged, where that is not the peers' treatment."""

    skeleton: Skeleton
    path: Path
    kind: str = "share"
    threshold: float = 0.5
    column: Variable | None = None

    def of_share(self, share: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The exposure of the units in ``rows``, from their shares of treated peers."""
        if self.kind == "count":
            return share * self.skeleton.counts(self.path)[rows, None]
        return (share >= self.threshold - 1e-12) * 1.0 if self.kind == "threshold" else share

    def describe(self, treatment: str) -> str:
        words = {"share": "mean", "count": "sum", "threshold": f"mean reaching {self.threshold:g}"}
        return f"the {words[self.kind]} of {self.column or Variable(self.path, treatment)}"


def parse_exposure(
    data: Dataset, spec: str | Mapping[str, Any] | None, item: str, treatment: Variable
) -> Exposure | None:
    """Read ``none``, a kind, a path, a variable, a column of the ties, or a mapping of those."""
    if str(spec).lower() == "none" and spec is not None:
        return None
    if isinstance(spec, str):
        is_path = spec.strip().endswith("]") or spec.removeprefix("~") in data.schema.relationships
        spec = {"kind" if spec in KINDS else "path" if is_path else "column": spec}
    spec = spec or {}
    for key in spec:
        if key not in _KEYS:
            raise unknown("key of `exposure`:", key, _KEYS)
    column = _column(data, spec["column"], item) if spec.get("column") else None
    if column:
        path = column.path
    elif spec.get("path"):
        path = parse_path(data.schema, spec["path"], item)
    else:
        advice = "Set `exposure` to the path to the peers, or to none."
        path = treatment.path if treatment.path.hops else data.schema.only_path(item, treatment.path.terminal, advice)
    if path.base != item or not path.hops or (not column and path.terminal != treatment.path.terminal):
        raise InputError(f"the exposure's path must lead from {item!r} to those who are treated, unlike {path}")
    kind = find_name("kind of exposure", spec.get("kind", "threshold" if "threshold" in spec else "share"), KINDS)
    if not 0 <= spec.get("threshold", 0.5) <= 1:
        raise InputError(f"the exposure's threshold is a share of the peers, from 0 to 1, unlike {spec['threshold']}")
    column = None if column and column.attribute == treatment.attribute else column
    return Exposure(data.skeleton, path, kind, spec.get("threshold", 0.5), column)


def peers_path(data: Dataset, exposure: Exposure) -> Path:
    """The path to the peers themselves, where the exposure is read from the ties to them."""
    path = exposure.path
    return path.then(data.schema.next_steps(path)[0]) if path.terminal in data.schema.relationships else path


def _column(data: Dataset, text: str, item: str) -> Variable:
    """A bare name is a column of the ties, and so is ``friend.name`` unless only the peers have it."""
    for step in data.schema.steps_from[item]:
        for name in data.tables[step.end] if step.to_tie else ():
            if text in (f"{'~' * step.backward}{step.end}.{name}", *[name] * (not step.backward)):
                return Variable(Path(item, (step,)), name)
    return parse_variable(data.schema, text, item)
