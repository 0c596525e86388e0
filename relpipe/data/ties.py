"""Tidying a relationship's matched rows: self-ties, repeats, mutual ties, order and cardinalities."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from relpipe.data.skeleton import UNKNOWN, Ties
from relpipe.data.source import Source
from relpipe.data.table import Column, Table
from relpipe.errors import InputError, examples, find_name
from relpipe.relational.schema import Relationship


@dataclass
class TieList:
    """``rows`` gives each end's row in its entity; a negative number stands for an unknown id."""

    source: Source
    ends: tuple[str, str]
    rows: list[np.ndarray]
    table: Table
    weights: np.ndarray | None

    def finish(self) -> tuple[Ties, Table]:
        spec, one_entity = self.source.spec, self.ends[0] == self.ends[1]
        mutual = one_entity and not spec["directed"]
        if self.weights is not None and (bad := self.weights[~(self.weights >= 0)]).size:
            raise InputError(
                f"the weight {spec['weight']!r} of {self.source.label} is missing or negative in {len(bad):,} rows: "
                f"{examples(bad.tolist())}. Leave those rows out with `where`, or derive another weight."
            )
        if self.weights is None and (unused := [name for name in self.table if name.lower() == "weight"]):
            self.source.count(f"column, {unused[0]!r}, is not used as a weight, as `weight` does not name it", 1)
        loops = (self.rows[0] == self.rows[1]) & (self.rows[0] >= 0) & one_entity
        if self._choice("self_ties", "drop") == "keep":
            self.source.count("self-ties kept", loops.sum(), changed=False)
        elif loops.any():
            self.source.count("self-ties dropped", loops.sum())
            self._take(~loops)
        flipped = self._sort(mutual)
        new_pair = _starts(*self.rows)
        if self._choice("repeats", "merge") == "keep":
            self.source.count("repeated ties kept", np.sum(~new_pair), changed=False)
        else:
            new_direction = new_pair | _starts(flipped)
            self.source.count("repeated ties merged", np.sum(~new_direction))
            self.source.count(
                "ties merged with the same tie listed in the other direction", np.sum(new_direction & ~new_pair)
            )
            if mutual:
                once = 2 * new_pair.sum() - new_direction.sum()
                self.source.count("ties listed in one direction and taken as mutual", once, once < new_pair.sum())
            self._merge(new_direction, add_weights=True)
            self._merge(new_pair[new_direction], add_weights=False)
        if not len(self.rows[0]):
            raise InputError(f"no tie of {self.source.label} is left: {'; '.join(map(str, self.source.audit))}")
        first, second = (np.maximum(rows, UNKNOWN).astype(np.int32) for rows in self.rows)
        simple = _starts(*self.rows).all() and not (one_entity and np.any((first == second) & (first >= 0)))
        relationship = Relationship(self.ends, self._cardinalities(mutual), not mutual, simple=bool(simple))
        return Ties(relationship, (first, second), self.weights), self.table

    def _choice(self, option: str, default: str) -> str:
        return find_name(f"choice for {option}:", self.source.spec.get(option, default), [default, "keep"])

    def _take(self, rows: np.ndarray) -> None:
        self.rows = [own[rows] for own in self.rows]
        self.table = {name: column.take(rows) for name, column in self.table.items()}
        self.weights = None if self.weights is None else self.weights[rows]

    def _sort(self, mutual: bool) -> np.ndarray:
        """Put the ties in an order that the file's order cannot change. Return which mutual ties were turned round."""
        flipped = (self.rows[0] > self.rows[1]) & mutual
        if flipped.any():
            self.rows = [np.minimum(*self.rows), np.maximum(*self.rows)]
        offset = -min(int(rows.min(initial=0)) for rows in self.rows)
        key = self.rows[0] + offset  # one integer for each tie, built in place: the ends, then the direction
        for bits, part in ((31, self.rows[1]), (0, offset), (1, flipped)):
            key <<= bits
            key += part
        columns = [column.numbers for column in self.table.values()] + ([] if self.weights is None else [self.weights])
        if columns:
            order = np.lexsort([*columns, key])
            self._take(order)
            return flipped[order]
        key.sort()
        low = key.astype(np.uint32)
        self.rows = [(key >> 32).astype(np.int32) - offset, (low >> 1).astype(np.int32) - offset]
        return (low & 1).astype(bool)

    def _merge(self, starts: np.ndarray, add_weights: bool) -> None:
        """Repeats add their weights; the two directions of a mutual tie average them. Other numbers are averaged."""
        if starts.all():
            return
        self.rows = [rows[starts] for rows in self.rows]
        if self.weights is None and not self.table:
            return
        groups = np.cumsum(starts) - 1
        if self.weights is not None:
            self.weights = np.bincount(groups, self.weights) / (1 if add_weights else np.bincount(groups))
        self.table = {name: self._merged(name, column, starts, groups) for name, column in self.table.items()}

    def _merged(self, name: str, column: Column, starts: np.ndarray, groups: np.ndarray) -> Column:
        at = np.flatnonzero(starts)
        low, high = np.fmin.reduceat(column.numbers, at), np.fmax.reduceat(column.numbers, at)
        differ = low < high
        if column.kind == "category":
            self.source.count(f"merged ties that disagree on {name}, which becomes a gap", differ.sum())
            return replace(column, numbers=np.where(differ, np.nan, low))
        self.source.count(f"merged ties that disagree on {name}, which is averaged", differ.sum())
        present = np.bincount(groups, ~np.isnan(column.numbers))
        means = np.bincount(groups, np.nan_to_num(column.numbers)) / np.maximum(present, 1)
        return replace(column, numbers=np.where(differ, means, low))

    def _cardinalities(self, mutual: bool) -> tuple[bool, bool]:
        many = [_repeats(self.rows)] * 2 if mutual else [_repeats([rows]) for rows in self.rows]
        columns = list(self.source.spec["between"])
        for name, word in (self.source.spec.get("cardinality") or {}).items():
            name = find_name("end under `cardinality`:", name, dict.fromkeys([*columns, *self.ends]))
            for side in (0, 1):
                if name in (columns[side], self.ends[side]) or mutual:
                    wanted = find_name("cardinality", word, ["one", "many"]) == "many"
                    if many[side] and not wanted:
                        raise InputError(f"{name!r} is declared 'one', but has several ties in {self.source.label}")
                    many[side] = wanted
        return many[0], many[1]


def _starts(*sorted_columns: np.ndarray) -> np.ndarray:
    """Mark the rows that differ from the row before."""
    starts = np.zeros(len(sorted_columns[0]), dtype=bool)
    starts[:1] = True
    for column in sorted_columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def _repeats(ends: list[np.ndarray]) -> bool:
    """Whether a known row comes twice. In a large network the first few ties settle it."""
    samples = (np.concatenate([rows[:count] for rows in ends]) for count in (100, None))
    return any(np.bincount(rows[rows >= 0]).max(initial=0) > 1 for rows in samples)
