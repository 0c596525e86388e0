"""The graph on the rows of one table, with the summaries of it that the methods share."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse

from relpipe.stats import groups
from relpipe.stats.graph_operator import GraphOperator
from relpipe.stats.hubs import Hubs, find_hubs
from relpipe.stats.sparse_matrices import entries_per_row, reciprocal_or_zero, upper_entries
from relpipe.stats.spectrum import Quadrature, Spectrum
from relpipe.stats.tall_matrices import side_by_side

# A summary whose range is below this is constant but for rounding.
_SMALLEST_RANGE = 1e-9


class RowGraph(GraphOperator):
    """A graph that joins the rows that are tied or share a parent. Each summary is computed when first used.

    ``ties`` is a symmetric matrix, rows by rows, and each of the ``memberships`` is a matrix of rows by the parents of
    one kind. ``S`` is the graph's normalised adjacency matrix, and ``W`` averages over a row's neighbours.
    """

    def __init__(self, size: int, ties: sparse.csr_array | None, memberships: list[sparse.csr_array]) -> None:
        super().__init__(size, ties, memberships)
        self._parent_counts = [membership.sum(axis=1) for membership in memberships]

    @cached_property
    def spectrum(self) -> Spectrum:
        """Summaries of the eigenvalues of ``S``."""
        return Spectrum(self)

    @property
    def quadrature(self) -> Quadrature:
        """Points and weights that stand for the eigenvalues of ``S`` in the mean of a smooth function."""
        return self.spectrum.quadrature

    @cached_property
    def components(self) -> np.ndarray:
        """The label of each row's connected component, by ties alone."""
        if self.ties is None:
            return np.arange(self.size)
        return groups.component_labels(self.ties, start=int(np.argmax(self.degrees)))

    @cached_property
    def independent_groups(self) -> sparse.csr_array | None:
        """Indicators, groups by rows, of the sets that nothing joins to the rest. None if few or one is large."""
        parents = [] if self._parent_factor is None else [self._parent_factor]
        return groups.independent_groups(self.components, parents)

    @cached_property
    def tie_ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The two rows of each tie, listed once."""
        return upper_entries(sparse.csr_array((self.size, self.size)) if self.ties is None else self.ties)

    @cached_property
    def families(self) -> list[sparse.csr_array]:
        """For each kind of parent, the families by the rows. Parents with the same children are one family."""
        return [membership.T.tocsr() for membership in self._merged_memberships]

    @cached_property
    def hubs(self) -> Hubs:
        """A factor for each large group: a row's neighbours, siblings, or a component.

        A component that holds most of the rows is no hub, as centring removes its factor.
        """
        families = list(self.families)
        if self.ties is None:
            return find_hubs(sparse.csr_array((self.size, self.size)), families, self.precision)
        is_minor = np.bincount(self.components) <= self.size / 2
        families.append(groups.indicator_matrix(self.components)[is_minor])
        return find_hubs(self.ties, families, self.precision)

    @cached_property
    def set_sizes(self) -> np.ndarray:
        """Columns of each row's numbers of ties, parents and children, on which any sum over them depends."""
        return self._varying([self.tie_degrees, *self._parent_counts])

    @cached_property
    def positions(self) -> np.ndarray:
        """Columns that summarise each row's place in the graph, the most important first.

        A mean over d neighbours has a variance of order 1/d, so two smoothed variables are large in the same rows even
        if they are independent. Regressing on these columns removes that. Their choice was set by simulation.
        """
        columns = []
        for membership in self.memberships:
            share_of_parents = membership @ reciprocal_or_zero(membership.sum(axis=0))
            columns.append(np.log1p(share_of_parents))
        for membership in self.memberships:
            columns.append(np.sqrt(reciprocal_or_zero(entries_per_row(membership))))
        if self.ties is not None:
            inverse_degree = reciprocal_or_zero(entries_per_row(self.ties))
            neighbours_inverse_degree = self.walk(inverse_degree)
            component_size = np.bincount(self.components)[self.components]
            columns += [
                np.sqrt(inverse_degree),
                inverse_degree,
                inverse_degree**2,
                neighbours_inverse_degree,
                neighbours_inverse_degree * inverse_degree,
                self.walk(neighbours_inverse_degree),
                component_size**-0.5,
            ]
        return self._varying(columns)

    def _varying(self, columns: list[np.ndarray]) -> np.ndarray:
        """The columns that are not constant, side by side. There may be none."""
        varying = [column for column in columns if np.ptp(column) > _SMALLEST_RANGE]
        return side_by_side([np.empty((self.size, 0)), *(column[:, None] for column in varying)], float)
