"""Asks a fairlap with an empty cache for verdicts, through each of its interfaces."""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fairlap

Json = dict[str, Any]
ENDINGS = {"python": "py", "fortran": "f90", "rust": "rs", "patch": "patch"}
COMMENTS = {"python": "#", "fortran": "!"}


@dataclass
class Case:
    task: str
    language: str
    source: str

    def new_source(self) -> str:
        """New to the cache, as a real candidate would be."""
        if self.language == "patch":
            return f"{uuid.uuid4()}\n{self.source}"
        return f"{self.source}\n{COMMENTS.get(self.language, '//')} {uuid.uuid4()}\n"


@dataclass
class Timed:
    verdict: Json
    seconds: float


Ask = Callable[[Case], Json]


def timed(ask: Ask, case: Case) -> Timed:
    started = time.perf_counter()
    verdict = ask(case)
    return Timed(verdict, time.perf_counter() - started)


def users_folders() -> tuple[Path, Path]:
    """Of the settings and of the data."""
    if home := os.environ.get("FAIRLAP_HOME"):
        return Path(home), Path(home, "data")
    config = os.environ.get("XDG_CONFIG_HOME", Path.home() / ".config")
    data = os.environ.get("XDG_DATA_HOME", Path.home() / ".local/share")
    return Path(config, "fairlap"), Path(data, "fairlap")


class Judge:
    """It has the user's suites and Pythons, and the tasks in `own_tasks` as the suite `bench`."""

    def __init__(self, program: str, own_tasks: Path) -> None:
        self.program = program
        self.folder = tempfile.TemporaryDirectory()
        self.home = Path(self.folder.name)
        self.environment = {**os.environ, "FAIRLAP_HOME": str(self.home)}
        self.peak_bytes = 0
        config, data = users_folders()
        data.mkdir(parents=True, exist_ok=True)
        (self.home / "data").symlink_to(data)
        if (config / "suites.toml").exists():
            shutil.copy(config / "suites.toml", self.home)
        for suite in own_tasks.iterdir():
            self.command("suite", "add", suite.name, suite)

    def start(self, *arguments: object, **streams: Any) -> "subprocess.Popen[str]":
        words = [self.program, *map(str, arguments)]
        return subprocess.Popen(words, env=self.environment, text=True, **streams)

    def command(self, *arguments: object) -> str:
        """What it printed. Its largest process is kept in `peak_bytes`."""
        with self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            assert process.stdout
            printed = process.stdout.read()
            self.peak_bytes = os.wait4(process.pid, 0)[2].ru_maxrss * 1024
        return printed

    def saved(self, case: Case) -> Path:
        name = f"{case.task.rsplit('/')[-1]}.{ENDINGS.get(case.language, case.language)}"
        file = Path(tempfile.mkdtemp(dir=self.home), name)
        file.write_text(case.new_source())
        return file

    def by_command_line(self, case: Case) -> Json:
        verdict: Json = json.loads(self.command("judge", case.task, self.saved(case), "--json"))
        return verdict

    @contextmanager
    def command_line(self) -> Iterator[Ask]:
        yield self.by_command_line

    @contextmanager
    def run(self) -> Iterator[Ask]:
        def ask(case: Case) -> Json:
            folder = self.saved(case).parent
            agent = ["--agent", "folder", "--path", folder]
            self.command("run", "--tasks", case.task, *agent, "--out", folder / "run")
            with closing(sqlite3.connect(folder / "run/run.sqlite")) as run:
                verdict: Json = json.loads(run.execute("SELECT verdict FROM trials").fetchone()[0])
            return verdict

        yield ask

    @contextmanager
    def server(self, *options: str) -> Iterator[str]:
        """Gives its URL."""
        listen = ["--listen", "127.0.0.1:0"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with self.start("serve", *listen, *options, **streams) as process:
            assert process.stdout
            try:
                words = process.stdout.readline().split()
                yield next(word for word in words if word.startswith("http://"))
            finally:
                process.terminate()

    @contextmanager
    def http(self) -> Iterator[Ask]:
        def ask(case: Case) -> Json:
            body = {"task": case.task, "language": case.language, "source": case.new_source()}
            headers = {"Content-Type": "application/json"}
            request = urllib.request.Request(f"{url}/v1/judge", json.dumps(body).encode(), headers)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as got:
                verdict: Json = json.load(got)
            return verdict

        with self.server() as url:
            yield ask

    @contextmanager
    def python(self) -> Iterator[Ask]:
        with self.server() as url, fairlap.Client(url) as client:
            yield lambda case: client.judge(case.task, case.new_source(), case.language).to_dict()

    @contextmanager
    def mcp(self) -> Iterator[Ask]:
        def send(method: str, **fields: object) -> None:
            message = {"jsonrpc": "2.0", "method": method, **fields}
            print(json.dumps(message), file=process.stdin, flush=True)

        def call(method: str, **parameters: object) -> Json:
            send(method, id=1, params=parameters)
            assert process.stdout
            result: Json = next(it for it in map(json.loads, process.stdout) if "id" in it)[
                "result"
            ]
            return result

        def ask(case: Case) -> Json:
            given = {"task": case.task, "language": case.language, "source": case.new_source()}
            verdict: Json = call("tools/call", name="submit", arguments=given)["structuredContent"]
            return verdict

        with self.start("mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            client = {"name": "speed", "version": "1"}
            call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            send("notifications/initialized")
            yield ask


INTERFACES = {
    "command line": Judge.command_line,
    "run": Judge.run,
    "HTTP": Judge.http,
    "Python": Judge.python,
    "MCP": Judge.mcp,
}
