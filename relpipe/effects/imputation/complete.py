"""A problem with missing covariates, turned into several without."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from relpipe.effects.covariates import summarise
from relpipe.effects.imputation.features import Attribute
from relpipe.effects.imputation.sampler import Attributes, completions
from relpipe.effects.problem import Problem
from relpipe.errors import counted
from relpipe.relational.notation import parse_variable

IMPUTATIONS = 10  # the pooled variance and its degrees of freedom allow for the number


def completed_problems(problem: Problem, seed: int) -> Iterator[Problem]:
    """The problem with each of several draws of its missing covariates, or just itself if none is needed.

    A randomised design needs none: covariates only add precision there, so filling with the mean and marking is valid.
    """
    missing = {} if problem.question.design else _missing_rows(problem)
    if not any(len(rows) for rows in missing.values()):
        yield problem
        return
    tables = problem.data.tables
    attributes = {(item, name): Attribute(tables[item][name], rows) for (item, name), rows in missing.items()}
    counts = ", ".join(f"{len(rows):,} of [{item}].{name}" for (item, name), rows in missing.items() if len(rows))
    note = (
        f"Missing values were imputed {IMPUTATIONS} times: {counts}. The intervals allow for that, if the values are "
        "missing at random given the other columns."
    )
    for _ in islice(completions(problem, attributes, np.random.default_rng(seed)), IMPUTATIONS):
        yield replace(_with_values(problem, attributes), notes=[*problem.notes, note])


def filling_notes(problem: Problem) -> list[str]:
    """Count the units for which a covariate is still without a value, as is the mean of an empty set."""
    return [
        f"{counted(count, 'unit has', 'units have')} no {covariate.name}: it was filled with the mean and marked."
        for covariate in problem.covariates
        if covariate.plain and (count := np.isnan(covariate.values[:, 0]).sum())
    ]


def _missing_rows(problem: Problem) -> dict[tuple[str, str], np.ndarray]:
    """For each covariate's column, by item and name, the rows without a value that some unit in use reaches.

    The treatment and the outcome are never imputed, and nor is a column without any value.
    """
    data, question = problem.data, problem.question
    modelled = [parse_variable(data.schema, text, problem.item) for text in (question.treatment, question.outcome)]
    is_needed: dict[tuple[str, str], np.ndarray] = {}
    for variable in problem.variables:
        path = variable.path
        is_missing = np.isnan(data.tables[path.terminal][variable.name].values)
        if is_missing.all() or any(variable.attribute == other.attribute for other in modelled):
            continue
        if is_missing.any():
            is_missing &= data.skeleton.spread(path, problem.rows * 1.0) > 0 if path.hops else problem.rows
        key = path.terminal, variable.name
        is_needed[key] = is_needed.get(key, False) | is_missing
    return {key: np.flatnonzero(needed) for key, needed in is_needed.items()}


def _with_values(problem: Problem, attributes: Attributes) -> Problem:
    """The same units and contrasts, with the covariates summed up anew from the attributes' present values."""
    tables = {item: dict(table) for item, table in problem.data.tables.items()}
    for (item, name), attribute in attributes.items():
        tables[item][name] = replace(tables[item][name], numbers=attribute.values.copy())
    data = replace(problem.data, tables=tables)
    summaries = summarise(data, problem.variables, problem.question.moments, predict_unknown=True)
    fresh = {covariate.name: replace(covariate, values=covariate.values[problem.rows]) for covariate in summaries}
    return replace(problem, data=data, covariates=[fresh.get(old.name, old) for old in problem.covariates])
