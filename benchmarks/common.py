"""Graphs and timing that the benchmarks share."""

import os
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from relpipe.simulate import graphs


def tie_ends(shape, nodes, rng):
    """Five ties a node, in no order: within villages of about 40, or with Pareto degrees."""
    if shape == "many components":
        first = rng.integers(nodes, size=5 * nodes)
        return first, np.minimum(first // 40 * 40 + rng.integers(40, size=5 * nodes), nodes - 1)
    weights = 1 + rng.pareto(1.8, nodes)
    return rng.choice(nodes, (2, 5 * nodes), p=weights / weights.sum())


GRAPHS = {
    "regular": graphs.regular,
    "small world": graphs.small_world,
    "scale-free": graphs.preferential_attachment,
    "blocks": graphs.stochastic_blocks,
}


@cache
def enron():
    ties = pd.read_csv(
        Path(os.environ["RELPIPE_DATA"], "enron", "email-Enron.txt.gz"), sep="\t", comment="#", header=None
    )
    return graphs.network(36_692, ties[0], ties[1])


def graph(name, seed, nodes=1000):
    return enron() if name == "Enron" else _drawn(name, seed, nodes)


@cache
def _drawn(name, seed, nodes):
    rng = np.random.default_rng([seed, nodes])
    return GRAPHS[name](rng, nodes=nodes) if name in GRAPHS else graphs.network(nodes, *tie_ends(name, nodes, rng))


def best_time(function, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)
