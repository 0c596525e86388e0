"""Folds for cross-fitting, and the sample of units on which nuisance models are learned."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

FOLDS = 5  # as Chernozhukov et al. (2018) recommend
LEARNING_UNITS = 50_000  # a limit on time: on more units, the nuisance models are learned on a random sample


class Folds(NamedTuple):
    """Each unit's fold, and the units to learn on."""

    labels: np.ndarray
    sample: np.ndarray | slice

    @property
    def number(self) -> int:
        return int(self.labels.max()) + 1

    def own(self, predictions: np.ndarray) -> np.ndarray:
        """From a column of predictions for each fold's model, each unit's prediction by the model that left it out."""
        return predictions[np.arange(len(self.labels)), self.labels]


def draw_folds(size: int, groups: np.ndarray | None, rng: np.random.Generator) -> Folds:
    """Units of one group share noise, so they stay in one fold."""
    groups = np.arange(size) if groups is None else groups
    labels = (rng.permutation(int(groups.max()) + 1) % FOLDS).astype(np.int8)[groups]
    if size <= LEARNING_UNITS:
        return Folds(labels, slice(None))
    return Folds(labels, np.sort(rng.choice(size, LEARNING_UNITS, replace=False)))
