"""What is left to compute, why, about how long it will take, and its packing into batches."""

from __future__ import annotations

import json
import math
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relpipe.pipeline.keys import file_digest
from relpipe.pipeline.plan import Batch, Plan, Task
from relpipe.pipeline.store import Store

_BATCH_ROWS = 2_100_000
_SHORTEST_JOB, _LONGEST_BATCH = 2.0, 300.0  # seconds; a job spends about one on imports
# Rough seconds for a thousand rows, until a run has measured them.
_GUESSES = {"graphs": 0.005, "data": 0.002, "dependence": 0.05, "separation": 0.1, "structure": 0.3, "direction": 0.02}
_GUESSES |= {
    "effects": 0.015,
    "boosted": 1.0,
    "boosted_unadjusted": 0.8,
    "linear": 0.003,
    "gui": 0.003,
    "pearson": 0.001,
}
_CAUSES = {
    "input": "its input changed",
    "options": "its options changed",
    "code": "its code changed",
    "libraries": "a numerical library changed",
}


@dataclass(frozen=True)
class Need:
    task: Task
    cells: list[str]
    reason: str
    seconds: float  # for one cell


def read_manifest(output: Path) -> dict[str, Any]:
    """What the last finished run of a study published; empty if that is missing or unreadable."""
    try:
        return json.loads((output / "manifest.json").read_text())
    except (OSError, ValueError):
        return {}


class Schedule:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.store, self.manifest = plan, Store(plan.results), read_manifest(plan.output)
        self.damaged = {key: self.store.damaged(task) for key, task in plan.by_key.items()}
        self.sizes = {setting.id: self._rows(setting.id) for setting in plan.settings}
        self.needs: list[Need] = []
        taken: dict[str, set[str]] = defaultdict(set)
        for task in plan.tasks:
            shards = self.store.shards(task, self.damaged[task.key])
            covered = taken[task.key].union(*(shard.cells for shard in shards))
            if cells := [cell for cell in plan.cells(task) if cell not in covered]:
                taken[task.key].update(cells)
                before = self.manifest.get("tasks", {}).get(task.label, {})
                guess = (
                    _GUESSES.get(task.method, _GUESSES[task.stage]) * sum(self.sizes.values()) / len(self.sizes) / 1000
                )
                timed = sum(shard.seconds for shard in shards) / max(sum(len(shard.cells) for shard in shards), 1)
                self.needs.append(
                    Need(task, cells, self._reason(task, before, bool(shards)), timed or before.get("seconds") or guess)
                )

    @property
    def is_done(self) -> bool:
        if self.needs or self.manifest.get("digest") != self.plan.digest or self.manifest["failed"]:
            return False
        files = {self.plan.output / name: value for name, value in self.manifest["files"].items()}
        return all(path.is_file() and file_digest(path) == value for path, value in files.items())

    def describe(self, cores: int) -> str:
        if self.is_done:
            return "Nothing to be done: every result is up to date."
        lines = [f"{need.task.label}: {_count(len(need.cells), 'cell')}, because {need.reason}" for need in self.needs]
        seconds = sum(need.seconds * len(need.cells) for need in self.needs) / min(
            cores, len(self.plan.settings) * self.plan.trials
        )
        seconds += 3 + len({need.task.stage for need in self.needs})
        duration = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
        return "\n".join([*lines, "report: to be written", f"About {duration} on {_count(cores, 'core')}."])

    def commit(self, cores: int) -> Plan:
        """Freeze the plan and its batches in a folder of their own, which no other run touches."""
        for paths in self.damaged.values():
            for path in paths:
                path.unlink(missing_ok=True)
        self.store.lock_file.parent.mkdir(parents=True, exist_ok=True)
        self.plan.folder = tempfile.mkdtemp(prefix="run-", dir=self.store.lock_file.parent)
        for number, work in enumerate(self._pack(cores)):
            Path(self.plan.folder, f"batch-{number}.json").write_text(json.dumps(work))
        self.plan.save()
        return self.plan

    def _pack(self, cores: int) -> list[dict[str, list[str]]]:
        """Cells that share a graph stay together, so that work on the graph is done once."""
        plan, todo = self.plan, defaultdict(list)
        graphs = next((need for need in self.needs if need.task.stage == "graphs"), None)
        for need in self.needs:
            for cell in need.cells if need is not graphs else ():
                todo[cell].append(need)
        missing = set(graphs.cells if graphs else ())
        if unused := missing.difference(map(plan.graph_cell, todo)):
            users = {plan.graph_cell(cell): cell for cell in plan.cells(plan.tasks[1])}
            todo.update({users[graph]: [] for graph in unused})
        total = sum(need.seconds * len(need.cells) for need in self.needs)
        rows = sum(self.sizes[plan.setting(cell).id] for cell in todo)
        stages = len({need.task.stage for need in self.needs}) or 1
        worthwhile = total / stages / _SHORTEST_JOB
        count = max(
            min(cores, worthwhile * 2), min(4 * cores, worthwhile / 5), total / _LONGEST_BATCH, rows / _BATCH_ROWS, 1
        )
        count = math.ceil(count / cores) * cores if count > cores else math.ceil(count)
        works: list[dict[str, list[str]]] = []
        seconds: dict[str, float] = defaultdict(float)
        for cell in sorted(todo, key=lambda cell: (plan.graph_cell(cell), cell)):
            size = self.sizes[plan.setting(cell).id]
            if not works or sum(seconds.values()) >= total / count or plan.batches[-1].rows + size > _BATCH_ROWS:
                works.append(defaultdict(list))
                plan.batches.append(Batch(seconds := defaultdict(float), 0, 0))
            own = [(need, cell) for need in todo[cell]]
            if graphs and (graph := plan.graph_cell(cell)) in missing and graph not in works[-1][graphs.task.key][-1:]:
                own.append((graphs, graph))
            for need, name in own:
                works[-1][need.task.key].append(name)
                seconds[need.task.stage] += need.seconds
            plan.batches[-1] = Batch(seconds, plan.batches[-1].rows + size, max(plan.batches[-1].largest, size))
        plan.batches = [Batch(dict(batch.seconds), batch.rows, batch.largest) for batch in plan.batches]
        return works

    def _rows(self, setting: str) -> int:
        recipes = [one for one in (self.plan.by_id[setting].graph, self.plan.by_id[setting].data) if one]
        in_files = sum(Path(file).stat().st_size for recipe in recipes for file in recipe.hashes) // 25
        return (
            in_files
            or max(recipe.options.get("nodes", 0) + 4 * recipe.options.get("rows", 0) for recipe in recipes)
            or 1000
        )

    def _reason(self, task: Task, before: dict[str, Any], partly_stored: bool) -> str:
        if self.damaged[task.key]:
            return "a stored file is damaged"
        if before.get("failed") and before["parts"] == task.parts:
            return "some failed last time"
        changed = [cause for part, cause in _CAUSES.items() if before and before["parts"][part] != task.parts[part]]
        if changed and not partly_stored:
            return " and ".join(changed)
        return "the store lacks them" if before or partly_stored else "it is new"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
