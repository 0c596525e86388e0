"""Skeletons: the instances of a schema, their ties, and the terminal sets of paths."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from relpipe.errors import LimitError
from relpipe.relational.paths import TARGET, Path, Step
from relpipe.relational.schema import Relationship, Schema

T = TypeVar("T")
UNKNOWN = -1
MAX_WALKS = 100_000_000
_LARGE = 20_000_000  # entries; of the terminal-set matrices that have more, only the latest is kept


class PathLimitError(LimitError):
    """A path's terminal sets are too large to list."""


@dataclass(frozen=True)
class Ties:
    """The rows of a relationship. ``rows[end]`` holds each tie's row in that end's entity, or ``UNKNOWN``."""

    relationship: Relationship
    rows: tuple[np.ndarray, np.ndarray]
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.rows[0])

    def ends(self, step: Step) -> tuple[int, ...]:
        """The ends at which a hop enters or leaves a tie."""
        if self.relationship.symmetric:
            return 0, 1
        entity = step.start if step.to_tie else step.end
        return (int(step.role == TARGET),) if step.role else (self.relationship.ends.index(entity),)


class Skeleton:
    """Entities' sizes and relationships' ties. Whatever is derived from them is computed once and kept."""

    def __init__(self, entities: Mapping[str, int], ties: Mapping[str, Ties]) -> None:
        self.entities, self.ties = dict(entities), dict(ties)
        self.sizes = {**entities, **{name: len(rows) for name, rows in ties.items()}}
        self.schema = Schema(dict.fromkeys(entities, ()), {name: rows.relationship for name, rows in ties.items()})
        self._kept: dict[Hashable, Any] = {}
        self._large: Path | None = None

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def incidence(self, step: Step) -> sparse.csr_array:
        """Ones from each instance at the hop's start to those at its end."""

        def build() -> sparse.csr_array:
            ties = self.ties[step.relationship]
            rows = np.concatenate([ties.rows[end] for end in ties.ends(step)])
            numbers = np.tile(np.arange(len(ties)), len(ties.ends(step)))
            start, end = (rows, numbers) if step.to_tie else (numbers, rows)
            return _binary(self._matrix(start, end, None, step.start, step.end))

        return self.once(step, build)

    def terminal_sets(self, path: Path) -> sparse.csr_array:
        """Row i marks the terminal set of instance i, by bridge burning.

        Across a single relationship the entries are the ties' weights, and a kept repeat counts each time.
        """
        if path not in self._kept:
            if path.hops == 2 and path.steps[0].to_tie:
                matrix = self._across(*path.steps)
            elif path.hops == 1 and path.steps[0].to_tie and (weights := self.ties[path.terminal].weights) is not None:
                matrix = (self.incidence(path.steps[0]) * weights).tocsr()
            else:
                matrix = self._burn_bridges(path)
            if matrix.nnz > _LARGE and path.hops > 2:
                self._kept.pop(self._large, None)
                self._large = path
            self._kept[path] = matrix
        return self._kept[path]

    def sums(self, path: Path, values: np.ndarray) -> np.ndarray:
        """Sum the columns of ``values`` over each terminal set, without listing the sets where that is exact."""
        if not path.hops:
            return values
        if not self._has_unique_walks(path):
            return self.terminal_sets(path) @ values
        after = values
        for step, following in zip(path.steps[::-1], (None, *path.steps[:0:-1])):
            before, values = values, self.incidence(step) @ values
            if following == step.reverse():  # take away the walks that return along the tie they came by
                values = values - (self.degrees(step) * after.T).T
            after = before
        return values

    def spread(self, path: Path, values: np.ndarray) -> np.ndarray:
        """The transpose of ``sums``: each member gets the values of the instances whose terminal sets hold it."""
        if self._has_unique_walks(path):
            return self.sums(path.reverse(), values)
        return self.terminal_sets(path).T @ values

    def counts(self, path: Path) -> np.ndarray:
        """The size of each terminal set, or its total weight."""
        return self.once(("counts", path), lambda: self.sums(path, np.ones(self.sizes[path.terminal])))

    def degrees(self, step: Step) -> np.ndarray:
        """Each instance's number of ties, those to unknown ids included."""
        return np.diff(self.incidence(step).indptr).astype(float)

    def means(self, path: Path, values: np.ndarray, empty: float = np.nan) -> np.ndarray:
        """Average over each terminal set, passing over missing values. A set with none left gives ``empty``."""
        present = ~np.isnan(values)
        if present.all():
            totals, counts = self.sums(path, values), self.counts(path).reshape(-1, *[1] * (values.ndim - 1))
        else:
            totals, counts = self.sums(path, np.where(present, values, 0)), self.sums(path, present.astype(float))
        return np.divide(totals, counts, out=np.full(totals.shape, float(empty)), where=counts > 0)

    def _matrix(
        self, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray | None, start: str, end: str
    ) -> sparse.csr_array:
        weights = np.ones(len(rows)) if weights is None else weights
        keep = (rows != UNKNOWN) & (columns != UNKNOWN)
        if start == end:
            keep &= rows != columns
        if not keep.all():
            rows, columns, weights = rows[keep], columns[keep], weights[keep]
        pairs = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
        return sparse.csr_array((weights, pairs), shape=(self.sizes[start], self.sizes[end]))

    def _across(self, into: Step, out: Step) -> sparse.csr_array:
        ties = self.ties[into.relationship]
        near = ties.ends(into)[0]
        rows, columns, weights = ties.rows[near], ties.rows[1 - near], ties.weights
        if ties.relationship.symmetric:  # in this order, sorted ties give rows that need no sorting
            rows, columns = np.concatenate([columns, rows]), np.concatenate([rows, columns])
            weights = None if weights is None else np.tile(weights, 2)
        matrix = self._matrix(rows, columns, weights, into.start, out.end)
        if weights is not None:
            matrix.eliminate_zeros()
        return matrix

    def _burn_bridges(self, path: Path) -> sparse.csr_array:
        current = sparse.eye_array(self.sizes[path.base], format="csr", dtype=bool)
        visited = {path.base: current}
        steps = list(path.steps)
        while steps:
            step = steps.pop(0)
            # Burning a tie in the middle of a path changes nothing that burning its ends does not.
            if step.to_tie and steps and step.end not in (path.base, path.terminal):
                onward, item = self.terminal_sets(Path(step.start, (step, steps[0]))), steps.pop(0).end
            else:
                onward, item = self.incidence(step), step.end
            walks = int(np.bincount(current.indices, minlength=onward.shape[0]) @ np.diff(onward.indptr))
            if walks > MAX_WALKS:
                raise PathLimitError(
                    f"{path} needs {walks:,} walks, past the limit of {MAX_WALKS:,}. Use a shorter path, or leave "
                    "out the largest hubs with `where`."
                )
            current = current @ onward.astype(bool)
            if item in visited:
                current = current > visited[item]
            if steps:
                visited[item] = visited[item] + current if item in visited else current
        return current.astype(float)

    def _has_unique_walks(self, path: Path) -> bool:
        """Whether each member of a terminal set is reached by just one walk, and turning back is the only burning."""
        used = [self.ties[name].relationship for name in {step.relationship for step in path.steps}]
        is_tree = len({end for one in used for end in one.ends}) == len(used) + 1
        if not is_tree or not all(one.simple for one in used) or path.hops < 3 - (path.base in self.ties):
            return False
        fans_out = self.schema.fans_out
        first = next((hop for hop, step in enumerate(path.steps) if fans_out[step]), path.hops)
        return not any(fans_out[step.reverse()] for step in path.steps[first + 2 :])


def _binary(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.data[:] = 1
    return matrix
