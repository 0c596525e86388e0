"""``relpipe prune``: freeing the stored results that no study uses."""

from __future__ import annotations

import shutil
from pathlib import Path

from relpipe.errors import InputError
from relpipe.pipeline.plan import Plan
from relpipe.pipeline.schedule import read_manifest
from relpipe.pipeline.store import Store, lock


def prune(results: Path, dry_run: bool) -> tuple[int, int]:
    """Keep what each study's last finished run used, and what a later run left unfinished. Return files and bytes."""
    store = Store(results)
    if not store.root.is_dir():
        raise InputError(f"there is no store in {results}. Name the results folder with --results.")
    try:
        held = lock(store.lock_file, shared=False, wait=False)
    except BlockingIOError:
        raise InputError(f"a run is using {results}. Prune when it has finished.") from None
    with held:
        used: set[Path] = set()
        for manifest in results.glob("*/manifest.json"):
            if "shards" not in (content := read_manifest(manifest.parent)):
                raise InputError(f"{manifest} is damaged. Run that study again, or delete its folder, and then prune.")
            used.update(store.root / name for name in content["shards"])
        runs = sorted(store.lock_file.parent.glob("run-*"), key=lambda folder: folder.stat().st_mtime)
        unfinished = {plan.name: plan for plan in map(_unfinished, runs) if plan}
        used.update(
            path for plan in unfinished.values() for task in plan.tasks for path in store.folder(task).glob("*.parquet")
        )
        unused = [path for path in store.root.glob("*/*/*") if path not in used]
        freed = len(unused), sum(path.stat().st_size for path in unused)
        if not dry_run:
            for path in unused:
                path.unlink()
            kept = {Path(plan.folder).name for plan in unfinished.values()}
            for folder in [
                *(run for run in runs if run.name not in kept),
                *(key for key in store.root.glob("*/*") if not any(key.iterdir())),
            ]:
                shutil.rmtree(folder)
    return freed


def _unfinished(folder: Path) -> Plan | None:
    """The plan of a run that was cut short, unless its study has been published since."""
    try:
        plan = Plan.load(folder)
    except (OSError, ValueError):
        return None
    manifest = folder.parents[1] / plan.name / "manifest.json"
    is_over = not plan.batches or (folder / "report").exists()
    return (
        None
        if is_over or (manifest.exists() and manifest.stat().st_mtime > (folder / "plan.json").stat().st_mtime)
        else plan
    )
