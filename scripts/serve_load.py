#!/usr/bin/env python3
"""Loads `fairlap serve` with right, wrong and hostile candidates, and looks for leaks.

Every candidate is new, so each is built. It fails on a wrong status, a leak or growing memory.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
import fairlap  # noqa: E402

TASK = """
args = [
  { name = "x", type = "f64", shape = ["n"] },
  { name = "y", type = "f64", shape = ["n"], role = "out" },
]
sizes = { n = [100_000, 150_000] }
"""
FRAME = """// %d
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
void kernel(const double *x, double *y, long n) { %s }
"""
RIGHT = "for (long i = 0; i < n; i++) y[i] = x[i] * x[i] + 1;"
HOARD = "for (;;) { volatile char *p = malloc(1 << 20); for (int i = 0; i < 1 << 20; i += 4096) p[i] = 1; }"  # noqa: E501
# The status, the kernel's body, and its share in percent.
KINDS = [
    ("correct", RIGHT, 60),
    ("wrong_answer", RIGHT + " y[n / 2] += 1e-3;", 14),
    ("build_error", "y[0] = undeclared;", 6),
    ("crashed", "abort();", 4),
    ("crashed", "*(volatile int *)8 = 1;", 3),
    ("timeout", "for (volatile int i = 0;;) i++;", 3),
    ("timeout", "fork(); pause();", 3),
    ("over_limit", HOARD, 3),
    ("over_limit", "for (;;) if (!fork()) pause();", 2),
    ("over_limit", 'for (;;) printf("%4000d", 1);', 2),
]
LIMITS = ["--cores=1", "--rounds=7", "--timeout=0.5", "--memory=64MiB"]
PARTS = 10
MOST_GROWTH = 1.1


def resident_kib(pid: int, kind: str) -> int:
    """`Anon` is the heap. `Shmem` is the arenas, which come and go with their verdicts."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"Rss{kind}:")[1].split()[0])


def holdings(pid: int, home: Path, temporary: Path) -> dict[str, int]:
    """Once the last connections have closed. Workers run from the cache, whoever adopts them."""
    time.sleep(1)
    workers = 0
    for line in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            workers += os.fsencode(home) in line.read_bytes()
        except OSError:
            continue
    children = [it.read_text().split() for it in Path(f"/proc/{pid}/task").glob("*/children")]
    return {
        "processes": workers + sum(map(len, children)),
        "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
        "shared memory": resident_kib(pid, "Shmem"),
        "temporary files": len(list(temporary.rglob("*"))) + len(list(home.rglob(".tmp*"))),
    }


def load(url: str, pid: int, home: Path, temporary: Path, verdicts: int, clients: int) -> bool:
    kinds = [it for it in KINDS for _ in range(it[2])] * (verdicts // 100 + 1)
    kinds = kinds[: len(kinds) - 100] + random.Random(8).sample(kinds[-100:], verdicts % 100)
    random.Random(9).shuffle(kinds)
    memory: list[float] = []

    def ask(number: int) -> fairlap.Verdict:
        verdict = fairlap.Client(url).judge("load/square", FRAME % (number, kinds[number][1]))
        memory.append(resident_kib(pid, "Anon") / 1024)
        return verdict

    fairlap.judge("load/square", FRAME % (-1, RIGHT), url=url)
    before, started = holdings(pid, home, temporary), time.monotonic()
    with ThreadPoolExecutor(clients) as threads:
        answers = list(threads.map(ask, range(verdicts)))
    seconds = time.monotonic() - started
    after = holdings(pid, home, temporary)

    wrong = [(kind, it) for kind, it in zip(kinds, answers, strict=True) if it.status != kind[0]]
    for kind, verdict in wrong[:5]:
        print(f"Expected {kind[0]} of `{kind[1]}`, but got {verdict}")
    counts = ", ".join(f"{n} {it}" for it, n in Counter(it.status for it in answers).most_common())
    print(f"{verdicts - len(wrong)} of {verdicts} right, from {clients} clients: {counts}")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{url}/health"
    ) as health:
        cores = json.load(health)["cores"]
    busy = sum(it.seconds.total - it.seconds.waiting for it in answers) / (seconds * cores)
    print(f"{60 * verdicts / seconds / cores:.0f} verdicts a minute for each of {cores} cores")
    print(f"The cores were in a verdict {busy:.1%} of the time")
    for name in before:
        print(f"{name.capitalize()}: {before[name]} before, {after[name]} after")
    size = max(1, verdicts // PARTS)
    peaks = [max(memory[at : at + size]) for at in range(0, verdicts, size)]
    print(f"Most MiB of heap in each tenth: {' '.join(f'{it:.0f}' for it in peaks)}")
    growth = max(peaks[len(peaks) // 2 :]) / max(peaks[: max(1, len(peaks) // 2)])
    print(f"The second half over the first: {growth:.2f}")
    return not wrong and before == after and growth <= MOST_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="target/release/fairlap")
    parser.add_argument("--verdicts", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=32)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        home, temporary, task = (Path(name) / it for it in ["home", "tmp", "suite/square"])
        for folder in (temporary, task):
            folder.mkdir(parents=True)
        (task / "task.toml").write_text(TASK)
        (task / "reference.c").write_text(FRAME % (-2, RIGHT))
        os.environ.update(FAIRLAP_HOME=str(home), TMPDIR=str(temporary), FAIRLAP_TOKEN="")
        adding = [given.binary, "suite", "add", "load", str(task.parent)]
        subprocess.run(adding, check=True, capture_output=True)
        serving = [given.binary, "serve", "--listen=0", *LIMITS]
        with subprocess.Popen(serving, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().split()[-1]
                passed = load(url, server.pid, home, temporary, given.verdicts, given.clients)
            finally:
                server.terminate()
    sys.exit(not passed)


if __name__ == "__main__":
    main()
