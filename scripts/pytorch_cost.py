#!/usr/bin/env python3
"""Measures what fairlap itself costs within a run on PyTorch problems.

Usage: FAIRLAP_PYTHON=PYTHON scripts/pytorch_cost.py SELECTOR [JUDGE OPTION...]

It calls the `fairlap` on PATH. Each candidate is its problem's own model, new to the cache.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

ROUNDS = 24
IMPORTS = 7


def verdicts(selector: str, options: list[str]) -> list[Any]:
    tasks = json.loads(subprocess.check_output(["fairlap", "tasks", selector, "--json"]))
    with tempfile.TemporaryDirectory() as folder:
        for task in tasks:
            source = f"ModelNew = Model  # {uuid.uuid4()}\n"
            Path(folder, f"{Path(task['id']).name}.py").write_text(source)
        agent = ["--agent", "folder", "--path", folder, "--out", f"{folder}/run"]
        command = ["fairlap", "run", "--tasks", selector, *agent, *options]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(done.stderr)
        with closing(sqlite3.connect(f"{folder}/run/run.sqlite")) as run:
            return [json.loads(text) for (text,) in run.execute("SELECT verdict FROM trials")]


def import_seconds() -> float:
    started = time.perf_counter()
    subprocess.run([os.environ["FAIRLAP_PYTHON"], "-c", "import torch"], check=True)
    return time.perf_counter() - started


def main(selector: str, *options: str) -> None:
    first = verdicts(selector, [*options, "--check-only"])
    imports = [import_seconds() for _ in range(IMPORTS)]
    checks = verdicts(selector, [*options, "--check-only"])
    importing = median(imports + [import_seconds() for _ in range(IMPORTS)])
    timed = verdicts(selector, [*options, "--rounds", str(ROUNDS)])

    machine = timed[0]["machine"]
    print(f"{len(timed)} problems; {machine['cpu']}; cores: {machine['cores']}")
    print(f"{machine['compiler']}\nimport torch: {importing:.2f} s")
    for name, series in (("first in this run", first), ("problem prepared", checks)):
        seconds = median(it["seconds"]["total"] for it in series)
        print(f"median check-only, {name}: {seconds:.3f} s, {seconds / importing:.2f} imports")
    # All that the verdict did counts, its checks too.
    costs = [
        (it["seconds"]["total"] - it["seconds"]["build"] - it["seconds"]["calls"])
        / it["speed"]["rounds"]
        for it in timed
    ]
    within = sum(it <= 0.15 for it in costs)
    print(
        f"own cost a round: median {median(costs):.3f} s, mean {sum(costs) / len(costs):.3f} s, "
        f"most {max(costs):.3f} s; at most 0.15 s on {within} of {len(costs)}"
    )


if __name__ == "__main__":
    if len(sys.argv) < 2 or "FAIRLAP_PYTHON" not in os.environ:
        sys.exit(__doc__)
    main(*sys.argv[1:])
