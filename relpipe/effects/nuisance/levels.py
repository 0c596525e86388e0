"""The levels at which covariates act on a unit: its own row, and each set of peers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter

import numpy as np
from scipy import sparse

from relpipe.data.skeleton import Skeleton
from relpipe.effects.nuisance.selection import further_terms, leading_columns
from relpipe.effects.problem import Problem
from relpipe.relational.paths import Path
from relpipe.stats.columns import Columns, Rows, compact, mapped, precision
from relpipe.stats.product_search import product_columns
from relpipe.stats.threads import for_each
from relpipe.stats.transforms import is_constant, standardise, winsorise

# Limits on time: the covariates that get curves of their own, products and learners.
MOST_OWN_FEATURES = 10
MOST_PEER_FEATURES = 5
_AVERAGED_COLUMNS = 6  # at a time; a limit on memory


@dataclass(frozen=True)
class Level:
    """A function ``h`` of the members' ``features`` reaches a unit as its mean over the unit's members.

    At the unit's own level the members are the units in use, each is its own only member, and the features include
    summaries of its peers. At a level of peers the members are all the rows at the end of ``path``.
    ``others`` are the members' own covariates that are not among the features, and ``other_products`` those of their
    products that bear on the outcome.
    """

    name: str
    features: Columns
    others: list[np.ndarray]
    skeleton: Skeleton
    rows: np.ndarray
    is_direct: np.ndarray
    path: Path | None = None
    other_products: Columns | None = None

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each unit's mean of its members' values."""
        if self.path is None:
            return values
        return self.skeleton.means(self.path, values, 0)[self.rows]

    def basis_means(self, basis: Columns) -> Columns:
        """``means`` of columns with no missing value. Those over peers are stored, in single precision."""
        if self.path is None:
            return basis
        means = np.empty((self.rows.sum(), basis.shape[1]), dtype=np.float32, order="F")
        for start in range(0, basis.shape[1], _AVERAGED_COLUMNS):
            place = np.s_[:, start : start + _AVERAGED_COLUMNS]
            means[place] = self.means(np.asarray(mapped(itemgetter(place), basis)))
        return means

    @cached_property
    def winsorised(self) -> np.ndarray:
        """The features with their outliers pulled in."""
        size = len(self.features)
        columns = np.array(self.features, dtype=precision(size), order="F")

        def winsorise_in_place(column: np.ndarray) -> None:
            column[:] = winsorise(column.astype(float, copy=False))

        for_each(winsorise_in_place, list(columns.T), size)
        return columns

    @cached_property
    def averaging(self) -> sparse.csr_array:
        """``means`` as a matrix, with a row for each unit and a column for each member."""
        if self.path is None:
            return sparse.eye_array(len(self.features), format="csr")
        return self.averaging_of(slice(None))

    def averaging_of(self, units: Rows) -> sparse.csr_array:
        """Some rows of ``averaging``, at a level of peers."""
        assert self.path is not None
        sets = self.skeleton.terminal_sets(self.path)[np.flatnonzero(self.rows)[units]]
        return sparse.diags_array(1 / np.maximum(sets.sum(axis=1), 1e-300)) @ sets


def own_level(problem: Problem, covariates: Columns, sample: np.ndarray | slice) -> Level:
    """The leading standardised covariates. Own values come first, and then the peers' means."""
    is_own = problem.covariate_is_own()
    chosen = _leading(problem, covariates, [is_own, problem.covariate_is_plain()], MOST_OWN_FEATURES, sample)
    columns = [column for _, column in problem.covariate_columns()]
    others = [columns[place] for place in np.flatnonzero(is_own) if place not in chosen]
    features = mapped(itemgetter(np.s_[:, chosen]), covariates)
    level = Level("own", features, others, problem.data.skeleton, problem.rows, is_own[chosen])
    return _with_further_terms(problem, level, covariates, sample) if others else level


def _with_further_terms(problem: Problem, level: Level, covariates: Columns, sample: np.ndarray | slice) -> Level:
    """The sums of own covariates along which the outcome bends become features, and their useful products join."""
    own = mapped(itemgetter(np.s_[:, problem.covariate_is_own()]), covariates)
    treatments = problem.treatments(problem.observed)
    sums, products = further_terms(own[sample], level.features[sample], treatments[sample], problem.outcome[sample])
    return replace(
        level,
        features=mapped(lambda leading, every: np.hstack([leading, every @ sums]), level.features, own),
        is_direct=np.append(level.is_direct, np.ones(sums.shape[1], dtype=bool)),
        other_products=mapped(partial(product_columns, products=products), own),
    )


def peer_levels(problem: Problem, sample: np.ndarray | slice) -> list[Level]:
    """A level for each path to a set of peers, with the peers' leading covariates. ``moments: 1`` asks for none."""
    data, levels = problem.data, []
    paths = dict.fromkeys(variable.path for variable in problem.variables if data.schema.is_many(variable.path))
    for path in paths if problem.question.moments > 1 else ():
        values = np.hstack([data.matrix(variable) for variable in problem.variables if variable.path == path])
        columns = [_standardised(column) for column in values.T if not is_constant(column[~np.isnan(column)])]
        if columns:
            features = compact(np.column_stack(columns))
            means = standardise(data.skeleton.means(path, features, 0)[problem.rows])
            chosen = _leading(problem, means, [np.ones(len(columns), dtype=bool)], MOST_PEER_FEATURES, sample)
            others = [column for place, column in enumerate(columns) if place not in chosen]
            is_direct = np.ones(len(chosen), dtype=bool)
            levels.append(Level(str(path), features[:, chosen], others, data.skeleton, problem.rows, is_direct, path))
    return levels


def _standardised(column: np.ndarray) -> np.ndarray:
    return np.nan_to_num((column - np.nanmean(column)) / np.nanstd(column))


def _leading(
    problem: Problem, columns: Columns, tiers: list[np.ndarray], most: int, sample: np.ndarray | slice
) -> np.ndarray:
    treatments = problem.treatments(problem.observed)
    return leading_columns(columns[sample], treatments[sample], problem.outcome[sample], tiers, most)
