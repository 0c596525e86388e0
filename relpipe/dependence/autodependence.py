"""Testing whether an attribute depends on itself along ties."""

from __future__ import annotations

import numpy as np

from relpipe.data.dataset import Dataset
from relpipe.data.numerics import single_threaded
from relpipe.data.row_graph import row_graph
from relpipe.dependence.features import Features, usable_rows
from relpipe.dependence.result import DependenceResult, left_out
from relpipe.dependence.tails import monte_carlo_pvalue, quadratic_form_pvalue
from relpipe.errors import InputError
from relpipe.relational.notation import VariableLike, parse_variable
from relpipe.relational.paths import Variable

_PERMUTED_ROWS = 2_000
_FEW_DRAWS = 20


@single_threaded
def autodependence_test(data: Dataset, x: VariableLike, *, draws: int = 999, seed: int = 0) -> DependenceResult:
    """Test the null that the values are exchangeable over rows, against linked rows being alike or unlike.

    For ``"friend.x"`` the link is that path; for ``"x"`` it is every tie and shared parent. The statistic is a kernel
    form of Moran's I. Its null comes from node permutations, on large tables through a few that fix its scale.
    """
    variable = parse_variable(data.schema, x)
    path = variable.path
    if path.terminal != path.base:
        raise InputError(f"autodependence needs a path that returns to {path.base!r}, unlike {variable}")
    own = Features(data, Variable(path.prefix(0), variable.name))
    graph = row_graph(data.skeleton, path.base)
    if graph.is_empty:
        raise InputError(f"no two rows of {path.base!r} are linked, so {variable} cannot depend on itself")
    rows = usable_rows(own, own, [])
    features, rng = own.tested[rows], np.random.default_rng(seed)

    def agreement(values: np.ndarray) -> np.ndarray:
        full = np.zeros((len(rows), values.shape[1]))
        full[rows] = values
        products = full.T @ (data.skeleton.means(path, full, 0) if path.hops else graph.walk(full))
        return (products + products.T) / (2 * len(values))

    statistic, pvalue = 0.0, 1.0
    if features.size:
        exact = len(rows) <= _PERMUTED_ROWS
        all_of = np.array(
            [agreement(features)]
            + [agreement(rng.permutation(features)) for _ in range(draws if exact else _FEW_DRAWS)]
        )
        all_of -= all_of[int(not exact) :].mean(axis=0)
        sizes = np.sum(all_of**2, axis=(1, 2))
        statistic = float(sizes[0])
        pvalue = monte_carlo_pvalue(statistic, sizes[1:]) if exact else _scaled_pvalue(all_of, features)
    return DependenceResult(
        statistic, pvalue, str(own.variable), str(variable), (), "autodependence", int(rows.sum()), left_out(rows)
    )


def _scaled_pvalue(agreements: np.ndarray, features: np.ndarray) -> float:
    """Under the null, entry (a, b) is normal with a variance that is the product of the features' times one
    constant.
    """
    variances = features.var(axis=0)
    shape = np.outer(variances, variances) * (1 + np.eye(len(variances)))
    first, second = np.triu_indices(len(variances))
    draws = len(agreements) - 1
    freedom = (draws - 1) * len(first)
    constant = np.sum(agreements[1:, first, second] ** 2 / shape[first, second]) / freedom
    weights = shape[first, second] * np.where(first == second, 1, 2) * constant * (1 + 1 / draws) * (1 + 3 / freedom)
    return quadratic_form_pvalue(float(np.sum(agreements[0] ** 2)), np.diag(weights))
