import json

import jsonschema
import pandas as pd
import pyarrow.parquet as pq
import pytest

import relpipe
from relpipe import InputError
from relpipe.pipeline import review
from relpipe.pipeline.draft import draft
from relpipe.pipeline.spec import StudySpec
from relpipe.pipeline.study import load_study, read_yaml
from relpipe.pipeline.tasks import draft_plan
from tests.helpers import NETWORK, QUESTION, ROOT, frames, published, run_here, write_study

SWEEP = {"graph": {"kind": "small_world"}, "simulate": {"kind": "network_effects"}}
STUDIES = sorted(path for path in (ROOT / "config").rglob("*.yaml") if path.parent.name != "models")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"efects": []}, "unknown key 'efects'. Did you mean 'effects'"),
        (
            {"effects": [{**QUESTION, "covarites": []}]},
            r"under effects\[1\]: unknown key 'covarites'. Did you mean 'covariates'",
        ),
        ({"effects": [{"treatment": "t"}]}, r"effects\[1\].outcome is required"),
        ({"effects": [{**QUESTION, "exposure": {"knid": "count"}}]}, "exposure: unknown key 'knid'"),
        ({"effects": [{**QUESTION, "methods": ["lineer"]}]}, "Did you mean 'linear'"),
        ({"effects": [{**QUESTION, "methods": ["os:getcwd"]}]}, "--method"),
        ({"structure": {"depth": "deep"}}, r"structure\[1\].depth: it should be a valid integer"),
        ({"data": {"entities": {"person": {"file": "nowhere.csv"}}}}, "cannot find the file .*nowhere.csv"),
        ({**SWEEP, "graph": {"kind": "small_world", "rewire": 0}}, "Did you mean 'rewiring'"),
        ({**SWEEP, "graph": {"kind": "small_world", "nodes": "many"}}, "graph.nodes"),
        ({**SWEEP, "data": NETWORK}, "either `data`"),
        ({**SWEEP, "trials": 10**6, "graph": {"kind": "regular", "nodes": list(range(100, 200))}}, "100,000,000 cells"),
    ],
)
def test_a_bad_study_names_its_key(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        draft_plan(load_study(write_study(tmp_path, **content)), tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "keys and values"),
        ("seed: 1\nseed: 2", "line 2: the key .seed. stands twice"),
        ("a: !!python/name:os.getcwd", "line 1"),
        ("a: &a [*a]", "limit"),
    ],
)
def test_bad_yaml(tmp_path, text, cause):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_study(tmp_path / "s.yaml")


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_the_json_schema_accepts_our_studies(path):
    schema = StudySpec.model_json_schema()
    jsonschema.validate(read_yaml(path), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**read_yaml(path), "sede": 1}, schema)


@pytest.mark.parametrize(
    "path", [path for path in STUDIES if path.parent.name == "experiments"], ids=lambda path: path.stem
)
def test_each_experiment_runs_at_its_quick_size(tmp_path, path):
    (tmp_path / "enron").mkdir()
    frames(150)[1].to_csv(tmp_path / "enron" / "email-Enron.txt.gz", sep="\t", index=False)
    run_here(path, tmp_path, data_dir=tmp_path, quick=True)
    summary = pd.read_parquet(tmp_path / path.stem / "summary.parquet")
    assert len(summary) > 1
    assert not summary.failed.any()
    assert all(
        view.title.replace("'", "&#39;") in (tmp_path / path.stem / "report.html").read_text()
        for view in load_study(path).spec.views
    )


def test_a_study_gives_what_python_gives_and_runs_the_whole_chain(tmp_path):
    study = write_study(
        tmp_path,
        dependence=[{"x": "friend.t", "y": "y", "given": ["t"]}, {"x": "c"}],
        structure={"hop_threshold": 2, "time_order": ["t", "y"]},
        direction=[{"x": "t", "y": "y"}],
        effects=[QUESTION, {"name": "learned", "treatment": "t", "outcome": "y", "model": "learned"}],
    )
    run_here(study, tmp_path)
    tables = {path.stem: pd.read_parquet(path) for path in (tmp_path / "study").glob("*.parquet")}
    data = relpipe.load_dataset(study)
    expected = relpipe.estimate_effects(data, **QUESTION).table
    pd.testing.assert_frame_equal(tables["effects"][:12][expected.columns], expected, check_exact=True)
    assert tables["dependence"].pvalue[0] == relpipe.dependence_test(data, "friend.t", "y", ["t"]).pvalue
    assert tables["dependence"].pvalue_adjusted[0] == 2 * tables["dependence"].pvalue[0]
    assert list(tables["structure"].dependency) == [
        row["dependency"] for row in relpipe.learn_structure(data, 2, time_order=["t", "y"]).rows
    ]
    assert tables["direction"].verdict[0] == relpipe.infer_direction(data, "t", "y").verdict
    assert "[person, friend, person].t -> [person].y" in (tmp_path / "study" / "model.txt").read_text()
    assert any("[person].c" in one for one in tables["effects"].adjustment_set[12:])
    about = json.loads(pq.read_metadata(tmp_path / "study" / "effects.parquet").metadata[b"relpipe"])
    assert (about["format_version"], sorted(about["inputs"]), "numpy" in about["libraries"]) == (
        1,
        ["people.csv", "ties.csv"],
        True,
    )
    assert {"effects.csv", "model.graphml"} <= set(published(tmp_path / "study"))


