#!/usr/bin/env python3
"""Measures the share of a warm verdict on a program that is neither compiling nor running.

Usage: scripts/program_cost.py SELECTOR [JUDGE OPTION...]

It calls the `fairlap` on PATH. Each candidate is its task's expert, new to the cache, and each
verdict is a process of its own, timed from outside.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path
from statistics import median

EXPERTS = "SELECT locator, language, source FROM trials JOIN tasks ON tasks.id = task"


def own_share(task: str, language: str, candidate: Path, options: tuple[str, ...]) -> float:
    command = ["fairlap", "judge", task, str(candidate), "--lang", language, "--json", *options]
    started = time.perf_counter()
    seconds = json.loads(subprocess.check_output(command))["seconds"]
    wall = time.perf_counter() - started
    share = float(1 - (seconds["build"] + seconds["calls"]) / wall)
    print(f"{task:52}{wall:7.2f}{seconds['build']:7.2f}{seconds['calls']:7.2f}{share:7.1%}")
    return share


def main(selector: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        warming = ["--agent", "expert", "--out", folder, "--rounds", "1"]
        subprocess.run(["fairlap", "run", "--tasks", selector, *warming], capture_output=True)
        with closing(sqlite3.connect(f"{folder}/run.sqlite")) as run:
            experts = run.execute(f"{EXPERTS} WHERE status = 'correct'").fetchall()
        print(f"{'seconds':52}{'wall':>7}{'build':>7}{'runs':>7}{'rest':>7}")
        candidate, shares = Path(folder, "candidate"), []
        for task, language, source in experts:
            comment = "#" if language == "python" else "//"
            candidate.write_text(f"{source}\n{comment} {uuid.uuid4()}\n")
            shares.append(own_share(task, language, candidate, options))
    within = sum(it <= 0.2 for it in shares)
    print(f"median {median(shares):.1%}, most {max(shares):.1%}")
    print(f"at most a fifth on {within} of {len(shares)}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
