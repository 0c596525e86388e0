"""Run a study into an empty results folder: its time, memory and disk, the share outside the methods, and a rerun."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    study, results, *more = sys.argv[1:]
    command = [sys.executable, "-m", "relpipe", "run", study, "--results", results, *more]
    start = time.perf_counter()
    subprocess.run(command, check=True)
    wall, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    tasks = json.loads(Path(results, Path(study).stem, "manifest.json").read_text())["tasks"].values()
    inside, cpu = sum(task["seconds"] * task["cells"] for task in tasks), usage.ru_utime + usage.ru_stime
    disk = sum(path.stat().st_size for path in Path(results).rglob("*") if path.is_file())
    start = time.perf_counter()
    subprocess.run(command, check=True)
    print(
        f"{wall / 60:.1f} min; {cpu / 60:.1f} CPU min, {1 - inside / cpu:.1%} of it outside methods and simulation; "
        f"largest process {usage.ru_maxrss / 1e6:.2f} GB; disk {disk / 1e9:.2f} GB; rerun "
        f"{time.perf_counter() - start:.1f} s"
    )
