"""Charts, each returned as SVG text."""

from __future__ import annotations

import functools
import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from relpipe.report.page import heading, number

P = ParamSpec("P")
BLUE, GREY = "#1f5fa8", "#9aa4b2"
COLOURS = [BLUE, "#d97706", "#0f8f6b", "#c2366b", "#7c5cc4", "#56b4e9", "#7a5230", "#444444"]
MARKERS = "osD^vPX*"
STYLE: dict[Any, Any] = {
    "svg.hashsalt": "relpipe",
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
_MOST_PANELS = 12


def as_svg(draw: Callable[P, Figure]) -> Callable[P, str]:
    @functools.wraps(draw)
    def rendered(*args: P.args, **kwargs: P.kwargs) -> str:
        with mpl.rc_context(STYLE), warnings.catch_warnings(), io.StringIO() as text:
            warnings.filterwarnings("ignore", "Glyph")  # the reader's browser supplies the font
            draw(*args, **kwargs).savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
            return text.getvalue()

    return rendered


def _short(text: object, width: int = 46) -> str:
    return "\n".join(textwrap.wrap(str(text), width, max_lines=2, placeholder="..."))


def _rows(labels: Sequence[object], xlabel: str) -> Axes:
    axes = Figure(figsize=(7.5, 0.9 + 0.36 * len(labels))).subplots()
    axes.set(
        yticks=range(len(labels)), yticklabels=list(map(_short, labels)), ylim=(len(labels) - 0.5, -0.5), xlabel=xlabel
    )
    return axes


@as_svg
def intervals(labels: Sequence[object], table: pd.DataFrame, xlabel: str) -> Figure:
    axes = _rows(labels, xlabel)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(range(len(labels)), table.ci_low, table.ci_high, color=BLUE)
    axes.scatter(
        table.estimate, range(len(labels)), c=np.where(table.supported, BLUE, "white"), edgecolors=BLUE, zorder=3
    )
    return axes.figure  # type: ignore[return-value]


@as_svg
def bars(labels: Sequence[object], values: Sequence[float], xlabel: str, mark: float | None = None) -> Figure:
    axes = _rows(labels, xlabel)
    axes.barh(range(len(labels)), np.nan_to_num(values, posinf=0), color=BLUE, height=0.55)
    if mark is not None:
        axes.axvline(mark, color=COLOURS[1], linestyle="--")
    return axes.figure  # type: ignore[return-value]


@as_svg
def response(curve: pd.DataFrame, histogram: pd.DataFrame, outcome: str) -> Figure:
    figure = Figure(figsize=(7.5, 4))
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    x, y, low, high = (np.append(0, curve[name]) for name in ("exposure", "estimate", "ci_low", "ci_high"))
    top.axhline(0, color=GREY, linewidth=0.8)
    top.fill_between(x, low, high, color=BLUE, alpha=0.15, linewidth=0)
    top.plot(x, y, color=BLUE, linestyle=":")
    supported = np.append(curve.supported.any(), curve.supported).astype(bool)
    top.plot(x, np.where(supported, y, np.nan), color=BLUE, marker="o", markersize=4)
    top.set_ylabel(_short(f"change in {outcome}", 32))
    bottom.bar(
        (histogram.low + histogram.high) / 2, histogram.units, (histogram.high - histogram.low) * 0.9, color=GREY
    )
    bottom.set(xlabel="share of peers treated", ylabel="units")
    return figure


def _panels(table: pd.DataFrame, by: Sequence[str], xlabel: str, ylabel: str) -> Iterator[tuple[Axes, pd.DataFrame]]:
    groups = list(table.groupby(list(by), dropna=False, observed=True))[:_MOST_PANELS] if by else [((), table)]
    columns = 2 if len(groups) == 4 else min(len(groups), 3)
    rows = -(-len(groups) // columns)
    figure = Figure(figsize=(8.6 if columns > 1 else 6.5, 0.9 + 2.5 * rows))
    figure.supxlabel(heading(xlabel), fontsize="medium")
    figure.supylabel(heading(ylabel), fontsize="medium")
    for at, (values, own) in enumerate(groups):
        axes = figure.add_subplot(rows, columns, at + 1)
        named = zip(by, np.array(values, object).tolist())
        words = (value if isinstance(value, str) else f"{heading(name)} {number(value)}" for name, value in named)
        axes.set_title(_short(", ".join(words).replace("_", " "), 36))
        yield axes, own
    handles = {label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels())}
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=min(len(handles), 5) or 1)


def _places(axes: Axes, levels: list[Any]) -> dict[Any, int]:
    axes.set_xticks(
        range(len(levels)),
        [_short(number(level).replace("_", " "), 12) for level in levels],
        rotation=35 * (sum(len(number(level)) for level in levels) > 24),
    )
    axes.set_xlim(-0.5, len(levels) - 0.5)
    return {level: at for at, level in enumerate(levels)}


@as_svg
def lines(table: pd.DataFrame, x: str, metric: str, panels: Sequence[str], mark: float | None) -> Figure:
    """A line for each method, with bars of two Monte Carlo standard errors."""
    methods, is_numeric = list(table.method.unique()), table[x].dtype.kind in "iuf"
    for axes, own in _panels(table, panels, x, metric):
        places = {} if is_numeric else _places(axes, own[x].unique().tolist())
        if is_numeric and own[x].nunique() <= 4:
            axes.set_xticks(own[x].unique())
        for at, method in enumerate(methods):
            if len(line := own[own.method == method].sort_values(x)):
                where = (
                    line[x]
                    if is_numeric
                    else line[x].map(places).astype(float) + 0.5 * ((at + 0.5) / len(methods) - 0.5) * (x != "method")
                )
                style: dict[str, Any] = {
                    "color": COLOURS[at % 8],
                    "marker": MARKERS[at % 8],
                    "markersize": 4,
                    "linestyle": "-" if is_numeric else "",
                }
                axes.errorbar(
                    where, line[metric], 2 * line[f"{metric}_se"].fillna(0), label=method, elinewidth=0.8, **style
                )
        if mark is not None:
            axes.axhline(mark, color=GREY, linestyle="--", linewidth=0.8)
    return axes.figure  # type: ignore[return-value]


@as_svg
def boxes(table: pd.DataFrame, x: str, metric: str, panels: Sequence[str]) -> Figure:
    """Quartiles, with whiskers to the 5th and 95th percentiles."""
    methods = list(table.method.unique())
    for axes, own in _panels(table, panels, x, metric):
        places, width = _places(axes, sorted(own[x].unique().tolist())), 0.8 / (1 if x == "method" else len(methods))
        axes.axhline(0, color=GREY, linewidth=0.8)
        for at, method in enumerate(methods):
            if groups := dict(list(own[own.method == method].dropna(subset=metric).groupby(x, observed=True)[metric])):
                positions = [
                    places[level] + width * (at - (len(methods) - 1) / 2) * (x != "method") for level in groups
                ]
                style: dict[str, Any] = {
                    "boxprops": {"facecolor": COLOURS[at % 8]},
                    "medianprops": {"color": "white"},
                    "patch_artist": True,
                }
                axes.boxplot(
                    list(groups.values()),
                    positions=positions,
                    widths=width * 0.8,
                    whis=(5, 95),
                    showfliers=False,
                    manage_ticks=False,
                    label=method,
                    **style,
                )
    return axes.figure  # type: ignore[return-value]
