"""Checking a study in this process, without giving an estimate or storing anything."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from relpipe.data.dataset import Dataset
from relpipe.dependence.options import DependenceEntry
from relpipe.direction.options import DirectionOptions
from relpipe.effects.options import EffectsOptions
from relpipe.effects.wording import Row
from relpipe.errors import InputError, counted
from relpipe.pipeline.plan import Plan, Task
from relpipe.pipeline.runner import in_memory
from relpipe.pipeline.titles import checked_labels
from relpipe.relational.notation import parse_variable
from relpipe.report.effect_tables import effect_title
from relpipe.structure.options import StructureOptions
from relpipe.study.settings import CellId


def check_plan(plan: Plan) -> Iterator[str]:
    """Audit the data, or a sweep's first cell, and resolve every name in every analysis. Yield the lines to show."""
    runner = in_memory(plan)
    if plan.is_sweep:
        settings = len(plan.settings)
        yield f"A sweep of {settings:,} settings and {plan.trials:,} trials: {settings * plan.trials:,} cells."
    first = runner.dataset(CellId(plan.settings[0].id, 0))
    yield from map(str, first.audit)
    checked_labels(plan, first)
    checked = set()
    for task in plan.tasks:
        heading = f"{task.stage}, {task.analysis}:"
        if not task.analysis or task.function != "run" or heading in checked:
            continue
        checked.add(heading)
        yield heading
        try:
            data = runner.dataset(plan.cells(task)[0])
            if task.stage in _CHECKS:
                yield from (f"  {line}" for line in _CHECKS[task.stage](data, task))
        except InputError as error:
            raise InputError(f"{heading} {error}") from None


def check_power(plan: Plan) -> str:
    """Refuse a comparison of designs that the data do not allow, as a panel does not. Return a line to show."""
    from relpipe.effects.trial import trial_variables
    from relpipe.effects.trial_options import TrialOptions

    tasks = plan.tasks_of("power")
    data = in_memory(plan).dataset(CellId(plan.settings[0].id, 0))
    try:
        trial_variables(data, TrialOptions.parse(tasks[0].options).question)
    except InputError as error:
        raise InputError(f"power: {error}") from None
    return f"power: {plan.trials:,} trials of each design: {'; '.join(task.analysis for task in tasks)}"


def _check_dependence(data: Dataset, task: Task) -> Iterator[str]:
    from relpipe.dependence.features import Features, usable_rows
    from relpipe.dependence.screen import parse_pairs
    from relpipe.dependence.test import parse_question

    options = DependenceEntry.parse(task.options)
    if options.x is None:
        yield f"{len(parse_pairs(data, options.screen or [])):,} pairs"
        return
    if options.y is not None:
        x, y, given = parse_question(data, options.x, options.y, options.given)
    else:
        x = y = parse_variable(data.schema, options.x)
        given = []
    rows = usable_rows(Features(data, x), Features(data, y), [Features(data, variable) for variable in given])
    yield f"{rows.sum():,} rows"


def _check_structure(data: Dataset, task: Task) -> Iterator[str]:
    from relpipe.structure.candidates import candidates
    from relpipe.structure.task import Knowledge

    options = StructureOptions.parse(task.options)
    Knowledge(data.schema, options.required, options.forbidden, options.time_order)  # raises on an unknown name
    possible, notes = candidates(data, options.hop_threshold, options.attributes)
    yield f"{len(possible):,} possible dependencies"
    yield from notes


def _check_direction(data: Dataset, task: Task) -> Iterator[str]:
    from relpipe.direction.pair import parse_pair

    options = DirectionOptions.parse(task.options)
    pair = parse_pair(data, options.x, options.y, options.path, options.given)
    dependency = pair.forward[0]
    for attribute in dependency.attributes:
        pair.values(attribute)  # raises if the column cannot be used
    yield f"along {dependency.cause.path}"


def _check_effects(data: Dataset, task: Task) -> Iterator[str]:
    from relpipe.effects.estimators.did import did
    from relpipe.effects.methods import METHODS
    from relpipe.effects.preparation import prepare
    from relpipe.effects.support import support

    options = EffectsOptions.parse(task.options)
    if options.model == "learned":  # no model has been learned yet
        options = options.model_copy(update={"model": None})
    method = METHODS.get(task.method, METHODS["auto"])  # the user's own method is checked as the default is
    problem = prepare(data, options, plain=method.plain, adjusted=True)
    yield f"{len(problem.outcome):,} {'rows' if problem.panel else 'units'}"
    yield from problem.notes
    if task.method == "did":  # its estimands are its own, and only its fit shows which rows have controls
        yield from (_support_line(row, row["support"], row["supported"]) for row in did(problem, seed=0).rows)
        return
    for contrast, (units, is_supported) in zip(problem.contrasts, support(problem)):
        if not problem.is_identified(contrast):
            yield f"{effect_title(contrast.labels())}: no estimate, as the covariates fix it"
            continue
        yield _support_line(contrast.labels(), units, is_supported)


def _support_line(row: Row, units: float, is_supported: bool) -> str:
    verdict = "supported" if is_supported else "NOT supported"
    return f"{effect_title(row)}: {verdict} ({counted(units, 'unit', 'units')} on its scarcer side)"


_CHECKS: dict[str, Callable[[Dataset, Task], Iterator[str]]] = {
    "dependence": _check_dependence,
    "structure": _check_structure,
    "direction": _check_direction,
    "effects": _check_effects,
}
