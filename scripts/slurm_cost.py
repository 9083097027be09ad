#!/usr/bin/env python3
"""Measures what planning and merging a large run on Slurm costs the process that does it.

Usage: scripts/slurm_cost.py [TRIALS]

It calls the `fairlap` on PATH, and needs no Slurm: this file stands in for its commands. The first
job runs for real, and the others answer with copies of its result. The stand-ins' time is left out.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TASKS = 100
COMMANDS = ("sbatch", "scancel", "scontrol", "squeue")
STARTER = Path(__file__).resolve().parent.parent / "suites/starter/plate"


def sbatch(arguments: list[str]) -> None:
    *_, script, program, folder = arguments
    array, sample = Path(folder), Path("sample.json")
    results = array.parent / "results"
    if not sample.exists():
        variables = os.environ | {"SLURM_ARRAY_TASK_ID": "0"}
        subprocess.run(["sh", script, program, folder], env=variables, check=True)
        shutil.copyfile(min(results.iterdir()), sample)
        for real in results.iterdir():
            real.unlink()
    parcel = json.loads(sample.read_text())
    task, trial = parcel["trial"]["task"], parcel["trial"]["trial"]
    for batch in array.glob("*.json"):
        for number, order in enumerate(json.loads(batch.read_text())["parts"][0]["trials"]):
            task |= {key: order["task"][key] for key in ("id", "hash")}
            trial |= {"task": task["id"], "task_hash": task["hash"], "repeat": order["repeat"]}
            (results / f"{array.name}-{batch.stem}-{number}.json").write_text(json.dumps(parcel))


def stand_in(command: str) -> None:
    started = time.perf_counter()
    if command == "sbatch":
        sbatch(sys.argv[1:])
    with open("stand-ins", "a") as times:
        print(time.perf_counter() - started, file=times)


def measure(name: str, repeats: int) -> None:
    Path("stand-ins").write_text("")
    line = f"run --tasks ./suite --agent expert --repeats {repeats} --out run --executor slurm"
    started, peak = time.perf_counter(), 0
    with open("log", "w+") as log:
        run = subprocess.Popen(
            ["fairlap", *line.split(), "--slurm=jobs=5000"], stdout=log, stderr=log
        )
        while run.poll() is None:
            status = Path(f"/proc/{run.pid}/status").read_text().split()
            peak = int(status[status.index("VmHWM:") + 1]) if "VmHWM:" in status else peak
            time.sleep(0.02)
    seconds = time.perf_counter() - started - sum(map(float, Path("stand-ins").read_text().split()))
    query = "SELECT count(*) FROM trials WHERE status = 'correct'"
    if run.returncode or sqlite3.connect("run/run.sqlite").execute(query).fetchone() != (
        TASKS * repeats,
    ):
        sys.exit(Path("log").read_text()[-2000:])
    print(f"{name} {TASKS * repeats:,} trials: {seconds:.1f} s, {peak / 1024:.0f} MiB at most")


def main(trials: int) -> None:
    Path("bin").mkdir()
    for command in COMMANDS:
        Path("bin", command).symlink_to(os.path.realpath(__file__))
    os.environ["PATH"] = f"{Path('bin').absolute()}:{os.environ['PATH']}"
    for number in range(TASKS):
        shutil.copytree(STARTER, f"suite/plate{number}")
    measure("Planning, sending and merging", trials // TASKS)
    measure("Resuming", trials // TASKS)


if __name__ == "__main__":
    if (name := Path(sys.argv[0]).name) in COMMANDS:
        stand_in(name)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
