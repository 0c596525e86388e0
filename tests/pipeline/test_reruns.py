import shutil

import pandas as pd
import pytest

from relpipe import InputError
from relpipe.pipeline import review, schedule, store
from relpipe.pipeline.prune import prune
from relpipe.pipeline.study import load_study
from relpipe.pipeline.tasks import draft_plan
from tests.helpers import QUESTION, ROOT, command, published, run_here, write_study

EFFECTS = {"treatment": "t", "outcome": "y", "covariates": ["c1"], "methods": ["linear"]}
SWEEP = {
    "trials": 2,
    "graph": {"kind": "small_world", "nodes": 120, "rewiring": [0, 0.2]},
    "simulate": {"kind": "network_effects", "peer": [1, 2]},
    "dependence": [{"x": "c1", "y": "t"}],
    "effects": [EFFECTS],
    "views": [{"title": "Error", "stage": "effects", "kind": "table"}, {"title": "Power", "kind": "table"}],
}
LINEAR, TEST = "effects, t on y, linear", "dependence, c1 and t, auto"
PLUGIN = """
import os
from relpipe.simulate.network_effects import network_effects

def naive(data, treatment, outcome, seed, **options):
    t, y = data.values(treatment), data.values(outcome)
    if os.environ.get("FLAKY") and seed % 2:
        raise ZeroDivisionError("unlucky")
    return {"individual": y[t == 1].mean() - y[t == 0].mean()}

def mine(skeleton, rng, peer: float = 1):
    return network_effects(skeleton, rng, peer=peer, individual=7)
"""


@pytest.fixture
def done(tmp_path):
    assert run_here(write_study(tmp_path, **SWEEP), tmp_path / "out") == {"graphs": 4, "data": 8, TEST: 8, LINEAR: 8}
    return tmp_path


def assert_as_fresh(folder):
    run_here(folder / "study.yaml", folder / "fresh")
    assert published(folder / "out" / "study") == published(folder / "fresh" / "study")


def test_comments_touches_reordered_axes_and_spelt_out_defaults_compute_nothing(done):
    before = (done / "out" / "study" / "report.html").stat().st_mtime_ns
    graph = {"rewiring": [0.2, 0.0], "nodes": 120, "degree": 10, "kind": "small_world"}
    study = write_study(done, **{**dict(reversed(SWEEP.items())), "graph": graph})
    study.write_text(f"# a comment\n{study.read_text()}")
    for path in (done / "out" / "store").rglob("*"):
        path.touch()
    shutil.rmtree(done / "out" / ".runs")
    assert run_here(study, done / "out") == {}
    assert (done / "out" / "study" / "report.html").stat().st_mtime_ns == before


@pytest.mark.parametrize(
    ("change", "computed"),
    [
        ({"trials": 3}, {"graphs": 2, "data": 4, TEST: 4, LINEAR: 4}),
        ({"trials": 1}, {}),
        ({"simulate": {"kind": "network_effects", "peer": [1, 5, 2]}}, {"data": 4, TEST: 4, LINEAR: 4}),
        ({"simulate": {**SWEEP["simulate"], "outcome": ["linear", "rbf"]}}, {"data": 8, TEST: 8, LINEAR: 8}),
        ({"effects": [{**EFFECTS, "methods": ["auto", "linear"]}]}, {"effects, t on y, auto": 8}),
        ({"effects": [EFFECTS, {**EFFECTS, "methods": ["gui"], "trials": 1}]}, {"effects, t on y (2), gui": 4}),
    ],
)
def test_only_what_is_new_is_computed(done, change, computed):
    assert run_here(write_study(done, **{**SWEEP, **change}), done / "out") == computed
    assert_as_fresh(done)


def test_effects_of_a_learned_model_run_only_where_it_is_learned(tmp_path):
    structure = {"hop_threshold": 0, "trials": 1, "when": {"peer": 2}}
    effects = [{"treatment": "t", "outcome": "y", "model": "learned", "methods": ["linear"]}]
    computed = run_here(
        write_study(tmp_path, **{**SWEEP, "structure": structure, "effects": effects}), tmp_path / "out"
    )
    assert (computed[LINEAR], computed[TEST]) == (2, 8)


def test_sharding_does_not_matter(done, monkeypatch):
    monkeypatch.setattr(schedule, "_BATCH_ROWS", 300)
    assert_as_fresh(done)
    assert len(list((done / "fresh" / "store" / "effects").rglob("*.parquet"))) >= 4


def test_an_edit_to_an_estimator_reruns_only_effects(done):
    shutil.copytree(ROOT / "relpipe", done / "code" / "relpipe")
    source = done / "code" / "relpipe" / "effects" / "linear.py"

    def planned():
        return command("run", done / "study.yaml", "--results", done / "out", "-n", cwd=done / "code").splitlines()

    source.write_text(source.read_text().replace('"""The plain', '# A comment.\n"""The very plain'))
    assert planned() == ["Nothing to be done: every result is up to date."]
    source.write_text(source.read_text() + "\nEDITED = 1\n")
    assert planned()[:-2] == [f"{LINEAR}: 8 cells, because its code changed"]


