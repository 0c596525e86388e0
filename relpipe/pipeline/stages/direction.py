"""The direction stage: the study's questions, and the final model."""

from __future__ import annotations

from typing import Any

from relpipe.direction.infer import METHODS as METHODS
from relpipe.direction.infer import infer_direction
from relpipe.direction.pair import X_CAUSES_Y, Y_CAUSES_X
from relpipe.pipeline.stages.cell import Cell, Method, Rows, call, fields
from relpipe.structure.open_edges import settle_open_edges
from relpipe.structure.result import StructureResult


def run(cell: Cell, options: dict[str, Any], method: Method) -> Rows:
    row = fields(call(infer_direction, method, cell, options), "verdict")
    names = [options[side].rpartition(".")[2] for side in "xy"]
    if (truth := cell.data.truth.get("verdict")) and sorted(names) == ["x", "y"]:
        row["truth"] = truth if names[0] == "x" else {X_CAUSES_Y: Y_CAUSES_X, Y_CAUSES_X: X_CAUSES_Y}.get(truth, truth)
    return [row]


def settle(cell: Cell, options: dict[str, Any], method: Method) -> Rows:
    learned = StructureResult.from_rows(
        cell.data.schema, [row for row in cell.earlier["structure"] if "table" not in row]
    )
    return [{"table": "model", **row} for row in settle_open_edges(cell.data, learned, cell.seed).rows]
