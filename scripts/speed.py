#!/usr/bin/env python3
"""What a verdict costs beyond its floor, as ratios within one run. It needs an idle machine.

It measures the `fairlap` on the path, and fails where a ratio misses its target.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

STARTER = Path(__file__).resolve().parents[1] / "suites/starter"
COMPUTE_BOUND = ["gravity", "matmul", "polynomial"]
STREAM_TASK = """
args = [
  { name = "x", type = "f64", shape = ["n"] },
  { name = "y", type = "f64", shape = ["n"], role = "out" },
]
sizes = { n = [%d, %d] }
"""
STREAM = """void kernel(const double *x, double *y, long n) {
    for (long i = 0; i < n; i++) y[i] = %s;
}
"""
# The second rounds otherwise, so that outputs are compared as numbers and not as bytes.
BASELINE, CANDIDATE = "x[i] * 0.3 * 3", "x[i] * (0.3 * 3)"
FEW_ROUNDS, MANY_ROUNDS = 7, 35
LISTED_TASKS = 2700


def run(*arguments: object) -> tuple[Any, float, int]:
    """What it printed as JSON, its seconds, and its largest process in bytes."""
    started = time.perf_counter()
    words = ["fairlap", *map(str, arguments), "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(words)} failed:\n{printed.decode()}")
    return json.loads(printed), time.perf_counter() - started, usage.ru_maxrss * 1024


def judge(task: Path, source: str, *options: object, ending: str = ".c") -> tuple[Any, float, int]:
    """The candidate is new to the cache, as a real one would be."""
    file = Path(f"candidate{ending}")
    file.write_text(f"{source}{'!' if ending == '.f90' else '//'} {time.time_ns()}\n")
    return run("judge", task, file, *options)


def over_floor(task: Path, repeats: int) -> float:
    """The whole command's time over that of the candidate's build and the calls."""
    expert = next(task.glob("expert.*"))
    runs = [judge(task, expert.read_text(), ending=expert.suffix) for _ in range(1 + repeats)][1:]
    floors = [(it["seconds"]["build"] + it["seconds"]["calls"], wall) for it, wall, _ in runs]
    return float(statistics.median(wall / floor for floor, wall in floors))


def memcpy_seconds(size: int) -> float:
    source, target = (ctypes.create_string_buffer(b"x" * size, size) for _ in range(2))

    def once() -> float:
        started = time.perf_counter()
        ctypes.memmove(target, source, size)
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(15))


def streaming(data_bytes: int, repeats: int) -> tuple[float, float]:
    """What one more round costs the judge in memcpys, and the peak beyond 100 MB in data sizes.

    Where a call takes 7 ms or more, a round is one timed pair. Its cost includes starting and
    ending both workers.
    """
    task = Path("stream")
    task.mkdir()
    (task / "task.toml").write_text(STREAM_TASK % (data_bytes // 16 - 8, data_bytes // 16))
    (task / "reference.c").write_text(STREAM % BASELINE)
    judge(task, STREAM % CANDIDATE, "--check-only")
    ratios, peaks = [], []
    for _ in range(repeats):
        own = []
        for rounds in (FEW_ROUNDS, MANY_ROUNDS):
            verdict, _, peak = judge(task, STREAM % CANDIDATE, f"--rounds={rounds}", "--width=1e-9")
            seconds = verdict["seconds"]
            own.append(seconds["total"] - seconds["build"] - seconds["calls"])
            peaks.append(peak)
        ratios.append((own[1] - own[0]) / (MANY_ROUNDS - FEW_ROUNDS) / memcpy_seconds(data_bytes))
    return statistics.median(ratios), (max(peaks) - 100e6) / data_bytes


def listing(repeats: int) -> float:
    for number in range(LISTED_TASKS):
        task = Path(f"many/{number // 100}/task_{number}")
        task.mkdir(parents=True)
        (task / "task.toml").write_text(f'title = "Task {number}"{STREAM_TASK % (900, 1000)}')
        (task / "reference.c").write_text(STREAM % BASELINE)
    return statistics.median(run("tasks", "many")[1] for _ in range(1 + repeats))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--megabytes", type=int, default=256, help="of the memory-bound task")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        floors = {name: over_floor(STARTER / name, arguments.repeats) for name in COMPUTE_BOUND}
        memcpys, peak = streaming(arguments.megabytes * 10**6, arguments.repeats)
        rows = [
            *[(f"warm verdict over its floor, {name}", it, 1.25) for name, it in floors.items()],
            ("the judge's cost for a timed pair, in memcpys", memcpys, 5),
            ("peak memory less 100 MB, in data sizes", peak, 4),
            (f"seconds to list {LISTED_TASKS} tasks", listing(arguments.repeats), 0.3),
        ]
    for name, value, most in rows:
        print(f"{name:48} {value:6.2f}  (target {most}){'' if value <= most else '  MISSED'}")
    return int(any(value > most for _, value, most in rows))


if __name__ == "__main__":
    sys.exit(main())
