import networkx as nx
import pytest

import relpipe
from relpipe import AbstractGroundGraph, Model, Schema, d_separated, find_adjustment_set, is_adjustment_set
from relpipe.errors import LimitError
from relpipe.pipeline.study import read_yaml
from relpipe.relational.paths import Variable
from tests import twins
from tests.helpers import ROOT

MANY = {"participation": {"A": "many", "B": "many"}}


def test_maier_gives_every_reference_answer_and_graph():
    for record in twins.reference("dsep"):
        model, hops = Model(Schema.from_dict(record["schema"]), record["dependencies"]), record["hop_threshold"]
        for query in record["queries"]:
            answer = d_separated(model, query["x"], query["y"], query["z"], hop_threshold=hops, method="maier")
            assert bool(answer) == query["separated"]
        graph = AbstractGroundGraph(model, record["perspective"], hops).to_networkx()
        overlaps = sum(flag for _, flag in graph.nodes(data="intersection"))
        assert record["agg"] == {
            "variables": len(graph) - overlaps,
            "intersection_variables": overlaps,
            "edges": graph.size(),
        }


def test_the_default_is_sound_and_nearly_complete(rng):
    unrefuted = found = 0
    for _ in range(25):
        model = twins.small_model(rng)
        worlds = [twins.World(model, twins.small_skeleton(rng, model.schema, 5 + at // 8)) for at in range(32)]
        for query in filter(None, (twins.random_query(rng, model) for _ in range(30))):
            answer, refuted = d_separated(model, *query), any(world.connects(*query) for world in worlds)
            assert not (answer and refuted), (model, query)
            assert answer or (answer.path.variables[0], answer.path.variables[-1]) == (query[0][0], query[1][0])
            unrefuted, found = unrefuted + (not refuted), found + bool(answer)
    assert unrefuted > 100
    assert found >= 0.95 * unrefuted


@pytest.mark.parametrize(
    ("schema", "dependencies", "query", "separated"),
    [
        (  # A: a direct edge that the published graph misses
            {"entities": {"A": [], "B": []}, "relationships": {"R": {**MANY, "attributes": ["X", "Y"]}}},
            ["[R,A,R,B,R].X -> [R].Y"],
            ("[B,R].Y", "[B,R,A,R].X", []),
            False,
        ),
        (  # B: two Bs never share a C
            {
                "entities": {"A": [], "B": ["Y"], "C": ["Z"]},
                "relationships": {"R": MANY, "S": {"participation": {"B": "many", "C": "one"}}},
            },
            ["[B,S,C].Z -> [B].Y"],
            ("[B].Y", "[B,R,A,R,B].Y", []),
            True,
        ),
        (  # E: the route passes beyond the threshold
            {"entities": {"A": ["X", "Y"], "B": ["Z"]}, "relationships": {"R": MANY}},
            ["[A,R,B].Z -> [A].X", "[A,R,B].Z -> [A].Y"],
            ("[A,R,B,R,A].X", "[A,R,B,R,A].Y", ["[A,R,B].Z"]),
            False,
        ),
        (  # a friend's friend can be a friend
            {"entities": {"person": ["x", "y"]}, "relationships": twins.FRIENDS},
            ["friend.x -> y"],
            ("friend.x", "friend.y", []),
            False,
        ),
    ],
)
def test_the_counterexamples(schema, dependencies, query, separated):
    model = Model(Schema.from_dict(schema), dependencies)
    assert bool(d_separated(model, *query, hop_threshold=4)) == separated
    assert bool(d_separated(model, *query, hop_threshold=6 if separated else 4, method="maier")) != separated


def test_two_walks_into_a_mutual_tie_may_come_by_the_same_end():
    ties = {"R": {"participation": {"A": "many"}, "directed": False, "attributes": ["x", "y"]}}
    model = Model(Schema.from_dict({"entities": {"A": []}, "relationships": ties}), ["[R, A, R].x -> [R].y"])
    assert not d_separated(model, "[R].x", "[R, A, R].y", ["[R, A, R].x"])


@pytest.mark.parametrize("method", ["auto", "maier"])
def test_the_organisation_of_the_slides(method):
    model = Model.from_dict(read_yaml(ROOT / "config" / "models" / "organisation.yaml"))
    x, y = "Employee.Competence", "Develops.Funds.Revenue"
    assert not d_separated(model, x, y, [], method=method)
    assert not d_separated(model, x, y, ["Develops.Success"], method=method)
    assert d_separated(model, x, y, ["Develops.Success", "Develops.Develops.Competence"], method=method)
    assert d_separated(model, x, y, ["Develops.Success"], method="naive")


def test_a_large_query_is_refused_at_once():
    relationships = {f"R{at}": MANY for at in range(4)}
    model = Model(Schema.from_dict({"entities": {"A": ["x"], "B": ["y"]}, "relationships": relationships}), [])
    with pytest.raises(LimitError, match="20,000"):
        d_separated(model, "x", "R0.y", hop_threshold=60, method="maier")


def test_a_dense_bayesian_network_agrees_with_networkx(rng):
    graph = nx.DiGraph((f"v{a}", f"v{b}") for a in range(30) for b in range(a + 1, 30) if rng.random() < 0.2)
    model = Model(Schema.from_dict({"entities": {"A": list(graph)}}), [f"{a} -> {b}" for a, b in graph.edges])
    for _ in range(100):
        x, y, *given = map(str, rng.choice(list(graph), rng.integers(2, 20), replace=False))
        assert bool(d_separated(model, x, y, given)) == nx.is_d_separator(graph, x, y, set(given))


FIGURE_5_3 = ["disposition -> before", "disposition -> privacy", "disposition -> time", "friend.disposition -> time"]
FIGURE_5_3 += ["friend.before -> privacy", "privacy -> time", "friend.privacy -> time"]
SOCIAL = twins.friendship("disposition", "before", "privacy", "time", "design")


def test_figure_5_3():
    model = Model(SOCIAL, FIGURE_5_3)
    found = find_adjustment_set(model, ["privacy", "friend.privacy"], "time")
    assert list(map(str, found.variables)) == ["[person].disposition", "[person, friend, person].disposition"]
    assert "friend, person].privacy" in str(find_adjustment_set(model, "privacy", "time"))
    assert "back-door route is open" in is_adjustment_set(model, "privacy", "time", ["disposition"]).reason
    assert "comes after the treatment" in is_adjustment_set(model, "privacy", "time", ["friend.time"]).reason
    hidden = find_adjustment_set(Model(SOCIAL, FIGURE_5_3, unobserved=["disposition"]), "privacy", "time")
    assert not hidden
    assert "disposition is unobserved" in hidden.reason


def test_figure_5_4():
    edges = ["design -> privacy", "friend.design -> privacy", "privacy -> time", "friend.privacy -> time"]
    model = Model(SOCIAL, edges, unobserved=["design"])
    assert str(find_adjustment_set(model, "privacy", "time")) == "adjust for [person, friend, person].privacy"
    assert str(find_adjustment_set(model, "friend.privacy", "time")) == "adjust for [person].privacy"
    assert str(find_adjustment_set(model, ["privacy", "friend.privacy"], "time")) == "no adjustment is needed"


def test_found_sets_are_minimal_and_block_the_back_doors_of_ground_graphs(rng):
    adjusted = 0
    for _ in range(120):
        model = twins.small_model(rng)
        for dependency in model.dependencies[:2]:
            treatment, outcome = [dependency.cause], [dependency.effect]
            if (found := find_adjustment_set(model, treatment, outcome)) and found.variables:
                adjusted += 1
                assert is_adjustment_set(model, treatment, outcome, found.variables)
                assert not any(
                    is_adjustment_set(model, treatment, outcome, set(found.variables) - {one})
                    for one in found.variables
                )
            for world in (twins.World(model, twins.small_skeleton(rng, model.schema)) for _ in range(4 * bool(found))):
                assert not world.connects(treatment, outcome, found.variables, back_door=True)
    assert adjusted > 15


def test_ground_graphs_equal_the_twin_and_can_be_drawn(rng):
    for _ in range(20):
        model = twins.small_model(rng)
        skeleton = twins.small_skeleton(rng, model.schema, 3)
        assert nx.utils.graphs_equal(relpipe.ground_graph(model, skeleton), twins.ground(model, skeleton))
    graph = AbstractGroundGraph(Model(SOCIAL, FIGURE_5_3), "person", 2)
    assert str(Variable(graph.variables[0].path, "time")) in [
        text.get_text() for text in relpipe.draw(graph).axes[0].texts
    ]
    assert len(relpipe.draw(twins.ground(model, skeleton)).axes[0].texts) >= len(twins.ground(model, skeleton))
