"""The result of a test of dependence."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class DependenceResult:
    """``n`` counts the rows used; ``note`` says why any were left out."""

    statistic: float
    pvalue: float
    x: str
    y: str
    given: tuple[str, ...]
    method: str
    n: int
    note: str = ""

    def __str__(self) -> str:
        given = f" given {', '.join(self.given)}" if self.given else ""
        line = f"{self.x} and {self.y}{given}: p = {self.pvalue:.3g} ({self.method}, {self.n:,} rows)"
        return f"{line}\n{self.note}".strip()

    __repr__ = __str__


def left_out(rows: np.ndarray) -> str:
    return (
        ""
        if rows.all()
        else f"{np.sum(~rows):,} of {len(rows):,} rows were left out for a gap or an empty terminal set."
    )
