"""Testing whether an attribute depends on itself along ties."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from relpipe.data.dataset import Dataset
from relpipe.data.numerics import single_threaded
from relpipe.data.row_graph import row_graph
from relpipe.data.skeleton import Skeleton
from relpipe.dependence.features import Features, usable_rows
from relpipe.dependence.result import DependenceResult, left_out
from relpipe.dependence.tails import monte_carlo_pvalue
from relpipe.errors import InputError
from relpipe.relational.notation import VariableLike, parse_variable
from relpipe.relational.paths import Path, Variable

_PERMUTED_ROWS = 2_000
_PROBED_RANK = 1_000  # probes times the operator's rank; its size is then known to about 2%
_WISHART_DRAWS = 9_999


class Links(NamedTuple):
    """``W``, which averages over each row's linked rows; its transpose; and its diagonal."""

    average: Callable[[np.ndarray], np.ndarray]
    spread: Callable[[np.ndarray], np.ndarray]
    returns: np.ndarray


@single_threaded
def autodependence_test(data: Dataset, x: VariableLike, *, draws: int = 999, seed: int = 0) -> DependenceResult:
    """Test the null that the values are exchangeable over rows, against linked rows being alike or unlike.

    For ``"friend.x"`` the link is that path; for ``"x"`` it is every tie and shared parent. The statistic is a kernel
    form of Moran's I. Its null comes from node permutations or, on large tables, from a match to their cumulants.
    """
    variable = parse_variable(data.schema, x)
    path = variable.path
    if path.terminal != path.base:
        raise InputError(f"autodependence needs a path that returns to {path.base!r}, unlike {variable}")
    own = Features(data, Variable(path.prefix(0), variable.name))
    if row_graph(data.skeleton, path.base).is_empty:
        raise InputError(f"no two rows of {path.base!r} are linked, so {variable} cannot depend on itself")
    rows, links = usable_rows(own, own, []), _links(data.skeleton, path)
    features, rng = own.tested[rows], np.random.default_rng(seed)

    def agreement(values: np.ndarray) -> np.ndarray:
        full = np.zeros((len(rows), values.shape[1]))
        full[rows] = values
        products = full.T @ links.average(full) - (full.T * links.returns) @ full
        return (products + products.T) / (2 * len(values))

    statistic, pvalue = 0.0, 1.0
    if features.size:
        kurtosis = np.mean(np.square(np.einsum("ij,ij->i", features, features)))
        # A rare value meets itself across too few ties for any approximation.
        if len(features) <= max(_PERMUTED_ROWS, 5 * kurtosis**2):
            null = np.array([agreement(rng.permutation(features)) for _ in range(draws)])
        else:
            null = _matched_null(links, rows, features.T @ features / len(features), rng)
        all_of = np.concatenate([agreement(features)[None], null])
        sizes = np.sum((all_of - all_of.mean(axis=0)) ** 2, axis=(1, 2))
        statistic, pvalue = float(sizes[0]), monte_carlo_pvalue(sizes[0], sizes[1:])
    return DependenceResult(
        statistic, pvalue, str(own.variable), str(variable), (), "autodependence", int(rows.sum()), left_out(rows)
    )


def _links(skeleton: Skeleton, path: Path) -> Links:
    if path.hops:
        counts = np.where(skeleton.counts(path) > 0, skeleton.counts(path), np.inf)
        return Links(
            lambda values: skeleton.means(path, values, 0),
            lambda values: skeleton.spread(path, values / counts),
            np.zeros(len(counts)),
        )
    graph = row_graph(skeleton, path.base)
    degrees = np.where(graph.degrees > 0, graph.degrees, 1)
    return Links(graph.walk, lambda values: degrees * graph.walk(values / degrees), graph.returns)


def _matched_null(links: Links, rows: np.ndarray, covariance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws of the agreement ``F'MF / n``, from the Wishart distribution that has its first three cumulants.

    With many small neighbourhoods that is close to normal. With a few large groups it is far from it.
    """
    count = int(rows.sum())

    def symmetric(values: np.ndarray) -> np.ndarray:
        return rows * ((links.average(values) + links.spread(values)) / 2 - links.returns * values)

    def centre(values: np.ndarray) -> np.ndarray:
        return rows * (values - rows @ values / count)

    mean = -symmetric(rows * 1.0).sum() / count / (count - 1)
    powers, probes = np.zeros(3), 0  # the traces of the second to fourth powers of M less its mean eigenvalue
    while not probes or (powers[0] ** 2 < _PROBED_RANK * powers[2] and probes < _PROBED_RANK):
        probe = centre(rng.integers(0, 2, len(rows)) * 2.0 - 1)
        once = centre(symmetric(probe)) - mean * probe
        twice = centre(symmetric(once)) - mean * once
        powers, probes = powers + np.array([once @ once, once @ twice, twice @ twice]), probes + 1
    second, third, _ = powers / probes
    rank = max(second**3 / (third**2 + 1e-8 * second**3 + 1e-300), 1)
    scale = np.copysign(np.sqrt(second / rank), third)
    return (mean * (count - 1) * covariance + scale * _centred_wishart(rank, covariance, rng)) / count


def _centred_wishart(rank: float, covariance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bartlett's decomposition, scaled to keep its variance when a rank below the dimension is rounded down."""
    size = len(covariance)
    freedom = rank if rank >= size else np.floor(rank)
    left = freedom - np.arange(size)
    factor = np.tril(rng.standard_normal((_WISHART_DRAWS, size, size)), -1) * (left > 0)
    factor[:, *np.diag_indices(size)] = np.sqrt(2 * rng.gamma(np.maximum(left, 0) / 2, size=(_WISHART_DRAWS, size)))
    factor = np.linalg.cholesky(covariance) @ factor
    return (factor @ factor.transpose(0, 2, 1) - freedom * covariance) * np.sqrt(rank / freedom)
