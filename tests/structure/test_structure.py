from collections import Counter

import networkx as nx
import numpy as np
import pytest

from benchmarks.structure import errors
from relpipe import Dataset, InputError, Model, Schema, infer_direction, learn_structure
from relpipe.data.table import Column
from relpipe.simulate import graphs, models, pairs
from relpipe.simulate.fields import friends
from relpipe.structure.completions import completions
from relpipe.structure.open_edges import settle_open_edges
from relpipe.structure.result import StructureResult
from tests import twins
from tests.helpers import schools


def test_rcd_equals_or_betters_the_reference():
    for record in twins.reference("rcd"):
        model = Model(Schema.from_dict(record["schema"]), record["dependencies"])
        result = learn_structure(model, 4, 3, method="rcd")
        assert {one.undirected() for one in result.oriented + result.unoriented} == {
            one.undirected() for one in model.dependencies
        }
        assert (
            set(Model(model.schema, record["path_semantics_oriented"]).dependencies)
            <= set(result.oriented)
            <= set(model.dependencies)
        )
        assert len(result.removed) + len(model.dependencies) == len(model.schema.dependencies(4))


def test_rcd_is_right_on_friendship_networks(rng):
    rules = Counter()
    for at in range(25):
        model = models.random_model(rng, models.random_schema(rng, 1 + at % 2, 1), 4)
        result = learn_structure(model, method="rcd")
        scores = result.scores(model)
        assert scores["skeleton_precision"] == scores["skeleton_recall"] == scores["oriented_precision"] == 1
        assert not any(model.schema.is_many(one.cause.path) for one in result.unoriented)
        rules.update(result.rules.values())
    assert rules["RBO"] > 5


def test_each_rule_is_recorded():
    schema = Schema.from_dict({"entities": {"A": list("abcde")}})
    result = learn_structure(Model(schema, ["a -> b", "a -> c", "a -> d", "b -> d", "c -> d", "d -> e"]), method="rcd")
    assert {(one.cause.name, one.effect_name): rule for one, rule in result.rules.items()} == {
        ("b", "d"): "CD",
        ("c", "d"): "CD",
        ("a", "d"): "MR3",
        ("d", "e"): "KNC",
    }
    assert [
        given[0].name for one, given in result.removed.items() if {one.cause.name, one.effect_name} == set("bc")
    ] == ["a"]
    assert nx.parse_graphml("".join(nx.generate_graphml(result.to_networkx()))).size() == 6


def test_the_baselines_orient_less(rng):
    recall = Counter()
    for _ in range(8):
        model = models.drawn_model(None, rng, entities=3, dependencies=5, rows=10).true_model
        for method in ("rcd", "rpc", "ppc_best", "ppc_worst"):
            result = learn_structure(model, method=method)
            recall[method] += result.scores(model)["oriented_recall"]
            assert ("reconstruction" in str(result)) == (method != "rcd")
    assert recall["rcd"] > max(recall["rpc"], recall["ppc_best"])
    assert recall["ppc_best"] > recall["ppc_worst"]


def test_auto_makes_under_half_of_rcds_errors(rng):
    totals = {"auto": Counter(), "rcd": Counter()}
    for at in range(12):
        options = {
            "entities": 1 + at % 3,
            "self_relationships": int(at % 4 == 0),
            "link": ["linear", "nonlinear"][at % 2],
        }
        data = models.drawn_model(None, rng, dependencies=4, **options)
        identifiable = learn_structure(data.true_model, method="rcd").oriented
        for method, total in totals.items():
            result = learn_structure(data, method=method)
            assert len(result.model.dependencies) == len(result.oriented)  # a Model is never cyclic
            total.update(errors(result, data.true_model.dependencies, identifiable))
    auto, rcd = (
        sum(total[kind] for kind in ("missed", "extra", "reversed", "unoriented")) for total in totals.values()
    )
    assert auto <= rcd / 2
    assert totals["auto"]["right"] >= 0.9 * totals["auto"]["oriented"] > 25


def test_auto_is_not_misled_by_a_smooth_cause_or_by_smooth_strangers(rng):
    skeleton = graphs.small_world(rng)
    assert (
        str(learn_structure(pairs.direction(skeleton, rng, autocorrelation=8)).model)
        == "[person, friend, person].x -> [person].y"
    )
    found = [learn_structure(pairs.dependence(skeleton, rng, autocorrelation=8)) for _ in range(5)]
    assert sum(len(result.rows) for result in found) <= 1


