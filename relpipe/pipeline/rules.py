"""What the Snakefile asks of a plan: targets, inputs and resources."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from relpipe.errors import InputError
from relpipe.pipeline.plan import ERROR_FILE, STAGES, Plan

PLAN_VARIABLE = "RELPIPE_PLAN"


class Run:
    """Every path is relative to the plan's own folder, so two runs, or one that was killed, never share a file."""

    python = sys.executable

    def __init__(self, plan: Plan, is_done: bool = False) -> None:
        self.plan, self.is_done, self.folder = plan, is_done, plan.folder

    @classmethod
    def open(cls, configfiles: Sequence[Any], config: Mapping[str, Any], cores: int | None) -> Run:
        """Plan the study, unless ``relpipe run`` or the Snakemake that submitted this job has done so."""
        if os.environ.get(PLAN_VARIABLE):
            return cls(Plan.load(os.environ[PLAN_VARIABLE]))
        from relpipe.pipeline.launch import prepare

        if not configfiles:
            sys.exit("Name a study: snakemake --cores 2 --configfile config/demo.yaml")
        try:
            schedule = prepare(
                Path(configfiles[-1]),
                Path(config.get("results", "results")),
                config.get("data_dir"),
                quick=config.get("size") == "quick",
                methods=str(config.get("method", "")).split(),
                simulator=config.get("simulator"),
            )
        except InputError as error:
            sys.exit(f"Error: {error}")
        print(schedule.describe(cores or 1), file=sys.stderr)
        is_done = schedule.is_done
        os.environ[PLAN_VARIABLE] = schedule.commit(cores or 1).folder
        return cls(schedule.plan, is_done)

    def targets(self, _: Any) -> list[str]:
        return ["plan.json" if self.is_done else "report/all.parquet"]

    def receipts(self, _: Any = None) -> list[str]:
        return [
            f"{stage}/{number}.parquet" for number, batch in enumerate(self.plan.batches) for stage in batch.seconds
        ]

    def before(self, stage: str) -> Callable[[Any], list[str]]:
        """The receipt of the last earlier stage that has work in the batch."""

        def inputs(wildcards: Any) -> list[str]:
            busy = self.plan.batches[int(wildcards.batch)].seconds
            return [
                f"{earlier}/{wildcards.batch}.parquet" for earlier in STAGES[: STAGES.index(stage)] if earlier in busy
            ][-1:]

        return inputs

    def memory(self, wildcards: Any, attempt: int) -> int:
        """Megabytes, doubled at each retry."""
        batch = self.plan.batches[int(wildcards.batch)]
        return int((700 + batch.rows * 0.0002 + batch.largest * 0.003) * 2 ** (attempt - 1))

    def minutes(self, stage: str) -> Callable[[Any, int], int]:
        def runtime(wildcards: Any, attempt: int) -> int:
            return int((5 + self.plan.batches[int(wildcards.batch)].seconds[stage] / 10) * 2 ** (attempt - 1))

        return runtime

    def finish(self) -> None:
        """Say where the report is, and end with status 1 if any cell failed."""
        from relpipe.pipeline.launch import outcome

        message, status = outcome(self.plan)
        print(message, file=sys.stderr)
        if status:
            sys.exit(status)

    def explain(self) -> None:
        if (error := Path(self.folder, ERROR_FILE)).exists():
            print(f"Error: {error.read_text()}", file=sys.stderr)
