"""The structure stage."""

from __future__ import annotations

from collections import Counter
from typing import Any

from relpipe.pipeline.stages.cell import Cell, Method, Rows, call
from relpipe.relational.notation import parse_dependency
from relpipe.structure.learn import METHODS as METHODS
from relpipe.structure.learn import learn_structure
from relpipe.structure.orientation import RULES
from relpipe.structure.result import StructureResult


def run(cell: Cell, options: dict[str, Any], method: Method) -> Rows:
    if "marginals" in cell.earlier and not callable(method):
        options = {**options, "marginals": {(row["x"], row["y"]): row["pvalue"] for row in cell.earlier["marginals"]}}
    result, schema, truth = call(learn_structure, method, cell, options), cell.data.schema, cell.data.true_model
    if not isinstance(result, StructureResult):
        sides = (
            (result["oriented"], result["unoriented"])
            if isinstance(result, dict)
            else (result.oriented, result.unoriented)
        )
        oriented, unoriented = (tuple(parse_dependency(schema, one) for one in side) for side in sides)
        result = StructureResult(schema, oriented, unoriented)
    rows = result.rows + [{"table": "notes", "note": note} for note in result.notes]
    if truth is None:
        removed = [(str(one), ", ".join(map(str, given))) for one, given in result.removed.items()]
        return rows + [{"table": "removed", "dependency": one, "separated_by": given} for one, given in sorted(removed)]
    for row, one in zip(rows, result.oriented + result.unoriented):
        row["truth"] = one in truth.dependencies or (not row["oriented"] and one.reverse() in truth.dependencies)
    rules = Counter(result.rules.values())
    shares = {f"share_{rule}": rules[rule] / rules.total() if rules else float("nan") for rule in RULES}
    return [*rows, {"table": "structure_scores", **result.scores(truth), **shares, "tests": result.tests}]
