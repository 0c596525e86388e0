"""From an entity's column of periods, or its times of adoption, to a panel, with a count of every gap."""

from __future__ import annotations

import numpy as np
import pandas as pd

from relpipe.data.options import Adoption
from relpipe.data.panel import ABSENT, Panel, period_labels
from relpipe.data.source import Source
from relpipe.data.table import Column
from relpipe.errors import InputError, LimitError, counted, examples
from relpipe.options import as_list

ADOPTION_PERIOD = "period"  # the name of the column of periods in a panel made from times of adoption
_MAX_ADOPTION_ROWS = 100_000_000  # a limit on memory


def read_times(source: Source, name: str, rows: np.ndarray) -> Column:
    """A column of periods, which are numbers or dates, and are not blank in the marked rows."""
    column = _numbers_or_dates(source, name)
    blank_rows = np.flatnonzero(rows & ~np.isfinite(column.values))
    if blank_rows.size:
        raise InputError(
            f"the time {name!r} of {source.label} is blank in data row {examples((blank_rows + 1).tolist())}. Give "
            f"each row a period, or leave these out with `where: not missing({name})`."
        )
    return column


def observed_panel(source: Source, time: str, kept_ids: pd.Series) -> tuple[Panel, np.ndarray]:
    """The panel of a table with a row for each unit and period, and the table's row behind each of its rows."""
    rows = kept_ids.index.to_numpy()
    column = read_times(source, time, np.isin(np.arange(len(source.frame)), rows))
    units, _ = pd.factorize(kept_ids)
    times, periods = np.unique(column.values[rows], return_inverse=True)
    labels = period_labels(times, column.kind)
    order = np.lexsort([units, periods])
    repeats = order[1:][(np.diff(units[order]) == 0) & (np.diff(periods[order]) == 0)]
    if repeats.size:
        shown = examples(f"{kept_ids.iloc[row]} in {_label(labels[periods[row]])}" for row in repeats[:6])
        raise InputError(
            f"{source.label} has {counted(len(repeats), 'row that repeats', 'rows that repeat')} an id within one "
            f"{time!r}: {shown}. Keep one row for each id and period; if ids are unique only within a group, name the "
            "group's column under `within`."
        )
    name = time if time in (source.options.derive or {}) else source.column_name(time)
    return Panel(units[order], periods[order], labels, name), rows[order]


def adoption_panel(source: Source, adoption: Adoption, rows: np.ndarray) -> tuple[Panel, np.ndarray, Column]:
    """A row for each unit in each period; the table's row behind each; and whether the unit has adopted by then.

    The periods run from the first adoption to the last. Whole numbers, and other evenly spaced times, include the
    periods in which no one adopted. A blank time leaves the unit's adoption missing.
    """
    column = _numbers_or_dates(source, adoption.time)
    adopted_at = np.where(_never(source, adoption, column)[rows], np.inf, column.values[rows])
    observed = np.unique(adopted_at[np.isfinite(adopted_at)])
    if not observed.size:
        raise InputError(f"no unit of {source.label} has a time of adoption in {adoption.time!r}")
    labels = _calendar(period_labels(observed, column.kind))
    if len(labels) * len(rows) > _MAX_ADOPTION_ROWS:
        raise LimitError(
            f"{len(rows):,} units in {len(labels):,} periods are past the limit of {_MAX_ADOPTION_ROWS:,} rows. List "
            f"the codes in {adoption.time!r} that are no times under `never`, or derive coarser periods."
        )
    source.count("units that never adopt", np.isinf(adopted_at).sum(), changed=False)
    source.count(
        f"units with a blank {adoption.time}, for which {adoption.name} is missing", np.isnan(adopted_at).sum()
    )
    source.count("periods in which no one adopts", len(labels) - len(observed), changed=False)
    periods, units = np.divmod(np.arange(len(labels) * len(rows)), len(rows))
    panel = Panel(units, periods, labels, ADOPTION_PERIOD, adoption.name)
    adopted = np.where(np.isnan(adopted_at[units]), np.nan, panel.times.numbers[periods] >= adopted_at[units])
    return panel, rows[units], Column(adopted)


def count_gaps(source: Source, panel: Panel) -> None:
    """Add the panel's shape to the audit, with each place where a row has no previous one."""
    source.count("units", panel.unit_count, changed=False)
    source.count(f"periods in {panel.time}", len(panel.labels), changed=False)
    absences = panel.unit_count * len(panel.labels) - len(panel.units)
    source.count("unit-periods with no row, so the panel is unbalanced", absences, changed=False)
    source.count("periods missing from the evenly spaced calendar", panel.skipped.sum())
    if len(panel.steps) and not panel.skipped.any() and not np.allclose(panel.steps, panel.steps[0]):
        source.count("steps of unequal length between periods, each taken as one period", len(panel.steps))
    after_gap = np.sum(panel.previous_rows == ABSENT) - panel.unit_count
    source.count("rows that follow a gap, and so have no previous row", after_gap)


def _numbers_or_dates(source: Source, name: str) -> Column:
    column = source.column(name).as_codes()
    if column.kind == "category" and not column.problem:
        raise InputError(
            f"the time {name!r} of {source.label} holds text, such as {column.levels[0]!r}, which has no order. "
            "Periods must be numbers or dates: derive a numeric column, or list the text under `missing`."
        )
    return column


def _never(source: Source, adoption: Adoption, column: Column) -> np.ndarray:
    """Mark the rows whose time is one of the codes under ``never``. The code ``blank`` stands for a missing value."""
    never = np.zeros(len(column.numbers), dtype=bool)
    for code in as_list(adoption.never):
        if code == "blank":
            never |= np.isnan(column.values)
            continue
        try:
            is_date = column.kind == "date"
            time = (
                (np.datetime64(str(code)) - np.datetime64(0, "D")) / np.timedelta64(1, "D") if is_date else float(code)
            )
        except ValueError:
            raise InputError(
                f"{code!r} under `never` is neither a time like those of {source.label} nor `blank`"
            ) from None
        never |= column.values == time
    return never


def _calendar(labels: np.ndarray) -> np.ndarray:
    """Every period from the first to the last, at the longest step that meets them all; else only those given."""
    if len(labels) == 1:
        return labels
    if labels.dtype.kind != "M":
        return _evenly_spaced(labels) if np.all(labels % 1 == 0) else labels
    for shift in (np.timedelta64(0, "D"), np.timedelta64(1, "D")):
        months = (labels + shift).astype("datetime64[M]")
        into_month = np.unique(labels + shift - months)
        if len(into_month) == 1:
            return _evenly_spaced(months).astype(labels.dtype) + into_month[0] - shift
    return _evenly_spaced(labels)


def _evenly_spaced(times: np.ndarray) -> np.ndarray:
    offsets = (times - times[0]).astype(np.int64)
    step = np.gcd.reduce(offsets)
    if offsets[-1] // step > _MAX_ADOPTION_ROWS:
        raise LimitError("the times of adoption are too finely spaced to be periods. Derive coarser ones.")
    return times[0] + np.arange(0, offsets[-1] + 1, step)


def _label(period: np.generic) -> str:
    return str(period).removesuffix("T00:00:00").removesuffix(".0")