def test_check_audits_and_resolves_names(tmp_path):
    lines = list(review.check(draft_plan(load_study(write_study(tmp_path, effects=[QUESTION])), tmp_path)))
    assert {"friend: 600 ties kept", "friend: 1 components"} <= set(lines)
    assert any(line.startswith("  individual: supported") for line in lines)
    with pytest.raises(InputError, match="unknown column 'why'"):
        list(review.check(draft_plan(load_study(write_study(tmp_path, dependence=[{"x": "t", "y": "why"}])), tmp_path)))


def drafted(folder, *files):
    """Draft a study, and make the one choice that has no default."""
    (folder / "draft.yaml").write_text(draft(files, folder).replace("directed:  #", "directed: true  #"))
    return folder / "draft.yaml"


def test_init_finds_ids_links_and_wide_nominations(tmp_path):
    people, ties = frames()
    pupils = people.assign(
        id=people.id % 60, school=people.id // 60, friend1=(people.id + 1) % 60, friend2=(people.id + 7) % 60
    )
    for name, table in {"people": people, "ties": ties, "pupils": pupils}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    assert relpipe.load_dataset(drafted(tmp_path, tmp_path / "ties.csv", tmp_path / "people.csv")).skeleton.sizes == {
        "people": 300,
        "ties": 600,
    }
    assert relpipe.load_dataset(drafted(tmp_path, tmp_path / "pupils.csv")).skeleton.sizes == {
        "pupils": 300,
        "friend": 600,
    }


def test_init_passes_over_row_numbers_and_keeps_a_table_with_a_repeated_id(tmp_path):
    people, ties = frames()
    files = tmp_path / "people.csv", tmp_path / "ties.csv"
    people.sample(frac=1, random_state=0, ignore_index=True).to_csv(files[0])
    ties.to_csv(files[1])
    data = relpipe.load_dataset(drafted(tmp_path, *files))
    assert (data.skeleton.sizes, list(data.tables["people"])) == ({"people": 300, "ties": 600}, ["c", "t", "y"])
    pd.concat([people, people[:1]]).to_csv(files[0], index=False)
    assert "301 rows, 1 with a blank or repeated id" in draft(files, tmp_path)


@pytest.mark.parametrize("name", ["cai_insurance", "movielens_small", "stackexchange_travel"])
def test_each_real_data_set_goes_from_init_to_a_report(tmp_path, real_data, name):
    run_here(
        drafted(tmp_path, *sorted(path for path in (real_data / name).iterdir() if path.suffix != ".txt")), tmp_path
    )
    assert 0 < pd.read_parquet(tmp_path / "draft" / "dependence.parquet").pvalue[0] <= 1
    assert "Data audit" in (tmp_path / "draft" / "report.html").read_text()


def test_the_insurance_experiment(tmp_path, real_data):
    run_here(ROOT / "config" / "examples" / "insurance.yaml", tmp_path, data_dir=real_data)
    effects, others = (
        pd.read_parquet(tmp_path / "insurance" / f"{name}.parquet") for name in ("effects", "sensitivity")
    )
    spillover, total, direct = (effects.iloc[row] for row in (10, 11, 12))
    assert (spillover.estimate, spillover.std_error, spillover.n) == pytest.approx(
        (0.2911853, 0.0820022, 1255), abs=1e-6
    )
    assert (direct.estimate, direct.std_error, direct.n) == pytest.approx((0.1409, 0.0260, 2137), abs=5e-5)
    assert (total.estimand, total.supported, spillover.supported, spillover.support) == ("total", False, False, 1)
    assert {0.0413, -0.0576, -0.0555} <= set(others[others.exposure == 1].estimate.round(4))
    assert (
        "is 0.291 (standard error 0.082) as in the study, but" in (tmp_path / "insurance" / "report.html").read_text()
    )
