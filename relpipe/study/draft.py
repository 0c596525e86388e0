"""A commented study, drafted from what the tables hold."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from ruamel.yaml import YAMLError

from relpipe.data.missing_codes import suspect_codes
from relpipe.data.table import MAX_LEVELS, Column
from relpipe.errors import InputError, counted, examples
from relpipe.stats.transforms import levels_if_few
from relpipe.study.layout import Entity, Layout, Link
from relpipe.study.links import guess_layout
from relpipe.study.loading import parse_yaml
from relpipe.study.spec import StudySpec

_YAML_WORDS = ("true", "false", "null", "yes", "no", "on", "off")  # unquoted, some readers take these for values
_MAX_LISTED_COLUMNS = 20  # more would bury the lines that need a choice
_WEIGHT_NAMES = ("weight", "weights", "strength")


def draft(files: Sequence[Path], folder: Path) -> str:
    """The text of a study of the files, to be saved in ``folder``. Each guess that needs the user is marked CHOOSE."""
    layout = guess_layout(files)
    lines = [
        "# A relpipe study. Settle each line marked CHOOSE, then run `relpipe check` and `relpipe run` on this file."
    ]
    lines += [_comment(f"CHOOSE: {note}").lstrip() for note in dict.fromkeys(layout.notes)]
    lines += ["seed: 0", "data:", "  entities:"]
    for entity in layout.entities:
        lines += _entity_lines(entity, folder)
    if layout.links:
        lines.append("  relationships:")
    for link in layout.links:
        lines += _link_lines(link, folder)
    text = "\n".join([*lines, "", *_question_lines(layout)]) + "\n"
    try:
        StudySpec.parse(parse_yaml(text))
    except (InputError, YAMLError) as error:
        raise InputError(f"cannot draft a valid study of these tables, so write one by hand: {error}") from None
    return text


def _quoted(value: object) -> str:
    """The value as YAML text, in quotes only where it needs them."""
    text = str(value)
    if re.fullmatch(r"[A-Za-z_][\w./-]*", text, re.ASCII) and text.lower() not in _YAML_WORDS:
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _comment(text: str) -> str:
    return "  # " + " ".join(text.split())


def _file_line(item: Entity | Link, folder: Path) -> str:
    assert item.table
    path = Path(os.path.relpath(item.table.path, folder))
    if path.parts[:2] == ("..", ".."):
        path = item.table.path.absolute()
    return f"      file: {_quoted(path)}"


def _column_lines(item: Entity | Link) -> Iterator[str]:
    if not item.columns or not item.table:
        yield "      columns: []"
        return
    if len(item.columns) > _MAX_LISTED_COLUMNS:
        yield from _wide_table_lines(item)
        return
    yield "      columns:  # number, boolean, date or category; delete those that you do not need"
    for name in item.columns:
        column = item.table.source.column(name)
        if column.problem:
            yield f"        # {_quoted(name)}: number{_comment('CHOOSE: ' + column.problem)}"
            continue
        facts = _column_facts(column)
        comment = _comment(", ".join(facts)) if facts else ""
        yield f"        {_quoted(name)}: {column.kind}{comment}"


def _wide_table_lines(item: Entity | Link) -> Iterator[str]:
    """In place of a line for each column, one for them all and one for the codes that may mean a missing value."""
    yield f"      # columns: []  # CHOOSE: all {len(item.columns):,} are kept unless you list those that you need"
    suspects = {name: suspect_codes(column) for name, column in _numeric_columns(item).items()}
    codes = [f"{_quoted(name)}: {_code_list(found)}" for name, found in suspects.items() if found]
    if codes:
        yield f"      # missing: {{{', '.join(codes)}}}  # CHOOSE: take away the first # if these mean a missing value"


def _column_facts(column: Column) -> list[str]:
    observed = column.numbers[~np.isnan(column.numbers)]
    facts = []
    if len(observed) < len(column.numbers):
        facts.append(f"{len(column.numbers) - len(observed):,} missing")
    if column.levels:
        facts.append(f"{len(column.levels):,} values")
    if column.kind == "number" and len(observed):
        facts.append(f"{observed.min():g} to {observed.max():g}")
    if codes := suspect_codes(column):
        shown = " or ".join(codes.values())
        facts.append(f"CHOOSE: if {shown} means a missing value, add `missing: {_code_list(codes)}` beside `file`")
    return facts


def _code_list(codes: Iterable[float]) -> str:
    return f"[{', '.join(f'{code:.15g}' for code in codes)}]"


def _entity_lines(entity: Entity, folder: Path) -> Iterator[str]:
    if not entity.table:
        yield f"    {entity.name}: {{}}  # the ids that its ties name. CHOOSE: give it a `file` and `id` if it has any"
        return
    about = f"{len(entity.ids) + entity.bad_id_rows:,} {'units' if entity.time else 'rows'}"
    if entity.bad_id_rows:
        about += f", {entity.bad_id_rows:,} with a blank or repeated id."
        about += " CHOOSE: correct them, or leave them out with `where`."
    elif entity.other_ids:
        about += f". CHOOSE: the id could also be {examples(entity.other_ids)}"
    yield f"    {entity.name}:"
    yield _file_line(entity, folder)
    if entity.id:
        yield f"      id: {_quoted(entity.id)}{_comment(about)}"
    if entity.within:
        yield f"      within: {_quoted(entity.within)}  # ids repeat, but not within one. CHOOSE: `time` for periods"
    if entity.time:
        yield f"      time: {_quoted(entity.time)}  # a panel: an id is the same unit in every period"
    yield from _column_lines(entity)


def _link_lines(link: Link, folder: Path) -> Iterator[str]:
    between = ", ".join(f"{_quoted(end.column)}: {end.entity.name}" for end in (link.source, link.target))
    yield f"    {link.name}:"
    yield _file_line(link, folder)
    yield f"      between: {{{between}}}"
    if link.time:
        yield f"      time: {_quoted(link.time)}  # each tie holds in its own period"
    if link.table.matrix_size:
        yield f"      matrix: true  # CHOOSE: it has no ids, so its rows must follow those of {link.source.entity.name}"
    elif link.table.is_matrix:
        yield "      matrix: true"
    if link.wide:
        yield f"      wide: [{', '.join(map(_quoted, link.wide))}]  # CHOOSE: keep only columns that hold ids"
    if link.split:
        yield f"      split: {_quoted(link.split)}  # a cell lists several ids"
    if link.is_network and link.is_foreign_key:
        yield "      directed: true  # each row points to another"
    elif link.is_network:
        hint = (
            "CHOOSE: true if a tie runs from the first column to the second, false if mutual. "
            f"{link.reciprocity:.0%} are listed both ways."
        )
        yield f"      directed:{_comment(hint)}"
    if link.unknown_id_examples:
        hint = (
            f"{counted(link.unmatched_rows, 'row names', 'rows name')} an unknown id or none, "
            f"such as {link.unknown_id_examples}. "
            "CHOOSE: drop, keep or error; list codes for no one under `nobody`."
        )
        yield f"      unknown_ids: drop{_comment(hint)}"
    elif link.unmatched_rows:
        yield f"      unknown_ids: drop  # {counted(link.unmatched_rows, 'row leaves', 'rows leave')} it blank"
    weights = [name for name in link.columns if name.lower() in _WEIGHT_NAMES]
    if weights:
        yield f"      # weight: {_quoted(weights[0])}  # CHOOSE: take away the first # to weigh peers by it"
    yield from _column_lines(link)


def _numeric_columns(item: Entity | Link) -> dict[str, Column]:
    if not item.table:
        return {}
    columns = {name: item.table.source.column(name) for name in item.columns}
    return {
        name: column
        for name, column in columns.items()
        if column.kind in ("number", "boolean") and not column.problem and len(column.levels) <= MAX_LEVELS
    }


def _is_binary(column: Column) -> bool:
    levels = levels_if_few(column.numbers, 2)
    return levels is not None and len(levels) == 2


def _question_lines(layout: Layout) -> Iterator[str]:
    """Example analyses, on the table with the most numeric columns."""
    main = max(layout.items, key=lambda item: len(_numeric_columns(item)))
    columns = _numeric_columns(main)
    if not columns:
        yield "# The tables hold no numeric column to ask about. Add one, or make one with `derive`."
        return
    binary = [name for name, column in columns.items() if _is_binary(column)]
    treatment = (binary or list(columns))[0]
    others = [name for name in reversed(columns) if name != treatment]
    outcome = others[0] if others else treatment
    covariates = others[1:4]
    networks = [link.name for link in layout.links if link.is_network and link.source.entity is main]
    network = networks[0] if networks else None

    def variable(name: str) -> str:
        is_ambiguous = sum(name in item.columns for item in layout.items) > 1
        return _quoted(f"{main.name}.{name}" if is_ambiguous else name)

    x = variable(treatment)
    y = variable(outcome)
    yield "# CHOOSE your questions. These show the form, with columns picked blindly; take away the # to use one."
    yield "dependence:"
    if layout.links:
        yield f"  - {{x: {y}}}  # are linked rows alike in this?"
    else:
        yield f"  - {{x: {x}, y: {y}}}"
    if network:
        yield f"# - {{x: {_quoted(f'{network}.{treatment}')}, y: {y}}}  # does the peers' x go with own y?"
        yield f"# direction:\n#   - {{x: {x}, y: {y}, path: {network}}}"
    yield "# structure: {hop_threshold: 2}  # learn a causal model of all the columns"
    yield f"# effects:\n#   - treatment: {x}\n#     outcome: {y}"
    yield f"#     covariates: [{', '.join(map(variable, covariates))}]  # what causes both, measured before treatment"
    yield f"#     exposure: {network or 'none'}  # the ties along which treatment spills over"
