"""``relpipe run``: plan a study, then hand the plan to Snakemake and show its progress."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import relpipe
from relpipe.errors import InputError
from relpipe.pipeline.plan import ERROR_FILE, STAGES, Plan
from relpipe.pipeline.rules import PLAN_VARIABLE, Run
from relpipe.pipeline.schedule import Schedule, read_manifest
from relpipe.pipeline.store import Store, lock
from relpipe.pipeline.study import load_study
from relpipe.pipeline.tasks import draft_plan

_HELD: list[IO[str]] = []


def workflow_root() -> Path:
    """The folder with the Snakefile: inside an installed package, or else the checkout."""
    package = Path(relpipe.__file__).parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def prepare(
    study: Path,
    results: Path,
    data_dir: Path | None,
    *,
    quick: bool = False,
    methods: Sequence[str] = (),
    simulator: str | None = None,
    dry_run: bool = False,
) -> Schedule:
    plan = draft_plan(load_study(study, data_dir, quick), results, methods, simulator)
    if not dry_run:
        _HELD.append(lock(Store(results).lock_file, shared=True))  # until this process ends, so that prune keeps away
    return Schedule(plan)


def outcome(plan: Plan) -> tuple[str, int]:
    report = plan.output / "report.html"
    if failed := read_manifest(plan.output).get("failed"):
        failures = plan.output / "failures.parquet"
        return (
            f"Failed cells: {failed:,}. Their errors are in {failures}; the next run tries them "
            f"again.\nReport: {report}",
            1,
        )
    return f"Report: {report}", 0


def launch(schedule: Schedule, cores: int, profile: str, arguments: Sequence[str]) -> bool:
    """Return whether the report was written; Snakemake's own arguments may ask for something else."""
    bundled = workflow_root() / "workflow" / "profiles" / profile
    if not bundled.is_dir() and not Path(profile).is_dir():
        raise InputError(f"unknown profile {profile!r}: give local, slurm, or the folder of a Snakemake profile")
    plan = schedule.commit(cores)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(workflow_root() / "Snakefile")]
    command += ["--workflow-profile", str(bundled if bundled.is_dir() else Path(profile).absolute())]
    command += [*(["--cores", str(cores)] if profile == "local" else []), *arguments]
    log = Path(plan.folder, "snakemake.log")
    with log.open("w") as file:
        output = None if arguments else file  # whoever passes Snakemake arguments wants to see its answer
        environment = {**os.environ, PLAN_VARIABLE: plan.folder}
        with subprocess.Popen(command, cwd=plan.folder, env=environment, stdout=output, stderr=output) as process:
            if not arguments:
                _show_progress(plan, process)
    if Path(plan.folder, "report", "all.parquet").exists():
        if not outcome(plan)[1]:
            shutil.rmtree(plan.folder, ignore_errors=True)
        return True
    if (error := Path(plan.folder, ERROR_FILE)).exists() and (message := error.read_text()):
        raise InputError(message)
    if process.returncode:
        last = [one.read_text().strip().splitlines()[-1:] for one in sorted(Path(plan.folder).glob("logs/*.log"))]
        causes = "".join(f"{line}\n" for line in dict.fromkeys(line for lines in last for line in lines))
        raise InputError(f"the run stopped, and finished shards are kept.\n{causes}The logs are in {plan.folder}")
    return False


def _show_progress(plan: Plan, process: subprocess.Popen[bytes]) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    receipts = [Path(plan.folder, name) for name in [*Run(plan).receipts(), "report/all.parquet"]]
    groups = {
        stage: own for stage in [*STAGES, "report"] if (own := [one for one in receipts if one.parent.name == stage])
    }
    with Progress(
        "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=Console(stderr=True)
    ) as bars:
        ids = {stage: bars.add_task(stage, total=len(own)) for stage, own in groups.items()}
        running = True
        while running:
            try:
                running = process.wait(0.5) is None
            except subprocess.TimeoutExpired:
                running = True
            for stage, own in groups.items():
                bars.update(ids[stage], completed=sum(map(Path.exists, own)))
