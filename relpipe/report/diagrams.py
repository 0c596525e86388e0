"""Drawings of models on their schemas, and of ground graphs and abstract ground graphs."""

from __future__ import annotations

from typing import Any

import matplotlib as mpl
import networkx as nx
from matplotlib.figure import Figure

from relpipe.errors import LimitError
from relpipe.relational.abstract import AbstractGroundGraph
from relpipe.relational.model import Model
from relpipe.report.figures import BLUE, COLOURS, GREY, STYLE
from relpipe.structure.result import StructureResult

MAX_NODES = 300


def draw(what: Model | StructureResult | AbstractGroundGraph | nx.DiGraph) -> Figure:
    """Draw a model, a learned model, an abstract ground graph or a ground graph. ``savefig`` saves the result."""
    with mpl.rc_context(STYLE):
        if isinstance(what, Model):
            what = StructureResult(what.schema, what.dependencies, ())
        if isinstance(what, StructureResult):
            return on_schema(what)
        return _layered(what.to_networkx() if isinstance(what, AbstractGroundGraph) else what)


def on_schema(model: StructureResult) -> Figure:
    """A box for each item, joined as in the schema. Arrows between attributes are numbered in the model's order."""
    schema = model.schema
    used = {end for one in model.oriented + model.unoriented for end in one.attributes}
    joins = nx.Graph((name, end) for name, relationship in schema.relationships.items() for end in relationship.ends)
    joins.add_nodes_from(schema.items)
    items = list(nx.dfs_preorder_nodes(joins, min(joins, key=joins.degree))) if nx.is_connected(joins) else list(joins)
    shown = {
        item: [name for name in schema.items[item] if (item, name) in used or len(schema.attributes) <= 30]
        for item in items
    }
    widths = [1.0 if shown[item] else 0.5 for item in items]
    centres = {item: sum(widths[:at]) + widths[at] / 2 for at, item in enumerate(items)}
    height = max(1, *map(len, shown.values()))
    figure = Figure(figsize=(max(5.5, 2.1 * sum(widths)), 1.9 + 0.95 * height))
    axes = figure.subplots()
    axes.set(xlim=(-0.25, sum(widths) + 0.25), ylim=(height + 0.7, -1.3))
    axes.axis("off")

    def box(item: str, row: float, text: str, **style: Any) -> Any:
        return axes.text(
            centres[item], row, text[:24], ha="center", va="center", zorder=3, bbox={"linewidth": 0.8, **style}
        )

    headers: dict[str, Any] = {}
    boxes: dict[tuple[str, str], Any] = {}
    for item in items:
        is_entity = item in schema.entities
        headers[item] = box(
            item,
            0,
            item,
            boxstyle="square,pad=0.4" if is_entity else "darrow,pad=0.25",
            facecolor="#dbe7f5" if is_entity else "#eceff3",
            edgecolor=GREY,
        )
        if shown[item]:
            axes.fill_between(
                [centres[item] - 0.36, centres[item] + 0.36], 0, len(shown[item]) + 0.5, color="#f4f6f9", linewidth=0
            )
        boxes |= {
            (item, name): box(item, row + 1, name, boxstyle="round,pad=0.3", facecolor="white", edgecolor=GREY)
            for row, name in enumerate(shown[item])
        }

    def link(start: Any, end: Any, bend: float, **style: Any) -> None:
        props = {
            "patchA": start,
            "patchB": end,
            "connectionstyle": f"arc3,rad={bend}",
            "shrinkA": 3,
            "shrinkB": 3,
            **style,
        }
        axes.annotate("", end.get_position(), start.get_position(), arrowprops=props, zorder=2)

    for first, second in joins.edges:
        apart = items.index(second) - items.index(first)
        link(headers[first], headers[second], 0 if abs(apart) == 1 else -0.5 / apart, arrowstyle="-", color=GREY)
    numbers: dict[Any, list[str]] = {}
    for at, one in enumerate(model.oriented + model.unoriented, 1):
        numbers.setdefault((*one.attributes, one in model.oriented), []).append(str(at))
    stretch = (figure.get_figwidth() / (sum(widths) + 0.5)) / (figure.get_figheight() / (height + 2))
    for (cause, effect, oriented), labels in numbers.items():
        (x0, y0), (x1, y1) = boxes[cause].get_position(), boxes[effect].get_position()
        bend = (0.5 + 1.6 / abs(y1 - y0)) * 0.8 if x0 == x1 else 0.12
        colour = BLUE if oriented else COLOURS[1]
        link(
            boxes[cause],
            boxes[effect],
            bend,
            arrowstyle="-|>" if oriented else "-",
            linestyle="-" if oriented else "--",
            color=colour,
        )
        along = 0.5 if abs(x1 - x0) < 1.6 else 0.7 / abs(x1 - x0)  # short of the next box that a long arrow passes
        bulge = 2 * along * (1 - along) * bend
        middle = (
            x0 + along * (x1 - x0) - bulge * (y1 - y0) / stretch,
            y0 + along * (y1 - y0) + bulge * (x1 - x0) * stretch,
        )
        axes.text(
            *middle,
            ",".join(labels),
            color=colour,
            fontsize=8,
            ha="center",
            va="center",
            zorder=4,
            bbox={"facecolor": "white", "linewidth": 0, "pad": 0.8},
        )
    return figure


def _layered(graph: nx.DiGraph) -> Figure:
    if len(graph) > MAX_NODES:
        raise LimitError(f"a drawing holds at most {MAX_NODES} nodes, not {len(graph):,}. Draw a subgraph.")
    layers = list(nx.topological_generations(graph))
    places = {
        node: (x, (y + 0.5) / len(layer)) for x, layer in enumerate(layers) for y, node in enumerate(sorted(layer))
    }
    figure = Figure(figsize=(4 * len(layers) + 1, 1 + 0.5 * max(map(len, layers))))
    axes = figure.subplots()
    axes.set(xlim=(-0.6, len(layers) - 0.4), ylim=(1, 0))
    axes.axis("off")
    texts = {}
    for node, place in places.items():
        label = node.replace(" ∩ ", "\n∩ ") if isinstance(node, str) else "{}[{}].{}".format(*node)
        style = {"boxstyle": "round", "facecolor": "white", "edgecolor": GREY}
        texts[node] = axes.text(*place, label, ha="center", va="center", fontsize=7, bbox=style, zorder=3)
    for start, end in graph.edges:
        arrow = {"arrowstyle": "-|>", "color": BLUE, "linewidth": 0.7, "patchA": texts[start], "patchB": texts[end]}
        axes.annotate("", places[end], places[start], arrowprops=arrow)
    return figure
