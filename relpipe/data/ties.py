"""Tidying a relationship's matched rows: self-ties, repeats, mutual ties, order and cardinalities."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from relpipe.data.options import RelationshipOptions
from relpipe.data.skeleton import UNKNOWN, Ties
from relpipe.data.source import Source
from relpipe.data.table import Column, Table
from relpipe.errors import InputError, counted, examples, find_name
from relpipe.relational.relationship import Relationship

_FIRST_TIES = 100  # in a large network a row nearly always recurs among so few ties, which saves counting them all


@dataclass
class TieList:
    """``rows`` gives each end's row in its entity. Each unknown id has a negative number of its own."""

    source: Source
    options: RelationshipOptions
    entities: tuple[str, str]
    rows: list[np.ndarray]
    table: Table
    weights: np.ndarray | None

    @property
    def _within_one_entity(self) -> bool:
        return self.entities[0] == self.entities[1]

    @property
    def _mutual(self) -> bool:
        return self._within_one_entity and not self.options.directed

    def tidy(self) -> tuple[Ties, Table]:
        """Apply the options, counting each change in the source's audit. Return the ties and their attributes."""
        self._check_weights()
        self._handle_self_ties()
        flipped = self._sort()
        self._handle_repeats(flipped)
        if not len(self.rows[0]):
            raise InputError(f"no tie of {self.source.label} is left: {'; '.join(map(str, self.source.audit))}")
        first, second = (np.maximum(rows, UNKNOWN).astype(np.int32, copy=False) for rows in self.rows)
        simple = bool(_run_starts(*self.rows).all() and not self._self_ties().any())
        relationship = Relationship(self.entities, self._cardinalities(), directed=not self._mutual, simple=simple)
        return Ties(relationship, (first, second), self.weights), self.table

    def _check_weights(self) -> None:
        if self.weights is None:
            unused = [name for name in self.table if name.lower() == "weight"]
            if unused:
                self.source.count(f"column, {unused[0]!r}, is not used as a weight, as `weight` does not name it", 1)
            return
        invalid = self.weights[~(self.weights >= 0)]
        if invalid.size:
            raise InputError(
                f"the weight {self.options.weight!r} of {self.source.label} is missing or negative in "
                f"{counted(len(invalid), 'row', 'rows')}: {examples(invalid.tolist())}. "
                "Leave those rows out with `where`, or derive another weight."
            )

    def _self_ties(self) -> np.ndarray:
        """Mark the ties from a known unit to itself."""
        first, second = self.rows
        if not self._within_one_entity:
            return np.zeros(len(first), dtype=bool)
        return (first == second) & (first >= 0)

    def _handle_self_ties(self) -> None:
        self_ties = self._self_ties()
        if self.options.self_ties == "keep":
            self.source.count("self-ties kept", self_ties.sum(), changed=False)
        elif self_ties.any():
            self.source.count("self-ties dropped", self_ties.sum())
            self._take(~self_ties)

    def _take(self, selection: np.ndarray) -> None:
        self.rows = [rows[selection] for rows in self.rows]
        self.table = {name: column.take(selection) for name, column in self.table.items()}
        if self.weights is not None:
            self.weights = self.weights[selection]

    def _sort(self) -> np.ndarray:
        """Put the ties in an order that the file's order cannot change: by their ends, direction and attributes.

        A mutual tie is written with its lower row first. Return a mask of the ties that were flipped for that.
        """
        flipped = (self.rows[0] > self.rows[1]) & self._mutual
        if flipped.any():
            self.rows = [np.minimum(*self.rows), np.maximum(*self.rows)]
        # One integer for each tie sorts much faster than three. Its bits hold the first row, the second row (31 bits)
        # and the flip (1 bit). The offset lifts the numbers of unknown ids to zero or more.
        offset = -min(int(rows.min(initial=0)) for rows in self.rows)
        key = self.rows[0].astype(np.int64)
        key += offset
        key <<= 31
        key += self.rows[1]
        key += offset
        key <<= 1
        key += flipped

        attributes = [column.numbers for column in self.table.values()]
        if self.weights is not None:
            attributes.append(self.weights)
        if attributes:
            order = np.lexsort([*attributes, key])
            self._take(order)
            return flipped[order]
        # With nothing to carry along, it is faster to sort the keys themselves and unpack them.
        key.sort()
        low_bits = key.astype(np.uint32)
        key >>= 32
        self.rows = [key.astype(np.int32) - offset, (low_bits >> 1).astype(np.int32) - offset]
        return (low_bits & 1).astype(bool)

    def _handle_repeats(self, flipped: np.ndarray) -> None:
        """Merge the sorted ties of each pair: first those listed in the same direction, and then the two directions."""
        starts_pair = _run_starts(*self.rows)
        if self.options.repeats == "keep":
            self.source.count("repeated ties kept", np.sum(~starts_pair), changed=False)
            return
        starts_direction = starts_pair | _run_starts(flipped)
        listed_both_ways = np.sum(starts_direction & ~starts_pair)
        self.source.count("repeated ties merged", np.sum(~starts_direction))
        self.source.count("ties merged with the same tie listed in the other direction", listed_both_ways)
        if self._mutual:
            # Listing every tie once is the usual way to write a mutual network, so that alone is no change.
            listed_one_way = starts_pair.sum() - listed_both_ways
            self.source.count("ties listed in one direction and taken as mutual", listed_one_way, listed_both_ways > 0)
        self._merge_runs(starts_direction, average_weights=False)
        self._merge_runs(starts_pair[starts_direction], average_weights=True)

    def _merge_runs(self, starts: np.ndarray, average_weights: bool) -> None:
        """Make one tie of each run of ties. Their weights are added, or else averaged."""
        if starts.all():
            return
        self.rows = [rows[starts] for rows in self.rows]
        if self.weights is None and not self.table:
            return
        runs = np.cumsum(starts) - 1
        if self.weights is not None:
            totals = np.bincount(runs, self.weights)
            self.weights = totals / np.bincount(runs) if average_weights else totals
        self.table = {name: self._merge_column(name, column, starts, runs) for name, column in self.table.items()}

    def _merge_column(self, name: str, column: Column, starts: np.ndarray, runs: np.ndarray) -> Column:
        """The value on which a run agrees, missing values aside. Otherwise the mean or, for a category, missing."""
        start_positions = np.flatnonzero(starts)
        lowest = np.fmin.reduceat(column.numbers, start_positions)
        highest = np.fmax.reduceat(column.numbers, start_positions)
        disagree = lowest < highest
        if column.kind == "category":
            self.source.count(f"merged ties that disagree on {name}, which becomes a missing value", disagree.sum())
            return replace(column, numbers=np.where(disagree, np.nan, lowest))
        self.source.count(f"merged ties that disagree on {name}, which is averaged", disagree.sum())
        present_counts = np.bincount(runs, ~np.isnan(column.numbers))
        means = np.bincount(runs, np.nan_to_num(column.numbers)) / np.maximum(present_counts, 1)
        return replace(column, numbers=np.where(disagree, means, lowest))

    def _cardinalities(self) -> tuple[bool, bool]:
        """For each end, whether a unit may have many ties: as declared, or else as the data show."""
        if self._mutual:
            at_either_end = _any_row_recurs(self.rows)
            many = [at_either_end, at_either_end]
        else:
            many = [_any_row_recurs([rows]) for rows in self.rows]
        columns = list(self.options.between)
        for name, cardinality in (self.options.cardinality or {}).items():
            name = find_name("end under `cardinality`:", name, dict.fromkeys([*columns, *self.entities]))
            for side in (0, 1):
                if self._mutual or name in (columns[side], self.entities[side]):
                    if many[side] and cardinality == "one":
                        raise InputError(f"{name!r} is declared 'one', but has several ties in {self.source.label}")
                    many[side] = cardinality == "many"
        return many[0], many[1]


def _run_starts(*sorted_columns: np.ndarray) -> np.ndarray:
    """Mark the first row, and each row that differs from the one before in any column."""
    starts = np.zeros(len(sorted_columns[0]), dtype=bool)
    starts[:1] = True
    for column in sorted_columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def _any_row_recurs(ends: list[np.ndarray]) -> bool:
    """Whether some known row comes twice in these ends taken together."""
    for tie_count in (_FIRST_TIES, len(ends[0])):
        rows = np.concatenate([end[:tie_count] for end in ends])
        if np.bincount(rows[rows >= 0]).max(initial=0) > 1:
            return True
    return False
