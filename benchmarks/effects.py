"""The default effect estimator: `error` beside LightGBM with early stopping, and `coverage` of its intervals."""

import sys

import lightgbm
import numpy as np

import relpipe
from benchmarks.common import graph
from relpipe.effects.problem import Question, prepare
from relpipe.simulate.network_effects import network_effects

QUESTION = "t", "y", ["c1", "c2"]
RNG = np.random.default_rng(2027)


def truth_of(data):
    truth = data.truth["effects"]
    return np.array([truth["individual"], *truth["peer"], truth["total"]])


def early_stopped(data):
    """LightGBM on the same features, stopped on a fifth of the rows: the individual and the total effect."""
    problem = prepare(data, Question(*QUESTION), plain=False, adjusted=True)
    covariates = problem.covariate_matrix()
    features = np.hstack([problem.treatments(problem.observed), covariates])
    held = RNG.random(len(features)) < 0.2
    train, valid = (lightgbm.Dataset(features[rows], problem.outcome[rows]) for rows in (~held, held))
    parameters = {"verbosity": -1, "num_threads": 1, "learning_rate": 0.1, "num_leaves": 8}
    booster = lightgbm.train(parameters, train, 1000, [valid], callbacks=[lightgbm.early_stopping(20, verbose=False)])
    problem.contrasts = [problem.contrasts[0], problem.contrasts[-1]]
    return problem.differences(
        lambda side: booster.predict(np.hstack([problem.treatments(side), covariates]), num_threads=1).mean()
    )


def error(trials=120):
    print("| Case | auto, individual | LightGBM, individual | auto, total | LightGBM, total |")
    for case in [{"form": form} for form in ("linear", "product", "step", "kinked", "periodic")] + [
        {"outcome": "s_shaped"}
    ]:
        errors = []
        for at in range(int(trials)):
            sizes = {"individual": RNG.choice([1, 5]), "peer": RNG.choice([1, 5]), "confounding": RNG.choice([1, 3])}
            skeleton = graph(["small world", "scale-free", "blocks"][at % 3], 100 + at % 10, 2000)
            data = network_effects(skeleton, RNG, contagion=RNG.choice([0, 1, 2]), **sizes, **case)
            ours = relpipe.estimate_effects(data, *QUESTION).table.estimate.to_numpy()[[0, -1]]
            errors.append(np.array([ours, early_stopped(data)]) - truth_of(data)[[0, -1]])
        print(
            f"| {next(iter(case.values()))} | "
            f"{' | '.join(f'{value:.2f}' for value in np.sqrt(np.mean(np.square(errors), axis=0)).T.ravel())} |",
            flush=True,
        )


def coverage(trials=400):
    print("| Graph | All supported | Individual | Peer | Total |")
    for name in ("small world", "scale-free", "blocks", "Enron"):
        covered = []
        for at in range(int(trials) // (2 if name == "Enron" else 1)):
            options = {
                "outcome": ["linear", "rbf", "sigmoid"][at % 3],
                "peer": 3,
                "contagion": 1 + at % 2,
                "noise_sar": 0.7,
            }
            data = network_effects(graph(name, 100 + at % 10), RNG, **options)
            table, truth = relpipe.estimate_effects(data, *QUESTION).table, truth_of(data)
            covered.append(np.where(table.supported, (table.ci_low <= truth) & (truth <= table.ci_high), np.nan))
        parts = (np.array(covered)[:, columns] for columns in (slice(None), 0, slice(1, -1), -1))
        print(f"| {name} | {' | '.join(f'{np.nanmean(part):.1%}' for part in parts)} |", flush=True)


if __name__ == "__main__":
    {"error": error, "coverage": coverage}[sys.argv[1]](*sys.argv[2:])
