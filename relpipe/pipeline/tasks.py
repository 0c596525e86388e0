"""From a study to its tasks. Each analysis and method has a key of its own, so adding one leaves the others alone."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import relpipe
from relpipe.errors import InputError, find_name, unknown
from relpipe.pipeline import grid, plugins
from relpipe.pipeline.keys import code_digest, digest, file_digest, library_versions
from relpipe.pipeline.loading import own_recipe
from relpipe.pipeline.plan import OWN_DATA, STAGES, Plan, Setting, Task
from relpipe.pipeline.plugins import Plugin, stage_code
from relpipe.pipeline.spec import Analysis
from relpipe.pipeline.study import Study

_TEMPLATES = Path(relpipe.__file__).parent / "report" / "templates"


def draft_plan(study: Study, results: Path, methods: Sequence[str] = (), simulator: str | None = None) -> Plan:
    """The plan before its batches. ``methods`` are ``[stage=]module:function`` and join every analysis of a stage."""
    if study.name in ("store", ".runs"):
        raise InputError(f"a study cannot be named {study.name!r}: the results folder uses that name")
    spec, here = study.spec, str(Path.cwd())
    if spec.data:
        settings = [Setting(OWN_DATA, None, own_recipe(study), {})]
    else:
        settings = grid.settings(study, Plugin(simulator, here) if simulator else None)
    builder = _Builder(study, settings, _joining(study, methods, here))
    tasks = builder.build()
    views = [view.model_dump() for view in spec.views]
    plan = Plan(
        study.name,
        spec.title or study.name,
        str(results.absolute()),
        spec.seed,
        spec.trials,
        settings,
        tasks,
        views,
        "",
    )
    pages = [code_digest("relpipe.pipeline.publish"), [file_digest(one) for one in sorted(_TEMPLATES.iterdir())]]
    wanted = [
        [(one.key, one.label, one.settings, one.trials) for one in tasks],
        [(one.id, one.axes) for one in settings],
    ]
    plan.digest = digest([wanted, plan.title, plan.trials, views, pages, relpipe.__version__])
    return plan


def _joining(study: Study, methods: Sequence[str], folder: str) -> dict[str, dict[str, Plugin]]:
    named = [stage for stage in STAGES[2:] if getattr(study.spec, stage)]
    found: dict[str, dict[str, Plugin]] = {stage: {} for stage in named}
    for text in methods:
        stage, _, target = text.rpartition("=")
        if not stage and len(named) != 1:
            raise InputError(f"say which stage {target!r} joins, as in --method effects={target}")
        plugin = Plugin(target, folder)
        found[find_name("stage of this study:", stage or named[0], named)][plugin.name] = plugin
    return found


class _Builder:
    def __init__(self, study: Study, settings: list[Setting], joining: dict[str, dict[str, Plugin]]) -> None:
        self.study, self.settings, self.joining = study, settings, joining
        self.tasks: list[Task] = []

    def build(self) -> list[Task]:
        spec = self.study.spec
        graphs = {"graphs": self.add("graphs", "run", {}, {}).key} if spec.graph else {}
        data = {"data": self.add("data", "run", {}, graphs).key}
        for options, about in self.analyses("dependence"):
            self.add("dependence", "run", options, data, **about)
        for options, about in self.analyses("separation"):
            self.add("separation", "run", options, data, **about)
        learned = []
        for options, about in self.analyses("structure"):
            needs = dict(data)
            if options.get("test", "auto" if about["method"] == "auto" else "") == "auto":
                scope: dict[str, Any] = {key: options[key] for key in ("hop_threshold", "attributes") if key in options}
                cells = {name: about[name] for name in ("settings", "trials")}
                needs["marginals"] = self.add("dependence", "marginals", scope, data, about["analysis"], **cells).key
            learned.append(self.add("structure", "run", options, needs, **about))
        model = {}
        if learned and (spec.direction or any(one.model == "learned" for one in spec.effects or ())):
            needs = {**data, "structure": learned[0].key}
            settled = self.add("direction", "settle", {}, needs, settings=learned[0].settings, trials=learned[0].trials)
            model = {"model": settled.key}
        for options, about in self.analyses("direction"):
            if "x" in options:
                self.add("direction", "run", options, data, **about)
        for options, about in self.analyses("effects"):
            needs = dict(data)
            if options.get("model") == "learned":
                needs, about = needs | model, about | _within(learned[0], about["settings"], about["trials"])
            self.add("effects", "run", options, needs, **about)
            if spec.data and not about["plugin"]:
                self.add("effects", "checks", options, needs, **about)
        return sorted(self.tasks, key=lambda task: STAGES.index(task.stage))

    def add(
        self,
        stage: str,
        function: str,
        options: dict[str, Any],
        needs: dict[str, str],
        analysis: str = "",
        method: str = "",
        plugin: Plugin | None = None,
        settings: list[str] | None = None,
        trials: int | None = None,
    ) -> Task:
        own = self.settings[0].data.id if stage == "data" and self.study.spec.data else ""
        parts = {
            "code": stage_code(stage, plugin),
            "libraries": digest(library_versions()),
            "options": digest([function, options, method, self.study.spec.seed]),
            "input": digest([needs, own]),
        }
        task = Task(stage, function, digest(parts), parts, options, needs, analysis, method, plugin, settings, trials)
        if task not in self.tasks:
            self.tasks.append(task)
        return task

    def analyses(self, stage: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        names: list[str] = []
        for number, analysis in enumerate(getattr(self.study.spec, stage) or (), 1):
            where = f"{self.study.path.name}: under {stage}[{number}]"
            own = importlib.import_module(f"relpipe.pipeline.stages.{stage}").METHODS
            if clash := own.keys() & self.joining[stage]:
                raise InputError(f"relpipe has a method named {clash.pop()!r}: give your function another name")
            extra = {**plugins.installed(stage), **self.joining[stage]}
            name = analysis.name or _question(stage, analysis)
            names.append(f"{name} ({number})" if name in names else name)
            try:
                methods = [find_name("method", method, [*own, *extra]) for method in analysis.methods]
                settings = self._limited(analysis.when)
            except InputError as error:
                advice = " Your own function joins with --method module:function." * any(
                    ":" in one for one in analysis.methods
                )
                raise InputError(f"{where}: {error}{advice}") from None
            for method in dict.fromkeys([*methods, *self.joining[stage]]):
                plugin = None if method in own else extra[method]
                about = {"analysis": names[-1], "method": method, "plugin": plugin}
                yield analysis.options(), {**about, "settings": settings, "trials": analysis.trials}

    def _limited(self, when: dict[str, Any] | None) -> list[str] | None:
        if not when:
            return None
        for axis in when:
            if axis not in self.settings[0].axes:
                raise unknown("axis under `when`:", axis, self.settings[0].axes)
        wanted = {axis: value if isinstance(value, list) else [value] for axis, value in when.items()}
        chosen = [one.id for one in self.settings if all(one.axes[axis] in wanted[axis] for axis in wanted)]
        if not chosen:
            raise InputError(f"no setting has {when}")
        return chosen


def _within(task: Task, settings: list[str] | None, trials: int | None) -> dict[str, Any]:
    """The limits on an analysis that can run only on the cells of an earlier task."""
    if task.settings is not None:
        settings = [one for one in task.settings if settings is None or one in settings]
    return {"settings": settings, "trials": min(filter(None, [trials, task.trials]), default=None)}


def _question(stage: str, analysis: Analysis) -> str:
    options = analysis.options()
    if stage == "effects":
        return f"{options['treatment']} on {options['outcome']}"
    if "x" not in options:
        return "model"
    given = f" given {', '.join(options['given'])}" if "given" in options else ""
    return f"{options['x']} and {options.get('y', 'itself')}{given}"
