"""The dissertation's tables 5.2 to 5.5 under readings that its text leaves open. Needs RELPIPE_DATA."""

import numpy as np

import relpipe
from benchmarks.common import enron
from benchmarks.effects import QUESTION, truth_of
from relpipe.simulate import graphs
from relpipe.simulate.network_effects import OUTCOMES, network_effects

RNG = np.random.default_rng(2027)
SHARES = np.arange(11) / 10


def grid_errors(outcome, method, draws, **options):
    """The individual effect's errors, on settings drawn from the synthetic grid."""
    errors = []
    for at in range(draws):
        if at % 7 < 4:
            skeleton = graphs.small_world(RNG, nodes=1024, degree=10, rewiring=[0, 0.01, 0.1, 0.15][at % 7])
        else:
            skeleton = graphs.preferential_attachment(RNG, nodes=1024, edges=1, power=[0.1, 0.5, 1][at % 7 - 4])
        sizes = {"individual": RNG.choice([0, 1, 5]), "peer": RNG.choice([0, 1, 5])}
        data = network_effects(skeleton, RNG, outcome=outcome, contagion=RNG.choice([0, 1, 2, 10]), **sizes, **options)
        errors.append(relpipe.estimate_effects(data, *QUESTION, method=method).rows[0]["estimate"] - truth_of(data)[0])
    return np.abs(errors)


def line_for_each_arm(outcome, scale):
    """The mean error, over the shares, of the gap between a line fitted to the treated and one fitted to the rest."""
    errors = []
    for individual in (scale, 3 * scale) * 10:
        options = {"individual": individual, "peer": 3 * scale, "confounding": 0, "design": "cluster"}
        data = network_effects(enron(), RNG, outcome=outcome, **options)
        treated, share, y = (data.values(name) for name in ("t", "friend.t", "y"))
        gap = np.subtract(*(np.polyfit(share[treated == arm], y[treated == arm], 1) for arm in (1, 0)))
        noise = RNG.normal(size=(10_000, 1))
        truth = np.subtract(*(OUTCOMES[outcome](own, 3 * scale, SHARES, noise).mean(axis=0) for own in (individual, 0)))
        errors.append(np.mean(np.abs(np.polyval(gap, SHARES) - truth)))
    return np.mean(errors)


def boosted_curve():
    """The mean error of the sigmoid peer curve, measured from a share of 0 and from a share of one half."""
    errors = []
    for individual, contagion in ((30, 0), (10, 2)):
        options = {"individual": individual, "peer": 30, "confounding": 3, "contagion": contagion}
        data = network_effects(enron(), RNG, outcome="sigmoid", **options)
        estimates = relpipe.estimate_effects(data, *QUESTION, method="boosted").table.estimate.to_numpy()
        error = np.append(0, (estimates - truth_of(data))[1:-1])
        errors.append([np.mean(np.abs(error - error[start])) for start in (0, 5)])
    return np.mean(errors, axis=0)


if __name__ == "__main__":
    for outcome in ("linear", "rbf", "sigmoid"):
        found = {"gui": grid_errors(outcome, "gui", 350, design="cluster", confounding=0)}
        found |= {f"boosted, confounding {at}": grid_errors(outcome, "boosted", 14, confounding=at) for at in (1, 3)}
        print(outcome, *(f"{name}: {one.mean():.3f} ({one.std():.3f})" for name, one in found.items()), sep="; ")
    for outcome, scale in (("linear", 1), ("rbf", 1), ("sigmoid", 10)):
        print(f"individual effect, a line for each arm, {outcome}: {line_for_each_arm(outcome, scale):.3f}")
    print("boosted peer curve, sigmoid: {:.3f} from a share of 0, {:.3f} from one half".format(*boosted_curve()))