def test_an_edited_table_reruns_what_reads_it_and_a_bad_one_leaves_results_whole(tmp_path):
    study, people = write_study(tmp_path, effects=[QUESTION]), tmp_path / "people.csv"
    first = run_here(study, tmp_path / "out")
    people.touch()
    assert run_here(study, tmp_path / "out") == {}
    good, results = people.read_text(), published(tmp_path / "out" / "study")
    for text, cause in (
        (good.replace(",y", ",z"), "unknown column 'y'"),
        (good + "1,0,0,0\n", "repeats the id 1"),
        (good.replace("\n7,", "\n700,"), "unknown to 'person': 7"),
    ):
        people.write_text(text)
        with pytest.raises(InputError, match=cause):
            run_here(study, tmp_path / "out")
        assert published(tmp_path / "out" / "study") == results
    people.write_text(good + "300,0,0,0\n")
    assert run_here(study, tmp_path / "out") == first
    assert_as_fresh(tmp_path)


@pytest.mark.parametrize(
    ("stage", "computed"), [("graphs", {"graphs": 4}), ("data", {"data": 8}), ("effects", {LINEAR: 8})]
)
def test_a_damaged_shard_is_rebuilt(done, stage, computed):
    (shard,) = (done / "out" / "store" / stage).rglob("*.parquet")
    content = bytearray(shard.read_bytes())
    content[100] ^= 1
    shard.write_bytes(content)
    (done / "out" / "study" / "effects.parquet").write_text("damaged too")
    assert run_here(done / "study.yaml", done / "out") == computed
    assert_as_fresh(done)


def test_a_full_disk_loses_nothing(done, monkeypatch):
    study, before = write_study(done, **{**SWEEP, "trials": 3}), published(done / "out" / "study")
    write = store.pq.write_table
    for allowed in range(4):
        calls = iter(range(99))

        def filling(table, path, allowed=allowed, calls=calls, **options):
            if next(calls) < allowed:
                return write(table, path, **options)
            path.write_bytes(b"PAR1")
            raise OSError(28, "No space left on device")

        with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
            patch.setattr(store.pq, "write_table", filling)
            run_here(study, done / "out")
        assert published(done / "out" / "study") == before
    run_here(study, done / "out")
    assert_as_fresh(done)


def test_a_users_method_is_scored_and_its_failures_are_counted_and_tried_again(done):
    (done / "own.py").write_text(PLUGIN)
    arguments = "run", "study.yaml", "--results", "out", "--method", "effects=own:naive"
    output = command(*arguments, cwd=done, status=1, FLAKY="1")
    failures, summary = (
        pd.read_parquet(done / "out" / "study" / f"{name}.parquet") for name in ("failures", "summary")
    )
    assert f"Failed cells: {len(failures)}." in output
    assert 0 < len(failures) == summary.failed.sum() < 8
    assert set(failures.error) == {"ZeroDivisionError: unlucky"}
    assert f"{len(failures)} of 8 cells failed" in (done / "out" / "study" / "report.html").read_text()
    assert "unlucky" in command(
        "replay", "study.yaml", failures.cell[0], *arguments[-2:], cwd=done, status=1, FLAKY="1"
    )

    assert f"naive: {len(failures)} cell" in command(*arguments, cwd=done)
    summary = pd.read_parquet(done / "out" / "study" / "summary.parquet")
    assert (summary[summary.method == "naive"].bias > 0).all()
    assert not (done / "out" / "study" / "failures.parquet").exists()
    (done / "own.py").write_text(PLUGIN.replace("mean() -", "mean() - 1 -"))
    assert command(*arguments, "-n", cwd=done).splitlines()[:-2] == [
        "effects, t on y, naive: 8 cells, because its code changed"
    ]


def test_a_users_simulator_and_an_entry_point(done, monkeypatch):
    (done / "own_kind.py").write_text(PLUGIN)
    (done / "own-1.dist-info").mkdir()
    (done / "own-1.dist-info" / "METADATA").write_text("Name: own\nVersion: 1\n")
    (done / "own-1.dist-info" / "entry_points.txt").write_text("[relpipe.effects]\nplugged = own_kind:naive\n")
    write_study(done, "plugged", **{**SWEEP, "effects": [{**EFFECTS, "methods": ["plugged"]}]})
    assert "plugged: 8 cells" in command("run", "plugged.yaml", "-n", cwd=done)
    monkeypatch.chdir(done)
    assert run_here(done / "study.yaml", done / "out", simulator="own_kind:mine") == {"data": 8, TEST: 8, LINEAR: 8}
    assert pd.read_parquet(done / "out" / "study" / "effects.parquet").truth[0] == pytest.approx(7)


def test_replay_gives_the_stored_result(done):
    row = pd.read_parquet(done / "out" / "study" / "effects.parquet").iloc[-1]
    assert f"{row.estimate:.6f}" in "".join(review.replay(draft_plan(load_study(done / "study.yaml"), done), row.cell))


def test_prune_keeps_what_studies_use(done):
    run_here(write_study(done, "other", **{**SWEEP, "seed": 1}), done / "out")
    assert prune(done / "out", dry_run=False) == (0, 0)
    shutil.rmtree(done / "out" / "other")
    with (
        store.lock(store.Store(done / "out").lock_file, shared=True),
        pytest.raises(InputError, match="a run is using"),
    ):
        prune(done / "out", dry_run=False)
    assert prune(done / "out", dry_run=True) == prune(done / "out", dry_run=False) != (0, 0)
    assert len(list((done / "out" / "store").rglob("*.parquet"))) == 4
    assert run_here(done / "study.yaml", done / "out") == {}
