"""The report on a user's own data: an answer to each question, and what is needed to defend it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from relpipe.report import effects, figures
from relpipe.report.diagrams import on_schema
from relpipe.report.page import Page, number
from relpipe.structure.result import StructureResult

_MOST_BARS = 25
_VERDICTS = {
    "x_causes_y": "{x} drives {y}, as in {dependency}.",
    "y_causes_x": "{y} drives {x}, as in {dependency}.",
    "confounded": "A shared cause explains {x} and {y} better than either direction does.",
    "independent": "There is no evidence that {x} and {y} depend on each other along {path}.",
    "undecided": "The data cannot tell which of {x} and {y} drives the other.",
}


def write(page: Page, tables: Mapping[str, pd.DataFrame], model: StructureResult | None) -> None:
    if "effects" in tables:
        effects.write(page, tables)
    if "dependence" in tables:
        _dependence(page, tables["dependence"])
    if model is not None:
        _structure(page, model, tables)
    if "direction" in tables:
        _direction(page, tables["direction"])
    audit(page, tables["audit"])


def _labels(table: pd.DataFrame) -> list[str]:
    return list(table.analysis + (" (" + table.method + ")" if table.method.nunique() > 1 else ""))[:_MOST_BARS]


def _dependence(page: Page, table: pd.DataFrame) -> None:
    page.add("h2", "Dependence")
    for row in table.drop_duplicates("analysis").to_dict("records"):
        finding = "dependent" if row["pvalue_adjusted"] <= 0.05 else "no evidence of dependence"
        pvalue = f"adjusted p {'< 0.0001' if row['pvalue_adjusted'] < 1e-4 else '= ' + number(row['pvalue_adjusted'])}"
        rows = f", {row['n']:,.0f} rows" if pd.notna(row.get("n")) else ""
        page.add(
            "answer",
            f"{row['analysis']}: {finding} ({pvalue}{rows}).",
        )
    strengths = np.minimum(-np.log10(np.maximum(table.pvalue_adjusted[:_MOST_BARS], 1e-300)), 12)
    chart = figures.bars(_labels(table), strengths, "-log10 of the adjusted p-value, up to 12", -np.log10(0.05))
    page.figure(
        chart,
        "dependence",
        "Bars past the dashed line are significant at 0.05, after Holm's adjustment for these tests.",
    )
    page.table(table.filter(["analysis", "method", "statistic", "pvalue", "pvalue_adjusted", "n"]))
    if "note" in table:
        noted = table[table.note.fillna("") != ""].drop_duplicates("analysis")
        page.bullets(noted.analysis + ": " + noted.note)
    page.add(
        "aside",
        "Dependence is not causation. The default test allows for linked rows being alike, and holds the ties fixed.",
    )


def _structure(page: Page, model: StructureResult, tables: Mapping[str, pd.DataFrame]) -> None:
    page.add("h2", "Structure")
    page.add(
        "answer", f"Dependencies found: {len(model.oriented)} with a direction, and {len(model.unoriented)} without."
    )
    page.figure(
        figures.as_svg(on_schema)(model),
        "model",
        "The learned model on its schema. Numbers refer to the table; a dashed line has no direction.",
    )
    if len(table := model.table):
        table["dependency"] = table.dependency.where(table.oriented, table.dependency.str.replace(" -> ", " -- "))
        page.table(
            table.drop(columns="oriented").assign(no=range(1, len(table) + 1))[["no", *table.columns.drop("oriented")]]
        )
    notes = tables.get("notes", pd.DataFrame(columns=["stage", "note"]))
    page.bullets(notes.note[notes.stage == "structure"].unique())
    page.add(
        "aside",
        "Evidence is the lead in log-likelihood over the reverse direction. Rules: CD collider, RBO bivariate "
        "orientation, KNC known non-collider, CA cycle avoidance, MR3 Meek's third rule. The model assumes that no "
        "cause is hidden and that there is no feedback; where either fails, an arrow can be wrong however "
        "strong it looks.",
    )
    if tables["structure"].method.nunique() > 1:
        page.table(
            tables["structure"].filter(["method", "dependency", "oriented", "rule"]), folded="What each method found"
        )
    if "removed" in tables:
        page.table(
            tables["removed"].filter(["method", "dependency", "separated_by"]),
            folded="Candidates removed, and the set that separated each",
        )


def _direction(page: Page, table: pd.DataFrame) -> None:
    page.add("h2", "Direction")
    for row in table.drop_duplicates("analysis").to_dict("records"):
        known = row["verdict"] in _VERDICTS and isinstance(row.get("path"), str)
        page.add(
            "answer", _VERDICTS[row["verdict"]].format(**row) if known else f"{row['analysis']}: {row['verdict']}."
        )
        if isinstance(row.get("note"), str) and row["note"]:
            page.add("aside", row["note"])
    if "evidence" in table:
        labels = [f"{label}: {verdict}" for label, verdict in zip(_labels(table), table.verdict)]
        caption = "For auto, evidence is the verdict's lead in log-likelihood. Other methods have scales of their own."
        page.figure(figures.bars(labels, table.evidence[:_MOST_BARS], "evidence"), "direction", caption)
    page.table(table.filter(["analysis", "method", "verdict", "evidence", "pvalue"]))


def audit(page: Page, table: pd.DataFrame) -> None:
    page.add("h2", "Data audit")
    changed = table[table.changed]
    for item, own in changed.groupby("item", sort=False):
        page.add(
            "warning", f"{item}: {'; '.join(f'{count:,.0f} {what}' for count, what in zip(own.number, own.what))}."
        )
    if not len(changed):
        page.add("text", "No row or tie was dropped or merged.")
    page.table(table[["item", "number", "what"]])
