#!/usr/bin/env python3
"""Measures the share of a run in which the judge is at work, while a model takes 2 s to reply.

Usage: scripts/judge_busy.py [RUN OPTION...]

It calls the `fairlap` on PATH for 200 `oneshot` trials on five starter kernels. The scripted model
hands in the task's expert, new to the cache. The run is timed from outside, preflight and all.
A verdict takes all cores, so 1 is a judge that never rests, unless `--cores` lets several run.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

LATENCY_SECONDS, TASKS, REPEATS = 2, 5, 40
EXPERTS = "SELECT task, source FROM trials WHERE language = 'c' ORDER BY task"
VERDICTS = "SELECT verdict FROM trials WHERE status = 'correct'"


def serve(experts: dict[str, str]) -> ThreadingHTTPServer:
    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            expert = experts.get(request["messages"][-1]["content"].strip(), "")
            message = {"role": "assistant", "content": f"```c\n{expert}\n// {uuid.uuid4()}\n```"}
            usage = {"prompt_tokens": 1, "completion_tokens": 1}
            time.sleep(LATENCY_SECONDS)
            self.send_response_only(200)
            self.end_headers()
            reply = {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
            self.wfile.write(json.dumps(reply).encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    Thread(target=server.serve_forever, daemon=True).start()
    return server


def run(out: Path, *arguments: str) -> sqlite3.Connection:
    done = subprocess.run(["fairlap", "run", "--out", out, *arguments], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return sqlite3.connect(out / "run.sqlite")


def main(folder: Path, *options: str) -> None:
    listing = json.loads(subprocess.check_output(["fairlap", "tasks", "starter", "--json"]))
    kernels = [it["id"] for it in listing if it["kind"] == "kernel"]
    warming = ["--agent", "expert", "--tasks", *kernels, *options]
    with closing(run(folder / "warm", *warming)) as warm:
        experts = dict(warm.execute(EXPERTS).fetchmany(TASKS))

    prompt = folder / "task.md"
    prompt.write_text("{{ task }}")
    url = f"http://127.0.0.1:{serve(experts).server_port}/v1"
    setup = ["--agent", "oneshot", "--model", "openai/scripted", "--base-url", url]
    setup += ["--set", f"prompts.task={prompt}", "--repeats", str(REPEATS), "--tasks", *experts]
    started = time.perf_counter()
    with closing(run(folder / "timed", *setup, *options)) as timed:
        wall = time.perf_counter() - started
        verdicts = [json.loads(row[0]) for row in timed.execute(VERDICTS)]

    working = sum(it["seconds"]["total"] - it["seconds"]["waiting"] for it in verdicts)
    print(f"{len(verdicts)} of {len(experts) * REPEATS} correct, in {wall:.0f} s")
    print(f"verdicts under way, on average: {working / wall:.3f}")


if __name__ == "__main__":
    if {"-h", "--help"} & set(sys.argv):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
