import gzip
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import relpipe
from relpipe import Dataset, InputError
from relpipe.data.expressions import evaluate
from relpipe.data.table import Column
from tests.helpers import NETWORK, frames, network, write_study

PEOPLE = "id,âge,score,member\n1,30,1.5,yes\n2,41,2.25,no\n3,52,-3,yes\n4,,4,no\n"
TIES = "source,target\n1,2\n2,3\n3,4\n"


def load(folder, people=PEOPLE, ties=TIES, entity=(), **relationship):
    spec = {
        "entities": {"person": {**NETWORK["entities"]["person"], **dict(entity)}},
        "relationships": {"friend": {**NETWORK["relationships"]["friend"], **relationship}},
    }
    for name, content in (("people.csv", people), ("ties.csv", ties)):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return relpipe.load_dataset(write_study(folder, data=spec))


def assert_clean(data):
    np.testing.assert_array_equal(data.values("âge"), [30, 41, 52, np.nan])
    np.testing.assert_array_equal(data.values("member"), [1, 0, 1, 0])
    np.testing.assert_allclose(data.values("friend.score"), [2.25, -0.75, 3.125, -3])


def counted(data):
    return {entry.what: entry.number for entry in data.audit}


@pytest.mark.parametrize(
    "people",
    [
        PEOPLE.replace(",", ";").replace(".", ","),
        PEOPLE.replace(",", "\t"),
        "Survey of 2026\n\n" + PEOPLE,
        "Survey of 2026,,,\nWave,2,,\n,,,\n" + PEOPLE + ",,,\n\n",
        PEOPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        PEOPLE.replace("\n", "\r"),
        PEOPLE.encode("cp1252"),
        PEOPLE.encode("utf-16"),
        PEOPLE.upper(),
        re.sub(r"\n(\d)", r'\n"r\1",\1', PEOPLE),  # R's row names, which have no header
        PEOPLE.replace("\n", ",\n").replace("member,", "member"),
        PEOPLE.replace("\n", ",\n").replace("-3,yes,", "-3,yes,ask again"),
        PEOPLE.replace(",", " , "),
        PEOPLE.replace("yes", "True").replace("no", "False").replace("4,,", "4,NA,"),
        PEOPLE.replace("\n1,", "\n1.0,").replace("\n2,", '\n"2",').replace("-3", "\u22123"),
        "\n".join(PEOPLE.splitlines()[:1] + PEOPLE.splitlines()[:0:-1]),
    ],
)
def test_a_table_as_people_save_it(tmp_path, people):
    assert_clean(load(tmp_path, people))


@pytest.mark.parametrize("kind", ["parquet", "xlsx", "dta", "csv.gz", "graphml"])
def test_other_formats(tmp_path, kind):
    load(tmp_path)
    table, path = pd.read_csv(tmp_path / "people.csv"), tmp_path / f"people.{kind}"
    if kind == "graphml":
        graph = nx.path_graph([1, 2, 3, 4])
        nx.set_node_attributes(graph, {row.pop("id"): row for row in table.to_dict("records")})
        nx.write_graphml(graph, path)
    elif kind == "csv.gz":
        path.write_bytes(gzip.compress(PEOPLE.encode()))
    elif kind == "dta":
        table.to_stata(path, version=118, write_index=False)
    else:
        table.to_parquet(path) if kind == "parquet" else table.to_excel(path, index=False, startrow=2)
    assert_clean(load(tmp_path, entity={"file": path.name}, file=path.name if kind == "graphml" else "ties.csv"))


@pytest.mark.parametrize(
    ("ties", "options"),
    [
        ("# a comment\n# source\ttarget\n1\t2\n2\t3\n# another\n3\t4\n", {}),
        ("1 2\n2 3\n3 4\n", {"between": {"column1": "person", "column2": "person"}}),
        (",1,2,3,4\n1,0,1,0,0\n2,1,0,1,0\n3,0,1,0,1\n4,0,0,1,0\n", {"matrix": True}),
        ("source,f1,f2\n1,2,\n2,3,1\n3,4,99\n4,,\n", {"wide": ["f1", "f2"], "nobody": 99}),
        (TIES + "1,0\n", {"nobody": 0}),
    ],
)
def test_ties_in_other_shapes(tmp_path, ties, options):
    assert_clean(load(tmp_path, ties=ties, **options))


