"""Users' own methods and simulators. Only the command line or an installed entry point can name code."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from relpipe.errors import InputError
from relpipe.pipeline.keys import code_digest, digest


class Plugin(NamedTuple):
    """``target`` is ``module:function``; ``folder`` is searched for the module before the installed packages."""

    target: str
    folder: str = ""

    @property
    def name(self) -> str:
        return self.target.rpartition(":")[2]

    def load(self) -> Callable[..., Any]:
        module, _, name = self.target.partition(":")
        if self.folder and self.folder not in sys.path:
            sys.path.insert(0, self.folder)
        try:
            return getattr(importlib.import_module(module), name)
        except Exception as error:
            raise InputError(f"cannot load {self.target!r} as module:function: {error}") from None

    def code(self) -> str:
        self.load()
        module = sys.modules[self.target.partition(":")[0]]
        file = Path(module.__file__ or "")
        root = file.parents[module.__name__.count(".") + (file.name == "__init__.py")]
        package = module.__name__.split(".")[0] if root.name.endswith("-packages") else ""
        return code_digest(module.__name__, root, package)


@cache
def installed(stage: str) -> dict[str, Plugin]:
    return {entry.name: Plugin(entry.value) for entry in metadata.entry_points(group=f"relpipe.{stage}")}


@cache
def stage_code(stage: str, plugin: Plugin | None) -> str:
    """The hash of all the code that a task runs."""
    modules = [f"relpipe.pipeline.stages.{stage}", "relpipe.pipeline.runner"]
    return digest([[code_digest(module) for module in modules], plugin and plugin.code()])
