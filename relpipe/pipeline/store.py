"""The store: ``<stage>/<key>/<hash of the file>.parquet``.

A shard is written once and lists the cells that it covers.
"""

from __future__ import annotations

import fcntl
import json
import os
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import relpipe
from relpipe.errors import InputError
from relpipe.pipeline.keys import file_digest, library_versions
from relpipe.pipeline.plan import Task

FORMAT_VERSION = 1
Rows = list[dict[str, Any]]


class Shard(NamedTuple):
    path: Path
    cells: list[str]
    seconds: float


def lock(path: Path, *, shared: bool, wait: bool = True) -> IO[str]:
    """Hold a lock until the file is closed.

    The system frees it if the process dies, so nothing is ever unlocked by hand.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a+")
    fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    return file


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """A temporary name to write to and then rename. Whatever is left under it is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".{uuid.uuid4().hex}.part"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def write_parquet(table: pa.Table, path: Path, **about: Any) -> None:
    about = {"format_version": FORMAT_VERSION, "relpipe": relpipe.__version__, "libraries": library_versions(), **about}
    plain = [field.name for field in table.schema if not pa.types.is_large_list(field.type)]
    table = table.replace_schema_metadata({"relpipe": json.dumps(about, sort_keys=True, default=str)})
    pq.write_table(table, path, use_dictionary=plain, write_statistics=False)


def to_table(rows: Rows) -> pa.Table:
    """Rows may differ in their keys. Arrays become lists of numbers."""
    columns = {}
    for name in dict.fromkeys(name for keys in dict.fromkeys(map(tuple, rows)) for name in keys):
        values: list[Any] = [row.get(name) for row in rows]
        if isinstance(values[0], np.ndarray):
            offsets = np.cumsum([0, *map(len, values)])
            columns[name] = pa.LargeListArray.from_arrays(offsets, np.concatenate(values, dtype=float))
        else:
            columns[name] = pa.array(values)
    return pa.table(columns or {"cell": pa.array([], pa.string())})


class Store:
    def __init__(self, results: Path | str) -> None:
        self.root = Path(results, "store")
        self.lock_file = Path(results, ".runs", "lock")

    def folder(self, task: Task) -> Path:
        return self.root / task.stage / task.key

    def damaged(self, task: Task) -> list[Path]:
        return [path for path in self.folder(task).glob("*.parquet") if file_digest(path) != path.stem]

    def shards(self, task: Task, skip: Iterable[Path] = ()) -> list[Shard]:
        found = []
        for path in sorted(set(self.folder(task).glob("*.parquet")).difference(skip)):
            about = json.loads(pq.read_metadata(path).metadata[b"relpipe"])
            found.append(Shard(path, about["cells"], about["seconds"]))
        return found

    def write(self, task: Task, rows: Mapping[str, Rows], seconds: float, inputs: Mapping[str, str]) -> Path:
        table = to_table([{"cell": cell, **row} for cell, own in rows.items() for row in own])
        about = {"method": task.method, "options": task.options, "hashes": task.parts, "inputs": inputs}
        with scratch(self.folder(task)) as temporary:
            write_parquet(table, temporary, cells=list(rows), seconds=seconds, **about)
            with temporary.open("rb") as file:
                os.fsync(file.fileno())
            return temporary.replace(temporary.with_name(f"{file_digest(temporary)}.parquet"))

    def select(self, task: Task, cells: Iterable[str]) -> Iterator[tuple[Shard, set[str]]]:
        """The shards that hold the cells, and which cells to take from each: two runs may both have stored one."""
        wanted = set(cells)
        for shard in self.shards(task):
            if own := wanted.intersection(shard.cells):
                wanted -= own
                yield shard, own

    def tables(self, task: Task, cells: Iterable[str]) -> Iterator[tuple[pa.Table, set[str]]]:
        for shard, own in self.select(task, cells):
            if file_digest(shard.path) != shard.path.stem:
                raise InputError(f"{shard.path} was damaged during the run. Run the same command again to rebuild it.")
            table = pq.ParquetFile(shard.path).read(use_threads=False)
            if len(own) < len(shard.cells):
                table = table.filter(pa.array([cell in own for cell in table["cell"].to_pylist()], pa.bool_()))
            yield table, own

    def read(self, task: Task, cells: Iterable[str]) -> dict[str, Rows]:
        found: dict[str, Rows] = defaultdict(list)
        for table, own in self.tables(task, cells):
            found.update({cell: [] for cell in own})
            columns = {
                name: [entry.values.to_numpy() for entry in column]
                if pa.types.is_large_list(column.type)
                else column.to_pylist()
                for name, column in zip(table.column_names, table.columns)
            }
            for values in zip(*columns.values()):
                row = {name: value for name, value in zip(columns, values) if value is not None}
                found[row.pop("cell")].append(row)
        return dict(found)
