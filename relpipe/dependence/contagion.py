"""Whether contagion alone can explain the likeness of tied units, after Wu and Bhattacharya (2025).

Under their model of contagion, a Markov random field, a unit is independent of those two ties away given its peers.
Under hidden causes it is not. They test this on the few units that are six ties apart. We use all the units, in a score
test of Besag's (1975) pseudo-likelihood whose variance allows for the overlap of their neighbourhoods.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse, special

from relpipe.data.dataset import Dataset
from relpipe.data.row_graph import row_graph
from relpipe.data.skeleton import MAX_WALKS
from relpipe.dependence.result import NO_EVIDENCE, DependenceResult, Significance
from relpipe.errors import InputError, LimitError
from relpipe.options import as_list
from relpipe.relational.notation import VariableLike, parse_variables
from relpipe.relational.paths import Variable
from relpipe.relational.separation import Variables
from relpipe.stats.bases import radial_basis
from relpipe.stats.linear_algebra import TINY, orthonormaliser
from relpipe.stats.logistic import logistic_coefficients
from relpipe.stats.pvalues import two_sided_pvalue
from relpipe.stats.sparse_matrices import entries_per_row, reciprocal_or_zero, scale_rows_and_columns
from relpipe.stats.tall_matrices import column_count, residualise
from relpipe.stats.threads import single_threaded
from relpipe.stats.transforms import is_constant, levels_if_few, standardise, winsorise

_ROWS_PER_TERM = 10  # the fewest on which the normal approximation is trusted; a convention
_KNOTS = 5  # of the curve in a unit's own value of a condition
_NEWTON_STEPS = 12
_ROUNDING = 1e-12  # a ridge that only keeps the information matrix invertible


@single_threaded
def contagion_test(data: Dataset, y: VariableLike, given: Variables | None = ()) -> DependenceResult:
    """Test whether contagion alone explains why tied units are alike in ``y``. A small p-value says that it does not.

    Contagion here means that each unit responds to its peers' values until they settle, so that its peers screen it
    off from everyone else. A simultaneous autoregression, whose noise is drawn once, is not of that kind.

    Parameters
    ----------
    data
        The dataset. All the ties among the units of ``y`` count, in either direction.
    y
        A number or a yes/no column of the units.
    given
        Columns of the units that cause ``y``. The values of their peers, and of those two ties away, are used too.

    Returns
    -------
    DependenceResult
        ``statistic`` is a z score. A unit is left out, and counted, if it or a peer has a missing value.

    References
    ----------
    Wu and Bhattacharya (2025). Network causal effect estimation in graphical models of contagion and latent
    confounding. Conference on Causal Learning and Reasoning.

    Examples
    --------
    >>> import numpy as np
    >>> from relpipe.simulate.graphs import small_world
    >>> from relpipe.simulate.layers import layers
    >>> rng = np.random.default_rng(0)
    >>> contagion_test(layers(small_world(rng, nodes=5000, degree=2), rng, mechanism="hidden"), "c").pvalue < 0.01
    True
    """
    (outcome,), conditions = parse_variables(data.schema, y, as_list(given or ()))
    ties = _ties(data, outcome, conditions)
    values = data.tables[outcome.path.base][outcome.name]
    columns = [data.matrix(outcome), *(data.matrix(variable) for variable in sorted(set(conditions)))]
    if columns[0].shape[1] > 1:
        raise InputError(f"{outcome} has {len(values.levels)} categories. Test one of them, as a derived yes/no column")
    is_missing = np.isnan(np.hstack(columns)).any(axis=1)
    rows = ~is_missing & (ties @ is_missing.astype(float) == 0) & (entries_per_row(ties) > 0)
    statistic, pvalue = _score_test(ties, columns, rows)
    note = ""
    if not rows.all():
        note = f"{np.sum(~rows):,} of {len(rows):,} units were left out: no peer, or a missing value within one tie."
    return DependenceResult(
        statistic=statistic,
        pvalue=pvalue,
        x=str(outcome),
        y="the same, two ties away",
        given=tuple(map(str, conditions)),
        method="contagion",
        n=int(rows.sum()),
        note=note,
    )


def _ties(data: Dataset, outcome: Variable, conditions: list[Variable]) -> sparse.csr_array:
    item = outcome.path.base
    if outcome in conditions or any(variable.path.hops for variable in (outcome, *conditions)):
        raise InputError("y and the conditions must be different columns of the units themselves")
    if item in data.skeleton.panels:
        raise InputError(f"{item!r} has waves, so estimate the effect of the peers' previous {outcome.name} instead")
    ties = row_graph(data.skeleton, item).ties
    if ties is None:
        raise InputError(f"no relationship ties {item!r} to itself, so nothing can spread")
    if (walks := np.sum(entries_per_row(ties) ** 2.0)) > MAX_WALKS:
        raise LimitError(f"there are {walks:,.0f} walks of two ties, past the limit of {MAX_WALKS:,}")
    return sparse.csr_array(ties)


def _score_test(ties: sparse.csr_array, columns: list[np.ndarray], rows: np.ndarray) -> Significance:
    """``columns`` has y and then each condition. The score is that of a term for the values two ties away."""
    degrees = ties.sum(axis=1)
    normalised = scale_rows_and_columns(ties, reciprocal_or_zero(np.sqrt(degrees)))
    two_ties = _at_two_ties(normalised)
    outcome, *conditions = (np.nan_to_num(column - np.nanmean(column, axis=0)) for column in columns)

    def peers_terms(column: np.ndarray) -> list[np.ndarray]:
        sums = ties @ column
        return [sums, sums * reciprocal_or_zero(degrees)[:, None], normalised @ column]

    terms = [np.column_stack([degrees, np.log1p(degrees), normalised.sum(axis=1), two_ties.sum(axis=1)])]
    for column in conditions:
        terms += [column, *peers_terms(column), two_ties @ column]
        if column.shape[1] == 1 and levels_if_few(column[:, 0], _KNOTS) is None:
            terms.append(radial_basis(winsorise(column[:, 0]), _KNOTS))
    width = column_count([*terms, *peers_terms(outcome)])
    if rows.sum() < _ROWS_PER_TERM * width:
        raise InputError(f"{rows.sum():,} units are too few for the {width} terms of the test")
    without_contagion = np.column_stack([np.ones(rows.sum()), standardise(np.hstack(terms)[rows])])
    design = np.hstack([without_contagion, standardise(np.hstack(peers_terms(outcome))[rows])])
    two_ties_away = (two_ties @ outcome)[rows, 0]
    if is_constant(outcome[rows]) or is_constant(two_ties_away):
        return NO_EVIDENCE

    residual, weights, scale = _fit(design @ orthonormaliser(design.T @ design), outcome[rows, 0])
    roots = np.sqrt(weights)
    added = two_ties_away - design @ np.linalg.lstsq(design * roots[:, None], two_ties_away * roots, rcond=None)[0]
    scores = residual * added
    # Two units' scores covary only if each one's value is in the other's score. Two ties apart, that covariance is
    # the product of their variances and of the weights that they give each other.
    squares = (residual * scale) ** 2
    own = scores @ scores
    of_peers = scores @ ((ties[rows][:, rows] > 0) @ scores)
    two_ties = two_ties[rows][:, rows]
    at_two_ties = residual**2 @ (two_ties.power(2) @ squares)
    statistic = float(scores.sum() / np.sqrt(max(own + of_peers, 0) + at_two_ties))
    unexplained = residualise(outcome[rows], without_contagion).values[:, 0]
    below, above = _expected_scores(unexplained, normalised[rows][:, rows], two_ties)
    return Significance(statistic, two_sided_pvalue(statistic, np.hypot(1, below), np.hypot(1, above)))


def _expected_scores(residual: np.ndarray, normalised: sparse.csr_array, two_ties: sparse.csr_array) -> np.ndarray:
    """The sizes of the z score if hidden causes of either kind made all the likeness of tied units' residuals.

    A cause on each tie gives correlations ``c S`` there and none further, and so partial correlations ``-c^2 S^2`` at
    two ties. A smooth trait keeps a tie's correlation ``r`` at two ties, and d peers leave ``r / (1 + d r)`` of it.
    Both come from the likeness at one tie, to which the score is orthogonal, so they do not change its level.
    """
    likeness = abs(residual @ (normalised @ residual)) / max(np.mean(residual**2), TINY)
    coefficient = likeness / max(normalised.power(2).sum(), TINY)
    correlation = likeness / max(normalised.sum(), TINY)
    mean_degree = normalised.nnz / len(residual)
    squares = two_ties.power(2).sum()
    scores = np.array([coefficient**2 * squares, correlation / (1 + mean_degree * correlation) * two_ties.sum()])
    return scores / np.sqrt(2 * squares + TINY)


def _at_two_ties(normalised: sparse.csr_array) -> sparse.csr_array:
    """``S^2`` on the pairs that are exactly two ties apart. Weak hidden causes leave partial correlations like it."""
    walks = normalised @ normalised
    is_nearer = (normalised + sparse.eye_array(normalised.shape[0])) > 0
    return sparse.csr_array(walks - walks.multiply(is_nearer))


def _fit(design: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The residuals, the fit's weights, and the outcome's step for each unit of the residuals.

    The regression is logistic for an outcome with two values, and else linear. The design's columns are orthonormal.
    """
    if levels_if_few(outcome, 2) is None:
        return outcome - design @ (outcome @ design), np.ones(len(outcome)), 1.0
    events = 1.0 * (outcome > outcome.min())
    coefficients = logistic_coefficients(design, events, ridge=_ROUNDING, most_steps=_NEWTON_STEPS, tolerance=0)
    chances = special.expit(design @ coefficients)
    return events - chances, chances * (1 - chances), float(np.ptp(outcome))
