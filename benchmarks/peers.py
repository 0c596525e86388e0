"""relpipe beside each peer that is installed, on the same data, from DataFrames to the answer.

Needs causal-learn, brainspace and graphdml. Times are the best of three, on one thread.
"""

import importlib.util
import itertools
import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import relpipe
from benchmarks.common import best_time, graph
from relpipe.simulate.fields import friends
from relpipe.simulate.network_effects import network_effects
from relpipe.simulate.pairs import dependence

TESTED = [("small world", 16), ("scale-free", 4), ("heavy tails", 0), ("many components", 4)]
ESTIMATED = [
    ("small world", "dissertation", "linear"),
    ("scale-free", "periodic", "linear"),
    ("blocks", "step", "linear"),
    ("heavy tails", "dissertation", "sigmoid"),
    ("many components", "linear", "rbf"),
    ("regular", "kinked", "s_shaped"),
    ("scale-free", "step", "sigmoid"),
    ("many components", "product", "linear"),
    ("small world", "step", "rbf"),
    ("heavy tails", "periodic", "exponential"),
    ("blocks", "linear", "sigmoid"),
]


def frames(data):
    skeleton, path = friends(data.skeleton)
    nodes = pd.DataFrame({name: column.values for name, column in data.tables["person"].items()})
    edges = pd.DataFrame(dict(zip(["source", "target"], skeleton.ties["friend"].rows)))
    return nodes.assign(id=nodes.index), edges.sample(frac=1, random_state=0), skeleton.terminal_sets(path)


def ours(nodes, edges, function, *arguments):
    return function(relpipe.Dataset.from_network(nodes, edges, directed=False), *arguments)


def row(task, peer, own, theirs, extra=""):
    print(f"| {task} | {peer} | {own:.3f} | {theirs:.3f} | {theirs / own:.2f} | {extra} |", flush=True)


def causallearn(rng):
    from causallearn.utils.cit import CIT

    for name, autocorrelation in TESTED:
        nodes, edges, _ = frames(dependence(graph(name, 7, 100_000), rng, autocorrelation=autocorrelation))
        for given in ([], ["z"]):
            own = best_time(lambda: ours(nodes, edges, relpipe.dependence_test, "x", "y", given))  # noqa: B023
            theirs = best_time(lambda: CIT(nodes[["x", "y", "z"]].to_numpy(), "rcit")(0, 1, [2] * len(given)))  # noqa: B023
            row(
                f"{'conditional' if given else 'marginal'} test, 100,000 nodes, {name}, autocorrelation "
                f"{autocorrelation}",
                "RCIT",
                own,
                theirs,
            )


def brainspace(rng):
    from brainspace.null_models.moran import MoranRandomization

    nodes, edges, ties = frames(dependence(graph("small world", 7, 5_000), rng, autocorrelation=4))
    own = best_time(lambda: ours(nodes, edges, relpipe.dependence_test, "x", "y"))
    theirs = best_time(
        lambda: MoranRandomization(n_rep=199).fit(ties.toarray()).randomize(nodes.x.to_numpy()) @ nodes.y, 1
    )
    row("marginal test, 5,000 nodes", "brainspace", own, theirs)


def graphdml(rng):
    from graphdml import GraphData, GraphDML

    for size, (name, form, outcome) in itertools.product((1_000, 10_000), ESTIMATED):
        data = network_effects(graph(name, 7, size), rng, form=form, outcome=outcome, contagion=1)
        nodes, edges, ties = frames(data)

        def own(nodes=nodes, edges=edges):
            table = ours(nodes, edges, relpipe.estimate_effects, "t", "y", ["c1", "c2"]).table.iloc[[0, -2, -1]]
            return (table.ci_high - table.ci_low).to_numpy()

        def theirs(nodes=nodes, ties=ties):
            data = GraphData(nodes[["c1", "c2"]].to_numpy(), nodes.t.to_numpy(), nodes.y.to_numpy(), ties)
            return np.ptp(GraphDML(exposure="mean", random_state=0).fit(data).conf_int().to_numpy(), axis=1)

        widths = ", ".join(f"{ratio:.2f}" for ratio in own() / theirs())
        task = f"effects, {size:,} nodes, {name}, {form} confounding, {outcome} outcome"
        row(task, "graphdml", best_time(own), best_time(theirs), widths)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Task | Peer | relpipe, s | Peer, s | Times faster | Widths of our intervals over theirs |")
    for peer in (causallearn, brainspace, graphdml):
        if importlib.util.find_spec(peer.__name__):
            importlib.import_module(peer.__name__)
            with threadpool_limits(1):
                peer(np.random.default_rng(7))
        else:
            print(f"{peer.__name__} is not installed")
