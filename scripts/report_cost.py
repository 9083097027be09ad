#!/usr/bin/env python3
"""Measures the CPU time and memory of `import csv` and `report`, on a table and on ten of it.

Usage: scripts/report_cost.py [TABLE.csv]

It calls the `fairlap` on PATH. The table must be plain UTF-8 with fairlap's own column names;
without one, 20 set-ups on 2,000 tasks are made up. The sizes take turns, and medians are printed.
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

COPIES, TIMINGS = (1, 10), 3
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


def cost(*arguments: str | Path) -> tuple[float, float]:
    """Seconds of CPU time, and the most memory in MiB."""
    command: list[str | Path] = ["fairlap", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        errors = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(errors.decode())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(folder: Path, rows: list[Row]) -> None:
    costs: dict[tuple[str, int], list[tuple[float, float]]] = {}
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
                costs.setdefault((name, copies), []).append(cost(*command))
    for (name, copies), found in sorted(costs.items()):
        seconds, memory = map(median, zip(*found, strict=True))
        print(f"{name}, {copies * len(rows):,} rows: {seconds:.2f} s, {memory:.0f} MiB")


if __name__ == "__main__":
    if {"-h", "--help"} & set(sys.argv) or len(sys.argv) > 2:
        sys.exit(__doc__)
    given = [row for it in sys.argv[1:] for row in csv.DictReader(Path(it).open(newline=""))]
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), given or made_up())