@pytest.mark.parametrize("kind", ["binary", "skewed"])
def test_a_cause_that_is_not_normal_is_not_taken_for_an_effect(rng, kind):
    skeleton, path = friends(graphs.small_world(rng, nodes=4000, degree=6))
    c, noise = rng.normal(size=(2, 4000))
    t = (c + rng.logistic(size=4000) > 0) * 1.0 if kind == "binary" else 0.3 * c + rng.exponential(0.5, 4000)
    y = 2 * t + 3 * skeleton.means(path, t) + c + noise
    result = learn_structure(Dataset.from_arrays(skeleton, {"person": {"c": c, "t": t, "y": y}}), 2)
    assert result.oriented == Model(result.schema, ["c -> y", "t -> y", "friend.t -> y"]).dependencies
    assert len(result.unoriented) == 1


@pytest.mark.parametrize("kind", ["gaps", "category", "many zeros"])
def test_an_awkward_mediator_adds_no_dependency(rng, kind):
    for _ in range(3):
        skeleton, path = friends(graphs.erdos_renyi(rng, nodes=2000, degree=5))
        b, first, second = rng.normal(size=(3, 2000))
        c = 1.4 * skeleton.means(path, b, 0) + first
        c = (
            np.maximum(c - 0.5, 0)
            if kind == "many zeros"
            else np.digitize(c, [-0.8, 0, 0.8])
            if kind == "category"
            else c
        )
        columns = {"b": b, "c": c, "e": 0.7 * c / c.std() + second}
        if kind == "gaps":
            c[rng.random(2000) < 0.15] = np.nan
        data = Dataset.from_arrays(skeleton, {"person": columns})
        if kind == "category":
            data.tables["person"]["c"] = Column(np.array([2.0, 0, 3, 1])[c], "category", tuple("pqrs"))
        result, truth = learn_structure(data, 2), Model(data.schema, ["friend.b -> c", "c -> e"])
        assert (result.scores(truth)["skeleton_precision"], result.scores(truth)["oriented_precision"]) == (1, 1)
        assert truth.dependencies[1] in result.oriented


def test_a_total_over_children_is_found_and_siblings_who_share_noise_give_no_arrow(rng):
    school, skeleton = schools(rng, 400, 5)
    x = 3 + rng.normal(size=len(school))
    y = np.bincount(school, x) + 2 * rng.normal(size=400)
    data = Dataset.from_arrays(skeleton, {"pupil": {"x": x}, "school": {"y": y}})
    assert [one.effect.name for one in learn_structure(data).oriented] == ["y"]
    assert infer_direction(data, "x", "y").verdict == "x_causes_y"
    x = x + rng.normal(size=400)[school]
    y = np.bincount(school, x) / np.bincount(school) + rng.normal(size=400)
    data = Dataset.from_arrays(skeleton, {"pupil": {"x": x}, "school": {"y": y}})
    assert (len(learn_structure(data).unoriented), infer_direction(data, "x", "y").verdict) == (1, "undecided")


def test_knowledge_and_stability(rng):
    model = Model(twins.friendship("a", "b", "c", "d"), ["a -> b", "friend.c -> d"])
    data = models.sample(model, graphs.small_world(rng), rng)
    assert list(map(str, learn_structure(data).unoriented)) == ["[person].a -> [person].b"]
    result = learn_structure(data, time_order=["a", ["b", "d"]], stability=5)
    assert (result.oriented, set(result.table.rule)) == (model.dependencies, {"knowledge", "RBO"})
    assert result.table.stability.min() >= 0.8
    for method in ("auto", "rcd"):
        result = learn_structure(data, method=method, required=["c -> a"], forbidden=["a -> b", "b -> a"])
        assert "[person].c -> [person].a" in map(str, result.oriented)
        assert not {"[person].a -> [person].b", "[person].b -> [person].a"} & set(
            map(str, result.oriented + result.unoriented)
        )
    with pytest.raises(InputError, match="cycle"):
        learn_structure(data, required=["a -> b"], time_order=["b", "a"])


def test_column_order_does_not_matter_and_unusable_columns_are_named(rng):
    data = models.drawn_model(None, rng, entities=2, dependencies=5)
    arrays = {item: {name: one.values for name, one in reversed(table.items())} for item, table in data.tables.items()}
    arrays["A"]["same"] = np.ones(1000)
    first, second = learn_structure(data), learn_structure(Dataset.from_arrays(data.skeleton, arrays))
    assert (first.oriented, first.unoriented) == (second.oriented, second.unoriented)
    assert "A.same is constant" in str(second)


def test_open_edges_are_settled_or_completed(rng):
    data = pairs.direction(graphs.small_world(rng), rng, scenario="y_causes_x", noise=0.5)
    backward = Model(data.schema, ["friend.x -> y"]).dependencies
    settled = settle_open_edges(data, StructureResult(data.schema, (), backward), 0)
    assert settled.rules == {backward[0].reverse(): "direction"}
    chain = Model(twins.friendship("a", "b", "c"), ["a -> b", "b -> c"])
    assert len(list(completions(StructureResult(chain.schema, (), chain.dependencies), chain.order))) == 3
