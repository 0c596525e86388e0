import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from tests.helpers import QUESTION, ROOT, command, published, run_here, write_study

SWEEP = {
    "trials": 3,
    "graph": {"kind": "small_world", "nodes": 150},
    "simulate": {"kind": "network_effects", "peer": [1, 2]},
    "effects": [{"treatment": "t", "outcome": "y", "methods": ["linear"]}],
}


def test_importing_relpipe_loads_no_numerical_library():
    code = "import sys, relpipe.cli; print(sorted({'numpy', 'pandas', 'snakemake'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_demo_runs_every_stage_and_then_nothing(tmp_path):
    output = command("run", ROOT / "config" / "demo.yaml", "--cores", 2, cwd=tmp_path)
    assert f"Report: {tmp_path / 'results' / 'demo' / 'report.html'}" in output
    stages = {path.name for path in (tmp_path / "results" / "store").iterdir()}
    assert stages == {"graphs", "data", "dependence", "structure", "direction", "effects"}
    summary = pd.read_parquet(tmp_path / "results" / "demo" / "summary.parquet")
    errors = summary[summary.estimand == "individual"].groupby("method").rmse.mean()
    assert errors["auto"] < 0.2 < errors["unadjusted"]
    assert "Nothing to be done" in command("run", ROOT / "config" / "demo.yaml", cwd=tmp_path)


def test_plain_snakemake_in_a_folder_with_shell_characters(tmp_path):
    folder = tmp_path / "a b; $(touch x) {c}'d"
    folder.mkdir()
    study = write_study(folder, "my $study `1`", effects=[QUESTION])
    arguments = "--cores", 1, "--snakefile", ROOT / "Snakefile", "--configfile", study
    assert "Report:" in command(*arguments, cwd=folder, module="snakemake")
    assert "Nothing to be done (all requested files" in command(*arguments, cwd=folder, module="snakemake")
    run_here(study, tmp_path / "other")
    assert published(folder / "results" / study.stem) == published(tmp_path / "other" / study.stem)
    assert not list(tmp_path.rglob("x"))


def test_bad_input_ends_in_one_message(tmp_path):
    write_study(tmp_path, effects=[{**QUESTION, "outcome": "why"}])
    output = command("run", "study.yaml", cwd=tmp_path, status=1)
    assert output.count("Error") == 1
    assert "Error: effects, t on why, auto: unknown column 'why'" in output
    assert "Traceback" not in output


def test_killed_runs_and_rival_runs_do_no_harm(tmp_path, rng):
    study = write_study(tmp_path, **SWEEP)
    line = [sys.executable, "-m", "relpipe", "run", study]
    quiet = {"cwd": tmp_path, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    for stage in ("graphs", "data"):
        with subprocess.Popen(line, **quiet) as process:
            while process.poll() is None and not (tmp_path / "results" / "store" / stage).exists():
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 0.3))
            os.killpg(process.pid, signal.SIGKILL)
    rivals = [subprocess.Popen(line, **quiet) for _ in range(2)]
    assert [rival.wait() for rival in rivals] == [0, 0]
    run_here(study, tmp_path / "fresh")
    assert published(tmp_path / "results" / "study") == published(tmp_path / "fresh" / "study")


def test_assign_writes_a_design_once(tmp_path):
    write_study(tmp_path)
    assert "clusters" in command("assign", "study.yaml", cwd=tmp_path)
    table = pd.read_csv(tmp_path / "assignment.csv")
    assert (list(table.id), table.groupby("cluster").treated.nunique().max()) == (list(range(300)), 1)
    assert table.treated.mean() == pytest.approx(0.5, abs=0.25)
    assert "never overwritten" in command("assign", "study.yaml", cwd=tmp_path, status=1)