@pytest.mark.parametrize(
    ("ids", "written"),
    [
        (["100000", "7", "8"], ["1e+05", "7.0", "8"]),
        (["9007199254740993", "9007199254740992", "9007199254740994"],) * 2,
        (["007", "07", "7"],) * 2,
        (["NA", "null", "nan"],) * 2,
    ],
)
def test_ids_keep_their_identity(tmp_path, ids, written):
    people = "id,x\n" + "".join(f"{one},{at}\n" for at, one in enumerate(ids))
    data = load(
        tmp_path, people, f"source,target\n{written[0]},{written[1]}\n{written[1]},{written[2]}\n", directed=True
    )
    following = dict(zip(data.values("x"), data.values("friend.x")))
    assert (following[0], following[1], len(following)) == (1, 2, 3)


def test_ids_within_groups_codes_for_gaps_and_dates(tmp_path):
    people = "school,id,x,born\na,1,-9,13/01/1970\na,2,2,02/01/1970\nb,1,3,\nb,2,4,01/02/1970\n"
    data = load(tmp_path, people, "school,source,target\nb,1,2\n", {"within": "school", "missing": [-9]})
    np.testing.assert_array_equal(data.values("x"), [np.nan, 2, 3, 4])
    np.testing.assert_array_equal(data.values("friend.x"), [np.nan, np.nan, 4, 3])
    np.testing.assert_array_equal(data.values("born"), [12, 1, np.nan, 31])


@pytest.mark.parametrize(
    ("people", "ties", "cause"),
    [
        ("", TIES, "people.csv is empty"),
        ("id,x\n", TIES, "no rows"),
        (PEOPLE + "2,1,1,no\n", TIES, "repeats the id 2"),
        (PEOPLE + "Total,123,4.75,\n", TIES, "summary row"),
        (PEOPLE, TIES + "4,9\n", "'target' of ties.csv has 1 of 4 rows.*: 9.*unknown_ids"),
        (PEOPLE.replace("id,", "key,"), TIES, "unknown column in people.csv: 'id'"),
        (
            "id,score,name\n1,1,ann\n2,2,bo\n3,3,cy\n",
            "source,target\nann,bo\nbo,cy\ncy,ann\n",
            "'name' of people.csv would match 100%",
        ),
        (PEOPLE.replace("2.25", "about 2"), TIES, "'score' of people.csv holds numbers, but also 'about 2'"),
        ("id;score\n1;1.234\n2;2.500\n3;1\n4;2\n", TIES, "decimal"),
        ("id,score\n1,01/02/2024\n2,03/04/2024\n3,\n4,\n", TIES, "day_first"),
    ],
)
def test_bad_or_ambiguous_input_names_its_cause(tmp_path, people, ties, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, people, ties).values("score")


@pytest.mark.parametrize("people", [PEOPLE.replace("2.25", "2,25"), PEOPLE.replace(",member", "")])
def test_a_row_longer_than_the_header_is_refused(tmp_path, people):
    with pytest.raises(InputError, match="more values than its header has names"):
        load(tmp_path, people)


def test_whatever_is_dropped_or_merged_is_counted(tmp_path, caplog):
    ties = "source,target,w\n1,2,1\n1,2,2\n2,1,5\n2,2,1\n2,3,4\n3,9,1\n3,,1\n3,4,1\n"
    data = load(tmp_path, ties=ties, entity={"where": "id != 4"}, unknown_ids="drop", weight="w")
    changes = {entry.what: entry.number for entry in data.audit if entry.changed and "disagree" not in entry.what}
    assert len(changes) == 8
    assert set(changes.values()) == {1}
    assert counted(data)["ties kept"] == 2
    assert "1 self-ties dropped" in caplog.text
    assert "1 self-ties dropped" in repr(data)
    np.testing.assert_allclose(data.values("friend.score")[1], (4 * 1.5 + 4 * -3) / 8)

    data = load(tmp_path, ties=ties, directed=True, unknown_ids="keep", repeats="keep", self_ties="keep")
    np.testing.assert_array_equal(data.column("person", "degree(friend)").values, [2, 3, 3, 0])
    np.testing.assert_allclose(data.values("[person, friend].w"), [1.5, 10 / 3, 1, np.nan])


