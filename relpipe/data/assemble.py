"""From tables to a Dataset: matching ids, and counting whatever is dropped, merged or made mutual."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from relpipe.data import ids
from relpipe.data.audit import Entry
from relpipe.data.dataset import Dataset
from relpipe.data.skeleton import UNKNOWN, Skeleton, Ties
from relpipe.data.source import Source, as_list
from relpipe.data.table import Table
from relpipe.data.ties import TieList
from relpipe.errors import InputError, examples, find_name

_TIE_OPTIONS = ["between", "directed", "unknown_ids", "repeats", "self_ties", "weight", "wide", "nobody", "cardinality"]


@dataclass
class _Entity:
    ids: pd.Series  # of the kept rows, in order
    table: Table = field(default_factory=dict)
    source: Source | None = None
    filtered_out: pd.Series | None = None


def assemble(entities: Mapping[str, Any], relationships: Mapping[str, Any]) -> Dataset:
    """Build a dataset from the entries of a study's ``data``, each with its DataFrame under ``table``."""
    entities = {name: spec or {} for name, spec in entities.items()}
    links = {name: _Link(name, spec, entities) for name, spec in relationships.items()}
    units = {
        name: _entity(name, spec, links) if "table" in spec else _entity_of_ids(name, links)
        for name, spec in entities.items()
    }
    tables, ties = {name: unit.table for name, unit in units.items()}, {}
    for name, link in links.items():
        ties[name], tables[name] = link.resolve(units)
    audit = []
    for name, size in {**{n: len(u.ids) for n, u in units.items()}, **{n: len(t) for n, t in ties.items()}}.items():
        source = links[name].source if name in links else units[name].source
        audit += [*(source.audit if source else ()), Entry(name, "ties kept" if name in links else "rows kept", size)]
    skeleton = Skeleton({name: len(unit.ids) for name, unit in units.items()}, ties)
    return Dataset(skeleton, tables, tuple(audit), {name: unit.ids for name, unit in units.items()})


def _entity(name: str, spec: Mapping[str, Any], links: Mapping[str, _Link]) -> _Entity:
    source = Source(name, spec, ["id"])
    column = spec.get("id", "id")
    keep, own = source.select(), source.ids(column, spec.get("within"))
    where = f"column {source.name(column)!r} of {source.label}"
    if (blank := np.flatnonzero(keep & own.isna().to_numpy())).size:
        raise InputError(
            f"{where} is blank in data row {examples((blank + 1).tolist())}. Give each row an id, or leave these out "
            f"with `where: not missing({column})`."
        )
    kept = own[keep].sort_values(kind="stable")
    if (repeated := kept[(kept == kept.shift()).fillna(False)].unique()).size:
        raise InputError(
            f"{where} repeats the id {examples(repeated.tolist())}. Give each row its own id; if ids are unique only "
            "within a group, name the group's column under `within`."
        )
    totals = (
        kept[kept.astype(str).str.fullmatch(r"(?i)(grand )?totals?:?|sum|average")] if kept.dtype != "Int64" else []
    )
    if len(totals):
        raise InputError(f"{where} has a summary row, {examples(totals)}. Delete it, or leave it out with `where`.")
    foreign_keys = [key for link in links.values() if link.shares_file(spec) for key in link.columns]
    table = source.table(kept.index.to_numpy(), [column, *foreign_keys])
    return _Entity(kept.reset_index(drop=True), table, source, own[~keep].dropna().drop_duplicates())


def _entity_of_ids(name: str, links: Mapping[str, _Link]) -> _Entity:
    named = [found[link.keep] for link in links.values() for end, found in zip(link.ends, link.ids) if end == name]
    if not named:
        raise InputError(f"entity {name!r} has no file, and no relationship names it")
    return _Entity(ids.gather(named))


