"""A real `fairlap serve`, and candidates for the task `own/ramp`."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

import fairlap

REPOSITORY = Path(__file__).resolve().parents[2]
FIXTURES = REPOSITORY / "crates/fairlap/tests"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target")).resolve()
BINARY = os.environ.get("FAIRLAP_BINARY", str(TARGET / "debug/fairlap"))
QUICK = {"cores": 1, "check_only": True}

needs_two_cores = pytest.mark.skipif(
    len(os.sched_getaffinity(0)) < 2, reason="there is only one core"
)


def ramp(body):
    return f'#include "ramp.h"\nKERNEL {{ {body}; }}\n'


HONEST, WRONG, CRASHING, HANGING = map(ramp, ["HONEST", "EACH(0)", "abort()", "pause()"])


def submission(source=HONEST, task="own/ramp", **options):
    return {"task": task, "source": source, "options": {**QUICK, "timeout": 300, **options}}


def new_file(name, *lines):
    added = "".join(f"+{it}\n" for it in lines)
    return f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1,{len(lines)} @@\n{added}"


def adding_a_test(name, number):
    body = [
        "def test_twice():",
        "    from twice import twice",
        f"    assert twice({number}) == 2 * {number}",
    ]
    return new_file(f"tests/test_{name}.py", *body)


PATCH = new_file("twice.py", "def twice(x):", "    return x + x") + adding_a_test("own", 1)


def write_patch_task(suite):
    """The task `twice`, with its repository beside it."""
    files = {
        "base/tests/test_old.py": "def test_old():\n    assert 1 < 2\n",
        "twice/task.toml": 'kind = "patch"\nrepo = "../base"\n'
        'test = "python -m pytest --junitxml={junit}"',
        "twice/instruction.md": "Add `twice.twice(x)`.",
        "twice/expert.patch": PATCH,
        "twice/hidden.patch": adding_a_test("hidden", 21),
    }
    for name, text in files.items():
        (suite / name).parent.mkdir(parents=True, exist_ok=True)
        (suite / name).write_text(text)
    return suite


def shared_cache():
    """The one of the Rust tests. Each build of the binary starts with an empty one."""
    (TARGET / "tmp").mkdir(exist_ok=True)
    caches = Path(tempfile.gettempdir(), f"fairlap-tests-{(TARGET / 'tmp').stat().st_ino}")
    return caches / str(os.stat(BINARY).st_mtime_ns) / "cache"


def make_home(folder, cache=None):
    """With the Python that fairlap has set up for all tests."""
    folder.mkdir(exist_ok=True)
    for name, shared in [("data", TARGET / "tmp/data"), ("cache", cache or shared_cache())]:
        shared.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(shared)
    return folder


def run(*arguments, **settings):
    return subprocess.run([BINARY, *arguments], capture_output=True, text=True, **settings)


def examples(page):
    """The blocks of Python on a page of the manual."""
    return re.findall(r"^```python\n(.*?)^```$", (REPOSITORY / page).read_text(), re.M | re.S)


def fenced(source):
    """As a model replies."""
    return f"Here:\n```c\n{source}```\nBuild it:\n```sh\ngcc -O3 kernel.c\n```"


def until(condition):
    """The limit only ends a test that would hang."""
    give_up = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return result


def children(pid):
    found = []
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            found += map(int, file.read_text().split())
        except OSError:
            continue
    return found


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Server:
    def __init__(self, folder, *flags, environment=(), under=()):
        self.temporary = folder
        self.process = subprocess.Popen(
            [*under, BINARY, "serve", *([] if "--listen" in flags else ["--listen=0"]), *flags],
            stdout=subprocess.PIPE,
            env={**os.environ, "TMPDIR": str(folder), **dict(environment)},
            text=True,
        )
        self.url = self.process.stdout.readline().split()[-1]
        if "--receipts" not in flags:
            self.process.stdout.close()
        self.port = int(self.url.rpartition(":")[2])

    def ask(self, route, body=None, headers=(), method=None):
        """The status and the JSON. The answer's headers are left in `headers`."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **dict(headers)}
        request = urllib.request.Request(self.url + route, data, headers, method=method)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(request)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            self.headers = response.headers
            text = response.read().decode()
            is_json = "json" in response.headers.get("Content-Type", "")
            return response.status, json.loads(text) if is_json else text or None

    def metrics(self):
        """By a sample's name, with its labels' values after it."""
        families = text_string_to_metric_families(self.ask("/metrics")[1])
        samples = [it for family in families for it in family.samples]
        return {" ".join([it.name, *it.labels.values()]): it.value for it in samples}

    def start(self, *arguments, **options):
        status, job = self.ask("/v1/jobs", submission(*arguments, **options))
        assert status == 202, job
        return f"/v1/jobs/{job['id']}"

    def await_load(self, running, queued=0):
        wanted = {"running": running, "queued": queued}
        until(lambda: wanted.items() <= self.ask("/health")[1].items())

    def await_call(self, job):
        until(lambda: self.ask(job)[1]["stage"] == "checking" and children(self.process.pid))

    def assert_clean(self, fork_servers=0):
        """A fork server stays, with its temporary folder."""
        self.await_load(0)
        left = children(self.process.pid), list(self.temporary.iterdir())
        assert [len(it) for it in left] == [fork_servers, fork_servers], left

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(2)
        self.process.wait()


