"""Panels: their rows, their gaps, and their ties in each period."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from relpipe import Dataset
from relpipe.errors import InputError
from relpipe.pipeline.dataset_rows import dataset_from, dataset_rows
from relpipe.relational.notation import parse_path

TIE = {"source": [1], "target": [2]}


def counts(data):
    return {entry.what: entry.number for entry in data.audit}


def unbalanced(rng):
    nodes = pd.DataFrame({"id": np.tile(np.arange(12), 4), "wave": np.repeat([1, 2, 3, 5], 12), "y": rng.random(48)})
    edges = pd.DataFrame({"source": rng.integers(12, size=40), "target": rng.integers(12, size=40)})
    edges = edges.query("source != target").drop_duplicates()
    return nodes.sample(40, random_state=0), edges.assign(w=rng.random(len(edges)))


@pytest.mark.parametrize("changing", [False, True])
def test_means_over_peers_match_the_definition(changing):
    nodes, edges = unbalanced(np.random.default_rng(0))
    by_wave = edges.merge(pd.DataFrame({"wave": [1, 2, 3, 5]}), how="cross")
    data = Dataset.from_network(nodes, by_wave if changing else edges, directed=True, time="wave", weight="w")
    named = by_wave.merge(nodes, left_on=["target", "wave"], right_on=["id", "wave"])
    totals = named.assign(wy=named.w * named.y).groupby(["source", "wave"]).sum()
    rows = pd.MultiIndex.from_frame(nodes.sort_values(["wave", "id"])[["id", "wave"]])
    expected = (totals.wy / totals.w).reindex(rows)
    lagged = expected.reindex([(unit, wave - 1) for unit, wave in rows])
    for dataset in (data, dataset_from(dataset_rows(data, None), None)):
        assert_allclose(dataset.values("friend.y"), expected)
        assert_allclose(dataset.values("previous.friend.y"), lagged)
        assert_array_equal(dataset.column("person", "wave").values, rows.get_level_values("wave"))
    path = parse_path(data.schema, "previous.friend", "person")
    y = data.values("y")
    assert_allclose(data.skeleton.spread(path, y), data.skeleton.terminal_sets(path).T @ y)
    assert counts(data)["periods missing from the evenly spaced calendar"] == 1


def test_month_ends_are_evenly_spaced():
    months = ["2024-01-31", "2024-02-29", "2024-03-31", "2024-05-31"]
    data = Dataset.from_network({"id": [1] * 4, "month": months, "y": [1, 2, 3, 4]}, time="month")
    assert_array_equal(data.values("previous.y"), [np.nan, 1, 2, np.nan])


def test_a_repeated_period_is_refused():
    with pytest.raises(InputError, match=r"1 row that repeats an id within one 'wave': .*1 in 2"):
        Dataset.from_network({"id": [1, 1, 1], "wave": [1, 2, 2]}, time="wave")


def test_ties_without_a_row_are_counted():
    edges = {"source": [1, 1, 1], "target": [2, 2, 2], "wave": [1, 2, 9]}
    data = Dataset.from_network({"id": [1, 2, 1], "wave": [1, 1, 2]}, edges, directed=True, time="wave")
    assert counts(data)["ties dropped in a period unknown to person"] == 1
    assert counts(data)["ties dropped as target is absent in their period"] == 1


def test_adoption_turns_one_and_stays():
    nodes = {"id": [1, 2, 3, 4], "toa": [1, 2, 4, 18]}
    data = Dataset.from_network(nodes, TIE, directed=False, adoption={"time": "toa", "never": [18]})
    assert data.values("adopted").reshape(4, 4).T.tolist() == [[1, 1, 1, 1], [0, 1, 1, 1], [0, 0, 0, 1], [0, 0, 0, 0]]


def test_schoolmates_are_those_of_the_same_period():
    pupils = pd.DataFrame({"id": [1, 2, 1, 2], "wave": [1, 1, 2, 2], "school": "a", "y": [1.0, 2, 3, 4]})
    attends = {"table": pupils, "between": {"id": "pupil", "school": "school"}}
    data = Dataset.from_tables({"pupil": {"table": pupils, "time": "wave"}, "school": {}}, {"attends": attends})
    mates = "[pupil, attends, school, attends, pupil]"
    assert_array_equal(data.values(f"{mates}.y"), [2, 1, 4, 3])
    assert_array_equal(data.skeleton.terminal_sets(parse_path(data.schema, mates, "pupil")) @ pupils.y, [2, 1, 4, 3])


def test_waves_given_as_groups_must_be_confirmed():
    nodes = pd.DataFrame({"id": np.tile(np.arange(9), 2), "wave": np.repeat([1, 2], 9)})
    edges = nodes.assign(target=(nodes.id + 1) % 9)
    ties = {"f": {"table": edges, "between": {"id": "p", "target": "p"}, "directed": False}}
    with pytest.raises(InputError, match="time: wave"):
        Dataset.from_tables({"p": {"table": nodes, "within": "wave"}}, ties)
    assert not Dataset.from_tables(
        {"p": {"table": nodes, "within": "wave", "separate_groups": True}}, ties
    ).skeleton.panels


def test_adoption_with_nominations_within_groups():
    doctors = pd.DataFrame({"id": [1, 2, 1, 2], "town": [1, 1, 2, 2], "toa": [1, 2, 2, 9], "named1": [2, 1, None, 1]})
    entity = {"table": doctors, "within": "town", "adoption": {"time": "toa", "never": 9}}
    names = {"table": doctors, "between": {"id": "doctor", "named": "doctor"}, "wide": ["named1"], "directed": True}
    data = Dataset.from_tables({"doctor": entity}, {"names": names})
    assert_array_equal(data.values("previous.names.adopted")[4:], [0, 1, np.nan, 0])
