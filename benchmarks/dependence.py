"""The default dependence test: `level [GRAPH ...]` for false positives, `power` beside exact HSIC."""

import sys

import numpy as np
from scipy import stats

import relpipe
from benchmarks.common import graph
from relpipe.simulate.pairs import dependence

TRIALS = 2000
CELLS = {
    "i.i.d.": {},
    "autocorrelation 4": {"autocorrelation": 4},
    "autocorrelation 16": {"autocorrelation": 16},
    "SAR 0.9": {"sar": 0.9},
    "neighbour means": {"neighbour_means": True},
    "skewed": {"autocorrelation": 16, "margin": "skewed"},
    "binary": {"autocorrelation": 16, "margin": "binary"},
}


def level(*names):
    print(f"| Graph | Test | {' | '.join(CELLS)} |")
    for name in names or ["small world", "scale-free", "blocks", "Enron"]:
        for given in ([], ["z"]):
            rng, rates = np.random.default_rng(2027), []
            for options in CELLS.values():
                draws = (
                    dependence(graph(name, 100 + at % 10), rng, confounding=len(given), **options)
                    for at in range(TRIALS)
                )
                pvalues = np.array([relpipe.dependence_test(data, "x", "y", given).pvalue for data in draws])
                rates.append(f"{100 * np.mean(pvalues <= 0.05):.1f} / {100 * np.mean(pvalues <= 0.01):.1f}")
            print(f"| {name} | {'conditional' if given else 'marginal'} | {' | '.join(rates)} |", flush=True)


def exact_hsic(x, y):
    """Dense Gaussian kernels at the median distance, with Gretton et al.'s gamma approximation."""
    size, centred, spreads = len(x), [], []
    for values in (x, y):
        distances = np.abs(values[:, None] - values)
        kernel = np.exp(-0.5 * (distances / np.median(distances[distances > 0])) ** 2)
        centred.append(kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean())
        spreads.append(1 - (kernel.sum() - size) / size / (size - 1))
    products = centred[0] * centred[1]
    mean = spreads[0] * spreads[1]
    variance = (
        2
        * (size - 4)
        * (size - 5)
        / (size - 1) ** 2
        / (size - 2)
        / (size - 3)
        * (np.sum(products**2) - np.sum(np.diag(products) ** 2))
    )
    return stats.gamma.sf(products.sum() / size, mean**2 / variance, scale=variance / mean)


def power():
    rng = np.random.default_rng(2027)
    for name in ("small world", "scale-free"):
        for link, strength in (("linear", 0.1), ("linear", 0.17), ("quadratic", 0.12), ("quadratic", 0.2)):
            rejected = []
            for at in range(1000):
                data = dependence(graph(name, at % 10, 300), rng, link=link, strength=strength)
                pvalues = relpipe.dependence_test(data, "x", "y").pvalue, exact_hsic(data.values("x"), data.values("y"))
                rejected.append(np.less_equal(pvalues, 0.05))
            print(
                f"| {name} | {link}, {strength} | {' | '.join(f'{rate:.1%}' for rate in np.mean(rejected, axis=0))} |"
            )


if __name__ == "__main__":
    {"level": level, "power": power}[sys.argv[1]](*sys.argv[2:])
