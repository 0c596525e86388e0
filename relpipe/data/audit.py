"""The audit: every row or tie that was read, dropped, merged or made mutual, and the shape of what is left."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from relpipe.relational.paths import Path

if TYPE_CHECKING:
    from relpipe.data.dataset import Dataset


class Entry(NamedTuple):
    """``changed`` marks the entries that count something dropped, merged or symmetrised."""

    item: str
    what: str
    number: float
    changed: bool = False

    def __str__(self) -> str:
        return f"{self.item}: {self.number:,.10g} {self.what}"


def describe(data: Dataset) -> list[Entry]:
    """The audit of loading, then cardinalities, degrees, isolates, components and gaps, item by item."""
    from scipy.sparse.csgraph import connected_components

    entries = list(data.audit)
    for step, many in data.schema.fans_out.items():
        if step.to_tie:
            degrees = data.skeleton.degrees(step)
            who = f"{step.start}{f' as {step.role}' if step.role else ''}"
            entries += [
                Entry(step.end, f"ties at most for one {who} (cardinality {'many' if many else 'one'})", degrees.max()),
                Entry(step.end, f"ties on average for one {who}", round(degrees.mean(), 2)),
                Entry(step.end, f"rows of {who} with no tie", (degrees == 0).sum()),
            ]
            onward = data.schema.next_steps(Path(step.start, (step,)))[0]
            if onward.end == step.start and not step.backward:
                _, labels = connected_components(data.skeleton.terminal_sets(Path(step.start, (step, onward))))
                entries.append(Entry(step.end, "components", labels.max() + 1))
                entries.append(Entry(step.end, "rows in the largest component", np.bincount(labels).max()))
    for item, table in data.tables.items():
        for name, column in table.items():
            if column.problem:
                entries.append(Entry(item, f"column that cannot be used: {column.problem}", 1))
            elif gaps := np.isnan(column.numbers).sum():
                entries.append(Entry(item, f"gaps in {name}", gaps))
    order = list(data.schema.items)
    return sorted((entry._replace(number=float(entry.number)) for entry in entries), key=lambda e: order.index(e.item))
