"""Graphs and timing that the benchmarks share."""

import os
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from relpipe.simulate import graphs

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
    return GRAPHS[name](np.random.default_rng([seed, nodes]), nodes=nodes)


def best_time(function, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)
