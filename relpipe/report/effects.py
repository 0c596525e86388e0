"""The part of the report that answers questions about effects."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from relpipe.report import figures
from relpipe.report.page import Page, number

_ASSUMPTIONS = [
    "No hidden cause of both treatment and outcome is left after the adjustment. Randomisation ensures "
    "this; otherwise the data cannot show it.",
    "No hidden homophily: units did not form ties because of an unmeasured trait that also bears on their "
    "outcomes and their peers' treatment.",
    "Peers matter only through the exposure named above. The ties were fixed before treatment, and none "
    "that matters is missing.",
    "The covariates were not themselves changed by the treatment, and gaps are unrelated to the outcome "
    "given what is adjusted for.",
]


def write(page: Page, tables: Mapping[str, pd.DataFrame]) -> None:
    page.add("h2", "Effects")
    for analysis, estimates in tables["effects"].groupby("analysis", sort=False):
        page.add("h3", str(analysis))
        own = {name: table[table.analysis == analysis] for name, table in tables.items() if "analysis" in table}
        own = {name: table for name, table in own.items() if len(table)}
        if "questions" in own:
            _question(page, own, own["questions"].iloc[0])
        page.table(
            estimates.dropna(axis="columns", how="all").drop(columns=["trial", "analysis"]), folded="Every estimate"
        )


def _interval(row: Any) -> str:
    if pd.isna(row.estimate):
        return "no estimate"
    return f"{number(row.estimate)} ({number(row.ci_low)} to {number(row.ci_high)}){'' if row.supported else ' *'}"


def _with_error(row: Any) -> str:
    return "no estimate" if pd.isna(row.estimate) else f"{number(row.estimate)}\u00a0({number(row.std_error)})"


def _headline(table: pd.DataFrame, shares: list[float]) -> pd.DataFrame:
    """The rows to show, each under a name."""
    table = table[(table.estimand != "peer") | table.exposure.isin(shares)]
    return table.assign(
        effect=[
            f"peer, {row.exposure:.0%} treated" if row.estimand == "peer" else row.estimand
            for row in table.itertuples()
        ]
    )


def _side_by_side(table: pd.DataFrame, index: str, columns: str, show: Any) -> pd.DataFrame:
    table = table.assign(text=[show(row) for row in table.itertuples()])
    return table.pivot_table("text", index, columns, aggfunc="first", sort=False).reset_index()


def _question(page: Page, tables: Mapping[str, pd.DataFrame], about: pd.Series) -> None:
    first = {name: table[table.method == about.method] for name, table in tables.items()}
    every_set = first["effects"]
    main = (
        every_set[every_set.adjustment_set == about.adjustment_set]
        if isinstance(about.get("adjustment_set"), str)
        else every_set
    )
    curve = main[main.estimand == "peer"]
    furthest = curve.exposure[curve.supported.astype(bool)].max()
    shares = [1.0] if pd.isna(furthest) else [furthest, 1.0]
    _sentences(page, _headline(main, shares[:1]), about)
    if "sensitivity" in tables:
        _warn_of_readings(page, _headline(main, [1.0]), first["sensitivity"])

    page.add("h4", "Estimators side by side")
    compared = _headline(tables["comparison"].drop_duplicates(["estimator", "estimand", "exposure"]), shares)
    page.table(_side_by_side(compared, "effect", "estimator", _interval))
    page.add(
        "aside",
        "95% intervals. * marks an extrapolation. Unadjusted ignores covariates; linear is the plain "
        "regression; auto is the flexible default.",
    )
    if len(every_set) > len(main):
        page.add(
            "warning",
            "The learned model leaves open which of these sets is right. The rest of this section uses the first.",
        )
        page.table(_side_by_side(_headline(every_set, shares), "adjustment_set", "effect", _interval))
    if len(curve) and "exposure" in first and curve.estimate.notna().any():
        caption = (
            "The peer response curve with its 95% band, over the exposures that were observed. The dotted part "
            "is an extrapolation."
        )
        page.figure(figures.response(curve, first["exposure"], about.outcome), f"response {about.analysis}", caption)
    else:
        chart = figures.intervals(
            list(compared.effect + ", " + compared.estimator), compared, f"change in {about.outcome}"
        )
        page.figure(
            chart, f"effects {about.analysis}", "Estimates and 95% intervals. An open circle is an extrapolation."
        )
    if "sensitivity" in tables:
        page.add("h4", "Sensitivity to how the ties are read")
        readings = pd.concat([tables["effects"].assign(reading="as in the study"), tables["sensitivity"]])
        for method, own in readings.groupby("method", sort=False):
            own = _headline(own, shares)
            units = own.groupby("reading", sort=False).n.first().to_numpy()
            page.table(_side_by_side(own, "reading", "effect", _with_error).assign(units=units, method=method))
        page.add("aside", "Estimates, with standard errors in brackets.")

    page.add("h4", "What was adjusted for")
    adjusted = (
        f"Adjusted for {about.adjustment}, as {about.chosen_by} asks."
        if about.adjustment
        else f"Adjusted for no covariate, as {about.chosen_by} asks."
    )
    errors = f"clustered by {about.cluster}" if about.cluster else "valid under dependence along the ties"
    facts = [
        adjusted,
        *[f"Fixed effects: {about.fixed_effects}."] * bool(about.fixed_effects),
        f"Exposure: {about.exposure_is}.",
        f"Intervals are {errors}.",
    ]
    page.bullets([*facts, *(first["notes"].note if "notes" in first else ())])
    page.add("h4", "Assumptions")
    page.bullets(_ASSUMPTIONS)
    _checks(page, first, _headline(main, shares), shares)


def _sentences(page: Page, rows: pd.DataFrame, about: pd.Series) -> None:
    who = f"Among the {rows.n.iloc[0]:,.0f} units{f' with {about.population}' if about.population else ''}"
    for row in rows.itertuples():
        change = {
            "individual": f"being treated oneself ({about.treatment})",
            "peer": f"having {row.exposure:.0%} of one's peers treated rather than none",
            "total": "treating everyone rather than no one",
        }.get(row.estimand, f"the assignment {row.estimand}")
        if row.estimand == "total" and about.exposure_is == "none":
            continue
        if pd.isna(row.estimate):
            page.add("warning", f"The data cannot give the {row.estimand} effect.")
            continue
        text = (
            f"{who}, {change} changes {about.outcome} by {number(row.estimate)} (95% interval "
            f"{number(row.ci_low)} to {number(row.ci_high)}; {about.method})."
        )
        if row.supported:
            page.add("answer", text + " The interval includes no change." * bool(row.ci_low <= 0 <= row.ci_high))
        else:
            page.add(
                "warning",
                f"{text} This is an extrapolation, which the data do not support: too few units "
                f"({row.support:,.0f}) come near it.",
            )


def _warn_of_readings(page: Page, main: pd.DataFrame, others: pd.DataFrame) -> None:
    """Say it at the top if another reading of the ties moves an estimate by over a standard error and a half."""
    both = _headline(others, [1.0]).merge(
        main[["effect", "estimate", "std_error"]], on="effect", suffixes=("", "_given")
    )
    moved = both[(both.estimate - both.estimate_given).abs() > 1.5 * both.std_error_given].drop_duplicates("reading")
    if len(moved):
        row = moved.iloc[0]
        readings = "; ".join(
            f"{_with_error(one)} with {one.reading}" for one in moved[moved.effect == row.effect].itertuples()
        )
        given = f"{number(row.estimate_given)} (standard error {number(row.std_error_given)})"
        page.add(
            "warning",
            f"The answer depends on how the ties are read. The effect \u201c{row.effect}\u201d is {given} "
            f"as in the study, but {readings}.",
        )


def _checks(page: Page, tables: Mapping[str, pd.DataFrame], main: pd.DataFrame, shares: list[float]) -> None:
    page.add("h4", "Checks")
    checks = main[["effect", "supported", "support"]].rename(columns={"support": "units on the scarcer side"})
    if "placebo" in tables and len(tables["placebo"]):
        placebo = {
            row.effect: _interval(row).removesuffix(" *") for row in _headline(tables["placebo"], shares).itertuples()
        }
        checks["placebo"] = checks.effect.map(placebo)
    page.table(checks.assign(**{"confounder needed": main.robustness.map("{:.1%}".format, na_action="ignore")}))
    page.add(
        "aside",
        "The placebo is a treatment dealt out at random, so its intervals should usually include 0. To bring an "
        "estimate to 0, a hidden confounder would have to explain the stated share of what is left of both the "
        "treatment's and the outcome's variance.",
    )
    if "balance" in tables:
        page.table(
            tables["balance"].filter(regex="^(covariate|with_)").dropna(axis="columns", how="all"),
            folded="Balance: each covariate's correlations before adjustment",
        )
