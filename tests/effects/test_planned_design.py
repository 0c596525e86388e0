import numpy as np
import pandas as pd
import pytest

from relpipe import Dataset, InputError
from relpipe.effects.options import DesignOptions
from relpipe.effects.planned_design import planned_design
from relpipe.relational.notation import parse_path

UNITS = np.arange(120)


def plan(columns=None, **options):
    nodes = pd.DataFrame({"id": UNITS, "room": UNITS // 5, "school": UNITS // 40, **(columns or {})})
    data = Dataset.from_network(nodes, pd.DataFrame({"source": UNITS, "target": np.roll(UNITS, 1)}), directed=False)
    [entity], [network] = data.schema.entities, data.schema.relationships
    peers = data.skeleton.terminal_sets(parse_path(data.schema, network, entity))
    rng = np.random.default_rng(0)
    design = planned_design(data, entity, DesignOptions.parse(options), peers, rng)
    return design, pd.Series(design.sample(rng)[:, 0])


def test_fixed_numbers_are_kept():
    assert plan(treated=7)[1].sum() == 7
    assert set(plan(treated=2, blocks="room")[1].groupby(UNITS // 5).sum()) == {2}
    assert set(plan(blocks="room")[1].groupby(UNITS // 5).sum()) == {2, 3}
    assert set(plan(probability=0.25, blocks="school", cluster="room")[1].groupby(UNITS // 40).sum()) == {10}


def test_saturations_are_drawn_by_cluster():
    assert set(plan(cluster="room", saturation=[0, 1])[1].groupby(UNITS // 5).sum()) == {0, 5}


def test_network_clusters_lie_within_blocks_and_yield_to_a_column():
    design, treated = plan(cluster="network", blocks="school")
    assert np.bincount(design.groups).max() in (4, 5)
    assert pd.Series(UNITS // 40).groupby(design.groups).nunique().max() == 1
    assert treated.groupby(design.groups).nunique().max() == 1
    assert np.array_equal(plan({"network": UNITS % 3}, cluster="network")[0].groups, UNITS % 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treated": 120}, "leaves no control"),
        ({"treated": 5, "blocks": "room"}, "a block of 'room' has only 5 units"),
        ({"cluster": "school", "blocks": "room"}, "'room' varies within 'school'"),
        ({"cluster": "club"}, "missing in 1 row of"),
    ],
)
def test_impossible_plans_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        plan({"club": np.where(UNITS == 0, np.nan, UNITS % 4)}, **options)
