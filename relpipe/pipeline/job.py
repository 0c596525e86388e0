"""One Snakemake job, run in its plan's folder: ``python -m relpipe.pipeline.job STAGE BATCH``.

It adds shards to the store and leaves a receipt, which lists each cell with its seconds and any error.
"""

from __future__ import annotations

import json
import sys
import time
import traceback
from collections import defaultdict
from functools import cache
from pathlib import Path

from relpipe.errors import InputError, UnknownNameError
from relpipe.pipeline.keys import file_digest
from relpipe.pipeline.plan import ERROR_FILE, Plan
from relpipe.pipeline.plugins import stage_code
from relpipe.pipeline.runner import Runner
from relpipe.pipeline.store import Rows, Store, scratch, to_table, write_parquet


def run_batch(plan: Plan, stage: str, batch: str) -> Rows:
    work: dict[str, list[str]] = json.loads(Path(plan.folder, f"batch-{batch}.json").read_text())
    tasks = [plan.by_key[key] for key in work if plan.by_key[key].stage == stage]
    wanted: dict[str, list[str]] = defaultdict(list)
    for task in tasks:
        for cell in work[task.key]:
            wanted[cell].append(task.key)
    store = Store(plan.results)

    @cache
    def stored(key: str) -> dict[str, Rows]:
        task = plan.by_key[key]
        return store.read(task, map(plan.graph_cell, wanted) if task.stage == "graphs" else wanted)

    def fetch(key: str, cell: str) -> Rows:
        if cell not in stored(key):
            raise InputError(f"it needs {plan.by_key[key].label}, which failed")
        return stored(key)[cell]

    runner, receipt = Runner(plan, fetch), []
    done: dict[str, dict[str, Rows]] = defaultdict(dict)
    seconds: dict[str, float] = defaultdict(float)
    for cell in wanted if stage == "graphs" else sorted(wanted, key=plan.graph_cell):
        for task in map(plan.by_key.__getitem__, wanted[cell]):
            spent, error = 0.0, ""
            try:
                compute, start = runner.prepared(task, cell), time.process_time()
                done[task.key][cell] = compute()
                spent = time.process_time() - start
            except (Exception, SystemExit) as failure:
                # A sweep goes on past a bad cell. A wrong name, or a fault in the user's own data, ends the run.
                if isinstance(failure, UnknownNameError) or (isinstance(failure, InputError) and not plan.is_sweep):
                    raise InputError(str(failure) if stage == "data" else f"{task.label}: {failure}") from None
                if isinstance(failure, MemoryError) or not plan.is_sweep:
                    raise
                traceback.print_exc()
                error = f"{type(failure).__name__}: {failure}"
            receipt.append({"key": task.key, "cell": cell, "seconds": spent, "error": error})
            seconds[task.key] += spent

    for task in tasks:
        recipes = {one.id: one for one in (runner.recipe(task, cell) for cell in work[task.key])}.values()
        files = {Path(file): value for recipe in recipes for file, value in recipe.hashes.items()}
        changed = [f"the code of {task.label}"] * (stage_code(stage, task.plugin) != task.parts["code"])
        if stage in ("graphs", "data"):
            changed += [file.name for file, value in files.items() if file_digest(file) != value]
            changed += [
                plugin.target
                for plugin, code in {one.plugin: one.code for one in recipes}.items()
                if plugin and plugin.code() != code
            ]
        if changed:
            raise InputError(f"{changed[0]} changed during the run. Run the same command again.")
        if done[task.key]:
            store.write(
                task, done.pop(task.key), seconds[task.key], {file.name: value for file, value in files.items()}
            )
    return receipt


def main(stage: str, batch: str = "all") -> int:
    plan = Plan.load(".")
    try:
        if stage == "report":
            from relpipe.pipeline.publish import publish

            receipt = publish(plan)
        else:
            receipt = run_batch(plan, stage, batch)
        with scratch(Path(stage)) as temporary:
            write_parquet(to_table(receipt), temporary)
            temporary.replace(Path(stage, f"{batch}.parquet"))
    except (InputError, OSError) as error:
        message = str(error) if isinstance(error, InputError) else f"cannot write the results: {error}"
        print(message, file=sys.stderr)
        Path(ERROR_FILE).write_text(message)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
