"""The default direction method: its verdicts on a grid of graphs, causes, links and noise, at 1,000 nodes."""

import itertools
import sys
from collections import Counter

import numpy as np
import pandas as pd

import relpipe
from benchmarks.common import GRAPHS, graph
from relpipe.simulate import graphs
from relpipe.simulate.pairs import direction

CAUSES = {"i.i.d.": {}, "SAR 0.8": {"sar": 0.8}, "autocorrelation 8": {"autocorrelation": 8}}
RNG = np.random.default_rng(2027)


def cells(trials, names, scenario, links, noises):
    rows = []
    dense = [graphs.erdos_renyi(RNG, probability=0.2) for _ in range(3)] if "dense" in names else []
    for name, cause, link, noise in itertools.product(names, CAUSES, links, noises):
        skeletons = (dense[at % 3] if name == "dense" else graph(name, 100 + at % 10) for at in range(trials))
        draws = (direction(one, RNG, scenario=scenario, link=link, noise=noise, **CAUSES[cause]) for one in skeletons)
        counts = Counter(relpipe.infer_direction(data, "x", "y").verdict for data in draws)
        wrong = counts["y_causes_x"] + counts["x_causes_y"] * (scenario != "x_causes_y")
        rows.append([name, cause, link, noise, counts[scenario] / trials, wrong / trials])
    return pd.DataFrame(rows, columns=["graph", "cause", "link", "noise", "right", "wrong arrow"])


def report(title, table):
    print(f"{title}: {len(table)} cells; right {table.right.mean():.1%} (worst {table.right.min():.0%}); ", end="")
    print(f"wrong arrows {table['wrong arrow'].mean():.2%} (worst {table['wrong arrow'].max():.1%})", flush=True)
    print(table[(table.right < 0.8) | (table["wrong arrow"] > 0.02)].to_string(index=False, header=False), flush=True)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    report("direct", cells(count, GRAPHS, "x_causes_y", ["linear", "quadratic", "tanh", "quartic"], [0.5, 1]))
    report("noise 2", cells(count, GRAPHS, "x_causes_y", ["linear"], [2]))
    report("dense", cells(count // 2, ["dense"], "x_causes_y", ["linear"], [0.5, 1]))
    report("confounded, noise 0.5", cells(count, GRAPHS, "confounded", ["linear"], [0.5]))
    report("confounded, noise 1", cells(count, GRAPHS, "confounded", ["linear"], [1]))
    report("independent", cells(count, GRAPHS, "independent", ["linear"], [0.5]))