class _Link:
    """A relationship's table, before its ids are matched."""

    def __init__(self, name: str, spec: Mapping[str, Any], entities: Mapping[str, Any]) -> None:
        between = spec.get("between")
        if not isinstance(between, Mapping) or len(between) != 2:
            raise InputError(f"relationship {name!r} needs `between` with two entries, each `column: entity`")
        self.columns = list(between)
        self.ends = [find_name(f"entity under `between` of {name!r}:", end, entities) for end in between.values()]
        if self.ends[0] == self.ends[1] and spec.get("directed") is None:
            raise InputError(
                f"relationship {name!r} ties {self.ends[0]!r} to itself, so it needs `directed`: true if a tie runs "
                "from the first column to the second, false if ties are mutual"
            )
        self.spec = spec
        self.source = Source(name, spec, _TIE_OPTIONS)
        self.in_entity_file = any(self.shares_file(entity) for entity in entities.values())
        nobody = as_list(spec.get("nobody") or []) if spec.get("nobody") != 0 else [0]
        if spec.get("wide"):
            self._stack(spec["wide"])
        self.keep = self.source.select()
        self.groups = [spec.get("within") or entities[end].get("within") for end in self.ends]
        for column in self.columns if nobody else []:
            codes = ids.gather([ids.read_ids(pd.Series(nobody, dtype=object), "`nobody`")])
            self._drop(ids.locate(self.source.ids(column, None), codes) != UNKNOWN, "rows dropped that name nobody")
        self.ids = [self.source.ids(column, group) for column, group in zip(self.columns, self.groups)]

    def shares_file(self, entity: Mapping[str, Any]) -> bool:
        return entity.get("table") is self.spec["table"]

    def resolve(self, units: Mapping[str, _Entity]) -> tuple[Ties, Table]:
        policy = find_name("choice for unknown_ids:", self.spec.get("unknown_ids", "error"), ["error", "drop", "keep"])
        rows = [ids.locate(found, units[end].ids) for found, end in zip(self.ids, self.ends)]
        for found, end, own in zip(self.ids, self.ends, rows):
            if (excluded := units[end].filtered_out) is not None and len(excluded):
                gone = (own == UNKNOWN) & (ids.locate(found, excluded) != UNKNOWN)
                self._drop(gone, f"ties dropped with the rows that `where` removed from {end}")
        for side, (column, found, end) in enumerate(zip(self.columns, self.ids, self.ends)):
            unmatched, blank = self.keep & (rows[side] == UNKNOWN), found.isna().to_numpy()
            if unmatched.any() and (policy == "error" or np.array_equal(unmatched, self.keep)):
                raise self._unknown_ids(side, unmatched, units[end])
            for what, which in (("a blank", unmatched & blank), (f"an id unknown to {end}", unmatched & ~blank)):
                if policy == "drop":
                    self._drop(which, f"ties dropped for {what} in {column}")
                else:
                    self.source.count(f"ties kept with {what} in {column}", which.sum(), changed=False)
        kept = np.flatnonzero(self.keep)
        rows = rows if self.keep.all() else [own[kept] for own in rows]
        keys = self.source.frame.columns if self.in_entity_file else [*self.columns, *filter(None, self.groups)]
        weight = self.spec.get("weight")
        ties = TieList(
            self.source,
            (self.ends[0], self.ends[1]),
            [_with_strangers(own, found, kept) for own, found in zip(rows, self.ids)],
            self.source.table(kept, keys),
            self.source.column(weight).take(kept).as_numbers(f"the weight {weight!r}") if weight else None,
        )
        return ties.finish()

    def _drop(self, rows: np.ndarray, what: str) -> None:
        self.source.count(what, np.sum(self.keep & rows))
        self.keep = self.keep & ~rows

    def _stack(self, wide: list[str]) -> None:
        """Nominations in columns friend1, friend2, ... become rows, under the second name of ``between``."""
        frame, names = self.source.frame, [self.source.name(column) for column in wide]
        named = [self.source.ids(column, None).astype("string") for column in names]
        others = frame.drop(columns=[*names, self.columns[1]], errors="ignore")
        stacked = pd.concat([others.assign(**{self.columns[1]: column}) for column in named], ignore_index=True)
        filled = stacked[self.columns[1]].notna()
        self.source.count("nomination cells that are filled", filled.sum(), changed=False)
        self.source.count("nomination cells that are empty", (~filled).sum(), changed=False)
        self.source.frame = stacked[filled].reset_index(drop=True)

    def _unknown_ids(self, side: int, unmatched: np.ndarray, entity: _Entity) -> InputError:
        strangers = self.ids[side][unmatched]
        shown = examples(["" if pd.isna(one) else one for one in strangers.drop_duplicates().head(6).tolist()])
        return InputError(
            f"column {self.columns[side]!r} of {self.source.label} has {unmatched.sum():,} of {self.keep.sum():,} rows "
            f"with a blank id or one unknown to {self.ends[side]!r}: {shown}. {self._better_column(side, entity)}"
            "Correct them, list codes for no one under `nobody`, or say `unknown_ids: drop` or `keep`."
        )

    def _better_column(self, side: int, entity: _Entity) -> str:
        """Name the column, of either table, that would match more of the ids."""
        own = self.ids[side].dropna()
        best, advice = np.mean(ids.locate(own, entity.ids) != UNKNOWN) if len(own) else 0, ""
        for source in filter(None, [entity.source, self.source]):
            for name in source.frame.columns:
                try:
                    other = source.ids(name, None).dropna()
                except InputError:
                    continue
                if source is self.source:
                    usable, wanted, known = name not in map(source.name, self.columns), other, entity.ids
                else:
                    usable, wanted, known = other.is_unique, own, other
                if usable and wanted.nunique() > 2:
                    share = np.mean(ids.locate(wanted, known) != UNKNOWN)
                    if share > max(best + 0.2, 0.5) and wanted.nunique() >= own.nunique() / 2:
                        best, advice = share, f"Column {name!r} of {source.label} would match {share:.0%} of them. "
        return advice


def _with_strangers(rows: np.ndarray, found: pd.Series, kept: np.ndarray) -> np.ndarray:
    """Give each unknown id, and each blank, a negative number of its own, so that only true repeats are merged."""
    strange = np.flatnonzero(rows == UNKNOWN)
    if strange.size:
        codes, distinct = pd.factorize(found.iloc[kept[strange]], sort=True)
        rows[strange] = -1 - np.where(codes < 0, len(distinct) + np.arange(len(codes)), codes)
    return rows
