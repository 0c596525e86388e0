"""The frozen plan of one run. Jobs read this and never the study file, so an edit during a run cannot mix results."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from relpipe.pipeline.plugins import Plugin

STAGES = ["graphs", "data", "dependence", "separation", "structure", "direction", "effects"]
ERROR_FILE = "error.txt"  # in a plan's folder: the one message of a run that could not go on
OWN_DATA = "own"  # the one setting of a study of the user's tables


@dataclass(frozen=True)
class Recipe:
    """How to make a graph or a dataset. ``id`` also covers a plugin's code, while ``entropy`` seeds it."""

    id: str
    entropy: str
    kind: str
    options: dict[str, Any]
    plugin: Plugin | None = None
    code: str = ""
    hashes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Setting:
    id: str
    graph: Recipe | None
    data: Recipe
    axes: dict[str, Any]


@dataclass(frozen=True)
class Task:
    """One analysis by one method: a folder of the store. ``function`` is in the stage's module.

    ``parts`` are the hashes that make up its key, ``needs`` the keys whose rows it reads, and ``settings`` and
    ``trials`` limit its cells, if they are given.
    """

    stage: str
    function: str
    key: str
    parts: dict[str, str]
    options: dict[str, Any] = field(default_factory=dict)
    needs: dict[str, str] = field(default_factory=dict)
    analysis: str = ""
    method: str = ""
    plugin: Plugin | None = None
    settings: list[str] | None = None
    trials: int | None = None

    @property
    def label(self) -> str:
        return ", ".join(
            filter(None, [self.stage, self.analysis, self.method, self.function * (self.function != "run")])
        )


@dataclass(frozen=True)
class Batch:
    """What one shard's jobs have to do: the estimated seconds of each stage, and the rows that they hold."""

    seconds: dict[str, float]
    rows: int
    largest: int  # rows of one cell


@dataclass
class Plan:
    name: str
    title: str
    results: str
    seed: int
    trials: int
    settings: list[Setting]
    tasks: list[Task]
    views: list[dict[str, Any]]
    digest: str
    batches: list[Batch] = field(default_factory=list)
    folder: str = ""

    @property
    def is_sweep(self) -> bool:
        return self.settings[0].id != OWN_DATA

    @property
    def output(self) -> Path:
        return Path(self.results, self.name)

    @cached_property
    def by_id(self) -> dict[str, Setting]:
        return {setting.id: setting for setting in self.settings}

    @cached_property
    def by_key(self) -> dict[str, Task]:
        return {task.key: task for task in self.tasks}

    def cells(self, task: Task) -> list[str]:
        """A cell is named ``<setting>-<trial>``. Settings that share a graph's values share the graph."""
        if task.stage == "graphs":
            ids = list(dict.fromkeys(setting.graph.id for setting in self.settings if setting.graph))
        else:
            ids = list(self.by_id) if task.settings is None else task.settings
        return [f"{one}-{trial}" for one in ids for trial in range(min(self.trials, task.trials or self.trials))]

    def setting(self, cell: str) -> Setting:
        return self.by_id[cell.partition("-")[0]]

    def graph_cell(self, cell: str) -> str:
        graph = self.setting(cell).graph
        return f"{graph.id}-{cell.partition('-')[2]}" if graph else ""

    def save(self) -> None:
        Path(self.folder, "plan.json").write_text(json.dumps(asdict(self), default=str))

    @classmethod
    def load(cls, folder: Path | str) -> Plan:
        def plugged(entry: dict[str, Any]) -> dict[str, Any]:
            return {**entry, "plugin": entry["plugin"] and Plugin(*entry["plugin"])}

        saved = json.loads(Path(folder, "plan.json").read_text())
        saved["settings"] = [
            Setting(
                one["id"], one["graph"] and Recipe(**plugged(one["graph"])), Recipe(**plugged(one["data"])), one["axes"]
            )
            for one in saved["settings"]
        ]
        saved["tasks"] = [Task(**plugged(one)) for one in saved["tasks"]]
        saved["batches"] = [Batch(**one) for one in saved["batches"]]
        return cls(**saved)
