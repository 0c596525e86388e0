"""``relpipe assign``: a cluster-randomised treatment for the user's network."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from relpipe.data.ids import GROUP_SEPARATOR
from relpipe.errors import InputError, examples, find_name
from relpipe.pipeline.loading import load_dataset
from relpipe.pipeline.study import load_study
from relpipe.relational.notation import parse_path
from relpipe.report.page import safe_csv
from relpipe.simulate.designs import assign, three_net


def write_assignment(
    study: Path, data_dir: Path | None, relationship: str | None, probability: float, output: Path
) -> str:
    if output.exists():
        raise InputError(
            f"{output} exists already, and an assignment is never overwritten. Name another with --output."
        )
    data, spec = load_dataset(study, data_dir), load_study(study).spec
    networks = {name: one.ends[0] for name, one in data.schema.relationships.items() if one.ends[0] == one.ends[1]}
    if not relationship and len(networks) != 1:
        raise InputError(
            f"name one relationship that ties an entity to itself with --relationship: {examples(networks)}"
        )
    name = find_name("network", relationship or next(iter(networks)), networks)
    rng = np.random.default_rng(spec.seed)
    clusters = three_net(data.skeleton.terminal_sets(parse_path(data.schema, name, networks[name])), rng)
    assert spec.data
    entity, ids = spec.data.entities[networks[name]], data.ids[networks[name]]
    table = pd.DataFrame({entity.id or "id": ids})
    if entity.within:
        table[[entity.within, table.columns[0]]] = ids.str.split(GROUP_SEPARATOR, n=1, expand=True)
    table = table.assign(cluster=clusters, treated=assign(clusters, probability, rng).astype(int))
    output.write_text(safe_csv(table), encoding="utf-8")
    return (
        f"Wrote {output}: {table.treated.sum():,} of {len(table):,} units treated, in {clusters.max() + 1:,} clusters. "
        f"Analyse it with `design: {{probability: {probability:g}, cluster: cluster}}`."
    )
