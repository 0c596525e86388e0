"""How often d-separation at the level of attributes, which ignores paths, disagrees with relational d-separation."""

from __future__ import annotations

from collections import Counter
from itertools import combinations
from typing import Any

import numpy as np

from relpipe.errors import InputError
from relpipe.pipeline.stages.cell import Cell, Method, Rows
from relpipe.relational.paths import Variable
from relpipe.relational.separation import METHODS as SEPARATION

METHODS = {name: method for name, method in SEPARATION.items() if name != "naive"}


def run(cell: Cell, options: dict[str, Any], method: Method) -> Rows:
    """For each pair, the smallest set of attributes that seems to separate it is put to the relational test."""
    model = cell.data.true_model
    if model is None:
        raise InputError("`separation` needs data that were simulated from a known model")
    hops, judge = options.get("hop_threshold", 4), method if callable(method) else METHODS[method]
    columns = {item: model.schema.variables(item, hops) for item in model.schema.items}
    pairs = [pair for own in columns.values() for pair in combinations(own, 2)]
    counts = Counter(
        dict.fromkeys(["pairs", "unrepresentable", "marginal", "conditional", "wrong_marginal", "wrong_conditional"], 0)
    )
    for at in np.random.default_rng(cell.seed).permutation(len(pairs))[: options.get("pairs", 200)]:
        x, y = pairs[at]
        counts["pairs"] += 1
        if not (_is_plain(x) and _is_plain(y)):
            counts["unrepresentable"] += 1
            continue
        relevant = model.ancestors([x.attribute, y.attribute]) - {x.attribute, y.attribute}
        pool = [one for one in columns[x.path.base] if _is_plain(one) and one.attribute in relevant]
        sets = (list(given) for size in range(4) for given in combinations(pool, size))
        given = next((given for given in sets if SEPARATION["naive"](model, [x], [y], given, None)), None)
        if given is not None:
            kind = "conditional" if given else "marginal"
            counts.update({kind: 1, f"wrong_{kind}": not judge(model, [x], [y], given, 2 * hops)})
    return [dict(counts)]


def _is_plain(variable: Variable) -> bool:
    """A model of attributes can speak only of paths that meet no item twice."""
    return len({name.lstrip("~") for name in variable.path.items}) == variable.path.hops + 1
