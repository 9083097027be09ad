#!/usr/bin/env python3
"""Measures `import csv` and `report` on a table, and on one with ten times its tasks.

Usage: scripts/report_cost.py [TABLE.csv]

It calls the `fairlap` on PATH. The table must be plain UTF-8 with fairlap's own column names;
without one, 20 set-ups on 2,000 tasks are made up. The sizes take turns, and medians are printed.
"""

import csv
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

COPIES, TIMINGS = (1, 10), 5
Row = dict[str, str]


def made_up() -> list[Row]:
    dice = random.Random(1)
    return [
        {
            "setup": f"agent{setup}",
            "task": f"task{task}",
            "family": f"family{task // 10}",
            "language": ("c", "go", "java", "cuda")[task // 10 % 4],
            "status": "correct" if dice.random() < 0.3 + setup / 40 else "wrong_answer",
            "baseline_ns": "1000000",
            "expert_ns": "200000",
            "candidate_ns": str(round(dice.lognormvariate(13, 1))),
        }
        for setup in range(20)
        for task in range(2000)
    ]


def write(rows: list[Row], copies: int, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for copy in range(copies):
            writer.writerows(
                row | {key: f"{row[key]}#{copy}" for key in ("task", "family") if row.get(key)}
                for row in rows
            )


def seconds(*arguments: str | Path) -> float:
    started = time.perf_counter()
    done = subprocess.run(["fairlap", *arguments], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - started


def main(folder: Path, rows: list[Row]) -> None:
    times: dict[str, dict[int, list[float]]] = {}
    for copies in COPIES:
        write(rows, copies, folder / f"{copies}.csv")
    for timing in range(TIMINGS):
        for copies in COPIES:
            run = folder / f"run{copies}-{timing}"
            commands: dict[str, list[str | Path]] = {
                "import csv": ["import", "csv", folder / f"{copies}.csv", "--out", run],
                "report": ["report", run, "--json"],
                "report --html": ["report", run, "--html", folder / "page.html"],
            }
            for name, command in commands.items():
                times.setdefault(name, {}).setdefault(copies, []).append(seconds(*command))
    for name, by_copies in times.items():
        small, large = (median(by_copies[it]) for it in COPIES)
        print(f"{name}: {small:.2f} s for {len(rows):,} rows, {large / small:.1f}× that for 10×")


if __name__ == "__main__":
    if {"-h", "--help"} & set(sys.argv) or len(sys.argv) > 2:
        sys.exit(__doc__)
    given = [row for it in sys.argv[1:] for row in csv.DictReader(Path(it).open(newline=""))]
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), given or made_up())
