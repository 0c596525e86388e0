"""Causal inference for data whose rows are linked."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Names are imported on first use, so that `import relpipe` and `relpipe --help` need no numerical library.
_HOMES = {
    "InputError": "errors",
    "Schema": "relational.schema",
    "Model": "relational.model",
    "AbstractGroundGraph": "relational.abstract",
    "d_separated": "relational.separation",
    "is_adjustment_set": "relational.adjustment",
    "find_adjustment_set": "relational.adjustment",
    "Dataset": "data.dataset",
    "ground_graph": "data.ground",
    "dependence_test": "dependence.test",
    "autodependence_test": "dependence.autodependence",
    "infer_direction": "direction.infer",
    "learn_structure": "structure.learn",
    "estimate_effects": "effects.estimate",
    "draw": "report.diagrams",
    "load_dataset": "pipeline.loading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'relpipe' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"relpipe.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
