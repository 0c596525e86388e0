"""Finding the header and the data in a grid of cells, among titles, comments and empty rows."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from relpipe.errors import InputError, examples
from relpipe.io.cells import TEXT, as_text

SKIPPED_LINES = "passed over"  # the key of ``DataFrame.attrs`` that counts the lines that were not data, by kind
LOOKS_NUMERIC = r"[+-]?[\d.,]+([eE][+-]?\d+)?"
_QUALTRICS_KEY = r"\{.ImportId.:"  # Qualtrics writes the questions below its header, and then a row of these
_WIDTH_SAMPLE_ROWS = 100  # the first rows, the fullest of which gives the table's width; a rule of thumb
_HEADER_FILL = 0.7  # the share of that width that a header fills, and a title does not; a rule of thumb
_MAX_TITLE_ROWS = 4  # how far a header may lie below a title that is wide enough to pass for one; a rule of thumb


@dataclass(frozen=True)
class Layout:
    """Where the table lies in a grid of cells. Rows and columns are counted from 0."""

    names: dict[int, str]  # by the column's position
    blank: frozenset[int]  # the columns among those that have no name, and no value in the grid
    last_named: int  # the last column that every row should reach
    first_row: int  # of the data
    has_header: bool
    title_count: int  # the titles and comments above the data


def find_layout(
    cells: pd.DataFrame, comments: list[str], matrix: bool, quoted: bool = False, has_header: bool | None = None
) -> Layout:
    """Find the header below any titles or, if ``has_header`` is given, start at the first row.

    ``comments`` are the comment lines that came before the cells. ``matrix`` says that the cells are an adjacency
    matrix, and ``quoted`` that the rows start with a quoted value. In both cases that value may be a row's name.
    """
    cells = cells.set_axis(range(cells.shape[1]), axis="columns").reset_index(drop=True)
    field_counts = cells.notna().sum(axis="columns")
    cells = _tidy(cells).dropna(axis="columns", how="all")
    filled_counts = cells.notna().sum(axis="columns")
    if not filled_counts.any():
        raise InputError("is empty")
    is_content = _is_content(cells)
    cells = cells[is_content]

    start = _first_row_of_table(cells, filled_counts[is_content], matrix) if has_header is None else 0
    top = cells.iloc[start]
    top_row = int(cells.index[start])
    if has_header is None:
        has_header = _is_header(top, cells.iloc[start + 1 :], matrix)
    if has_header:
        found = _names_in_header(top, cells.iloc[start + 1 :], field_counts[top_row], matrix or quoted)
    else:
        found = _names_in_comment(comments, len(top))

    names = {}
    for number, (position, name) in enumerate(zip(cells.columns, found), 1):
        names[int(position)] = f"column{number}" if pd.isna(name) else str(name)
    blank = frozenset(range(min(names), field_counts[top_row])).difference(names)
    names |= {position: f"unnamed{position + 1}" for position in blank}
    last_named = int(top.dropna().index[-1])
    title_count = int((filled_counts.iloc[:top_row] > 0).sum())
    first_row = top_row + has_header
    below = cells.iloc[start + 1 : start + 3]
    if len(below) == 2 and below.iloc[1].dropna().str.match(_QUALTRICS_KEY).all():
        first_row, title_count = int(below.index[1]) + 1, title_count + 2
    return Layout(dict(sorted(names.items())), blank, last_named, first_row, has_header, title_count)


def too_many_values(count: int, row_count: int, example: list[object]) -> InputError:
    return InputError(
        f"has more values than its header has names, in {count:,} of {row_count:,} rows, such as "
        f"{examples(example, 12)}. Put quotes around values that hold the separator, name every column, or say "
        "`separator` or `header`."
    )


def _is_header(top: pd.Series, rows: pd.DataFrame, matrix: bool) -> bool:
    """A row is data if it starts with a number, and has no word above a column of numbers."""
    is_number = top.astype(TEXT).str.fullmatch(LOOKS_NUMERIC).fillna(False)
    words = top[top.notna() & ~is_number]
    if matrix:
        return not (is_number.iloc[0] and words.empty and len(rows) + 1 == len(top))
    for position in words.index:
        below = rows[position].dropna()
        if below.size and below.str.fullmatch(LOOKS_NUMERIC).all():
            return True
    return not is_number.iloc[0]


def require_clear_header(cells: pd.DataFrame, layout: Layout) -> None:
    """Refuse a header whose every word is also a value below it, as in a list of ties between names."""
    cells = _tidy(cells.iloc[:, list(layout.names)])
    top = cells.iloc[layout.first_row - 1].astype(TEXT).dropna()
    rows = cells.iloc[layout.first_row :][top.index]
    other_rows = rows[~rows.eq(top).fillna(False).all(axis="columns")]
    words = top[~top.str.fullmatch(LOOKS_NUMERIC)]
    if len(top) > 1 and set(words) <= set(other_rows.to_numpy(dtype=object, na_value="").ravel()):
        raise InputError(
            f"starts with {examples(top.tolist())}, which could be names or values. Say `header: true` or false."
        )


def with_header(cells: pd.DataFrame, comments: list[str], matrix: bool) -> pd.DataFrame:
    """The table in a whole grid of cells, as text, without titles, empty rows, empty columns and comment lines."""
    layout = find_layout(cells, comments, matrix)
    names = {position: name for position, name in layout.names.items() if position not in layout.blank}
    rows = _tidy(cells.iloc[layout.first_row :, list(names)])
    frame = rows[_is_content(rows)].reset_index(drop=True).set_axis(list(names.values()), axis="columns")
    empty_below = int(rows.isna().all(axis="columns").sum())
    comments_below = len(rows) - len(frame) - empty_below
    frame.attrs[SKIPPED_LINES] = {
        "empty rows passed over": layout.first_row - layout.has_header - layout.title_count + empty_below,
        "title and comment lines passed over": len(comments) + layout.title_count + comments_below,
    }
    return frame


def _tidy(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.astype(TEXT).apply(as_text).replace("", pd.NA)


def _is_content(cells: pd.DataFrame) -> pd.Series:
    """Whether each row is neither empty nor a comment."""
    filled_counts = cells.notna().sum(axis="columns")
    is_comment = cells.iloc[:, 0].str.startswith("#").fillna(False) & (filled_counts == 1) & (cells.shape[1] > 1)
    return (filled_counts > 0) & ~is_comment


def _first_row_of_table(cells: pd.DataFrame, filled_counts: pd.Series, matrix: bool) -> int:
    """The position of the first row that is nearly as full as the table, or of a fuller row of words just below."""
    width = filled_counts.head(_WIDTH_SAMPLE_ROWS).max()
    fewest_filled = min(width, max(2, _HEADER_FILL * width - 0.5))
    start = int(np.argmax(filled_counts.to_numpy() >= fewest_filled))
    empty_corner = 1 if matrix else 0  # a matrix's header has one cell fewer than its rows
    for row in range(start + 1, min(start + 1 + _MAX_TITLE_ROWS, len(cells))):
        is_fuller = filled_counts.iloc[row] > filled_counts.iloc[start] + empty_corner
        if is_fuller and not cells.iloc[row].str.fullmatch(LOOKS_NUMERIC).any() and pd.notna(cells.iloc[start, 0]):
            start = row
    return start


def _names_in_comment(comments: list[str], width: int) -> list[object]:
    """The words of the last comment line, if there is one for each column, as in many published edge lists."""
    if comments:
        words = re.split(r"\s*[,;\t]\s*|\s+", comments[-1].strip())
        if len(words) == width:
            return list(words)
    return [pd.NA] * width


def _names_in_header(header: pd.Series, rows: pd.DataFrame, field_count: int, may_name_rows: bool) -> list[object]:
    """The header's names. A row with more values than that is an error, unless all start with a row name, as R's do."""
    overflow = rows.loc[:, field_count:].dropna(how="all")
    if overflow.empty:
        return list(header)
    most_have_one_extra = list(overflow) == [field_count] and len(overflow) > len(rows) / 2
    if may_name_rows and most_have_one_extra and rows.iloc[:, 0].is_unique:
        return [header.get(position - 1, pd.NA) for position in header.index]
    raise too_many_values(len(overflow), len(rows), rows.loc[overflow.index[0]].dropna().tolist())
