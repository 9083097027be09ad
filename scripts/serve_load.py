#!/usr/bin/env python3
"""Loads `fairlap serve` with right, wrong and hostile candidates, and looks for leaks.

Every candidate is new, so each is built. Beside them, a crowd of connections idles and stalls.
It fails on a wrong status, a leak, growing memory, or a `/health` that does not answer.
"""

import argparse
import contextlib
import json
import os
import random
import resource
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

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
    ("correct", RIGHT, 80),
    ("wrong_answer", RIGHT + " y[n / 2] += 1e-3;", 6),
    ("build_error", "y[0] = undeclared;", 4),
    ("crashed", "abort();", 3),
    ("crashed", "*(volatile int *)8 = 1;", 2),
    ("timeout", "for (volatile int i = 0;;) i++;", 1),
    ("timeout", "fork(); pause();", 1),
    ("over_limit", HOARD, 1),
    ("over_limit", "for (;;) if (!fork()) pause();", 1),
    ("over_limit", 'for (;;) printf("%4000d", 1);', 1),
]
LIMITS = ["--cores=1", "--rounds=7", "--memory=64MiB"]
CHEAP = ["--check-only", "--size=n=25"]
# Only the candidates that hang get it, so that a busy machine makes no other run out of time.
HANGING_SECONDS = 0.2
UPLOAD = (
    b"POST /v1/judge HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b"Content-Length: 4000000\r\n\r\n"
)
# What a connection of the crowd sends before it falls silent.
STALLS = [
    b"",
    UPLOAD[:30],
    b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n",
    UPLOAD + bytes(400_000),
]
RENEWAL_SECONDS = 15
HEALTH_SECONDS = (0.5, 10)
PARTS = 10
MOST_GROWTH = 1.1


def health(url: str) -> dict[str, Any]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url}/health", timeout=HEALTH_SECONDS[1]) as answer:
        return dict(json.load(answer))


def watch_health(url: str, has_ended: threading.Event) -> tuple[list[float], int]:
    """The time of each answer, and how many questions got none."""
    times, failures = [], 0
    while not has_ended.wait(HEALTH_SECONDS[0]):
        started = time.monotonic()
        try:
            health(url)
            times.append(time.monotonic() - started)
        except OSError:
            failures += 1
    return times, failures


def is_open(connection: socket.socket) -> bool:
    try:
        while connection.recv(1 << 16, socket.MSG_DONTWAIT):
            continue
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False


def keep_a_crowd(url: str, size: int, has_ended: threading.Event) -> int:
    """Replaces those that the server has closed. Gives how many it has opened in all."""
    crowd: dict[int, socket.socket] = {}
    opened = 0
    while not has_ended.is_set():
        for place in [it for it in range(size) if it not in crowd or not is_open(crowd[it])]:
            if place in crowd:
                crowd[place].close()
            crowd[place] = socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))
            opened += 1
            with contextlib.suppress(ConnectionError):
                crowd[place].sendall(STALLS[place % len(STALLS)])
        has_ended.wait(RENEWAL_SECONDS)
    for connection in crowd.values():
        connection.close()
    return opened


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


def load(url: str, pid: int, home: Path, temporary: Path, given: argparse.Namespace) -> bool:
    verdicts, clients = given.verdicts, given.clients
    kinds = [it for it in KINDS for _ in range(it[2])] * (verdicts // 100 + 1)
    kinds = kinds[: len(kinds) - 100] + random.Random(8).sample(kinds[-100:], verdicts % 100)
    random.Random(9).shuffle(kinds)
    memory: list[float] = []

    def ask(number: int) -> fairlap.Verdict:
        status, body, _ = kinds[number]
        options: fairlap.Options = {"timeout": HANGING_SECONDS} if status == "timeout" else {}
        # Without patience, a request that the server drops ends the run.
        judge = fairlap.Client(url, patience=0, options=options)
        verdict = judge.judge("load/square", FRAME % (number, body))
        memory.append(resident_kib(pid, "Anon") / 1024)
        if verdict.status != status:
            print(f"Expected {status} of `{body}`, but got {verdict}", flush=True)
        if len(memory) % 1000 == 0:
            print(f"{len(memory)} verdicts, {memory[-1]:.0f} MiB of heap", file=sys.stderr)
        return verdict

    fairlap.judge("load/square", FRAME % (-1, RIGHT), url=url)
    before, started = holdings(pid, home, temporary), time.monotonic()
    has_ended = threading.Event()
    with ThreadPoolExecutor(clients) as threads, ThreadPoolExecutor(2) as beside:
        crowd = beside.submit(keep_a_crowd, url, given.crowd, has_ended)
        watcher = beside.submit(watch_health, url, has_ended)
        try:
            answers = list(threads.map(ask, range(verdicts)))
        finally:
            has_ended.set()
        seconds = time.monotonic() - started
    after = holdings(pid, home, temporary)

    wrong = [(kind, it) for kind, it in zip(kinds, answers, strict=True) if it.status != kind[0]]
    counts = ", ".join(f"{n} {it}" for it, n in Counter(it.status for it in answers).most_common())
    print(f"{verdicts - len(wrong)} of {verdicts} right, from {clients} clients: {counts}")
    print(f"A crowd of {given.crowd} connections took {crowd.result()} in all to keep up")
    times, failures = watcher.result()
    asked = f"{len(times)} of {len(times) + failures}"
    print(f"/health answered {asked} times, in at most {max(times, default=0):.2f} s")
    cores = health(url)["cores"]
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
    return not wrong and not failures and before == after and growth <= MOST_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="target/release/fairlap")
    parser.add_argument("--verdicts", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--crowd", type=int, default=2000, help="idle and stalled connections")
    parser.add_argument(
        "--cheap", action="store_true", help="check at a tiny size, and do not time"
    )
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
        serving = [given.binary, "serve", "--listen=0", *LIMITS, *(CHEAP * given.cheap)]
        with subprocess.Popen(serving, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().split()[-1]
                # For the crowd. The server has started with the limit that it would have had.
                most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
                resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
                passed = load(url, server.pid, home, temporary, given)
            finally:
                server.terminate()
    sys.exit(not passed)


if __name__ == "__main__":
    main()
