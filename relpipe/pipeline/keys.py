"""Hashes of values, files, code and libraries: everything on which a stored result depends."""

from __future__ import annotations

import ast
import hashlib
import json
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import relpipe

_LIBRARIES = ["numpy", "scipy", "pandas", "pyarrow", "duckdb", "networkx", "scikit-learn", "lightgbm"]
_PACKAGE_ROOT = Path(relpipe.__file__).parent.parent


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


@cache
def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _LIBRARIES}


def code_digest(module: str, root: Path = _PACKAGE_ROOT, package: str = "relpipe") -> str:
    """Hash a module and what it imports from ``package`` under ``root``, less comments, docstrings and layout."""
    trees, queue = {}, [module]
    while queue:
        name = queue.pop()
        is_near = name != "relpipe" and package in ("", name.split(".")[0])
        if name not in trees and is_near and (file := _source(root, name)):
            trees[name], imports = _parse(file, name)
            queue += imports
    return digest(trees)


def _source(root: Path, module: str) -> Path | None:
    stem = root.joinpath(*module.split("."))
    return (
        next((file for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()), None)
        if module
        else None
    )


@cache
def _parse(file: Path, module: str) -> tuple[str, list[str]]:
    tree, imports = ast.parse(file.read_bytes()), []
    statements: list[ast.AST] = [tree]
    for node in statements:
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
        elif isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parents = module.split(".")[: len(module.split(".")) - node.level + (file.name == "__init__.py")]
            base = ".".join([*(parents if node.level else []), *filter(None, [node.module])])
            imports += [base, *(f"{base}.{alias.name}".lstrip(".") for alias in node.names)]
        statements += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    return digest(ast.dump(tree)), imports
