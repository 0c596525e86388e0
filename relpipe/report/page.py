"""The HTML page: one file, with no script and no outside request. Users' text stays text."""

from __future__ import annotations

import base64
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

_MOST_ROWS = 200
_HEADINGS = {
    "rejected": "share rejected at 0.05",
    "rejected_at_01": "share rejected at 0.01",
    "rmse": "RMSE",
    "pvalue": "p-value",
    "pvalue_adjusted": "adjusted p-value",
    "n": "rows used",
}


def heading(name: object) -> str:
    return _HEADINGS.get(str(name), str(name).replace("_", " "))


def number(value: Any) -> str:
    """Three significant digits, without an exponent where people would not write one."""
    if value is None or pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if math.isinf(value):
        return "\u221e"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def safe_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def safe(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r")) else value

    texts = {name: table[name].map(safe) for name in table if not pd.api.types.is_numeric_dtype(table[name])}
    return table.assign(**texts).rename(columns=safe).to_csv(index=False, lineterminator="\n")


class Page:
    def __init__(self, title: str, versions: Mapping[str, str], seed: int, inputs: Mapping[str, str]) -> None:
        self.title = title
        self.blocks: list[dict[str, Any]] = []
        self._figures: dict[str, str] = {}
        self._provenance = {
            "seed": str(seed),
            **{f"SHA-256 of {name} begins": value for name, value in inputs.items()},
            **versions,
        }

    def add(self, kind: str, text: str = "", **rest: Any) -> None:
        """``kind`` is h2, h3, h4, or the class of a paragraph: text, answer, warning or aside."""
        self.blocks.append({"kind": kind, "text": text, "number": len(self.blocks), **rest})

    def bullets(self, entries: Iterable[str]) -> None:
        if entries := list(entries):
            self.add("list", entries=entries)

    def table(self, frame: pd.DataFrame, folded: str = "") -> None:
        if len(frame):
            self.add(
                "table",
                columns=[heading(name) for name in frame],
                numeric=[frame[name].dtype.kind in "iuf" for name in frame],
                rows=[list(map(number, row)) for row in frame.head(_MOST_ROWS).astype(object).to_numpy().tolist()],
                more=max(len(frame) - _MOST_ROWS, 0),
                folded=folded,
            )

    def figure(self, svg: str, name: str, caption: str) -> None:
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:50]
        self._figures[f"figures/{len(self._figures) + 1:02}-{stem}.svg"] = svg
        self.add("figure", caption, image=base64.b64encode(svg.encode()).decode())

    def files(self) -> dict[str, str]:
        import jinja2

        self.add("h2", "Versions and inputs")
        self.table(pd.DataFrame(self._provenance.items(), columns=["what", "value"]))
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("relpipe.report"), autoescape=True, trim_blocks=True
        )
        return {"report.html": environment.get_template("page.html").render(page=self), **self._figures}