def test_labels_that_differ_in_case_are_merged_and_counted():
    people = {
        "id": range(5),
        "side": ["north", "North", "north", "south", "south"],
        "gene": ["AA", "Aa", "aa", "Aa", "AA"],
    }
    data = network(people, {"source": [0], "target": [1]})
    assert (data.column("person", "side").levels, len(data.column("person", "gene").levels)) == (("north", "south"), 3)
    assert counted(data)["labels in side merged with their usual spelling"] == 1


def test_frames_graphs_and_matrices_give_one_dataset(rng):
    people, ties = frames(50)
    graph = nx.from_pandas_edgelist(ties)
    nx.set_node_attributes(graph, people.set_index("id").to_dict("index"))
    shuffled = people.sample(frac=1, random_state=0)
    matrix = nx.to_scipy_sparse_array(graph, nodelist=list(shuffled.id))
    expected = network(people, ties).values("friend.y")
    for data in (Dataset.from_network(graph), network(shuffled, matrix), network(shuffled, ties[::-1].astype(str))):
        np.testing.assert_array_equal(data.values("friend.y"), expected)
    with pytest.raises(InputError, match="directed"):
        Dataset.from_network(people, ties)


def test_an_entity_of_ids_alone_and_cardinalities():
    jobs = pd.DataFrame({"who": [1, 2, 3], "where": ["a", "a", "b"], "pay": [1.0, 3.0, 5.0]})
    works = {"table": jobs, "between": {"who": "person", "where": "firm"}}
    data = Dataset.from_tables({"person": {}, "firm": {}}, {"works": works})
    assert data.schema.to_dict()["relationships"]["works"]["participation"] == {"person": "one", "firm": "many"}
    np.testing.assert_array_equal(data.values("[firm, works].pay"), [2, 5])
    np.testing.assert_array_equal(data.column("person", "works").values, [0, 0, 1])
    wider = Dataset.from_tables({"person": {}, "firm": {}}, {"works": {**works, "cardinality": {"person": "many"}}})
    assert wider.schema.relationships["works"].many == (True, True)
    with pytest.raises(InputError, match="declared 'one'"):
        Dataset.from_tables({"person": {}, "firm": {}}, {"works": {**works, "cardinality": {"firm": "one"}}})


COLUMNS = {"a": Column(np.array([1, 2, np.nan])), "b c": Column(np.array([0.0, 1, 0]), "category", ("x", "y z"))}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-a ** 2 + 1", [0, -3, np.nan]),
        ("a > 1 & `b c` == 'y z'", [0, 1, 0]),
        ("a > 1 or `b c` == 'y z'", [0, 1, np.nan]),
        ("not missing(a)", [1, 1, 0]),
        ("fill(a in [2, 3], 0)", [0, 1, 0]),
        ("1 < a <= 2", [0, 1, np.nan]),
        ("1 / (a - 1)", [np.nan, 1, np.nan]),
        ("contains(`b c`, 'z')", [0, 1, 0]),
    ],
)
def test_expressions(expression, expected):
    np.testing.assert_array_equal(evaluate(expression, COLUMNS.__getitem__, 3).values, expected)


@pytest.mark.parametrize(
    "expression",
    [
        "__import__('os').getcwd()",
        "a.real",
        "a[0]",
        "(lambda: 1)()",
        "[x for x in a]",
        "open('f')",
        "'a' * 9",
        "a = 1",
        "f'{a}'",
        "`b c` == 'w'",
        "(" * 900 + "a" + ")" * 900,
    ],
)
def test_anything_else_is_refused(expression):
    with pytest.raises(InputError):
        evaluate(expression, COLUMNS.__getitem__, 3)
