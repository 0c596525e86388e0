"""The dependence stage: the study's tests, and the marginal tests from which structure starts."""

from __future__ import annotations

from typing import Any

from relpipe.dependence.autodependence import autodependence_test
from relpipe.dependence.test import METHODS as METHODS
from relpipe.dependence.test import dependence_test
from relpipe.errors import InputError
from relpipe.pipeline.stages.cell import Cell, Method, Rows, call, fields
from relpipe.relational.separation import d_separated
from relpipe.structure.candidates import candidates
from relpipe.structure.oracles import DataOracle

_TRUTHS: dict[str, bool] = {}


def run(cell: Cell, options: dict[str, Any], method: Method) -> Rows:
    if "y" not in options:
        if method != "auto" or "given" in options:
            raise InputError("a test of autodependence takes no conditions and no other method than auto")
        return [
            fields(
                autodependence_test(cell.data, options["x"], draws=options.get("draws", 999), seed=cell.seed), "pvalue"
            )
        ]
    options = {key.removesuffix("_distribution"): value for key, value in options.items()}
    row = fields(call(dependence_test, method, cell, options), "pvalue")
    row["pvalue"] = float(row["pvalue"])
    if "dependencies" in cell.data.truth:
        if (key := repr([cell.data.truth["dependencies"], cell.data.skeleton.schema, options])) not in _TRUTHS:
            model = cell.data.true_model
            _TRUTHS[key] = model is not None and not d_separated(
                model, options["x"], options["y"], options.get("given", ())
            )
        row["truth"] = _TRUTHS[key]
    return [row]


def marginals(cell: Cell, options: dict[str, Any], method: Method) -> Rows:
    oracle = DataOracle(cell.data, "auto", 0.05, cell.seed, {})
    screens = map(oracle.screened, candidates(cell.data, options.get("hop_threshold", 4), options.get("attributes"))[0])
    rows: Rows = [
        {
            "table": "marginals",
            "x": str(one.cause),
            "y": str(one.effect),
            "pvalue": oracle.pvalue(one.cause, one.effect, ()),
        }
        for one in screens
    ]
    return [row for row in rows if row["pvalue"] < 1 or not oracle.untested]
