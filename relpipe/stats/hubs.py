"""Large groups of rows that can vary as one, and the part of ``cov(F'H)`` that they cause. Both are relpipe's own.

Functions of the graph's operator miss this dependence. The hundred leaves of one hub can share a value, yet they give
the operator only one large eigenvalue.

References
----------
Kojevnikov, Marmer and Song (2021). Limit theorems for network dependent random variables. Journal of Econometrics 222,
882-908.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from relpipe.stats.product_sums import OuterProducts, sums_over_ties
from relpipe.stats.sparse_matrices import band, product, reciprocal_or_zero, squared, taken, upper_entries
from relpipe.stats.tall_matrices import gram_over_rows

# A group is a hub if its squared loadings sum to more than this, which is the sum for a pair of rows.
_HUB_SIZE = 2.0
# A hub is used if its pattern's squared norm exceeds this. Two rows that belong to it alone would give 2.
_SMALLEST_NORM = 1 + 1e-5  # exactly 1 is common, and rounding must not decide it


class Hubs(NamedTuple):
    """A factor model in which the members of a large group share one factor."""

    loadings: sparse.csr_array  # hubs by rows
    shares: sparse.csr_array  # their squares, which share each row out among its groups of one family
    tie_ends: tuple[np.ndarray, np.ndarray]  # the pairs of hubs that are the neighbourhoods of two tied rows


def find_hubs(ties: sparse.csr_array, families: list[sparse.csr_array], precision: type) -> Hubs:
    """The hubs among the rows' neighbourhoods, and among the groups of other families, such as schools."""
    is_centre, of_neighbourhoods = _loadings(ties, is_symmetric=True)
    loadings = sparse.vstack([of_neighbourhoods, *(_loadings(family)[1] for family in families)], format="csr")
    loadings = loadings.astype(precision, copy=False)
    return Hubs(loadings, squared(loadings), upper_entries(of_neighbourhoods[:, is_centre]))


def _loadings(weights: sparse.csr_array, *, is_symmetric: bool = False) -> tuple[np.ndarray, sparse.csr_array]:
    """The mask of a family's hubs, and their loadings, from its weights ``m``, groups by rows.

    Row i loads on group g by ``m_gi / sqrt(sum_h m_hi^2)``, so that its squared loadings in a family sum to 1.
    """
    squares = weights if np.all(weights.data == 1) else squared(weights)
    row_scales = reciprocal_or_zero(squares.sum(axis=1 if is_symmetric else 0))  # sums along rows are the quicker
    is_hub = product(squares, row_scales) > _HUB_SIZE
    loadings = weights[is_hub]
    loadings.data *= taken(np.sqrt(row_scales), loadings.indices)
    return is_hub, loadings


class HubExcess:
    """The sums over hubs from which the excess is read, for every two of some variables.

    A regression fits a share of each hub's factor by chance: its leverage. The residuals then load on the factor by
    less, so the hub's size is reduced by that share, as in the HC2 variance of a regression.

    ``padded`` has the residual features, with 0 outside the mask ``rows``. ``covariance`` is that of its columns.
    """

    def __init__(
        self,
        hubs: Hubs,
        leverages: np.ndarray,
        padded: np.ndarray,
        rows: np.ndarray,
        covariance: np.ndarray,
        outer: OuterProducts,
    ) -> None:
        self._outer = outer
        in_use = rows.astype(padded.dtype)
        sizes = product(hubs.shares, in_use)
        squared_norms = (sizes**2 - product(squared(hubs.shares), in_use)) * (1 - leverages) ** 2
        is_used = squared_norms > _SMALLEST_NORM
        inverse_norms = np.sqrt(reciprocal_or_zero(squared_norms * is_used))
        residual_sizes = sizes * (1 - leverages) * is_used
        covariances = covariance[outer.first, outer.second]

        def projections(chunk: slice) -> np.ndarray:
            sums = band(hubs.loadings, chunk) @ padded
            centred = outer.of(sums) - np.outer(covariances, residual_sizes[chunk]).T
            return centred * inverse_norms[chunk, None]

        self._within = gram_over_rows(projections, len(sizes))

        scales = np.sqrt(reciprocal_or_zero(residual_sizes)).astype(padded.dtype)
        self._between = sums_over_ties(hubs.tie_ends, product(hubs.shares, padded) * scales[:, None])

    def within(self, x: slice, y: slice) -> np.ndarray:
        """The excess from rows that share a hub's value: the sum over hubs of ``kron(F'QF, H'QH) / |Q|^2``.

        A hub with loadings ``l`` has the covariance pattern ``Q``, which is ``ll'`` without its diagonal. ``F'QF`` is
        taken as ``F'll'F`` less its mean for independent rows, ``|l|^2 cov(F)``.
        """
        return self._outer.kronecker_sum(self._within, x, y)

    def between(self, x: slice, y: slice) -> np.ndarray:
        """Each cross-product's variance from hubs that are tied to each other, as in a dense core.

        A hub's part of a cross-product is its size times the two features' means there, weighted by the rows' shares.
        This is the network HAC sum (Kojevnikov et al. 2021) of those parts over the ties between hubs.
        """
        return np.maximum(self._between[x, y].ravel(), 0)
