"""A sweep's scores: for each trial, then pooled with their Monte Carlo standard errors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

ARROWS = ["x_causes_y", "y_causes_x"]
KEYS = ["analysis", "method", "estimand", "exposure", "cell", "failed"]  # with the axes, all that is not a score
Scores = dict[str, pd.Series]


def _where(values: pd.Series, known: pd.Series) -> pd.Series:
    return values.astype(float).where(known)


def _dependence(table: pd.DataFrame) -> Scores:
    known = table.pvalue.notna()
    rates = {"rejected": _where(table.pvalue <= 0.05, known), "rejected_at_01": _where(table.pvalue <= 0.01, known)}
    return rates | ({"truly_dependent": table.truth.astype(float)} if "truth" in table else {})


def _direction(table: pd.DataFrame) -> Scores:
    known = table.verdict.notna()
    shares = {
        name: _where(table.verdict == name, known) for name in [*ARROWS, "confounded", "independent", "undecided"]
    }
    if "truth" not in table:
        return shares
    right = table.verdict == table.truth
    known &= table.truth.notna()
    return {
        "accuracy": _where(right, known),
        "wrong_arrow": _where(table.verdict.isin(ARROWS) & ~right, known),
        **shares,
    }


def _effects(table: pd.DataFrame) -> Scores:
    if "truth" not in table:
        return {"estimate": table.estimate}
    error, supported = table.estimate - table.truth, table.supported.astype(float)
    covered = (table.ci_low <= table.truth) & (table.truth <= table.ci_high)
    return {
        "rmse": error**2,
        "absolute_error": error.abs(),
        "bias": error,
        "coverage": _where(covered, (supported == 1) & error.notna() & table.ci_low.notna()),
        "width": table.ci_high - table.ci_low,
        "median_relative_error": error.abs() / table.truth.abs().where(table.truth.abs() > 1e-9),
        "supported": supported,
        "no_estimate": _where(table.estimate.isna(), table.estimand.notna()),
        "estimate": table.estimate,
        "truth": table.truth,
    }


def _structure(table: pd.DataFrame) -> Scores:
    return {
        name: table[name]
        for start in ("oriented_r", "oriented_p", "skeleton_", "share_", "tests")
        for name in table
        if name.startswith(start)
    }


def _separation(table: pd.DataFrame) -> Scores:
    return {
        "wrong_when_conditioning": table.wrong_conditional / table.conditional.where(table.conditional > 0),
        "wrong_when_marginal": table.wrong_marginal / table.marginal.where(table.marginal > 0),
        "unrepresentable": table.unrepresentable / table.pairs.where(table.pairs > 0),
    }


# For each stage: the table that is scored, a column that any success has, and the scores. The first is the main one.
_SCORERS: dict[str, tuple[str, str, Callable[[pd.DataFrame], Scores]]] = {
    "dependence": ("dependence", "pvalue", _dependence),
    "separation": ("separation", "pairs", _separation),
    "structure": ("structure_scores", "tests", _structure),
    "direction": ("direction", "verdict", _direction),
    "effects": ("effects", "estimate", _effects),
}


def trial_scores(tables: Mapping[str, pd.DataFrame], axes: Sequence[str]) -> dict[str, pd.DataFrame]:
    """A failed cell keeps a row, once for each estimand, so that it is counted beside every average."""
    found = {}
    for stage, (source, needed, score) in _SCORERS.items():
        if stage not in tables:
            continue
        table = tables.get(source, tables[stage].iloc[:0])
        good = table[table.error.isna()] if "error" in table else table
        keys = [name for name in [*axes, *KEYS] if name in table]
        parts = [good[keys].assign(failed=False, **score(good))] if needed in good and len(good) else []
        if "error" in tables[stage]:
            bad = (
                tables[stage]
                .loc[tables[stage].error.notna(), [*axes, "analysis", "method", "cell"]]
                .assign(failed=True)
            )
            if "estimand" in good:
                bad = bad.merge(good[["analysis", "method", "estimand"]].drop_duplicates(), how="left")
            parts.append(bad)
        if parts:
            found[stage] = pd.concat(parts, ignore_index=True) if len(parts) > 1 else parts[0]
    return found


def metrics(scores: pd.DataFrame, axes: Sequence[str]) -> list[str]:
    return [name for name in scores if name not in (*axes, *KEYS)]


def pool(scores: pd.DataFrame, by: Sequence[str], names: Sequence[str]) -> pd.DataFrame:
    """Means and standard errors over trials. A trial's several rows, such as the peer curve's, are averaged first."""
    by = list(dict.fromkeys(by))
    groups = scores.groupby(by, sort=False, dropna=False, observed=True).ngroup().to_numpy()
    trials = pd.factorize(groups * (len(scores) + 1) + pd.factorize(scores["cell"])[0])[0]
    owner = np.zeros(trials.max() + 1, dtype=int)
    owner[trials] = groups
    result = scores[by].iloc[np.unique(groups, return_index=True)[1]].reset_index(drop=True)
    failed = np.bincount(trials, scores["failed"]) > 0
    result["trials"], result["failed"] = np.bincount(owner), np.bincount(owner, failed).astype(int)
    for name in names:
        values = scores[name].astype(float)
        if name.startswith("median"):
            result[name], result[f"{name}_se"] = values.groupby(groups).median().to_numpy(), np.nan
            continue
        own = values.groupby(trials).mean().groupby(owner)
        mean, error = own.mean().to_numpy(), own.sem().to_numpy()
        if name == "rmse":
            mean, error = np.sqrt(mean), error / np.maximum(2 * np.sqrt(mean), 1e-300)
        result[name], result[f"{name}_se"] = mean, error
    return result


def summarise(scores: Mapping[str, pd.DataFrame], axes: Sequence[str]) -> pd.DataFrame:
    """One row for each stage, setting, analysis, method and estimand."""
    parts = []
    for stage, table in scores.items():
        by = [*axes, "analysis", "method", *["estimand"] * ("estimand" in table)]
        parts.append(pool(table, by, metrics(table, axes)).assign(stage=stage))
    summary = pd.concat(parts, ignore_index=True)
    first = [name for name in ["stage", *axes, "analysis", "method", "estimand", "trials", "failed"] if name in summary]
    return summary[[*first, *(name for name in summary if name not in first)]]
