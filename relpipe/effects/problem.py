"""A question about effects, turned into the arrays that every estimator reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from relpipe.data.dataset import Dataset
from relpipe.data.panel import Panel
from relpipe.effects import covariates as adjustment
from relpipe.effects import positivity
from relpipe.effects.estimands import Contrast, Scale, Setting
from relpipe.effects.exposure import Exposure
from relpipe.effects.options import EffectsOptions
from relpipe.effects.other_ties import exposure_in
from relpipe.relational.paths import Path, Variable
from relpipe.stats.columns import Columns, standardised
from relpipe.stats.transforms import is_constant


@dataclass
class Problem:
    """Arrays have a row for each unit in use, which ``rows`` marks among all instances of ``item``."""

    question: EffectsOptions
    data: Dataset
    item: str
    rows: np.ndarray
    outcome: np.ndarray
    assignment: np.ndarray  # of everyone who can be treated, in use or not
    observed: Setting
    exposures: list[Exposure]
    variables: list[Variable]
    covariates: list[adjustment.Covariate]
    fixed_effects: list[np.ndarray]
    clusters: list[np.ndarray]  # for each way of clustering, each unit's cluster, numbered from 0
    weights: np.ndarray | None  # survey weights
    contrasts: list[Contrast]
    notes: list[str] = field(default_factory=list)
    scale: Scale = field(default_factory=Scale)
    violations: list[positivity.Violation] = field(default_factory=list)
    panel: Panel | None = None  # of the rows in use

    @property
    def exposure(self) -> Exposure | None:
        """The first exposure."""
        return self.exposures[0] if self.exposures else None

    def by_exposure(self, columns: np.ndarray) -> list[tuple[Exposure, np.ndarray]]:
        """Each exposure with its own columns of a setting's ``share``, or of its dose."""
        width = columns.shape[-1] // max(len(self.exposures), 1)
        return [(part, columns[..., place * width : (place + 1) * width]) for place, part in enumerate(self.exposures)]

    def is_identified(self, contrast: Contrast) -> bool:
        """False if the covariates fix something that the contrast changes."""
        return not any(violation.rules_out(contrast) for violation in self.violations)

    def dose(self, setting: Setting) -> np.ndarray:
        """The exposures in a setting, side by side."""
        doses = [
            exposure_in(setting, exposure).of_share(share, self.rows)
            for exposure, share in self.by_exposure(setting.share)
        ]
        if len(doses) > 1:
            return np.hstack(np.broadcast_arrays(*doses))
        return doses[0] if doses else setting.share

    def treatments(self, setting: Setting) -> np.ndarray:
        """Own treatment and exposure side by side, with a row for each unit."""
        own, dose = setting.own, self.dose(setting)
        columns = np.empty((len(self.outcome), own.shape[1] + dose.shape[1]))
        columns[:, : own.shape[1]] = own
        columns[:, own.shape[1] :] = dose
        return columns

    def differences(self, average: Callable[[Setting], Any]) -> np.ndarray:
        """For each contrast, ``average`` of its treated setting less that of its control."""
        settings = {id(side): side for contrast in self.contrasts for side in (contrast.treated, contrast.control)}
        means = {key: _expectation(average, side) for key, side in settings.items()}
        return np.array([means[id(contrast.treated)] - means[id(contrast.control)] for contrast in self.contrasts])

    def unit_shares(self) -> np.ndarray:
        """Each unit's share of an average over the population."""
        weights = np.ones(len(self.outcome)) if self.weights is None else self.weights
        return weights / weights.sum()

    def average(self, values: np.ndarray) -> np.ndarray:
        return self.unit_shares() @ values

    def covariate_names(self, path: Path | None = None) -> set[str]:
        """The attributes that are adjusted for at the end of a path, by default the units' own."""
        return {variable.name for variable in self.variables if variable.path == (path or Path(self.item))}

    def covariate_matrix(self) -> np.ndarray:
        """A missing value is filled with the mean and marked in a column of its own. Constant columns are left out."""
        columns = [column for _, column in self.covariate_columns()]
        return np.array(columns).reshape(len(columns), len(self.outcome)).T

    def standardised_covariates(self) -> Columns:
        """The columns of that matrix, each with mean 0 and variance 1."""
        return standardised([column for _, column in self.covariate_columns()], len(self.outcome))

    def covariate_is_own(self) -> np.ndarray:
        """For each column of that matrix, whether it is a single value, and no summary of a set."""
        return np.array([not covariate.is_summary for covariate, _ in self.covariate_columns()], dtype=bool)

    def covariate_is_plain(self) -> np.ndarray:
        """For each column of that matrix, whether a printed regression would hold it."""
        return np.array([covariate.plain for covariate, _ in self.covariate_columns()], dtype=bool)

    def covariate_columns(self) -> Iterator[tuple[adjustment.Covariate, np.ndarray]]:
        """Each column of that matrix, with the covariate that it comes from."""
        for covariate in self.covariates:
            missing = np.isnan(covariate.values[:, 0])
            columns = list(covariate.values.T)
            if missing.all():
                continue
            if missing.any():
                columns = [np.where(missing, column[~missing].mean(), column) for column in columns]
                if covariate.plain:
                    columns.append(missing.astype(float))
            yield from ((covariate, column) for column in columns if not is_constant(column))


def _expectation(average: Callable[[Setting], Any], setting: Setting) -> Any:
    """``average`` of a setting or, if its assignment is random, the mean of that over the draws."""
    if setting.draws is None:
        return average(setting)
    return np.mean([average(draw) for draw in setting.draws()], axis=0)
