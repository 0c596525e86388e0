"""Tables of typed columns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from relpipe.errors import InputError

MAX_LEVELS = 50


@dataclass(frozen=True)
class Column:
    """Numbers, with NaN for a gap. A category's numbers index its sorted ``levels``.

    A column that could not be read carries its ``problem``, which is raised only if the column is used.
    """

    numbers: np.ndarray
    kind: str = "number"  # or boolean, date, category
    levels: tuple[str, ...] = ()
    problem: str = ""
    respelled: int = 0  # labels that differed from the usual spelling only in case

    @property
    def values(self) -> np.ndarray:
        if self.problem:
            raise InputError(self.problem)
        return self.numbers

    def take(self, rows: np.ndarray) -> Column:
        return Column(self.numbers[rows], self.kind, self.levels, self.problem)

    def as_numbers(self, name: str) -> np.ndarray:
        """The values of a column that must be numeric."""
        if self.kind == "category" and not self.problem:
            raise InputError(
                f"{name} holds text, such as {self.levels[0]!r}, where numbers are needed. "
                f'Derive a numeric column, such as "column == {self.levels[0]!r}".'
            )
        return self.values

    def as_matrix(self, name: str) -> np.ndarray:
        """One column of numbers, or an indicator for each level after the first. Gaps stay NaN."""
        if self.kind != "category":
            return self.values[:, None]
        present = np.unique(self.values[~np.isnan(self.values)])
        if len(present) > MAX_LEVELS:
            raise InputError(
                f"{name} is text with {len(present):,} different values, past the limit of {MAX_LEVELS} for a "
                "variable. Group its values, or use it under fixed_effects or cluster."
            )
        indicators = self.values[:, None] == (present[1:] if len(present) > 1 else [0])
        return np.where(np.isnan(self.values)[:, None], np.nan, indicators)


Table = dict[str, Column]
