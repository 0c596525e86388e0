"""Propositionalised PC, reconstructed: ordinary PC on one perspective's relational variables as a flat table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

from relpipe.errors import InputError, LimitError
from relpipe.relational.paths import Dependency, Variable
from relpipe.structure.adjacency import separating_sets
from relpipe.structure.oracles import Conditions
from relpipe.structure.orientation import Orientations
from relpipe.structure.result import StructureResult
from relpipe.structure.task import Task

MAX_COLUMNS = 300


def propositional_pc(task: Task, pick: Callable[..., StructureResult]) -> StructureResult:
    """The perspective that ``pick`` (``max`` or ``min``) takes, by its mean precision and recall."""
    truth = task.truth
    if truth is None:
        raise InputError("the best and the worst perspective are judged against a true model, and this data has none")
    results = [_from_perspective(task, entity) for entity in task.oracle.schema.entities]
    return pick(results, key=lambda result: sum(result.scores(truth).values()))


def _from_perspective(task: Task, perspective: str) -> StructureResult:
    schema = task.oracle.schema
    columns = schema.variables(perspective, task.hop_threshold)
    if len(columns) > MAX_COLUMNS:
        raise LimitError(f"the flat table has {len(columns):,} columns, past the limit of {MAX_COLUMNS}. Use 'rcd'.")
    adjacent = {y: [x for x in columns if x != y] for y in columns}
    separated: dict[frozenset[Variable], Conditions] = {}
    for size in range(task.depth + 1):
        for y in columns:
            for x in list(adjacent[y]):
                if (given := next(separating_sets(task.oracle, x, y, adjacent[y], [size]), None)) is not None:
                    separated[frozenset((x, y))] = given
                    adjacent[x].remove(y)
                    adjacent[y].remove(x)
    arrows = Orientations((x, y) for y in columns for x in adjacent[y])
    for middle in columns:
        for first, last in combinations(adjacent[middle], 2):
            if (given := separated.get(frozenset((first, last)))) is not None:
                arrows.record(first, middle, last, middle not in given)
    arrows.propagate()

    found = {
        (x, y): Dependency(Variable(schema.extend(y.path.reverse(), x.path)[-1], x.name), y.name)
        for x, y in arrows.edges
        if x.attribute != y.attribute
    }
    rules = {found[edge]: rule for edge, rule in arrows.rules.items() if edge in found}
    rules = {one: rule for one, rule in sorted(rules.items()) if one.reverse() not in rules}
    unoriented = {one.undirected() for one in found.values()} - {one.undirected() for one in rules}
    result = StructureResult(schema, tuple(rules), tuple(sorted(unoriented)), rules=rules)
    return replace(
        result, notes=(f"Propositionalised PC is a reconstruction; this is the perspective of {perspective}.",)
    )
