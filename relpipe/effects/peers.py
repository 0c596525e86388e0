"""Means over all of a unit's peers, when some of them are known to exist but have no value.

The mean over the known peers alone is the true mean plus sampling error, which shrinks its coefficient in a
regression. Its expectation given what is known does not, if the response is linear. That is regression calibration.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from relpipe.data.dataset import Dataset
from relpipe.data.skeleton import UNKNOWN, Skeleton
from relpipe.errors import counted
from relpipe.relational.paths import Path, Variable

_MOST_LISTED_PEERS = 100  # for the average unit; a limit on memory


def mean_over_peers(data: Dataset, path: Path, values: np.ndarray, covariates: Sequence[str] = ()) -> np.ndarray:
    """The weighted mean of each column over each unit's peers, with each unknown value replaced by its prediction.

    A peer is predicted from its ``covariates``, the unit's own value and the unit's known peers. The mean is NaN
    for a unit with no known peer.
    """
    skeleton, table = data.skeleton, data.tables[path.terminal]
    if not np.isnan(values).any() and not _weight_without_row(skeleton, path).any():
        return skeleton.means(path, values)
    columns = [table[name].as_matrix(name) for name in sorted(covariates) if name in table]
    traits = np.hstack(columns) if columns else None
    return np.column_stack([_calibrated_mean(skeleton, path, column, traits) for column in values.T])


def peer_counts(skeleton: Skeleton, path: Path) -> np.ndarray:
    """The number of each unit's peers, or their total weight, those with unknown ids included."""
    return skeleton.counts(path) + _weight_without_row(skeleton, path)


def are_listable(skeleton: Skeleton, path: Path) -> bool:
    """Whether the pairs of a unit and a peer take memory in proportion to the data. Those in large groups do not."""
    return path.hops <= 2 or skeleton.counts(path).mean() <= _MOST_LISTED_PEERS


def unknown_peer_notes(data: Dataset, variable: Variable, rows: np.ndarray) -> list[str]:
    """A note that counts the units in ``rows`` for which some peer's value of the variable was predicted."""
    skeleton, path = data.skeleton, variable.path
    values = data.tables[path.terminal][variable.name].values
    unknown = skeleton.sums(path, np.isnan(values).astype(float)) + _weight_without_row(skeleton, path)
    affected = int(np.count_nonzero(unknown[rows]))
    if not affected:
        return []
    share = unknown[rows].sum() / peer_counts(skeleton, path)[rows].sum()
    return [
        f"{counted(affected, 'unit has', 'units have')} peers whose [{path.terminal}].{variable.name} is unknown "
        f"({100 * share:.3g}% of all peers). Exposure counts those peers at their predicted value. That assumes that "
        "they are missing at random, and it flattens any curve or threshold in the response."
    ]


def _weight_without_row(skeleton: Skeleton, path: Path) -> np.ndarray:
    """The total weight of each unit's ties to unknown ids. Only a path across one relationship can count them."""
    size = skeleton.sizes[path.base]
    if path.hops != 2 or not path.steps[0].to_tie:
        return np.zeros(size)

    def total() -> np.ndarray:
        ties = skeleton.ties[path.steps[0].relationship]
        if min(rows.min(initial=0) for rows in ties.rows) > UNKNOWN:
            return np.broadcast_to(0.0, size)
        weights = np.zeros(size)
        for end in ties.ends(path.steps[0]):
            is_open = (ties.rows[end] != UNKNOWN) & (ties.rows[1 - end] == UNKNOWN)
            weights += np.bincount(
                ties.rows[end][is_open], None if ties.weights is None else ties.weights[is_open], size
            )
        return weights

    return skeleton.once(("weight without row", path), total)


def _calibrated_mean(skeleton: Skeleton, path: Path, values: np.ndarray, traits: np.ndarray | None) -> np.ndarray:
    is_known = ~np.isnan(values)
    known_weight = skeleton.sums(path, is_known.astype(float))
    has_known = known_weight > 0
    means = np.full(len(known_weight), np.nan)
    if not has_known.any():
        return means
    centre = values[is_known].mean()
    expected = np.zeros(len(values)) if traits is None else _fitted_on_traits(values - centre, traits)
    residual = values - centre - expected
    unknown_weight = skeleton.sums(path, (~is_known).astype(float)) + _weight_without_row(skeleton, path)
    total = skeleton.sums(path, np.where(is_known, values - centre, expected))[has_known]
    total += unknown_weight[has_known] * _expected_residual(skeleton, path, residual, has_known)
    means[has_known] = centre + total / peer_counts(skeleton, path)[has_known]
    # Rounding or a linear prediction must not carry a share past 0 or 1.
    return np.clip(means, values[is_known].min(), values[is_known].max())


def _fitted_on_traits(centred: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """The least-squares prediction of centred values. A missing trait is taken at its mean."""
    is_known = ~np.isnan(centred)
    design = np.ma.masked_invalid(traits)
    scaled = ((design - design[is_known].mean(axis=0)) / design[is_known].std(axis=0)).filled(0)
    return scaled @ np.linalg.lstsq(scaled[is_known], centred[is_known], rcond=None)[0]


def _expected_residual(skeleton: Skeleton, path: Path, residual: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The best linear prediction of an unknown peer's residual, for each of the units.

    A peer's residual is a multiple of the unit's own, plus an effect that all the unit's peers share, plus noise. The
    multiple and the shared variance are estimated by moments, from the known peers. Each is kept only if Schwarz's
    criterion prefers it to 0, since its error is multiplied by the number of unknown peers.
    """
    is_known = ~np.isnan(residual)
    filled = np.nan_to_num(residual)
    powers = np.column_stack([is_known, filled, filled**2])
    weight, total, squares = skeleton.sums(path, powers)[units].T
    by_squared_weight = (
        skeleton.terminal_sets(path).power(2) @ powers if path.hops <= 2 else skeleton.sums(path, powers)
    )
    weight_2, total_2, squares_2 = by_squared_weight[units].T

    from_own = np.zeros(len(weight))
    if path.base == path.terminal:
        own = filled[units]
        # A mutual tie gives the same product at both of its ends, which doubles the variance of their sum.
        from_own = own * _ratio_if_supported(own * total, own**2 * weight, repeats=2)
    deviation = total - from_own * weight
    variance = np.sum(squares - 2 * from_own * total + from_own**2 * weight) / weight.sum()
    pair_products = deviation**2 - (squares_2 - 2 * from_own * total_2 + from_own**2 * weight_2)
    shared = np.clip(_ratio_if_supported(pair_products, weight**2 - weight_2), 0, max(variance, 0))
    if not shared:
        return from_own
    reliability = shared / (shared + (variance - shared) * weight_2 / weight**2)
    return from_own + reliability * deviation / weight


def _ratio_if_supported(numerators: np.ndarray, denominators: np.ndarray, repeats: int = 1) -> float:
    """The ratio of two sums, or 0 if its squared z statistic is below the log of the number of terms."""
    if denominators.sum() <= 0:
        return 0.0
    ratio = numerators.sum() / denominators.sum()
    variance = repeats * np.sum((numerators - ratio * denominators) ** 2)
    return float(ratio) if numerators.sum() ** 2 > np.log(len(numerators)) * variance else 0.0
