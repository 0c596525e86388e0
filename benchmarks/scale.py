"""Every feature through Python, `relpipe` and `snakemake`, with peak memory, and then beside the peers.

    python -m benchmarks.scale [python] [commands] [refusals] [peers]

Each figure comes from a fresh process that reads Parquet tables. Python's times leave out imports and reading.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import relpipe
from benchmarks.common import tie_ends

ROOT = Path(__file__).parent.parent
QUESTION = {"treatment": "t", "outcome": "y", "covariates": ["c0", "c1"]}
FEATURES = {
    "marginal test": lambda data: relpipe.dependence_test(data, "friend.c0", "y"),
    "conditional test": lambda data: relpipe.dependence_test(data, "c1", "y", ["c0"]),
    "autodependence": lambda data: relpipe.autodependence_test(data, "y"),
    "direction": lambda data: relpipe.infer_direction(data, "c0", "y"),
    "structure": lambda data: relpipe.learn_structure(data, 2),
    "effects": lambda data: relpipe.estimate_effects(
        data, "t", "y", [one for one in data.tables["person"] if one[0] == "c"]
    ),
    "linear": lambda data: relpipe.estimate_effects(data, **QUESTION, method="linear"),
}
REFUSALS = {
    "wild bootstrap": lambda data: relpipe.dependence_test(data, "c0", "y", method="wild_optimised"),
    "permutations": lambda data: relpipe.dependence_test(data, "c0", "y", method="hsic"),
    "boosted": lambda data: relpipe.estimate_effects(data, **QUESTION, method="boosted"),
    "a path through hubs": lambda data: relpipe.dependence_test(data, "friend.friend.friend.c0", "y"),
}
INPUTS = [
    ("heavy tails", [300, 10_000, 100_000, 1_000_000], list(FEATURES)),
    ("many components", [10_000, 100_000], list(FEATURES)),
    ("50 covariates", [10_000, 100_000], ["effects"]),
    ("five tables", [10_000, 100_000], ["marginal test", "structure", "effects"]),
]


def write_input(folder, shape, nodes):
    rng = np.random.default_rng(nodes)
    first, second = tie_ends(shape, nodes, rng)
    ties = pd.DataFrame({"source": first, "target": second})

    def friends(values):
        totals = np.bincount(first, values[second], nodes) + np.bincount(second, values[first], nodes)
        return totals / np.maximum(np.bincount(first, minlength=nodes) + np.bincount(second, minlength=nodes), 1)

    people = pd.DataFrame(rng.normal(size=(nodes, 50 if shape == "50 covariates" else 2))).add_prefix("c")
    people["t"] = (people.c0 + rng.logistic(size=nodes) > 0) * 1
    people["y"] = (
        people.t
        + friends(people.t.to_numpy())
        + np.sin(people.c0)
        + 2 * friends(people.c0.to_numpy())
        + rng.normal(size=nodes)
    )
    data = {
        "entities": {"person": {"file": "person.parquet", "columns": list(people)}},
        "relationships": {
            "friend": {"file": "ties.parquet", "between": {"source": "person", "target": "person"}, "directed": False}
        },
    }
    tables = {"person": people.assign(id=people.index), "ties": ties}
    chain = ["person", "team", "firm", "town", "state"] if shape == "five tables" else []
    for child, parent in zip(chain, chain[1:]):
        size = max(len(tables[child]) // 6, 12)
        tables[parent] = pd.DataFrame({"id": range(size), f"{parent}_x": rng.normal(size=size)})
        tables[child][parent] = rng.integers(size, size=len(tables[child]))
        data["entities"][parent] = {"file": f"{parent}.parquet"}
        data["relationships"][f"in_{parent}"] = {"file": f"{child}.parquet", "between": {"id": child, parent: parent}}
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet")
    questions = {
        "dependence": [{"x": "friend.c0", "y": "y"}],
        "direction": [{"x": "c0", "y": "y"}],
        "effects": [QUESTION],
    }
    (folder / "study.yaml").write_text(json.dumps({"data": data, **questions}))


def measured(line, folder):
    """The output, the seconds and the peak gigabytes of the largest process."""
    start = time.perf_counter()
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        [sys.executable, "-m", *line],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert not status, output
    return output, time.perf_counter() - start, usage.ru_maxrss / 1e6


def one(name):
    """Run in a process of its own: once on a small input for the imports, then on the input in this folder."""
    if name in REFUSALS:
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
    else:
        FEATURES[name](relpipe.load_dataset("../small/study.yaml"))
    data, start = relpipe.load_dataset("study.yaml"), time.perf_counter()
    try:
        (FEATURES | REFUSALS)[name](data)
        assert name in FEATURES
    except relpipe.InputError as error:
        assert "limit" in str(error), error
        assert name in REFUSALS, error
    print(time.perf_counter() - start)


def main(parts):
    with tempfile.TemporaryDirectory() as scratch:
        (small := Path(scratch, "small")).mkdir()
        write_input(small, "heavy tails", 300)
        print(f"relpipe --help: {min(measured(['relpipe', '--help'], small)[1] for _ in range(5)):.2f} s")
        for shape, sizes, names in INPUTS:
            table = {}
            for nodes in sorted({*sizes, *[1_000] * (shape == "heavy tails")}):
                (folder := Path(scratch, f"{shape} {nodes}")).mkdir()
                subprocess.run(
                    [sys.executable, "-m", "benchmarks.scale", "write", folder, shape, str(nodes)], check=True
                )
                own = table[f"{nodes:,}"] = {}
                for name in names * ("python" in parts and nodes in sizes) + list(REFUSALS) * (
                    "refusals" in parts and nodes == 10**6
                ):
                    output, _, memory = measured(["benchmarks.scale", "one", name], folder)
                    own[name + ", refused" * (name in REFUSALS)] = f"{float(output.split()[-1]):.3g} s, {memory:.2f} GB"
                commands = {
                    "relpipe check": ["relpipe", "check", "study.yaml"],
                    "relpipe run": ["relpipe", "run", "study.yaml"],
                    "snakemake": [
                        "snakemake",
                        "-c2",
                        "-s",
                        ROOT / "Snakefile",
                        "--configfile",
                        "study.yaml",
                        "--config",
                        "results=other",
                    ],
                }
                for name in (
                    commands if "commands" in parts and shape == "heavy tails" and nodes not in (300, 10_000) else ()
                ):
                    own[name] = "{1:.3g} s, {2:.2f} GB".format(*measured(commands[name], folder))
            filled = pd.DataFrame({size: own for size, own in table.items() if own}, dtype=object).fillna("")
            print(f"\n{shape}\n{filled.to_markdown()}", flush=True)
    if "peers" in parts:
        subprocess.run([sys.executable, "-m", "benchmarks.peers"], check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["one"]:
        one(sys.argv[2])
    elif sys.argv[1:2] == ["write"]:
        write_input(Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
    else:
        main(sys.argv[1:] or ["python", "commands", "refusals", "peers"])