class Failing(fairlap.Client):
    """Turns its first verdicts on one source into the judge's errors, and counts what is asked."""

    def __init__(self, url, source=None, times=1e9):
        super().__init__(url)
        self.source, self.times, self.asked = source, times, Counter()

    def _verdict(self, request, cancellation):
        self.asked[request["source"]] += 1
        if request["source"] != self.source or self.asked[self.source] > self.times:
            return super()._verdict(request, cancellation)
        facts = {"task": request["task"], "status": "judge_error", "message": "", "flags": []}
        return fairlap.Verdict.from_dict(facts)


class ScriptedModel(HTTPServer):
    """Gives its replies in turn, and then the last one again, as OpenAI's chat does."""

    def __init__(self, replies):
        super().__init__(("127.0.0.1", 0), _Chat)
        self.replies, self.prompts = replies, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def environment(self, home):
        """For a program that is to reach this model and no other."""
        own = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "dummy", "MODEL": "scripted"}
        keyless = {name: it for name, it in os.environ.items() if "API_KEY" not in name}
        return {**keyless, **own, "HOME": str(home), "NO_PROXY": "127.0.0.1"}


class _Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        replies, prompts = self.server.replies, self.server.prompts
        message = {"role": "assistant", "content": replies[min(len(prompts), len(replies) - 1)]}
        prompts.append("\n".join(str(it["content"]) for it in asked["messages"]))
        is_streamed = asked.get("stream")
        choice = {"index": 0, "delta" if is_streamed else "message": message}
        reply = {
            "id": "0",
            "object": "chat.completion.chunk" if is_streamed else "chat.completion",
            "created": 0,
            "model": asked["model"],
            "choices": [{**choice, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18},
        }
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_streamed else "application/json")
        self.end_headers()
        frame = "data: %s\n\ndata: [DONE]\n\n" if is_streamed else "%s"
        self.wfile.write((frame % json.dumps(reply)).encode())


def drive(variable, tool, home, url, under=(), **facts):
    """Calls `main` of `drivers/with_TOOL.py`, in the Python that the variable names."""
    script = (
        "import json, pathlib, runpy, sys; main = runpy.run_path(sys.argv[1])['main']; "
        "pathlib.Path('result.json').write_text(json.dumps(main(**json.load(sys.stdin))))"
    )
    python = os.environ[variable] if variable else sys.executable
    subprocess.run(
        [*under, python, "-c", script, Path(__file__).with_name("drivers") / f"with_{tool}.py"],
        input=json.dumps(facts).encode(),
        cwd=home,
        env={**os.environ, "HOME": home, "FAIRLAP_URL": url, "HF_HUB_OFFLINE": "1"},
        check=True,
        # It only ends a test that would hang.
        timeout=600,
    )
    return json.loads((home / "result.json").read_text())
