"""The variance of estimates ``weights' y`` when the noise is dependent along a graph or within groups.

The noise's covariance is taken to be a non-negative sum of kernels, ``sum_l c_l K_l``. The coefficients match the
residuals' quadratic forms ``e' K_m e`` to their expectations ``sum_l tr(K_m M K_l M) c_l``, where ``M = I - H``. This
is minimum-norm quadratic estimation (MINQUE) with white noise as its prior, with traces from random probes.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from relpipe.stats.columns import Columns, Rows, computed, half_precision, mapped
from relpipe.stats.covariance_kernels import NEIGHBOURS, Diffusion, group_diagonal, signs
from relpipe.stats.non_negative import non_negative_least_squares
from relpipe.stats.sandwich import ABSORBED, Smoother, Variance, unit_sandwich
from relpipe.stats.sparse_matrices import product, reciprocal_or_zero, squared, without_stored_ones
from relpipe.stats.tall_matrices import gram_matrix
from relpipe.stats.threads import stack_over_rows, sum_over_rows

# p probes add 1/p to the variance of the fitted components. Small data can afford more of them.
_FEWEST_PROBES, _MOST_PROBES, _PROBE_CELLS = 4, 16, 16_000
# If the weights are smoother than a kernel, doubling its steps raises their mass over that of white noise by at least
# the root of 2, the rate on a line. If they are not, it raises nothing. This lies halfway between.
_LEAST_GROWTH = 2**0.25
# Design effects leave out the axes with less than this share of any estimate's weights. It saves time and memory.
_LEAST_AXIS = 1e-3


class Dependence(NamedTuple):
    """How units may covary. ``rows`` marks them among the graph's rows; ``groups`` are loadings, groups by units.

    Each of the ``tied_groups`` is the loadings of groups that do not overlap, and a diffusion between those groups.
    """

    diffusion: Diffusion | None
    rows: np.ndarray
    groups: Sequence[sparse.csr_array]
    tied_groups: Sequence[tuple[sparse.csr_array, Diffusion]] = ()


class _Kernel(NamedTuple):
    """A kernel's products with the probes, a column each, and its quadratic forms in the residual and in the weights.

    The first two have the diagonal set to its mean, so that unequal variances are not taken for dependence.
    """

    times_probes: list[Columns]
    of_residual: float
    of_weights: np.ndarray
    diagonal_of_weights: np.ndarray
    mean_diagonal: float


def dependent_variance(
    weights: np.ndarray, residual: np.ndarray, smoother: Smoother, dependence: Dependence, scales: np.ndarray
) -> Variance:
    """HC2, times the factor by which the fitted dependence raises the variance over that under independence.

    ``scales`` multiply the rows of every kernel, as the roots of a regression's weights multiply its noise.
    """
    independent = unit_sandwich(weights, residual, 1 - smoother.leverage(), scales)
    if not (residual * scales).any():
        return independent
    kernels = _kernels(weights, residual, smoother, dependence, scales)
    if len(kernels) == 1:
        return independent

    traces = _traces(kernels, smoother, scales)
    # The ridge is far below any visible kernel. It leaves no degrees of freedom to an estimate on an absorbed one.
    traces[np.diag_indices_from(traces)] += 1e-9 * (traces.diagonal() + traces[0, 0])
    root = linalg.cholesky(traces, lower=True)
    moments = np.array([kernel.of_residual for kernel in kernels])
    components = non_negative_least_squares(root.T, linalg.solve_triangular(root, moments / moments[0], lower=True))

    per_length = reciprocal_or_zero(kernels[0].of_weights)
    loads = np.array([kernel.of_weights for kernel in kernels]) * per_length
    diagonal_loads = np.array([kernel.diagonal_of_weights for kernel in kernels]) * per_length
    mean_diagonals = np.array([kernel.mean_diagonal for kernel in kernels])
    design_effect = components @ loads * reciprocal_or_zero(components @ diagonal_loads)
    # A fit absorbs more of dependent noise than HC2 allows for. This is the fitted variance over the residuals'.
    inflation = design_effect * (components @ mean_diagonals) * traces[0, 0]
    levelled_loads = loads - diagonal_loads + mean_diagonals[:, None]
    # Half the squared coefficient of variation of the fitted variance. The first term, the identity's, is in HC2's.
    doubt = np.sum(linalg.solve_triangular(root, levelled_loads, lower=True)[1:] ** 2, axis=0)
    degrees_of_freedom = 1 / (doubt + 1 / independent.degrees_of_freedom)
    variance = np.where(degrees_of_freedom > ABSORBED, independent.variance * inflation, np.nan)
    return Variance(variance, np.maximum(degrees_of_freedom, 1))


def _traces(kernels: list[_Kernel], smoother: Smoother, scales: np.ndarray) -> np.ndarray:
    """``tr(K_m M K_l M)`` for each pair of kernels."""

    def products(probe: int, rows: Rows) -> np.ndarray:
        return (np.array([kernel.times_probes[probe][rows][:, 0] for kernel in kernels]) * scales[rows]).T

    count = len(kernels[0].times_probes)
    return smoother.residual_gram([computed(partial(products, probe), len(scales)) for probe in range(count)]) / count


def _kernels(
    weights: np.ndarray, residual: np.ndarray, smoother: Smoother, dependence: Dependence, scales: np.ndarray
) -> list[_Kernel]:
    """The identity, the groups' kernels, and diffusions over as many steps as the weights are smooth."""
    count = int(np.clip(_PROBE_CELLS // len(residual), _FEWEST_PROBES, _MOST_PROBES))
    probes = (smoother.residualise(signs(len(residual), count, stream=1)).T * scales).astype(np.float32, order="C")
    to_axes, coordinates = _principal_axes(weights)
    length = np.linalg.norm(residual)

    def scaled(rows: Rows) -> np.ndarray:
        others = np.column_stack([residual[rows] / length, weights[rows] @ to_axes]) * scales[rows, None]
        return np.hstack([probes.T[rows], others], dtype=np.float32)

    columns = computed(scaled, len(residual))

    def forms(factors: Columns, diagonal: np.ndarray | None = None) -> np.ndarray:
        """Weighted sums of squares, for the residual and then for each estimate's weights."""

        def of_chunk(rows: slice) -> np.ndarray:
            chunk = factors[rows][:, count:].astype(float)
            return chunk.T @ (chunk if diagonal is None else chunk * diagonal[rows, None])

        gram = sum_over_rows(of_chunk, len(factors))
        return np.append(gram[0, 0], np.sum(coordinates * (gram[1:, 1:] @ coordinates), axis=0))

    def levelled(times_probes: np.ndarray, squares: np.ndarray, diagonal: np.ndarray) -> _Kernel:
        mean, on_diagonal = float(diagonal.mean()), forms(columns, diagonal)
        uneven = diagonal - mean
        by_probe = [half_precision((full - uneven * probe)[:, None]) for full, probe in zip(times_probes.T, probes)]
        return _Kernel(by_probe, squares[0] - on_diagonal[0] + mean * plain[0], squares[1:], on_diagonal[1:], mean)

    def summed(members: sparse.csr_array) -> np.ndarray:
        return product(members, stack_over_rows(columns.__getitem__, len(columns)))

    plain = forms(columns)
    kernels = [_Kernel(list(probes[:, :, None]), plain[0], plain[1:], plain[1:], 1.0)]
    for members in dependence.groups:
        sums = summed(members)
        kernels.append(levelled(members.T @ sums[:, :count], forms(sums), group_diagonal(members)))
    for members, diffusion in _diffusions(dependence):
        sums = summed(members)
        if np.all(forms(sums) <= ABSORBED * plain):
            continue  # fixed effects take in this noise
        last_mass = np.zeros(weights.shape[1])
        ladder = diffusion.ladder(sums)
        del sums  # on millions of rows, each array is let go as soon as it has served
        for steps, gathered in ladder:
            squares = forms(gathered)
            of_probes = np.asarray(mapped(itemgetter(np.s_[:, :count]), gathered))
            del gathered
            probes_mass = max(np.sum(of_probes**2, dtype=float), 1e-300)
            diagonal = squared(members).T @ diffusion.diagonal(steps)
            kernels.append(levelled(members.T @ diffusion.spread(of_probes, steps), squares, diagonal))
            del of_probes, diagonal
            if steps == NEIGHBOURS:
                continue
            mass = squares[1:] / probes_mass
            if np.all(mass <= _LEAST_GROWTH * last_mass):
                break
            last_mass = mass
    return kernels


def _diffusions(dependence: Dependence) -> list[tuple[sparse.csr_array, Diffusion]]:
    """Each diffusion, after the loadings of its graph's nodes on the units."""
    diffusions = list(dependence.tied_groups)
    if dependence.diffusion is not None:
        every_row = sparse.eye_array(len(dependence.rows), format="csr", dtype=np.float32)
        diffusions.append((without_stored_ones(every_row[:, dependence.rows]), dependence.diffusion))
    return [(members.astype(np.float32, copy=False), diffusion) for members, diffusion in diffusions]


def _principal_axes(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The map from the weights to orthonormal axes, and the coordinates of each column scaled to unit length."""
    gram = gram_matrix([weights])
    inverse_lengths = reciprocal_or_zero(np.sqrt(gram.diagonal()))
    values, vectors = np.linalg.eigh(gram * np.outer(inverse_lengths, inverse_lengths))
    is_kept = values > _LEAST_AXIS
    roots, vectors = np.sqrt(values[is_kept]), vectors[:, is_kept]
    return inverse_lengths[:, None] * vectors / roots, (vectors * roots).T
