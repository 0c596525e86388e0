"""What time adds to a question about effects: lagged regressors, the risk set, and a unit's own rows being alike."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from relpipe.data.dataset import Dataset
from relpipe.data.panel import Panel
from relpipe.effects.sample import Sample
from relpipe.relational.paths import Path, Variable
from relpipe.stats.graph_operator import GraphOperator
from relpipe.stats.groups import indicator_matrix
from relpipe.stats.transforms import numbered


def stays_with_unit(data: Dataset, path: Path) -> bool:
    """Whether a path crosses no tie, and so leads to the unit's own rows."""
    return all(data.schema.relationships[step.relationship].temporal for step in path.steps)


def keep_periods(sample: Sample, data: Dataset, outcome: Variable, regressors: list[Variable]) -> None:
    """Keep the rows that have the past which the regressors read and, if the outcome is an adoption, are at risk."""
    item = outcome.path.base
    panel = data.skeleton.panels[item]
    for path in dict.fromkeys(variable.path for variable in regressors):
        own_past = [
            path.prefix(hops) for hops in range(2, path.hops + 1, 2) if stays_with_unit(data, path.prefix(hops))
        ]
        if own_past:
            sample.leave_out(data.skeleton.counts(own_past[-1]) == 0, "no row in the earlier period that is read")
    if panel.adoption == outcome.name:
        has_adopted = data.tables[item][outcome.name].values == 1
        adopted_in = np.full(panel.units.max() + 1, np.inf)
        np.minimum.at(adopted_in, panel.units[has_adopted], panel.periods[has_adopted])
        sample.leave_out(panel.periods > adopted_in[panel.units], "adopted earlier, and so no longer at risk")


def of_rows(panel: Panel, rows: np.ndarray) -> Panel:
    """The panel of some rows, whose units are numbered anew. The periods keep their numbers."""
    return replace(panel, units=numbered(panel.units[rows]), periods=panel.periods[rows])


def own_rows(panel: Panel) -> list[sparse.csr_array]:
    """Loadings, groups by rows, of noise that lasts for all of a unit's rows, and of noise that changes slowly.

    The slow noise is in Haar wavelets over 4, 8, 16, ... periods, which nearly decorrelate any stationary series. They
    sum to 0 within a unit, so serial noise says nothing of how far the units' means differ.
    """
    loadings = [indicator_matrix(panel.units)]
    periods = int(panel.periods.max()) + 1
    half = 2
    while half < periods:
        runs = numbered(panel.units * periods + panel.periods // (2 * half))
        is_late = panel.periods // half % 2
        wavelets = is_late - (np.bincount(runs, is_late) / np.bincount(runs))[runs]
        if wavelets.any():
            loadings.append(sparse.csr_array(indicator_matrix(runs) * wavelets))
        half *= 2
    return loadings


def graph_between(loadings: sparse.csr_array, graph: GraphOperator, rows: np.ndarray) -> GraphOperator:
    """The graph between the groups of one of ``own_rows``, which have the ties and the parents of their rows.

    ``graph`` has ties within periods only, and ``rows`` marks those of its rows that the loadings are on. Noise that
    diffuses between these groups has a covariance that is the product of a serial one and one along the ties.
    """
    members = (loadings != 0) @ sparse.eye_array(graph.size, format="csr")[rows]
    ties = None if graph.ties is None else sparse.csr_array(members @ graph.ties @ members.T)
    return GraphOperator(members.shape[0], ties, [members @ parents for parents in graph.memberships])
