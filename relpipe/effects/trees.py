"""Out-of-fold boosted trees, for what a smooth basis cannot express."""

from __future__ import annotations

from typing import Any

import numpy as np

_FOLDS = 3
_MAX_TRAINING_ROWS = 30_000
QUIET = {"objective": "regression", "verbosity": -1, "num_threads": 1, "force_col_wise": True, "deterministic": True}
_PARAMETERS = {**QUIET, "metric": "l2", "max_bin": 127, "num_leaves": 6, "min_data_in_leaf": 10, "learning_rate": 0.3}


class Trees:
    """The covariates are binned once, and the folds drawn once, for all the targets."""

    def __init__(self, covariates: np.ndarray, seed: int) -> None:
        import lightgbm

        self.lightgbm, self.covariates = lightgbm, covariates
        order = np.random.default_rng(seed).permutation(len(covariates))
        self.folds = [np.sort(order[fold::_FOLDS]) for fold in range(_FOLDS)]
        self.sample = np.sort(order[:_MAX_TRAINING_ROWS])
        self.fold_of_sample = np.argsort(order)[self.sample] % _FOLDS
        self.binned = lightgbm.Dataset(
            covariates[self.sample], np.zeros(len(self.sample)), params=_PARAMETERS
        ).construct()

    def predict(self, target: np.ndarray, rounds: int, start: np.ndarray | None = None) -> np.ndarray:
        """Each fold's predictions from the other folds, stopped when they no longer improve."""
        start = np.zeros(len(target)) if start is None else start
        boosters = [self._booster(target - start, fold) for fold in range(_FOLDS)]
        best, best_round = np.inf, 0
        for turn in range(5, rounds + 1, 5):
            for booster in boosters:
                for _ in range(5):
                    booster.update()
            if (loss := sum(booster.eval_valid()[0][2] for booster in boosters)) > 0.995 * best:
                break
            best, best_round = loss, turn
        result = start.copy()
        for booster, rows in zip(boosters, self.folds):
            result[rows] += booster.predict(self.covariates[rows], num_iteration=best_round, num_threads=1)
        return result

    def _booster(self, target: np.ndarray, fold: int) -> Any:
        parts = []
        for chosen in (self.fold_of_sample != fold, self.fold_of_sample == fold):
            part = self.binned.subset(np.flatnonzero(chosen).tolist()).construct()
            parts.append(part.set_label(target[self.sample[chosen]]))
        booster = self.lightgbm.Booster(_PARAMETERS, parts[0])
        return booster.add_valid(parts[1], "held out")


def has_structure(covariates: np.ndarray, residual: np.ndarray) -> bool:
    """Whether some box, a range of one covariate or a corner of two, holds more of the residual than chance would."""
    step = -(-len(residual) // _MAX_TRAINING_ROWS)
    covariates, residual = covariates[::step], residual[::step] - residual[::step].mean()
    count, bins = len(residual), 24
    codes = [np.searchsorted(np.sort(column)[count // bins :: count // bins + 1], column) for column in covariates.T]
    best = 0.0
    for first in range(len(codes)):
        for second in range(first, len(codes)):
            cells = codes[first] * bins + codes[second]
            sums, squares = (np.bincount(cells, w, bins**2).reshape(bins, bins) for w in (residual, residual**2))
            best = max(best, _best_corner(sums, squares, first == second))
    return best > 4.4**2


def _best_corner(sums: np.ndarray, squares: np.ndarray, diagonal: bool) -> float:
    if diagonal:  # the splines have absorbed a step's broad shape, and left a jump from one bin to the next
        return (
            float(np.max(np.diff(np.diag(sums)) ** 2 / (np.diag(squares)[1:] + np.diag(squares)[:-1] + 1e-300))) * 1.3
        )
    totals = np.array([sums, squares]).cumsum(axis=1).cumsum(axis=2)
    share = totals[1] / totals[1, -1, -1]
    rows, columns = share[:, -1:], share[-1:]
    spread = totals[1, -1, -1] * rows * (1 - rows) * columns * (1 - columns)
    interaction = totals[0] - totals[0, :, -1:] * columns - rows * totals[0, -1:]
    return float(np.max(interaction**2 / np.maximum(spread, 0.004 * totals[1, -1, -1])))
