import numpy as np
import pytest
from scipy.special import expit

from relpipe import Dataset, estimate_effects
from relpipe.effects import smooth
from relpipe.effects.thresholds import Condition, Search, meets, stepwise
from relpipe.effects.trees import unexplained
from relpipe.simulate import graphs
from relpipe.simulate.fields import friends
from tests.helpers import schools


def test_stepwise_equals_least_squares_on_the_columns_that_matter(rng):
    for _ in range(10):
        columns = rng.normal(size=(300, 12))
        columns[:, 0] = columns[:, 3] + columns[:, 7] + 0.5 * columns[:, 0]  # it enters first, and must leave again
        columns[:, 11] = columns[:, 3]
        target = 3 * columns[:, 3] + 3 * columns[:, 7] + rng.normal(size=300)
        chosen, sizes = stepwise(columns.T @ columns, target @ columns, target @ target, 300)
        assert list(chosen) == [3, 7]
        assert sizes == pytest.approx(np.linalg.lstsq(columns[:, chosen], target)[0])


@pytest.mark.parametrize("above", [True, False])
def test_a_cut_moves_to_the_best_of_all_places(rng, above):
    for _ in range(10):
        values, weights, size = rng.normal(size=(1, 80)).round(1), rng.random(80) + 0.5, rng.normal()
        target = size * ((values[0] > 0.3) == above) + rng.normal(size=80)
        start = frozenset({Condition(0, -1.0, above)})
        residual = target - size * meets(values, start)
        rule = Search(values.T, target, weights).recut(start, size, residual)
        losses = [weights @ (target - size * ((values[0] > cut) == above)) ** 2 for cut in np.unique(values)[:-1]]
        assert residual == pytest.approx(target - size * meets(values, rule))
        assert weights @ residual**2 == pytest.approx(min(losses))


def test_noise_seldom_looks_rough_even_along_tied_values(rng):
    draws = [(rng.normal(size=(1000, 4)).round(at % 3), rng.normal(size=1000)) for at in range(100)]
    assert np.mean([unexplained(*draw)[1] for draw in draws]) < 0.15


def test_intervals_cover_when_thresholds_drive_treatment_and_outcome(rng):
    (skeleton, path), covered = friends(graphs.small_world(rng, nodes=1000, degree=6)), []
    for _ in range(25):
        age, income = rng.uniform(18, 90, 1000), rng.lognormal(10, 1, 1000)
        eligible = 3.0 * (age > 65) + 3.0 * ((age < 40) & (income < 2e4))
        t = rng.random(1000) < expit(eligible - 1.5)
        y = t + eligible + skeleton.means(path, t + eligible) + rng.normal(size=1000)
        data = Dataset.from_arrays(skeleton, {"person": {"age": age, "income": income, "t": t, "y": y}})
        table = estimate_effects(data, "t", "y", ["age", "income"]).table.iloc[[0, -1]]
        covered.append((table.ci_low < [1, 2]) & (table.ci_high > [1, 2]))
    assert np.mean(covered, axis=0).min() >= 0.8


def test_thresholds_do_not_absorb_the_noise_of_groups(rng, monkeypatch):
    (school, skeleton), ratios = schools(rng, 50, 30), []
    for _ in range(10):
        c, t = rng.normal(size=50), rng.permutation(50) % 2
        y = (t + rng.normal(size=50))[school] + rng.normal(size=len(school))
        data = Dataset.from_arrays(skeleton, {"pupil": {"y": y}, "school": {"t": t, "c": c}})
        errors = []
        for is_rough in (True, False):
            monkeypatch.setattr(smooth, "unexplained", lambda *_, found=is_rough: ([], found))
            errors.append(estimate_effects(data, "t", "y", ["pupil.attends.c"]).rows[-1]["std_error"])
        ratios.append(errors[0] / errors[1])
    assert np.mean(ratios) > 0.95
