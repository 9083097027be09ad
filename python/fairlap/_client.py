"""Asks one judge or several for verdicts."""

from __future__ import annotations

import asyncio
import functools
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, overload
from urllib.parse import urlencode

from ._connection import Address, Cancellation
from ._errors import Error, InputError, JudgeError
from ._pool import Pool
from ._recent import Recent, key_of
from ._tasks import Statement, Task, TaskLike, as_sent, read_text
from ._verdict import Verdict, read

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Source: TypeAlias = "str | os.PathLike[str]"
Submission: TypeAlias = "tuple[TaskLike, Source] | tuple[TaskLike, Source, str] | Mapping[str, Any]"

# A judge then always has the next request at hand.
REQUESTS_FOR_A_CORE = 2


class Options(TypedDict, total=False):
    """The judge options, as `fairlap judge --help` describes them."""

    rules: Literal["strict", "published"]
    baseline: str
    precision: Literal["fp64", "fp32", "fp16", "bf16"]
    size: str | Mapping[str, float]
    device: Literal["cpu", "cuda", "hip", "opencl"]
    residency: Literal["host", "device"]
    gpus: Sequence[int]
    cores: int
    ranks: int
    rounds: int
    width: float
    check_only: bool
    expert: bool
    timeout: float
    memory: int | str
    libraries: Sequence[str]
    forbid: Sequence[str]
    backward: bool
    other_shapes: bool


class Client:
    """Talks to the judges at `url`, or without one starts a private judge and keeps it warm.

    `url` and `token` default to FAIRLAP_URL, with commas between several, and FAIRLAP_TOKEN.
    Once every judge is lost, a call waits `patience` seconds for one to come back. `options` hold
    for every call. Threads and forked processes may share a client.
    """

    def __init__(
        self,
        url: str | Sequence[str] | None = None,
        *,
        token: str | None = None,
        patience: float = 60.0,
        options: Options | None = None,
        **more: Unpack[Options],
    ) -> None:
        options = {**(options or {}), **more}
        given = os.environ.get("FAIRLAP_URL", "") if url is None else url
        urls = given.replace(",", " ").split() if isinstance(given, str) else list(given)
        if not urls and not isinstance(given, str):
            raise InputError("the list of URLs is empty; pass None for a private judge")
        token = (token or os.environ.get("FAIRLAP_TOKEN", "")).strip()
        self._arguments = (urls, token, patience, options)
        self._options = options
        # For a private judge, on top of this process's own.
        self._environment: dict[str, str] = {}
        self._pool = Pool([Address(it, token) for it in urls], patience, self._environment)
        self._turns: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}
        # For scorers, of which a tool may make a new one for each candidate.
        self._statements: Recent[Statement] = Recent()
        self._verdicts: Recent[Verdict | JudgeError] = Recent()

    def judge(
        self,
        task: TaskLike,
        source: Source,
        language: str | None = None,
        *,
        options: Options | None = None,
        **more: Unpack[Options],
    ) -> Verdict:
        """Is `source` right, and how much faster?

        `task` is an id, a path, or a dict of file names and texts. `source` is text, or a Path.
        `language` follows from that path's ending, or else is that of the task's statement.
        """
        request = self._request(task, source, language, {**(options or {}), **more})
        return self._verdict(request, Cancellation())

    @overload
    def judge_batch(
        self,
        submissions: Iterable[Submission],
        language: str | None = None,
        *,
        return_errors: Literal[False] = False,
        options: Options | None = None,
        **more: Unpack[Options],
    ) -> list[Verdict]: ...

    @overload
    def judge_batch(
        self,
        submissions: Iterable[Submission],
        language: str | None = None,
        *,
        return_errors: bool,
        options: Options | None = None,
        **more: Unpack[Options],
    ) -> Sequence[Verdict | Error]: ...

    def judge_batch(
        self,
        submissions: Iterable[Submission],
        language: str | None = None,
        *,
        return_errors: bool = False,
        options: Options | None = None,
        **more: Unpack[Options],
    ) -> Sequence[Verdict | Error]:
        """Judges many at once, and gives their verdicts in the same order.

        Each is `(task, source)`, `(task, source, language)`, or a dict of `judge`'s arguments.
        An error cancels the rest, unless `return_errors` puts it in its verdict's place.
        Identical ones are judged once, and get the same verdict.
        """
        shared = {"language": language, **(options or {}), **more}
        requests = [self._request_for(it, shared) for it in submissions]
        keys = [key_of(it) for it in requests]
        distinct = dict(zip(keys, requests, strict=True))
        cancellation = Cancellation()

        def outcome(request: Mapping[str, Any]) -> Verdict | Error:
            try:
                return self._verdict(request, cancellation)
            except Error as error:
                if not return_errors:
                    raise
                return error

        cores = self._pool.cores(cancellation) if requests else 1
        with ThreadPoolExecutor(REQUESTS_FOR_A_CORE * cores) as threads:
            try:
                futures = {key: threads.submit(outcome, it) for key, it in distinct.items()}
                for ended in wait(futures.values(), return_when=FIRST_EXCEPTION).done:
                    ended.result()
                return [futures[key].result() for key in keys]
            finally:
                cancellation.cancel()

    async def judge_async(
        self,
        task: TaskLike,
        source: Source,
        language: str | None = None,
        *,
        options: Options | None = None,
        **more: Unpack[Options],
    ) -> Verdict:
        """As `judge`. Any number may be awaited at once, and cancelling one stops its work."""
        request = self._request(task, source, language, {**(options or {}), **more})
        loop, cancellation = asyncio.get_running_loop(), Cancellation()
        try:
            if loop not in self._turns:
                for closed in [it for it in self._turns.copy() if it.is_closed()]:
                    self._turns.pop(closed, None)
                cores = await asyncio.to_thread(self._pool.cores, cancellation)
                self._turns.setdefault(loop, asyncio.Semaphore(REQUESTS_FOR_A_CORE * cores))
            async with self._turns[loop]:
                return await asyncio.wrap_future(self._in_a_thread(request, cancellation))
        finally:
            cancellation.cancel()

    def tasks(self, selector: str | None = None) -> list[Task]:
        """`selector` is a suite, an id prefix or a glob, then any `@TAG`."""
        route = "/v1/tasks?" + urlencode({"selector": selector or ""})
        return [read(Task, it) for it in self._pool.ask(route, None, Cancellation())]

    def statement(
        self,
        task: TaskLike,
        language: str | None = None,
        *,
        options: Options | None = None,
        **more: Unpack[Options],
    ) -> Statement:
        """What to tell a model. Give the options that its answer will be judged with."""
        question = self._question(task, language, {**(options or {}), **more})
        return read(Statement, self._pool.ask("/v1/statement", question, Cancellation()))

    def extract(self, reply: str, statement: Statement, *, cut_off: bool = False) -> str | None:
        """The candidate in a model's reply to `statement`, as fairlap's own agents find it.

        Of a reply that was `cut_off` at a limit of tokens, only blocks that were closed count.
        """
        return self._code_in(reply, statement, cut_off)[0]

    def feedback(self, verdict: Verdict) -> str:
        """The verdict in the words that fairlap's own agents are told."""
        asked = {"verdict": verdict.to_dict()}
        return str(self._pool.ask("/v1/feedback", asked, Cancellation())["text"])

    def close(self) -> None:
        """Stops a private judge. Another call would start a new one."""
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        urls, token, patience, options = self._arguments
        return functools.partial(type(self), token=token, patience=patience, **options), (
            ",".join(urls),
        )

    def _code_in(
        self, reply: str, statement: Statement, cut_off: bool = False
    ) -> tuple[str | None, str]:
        """The source, or else what to tell the model."""
        if not isinstance(statement, Statement):
            raise InputError(f"give what `statement` gave for the task, not {statement!r:.80}")
        facts = {"language": statement.language, "entry": statement.entry, "cut_off": cut_off}
        found = self._pool.ask("/v1/extract", {"reply": reply, **facts}, Cancellation())
        return found["source"], found["feedback"] or ""

    def _recent_statement(
        self, task: TaskLike, language: str | None, options: Options | None
    ) -> Statement:
        question = self._question(task, language, options or {})
        return self._statements.answers(
            [question], lambda _: [self.statement(task, language, options=options)]
        )[0]

    def _question(
        self, task: TaskLike, language: str | None, options: Mapping[str, Any]
    ) -> dict[str, Any]:
        layers = (*self._options.items(), *options.items())
        merged = {name.replace("_", "-"): value for name, value in layers}
        return {"task": as_sent(task), "language": language, "options": merged}

    def _request(
        self, task: TaskLike, source: Source, language: str | None, options: Mapping[str, Any]
    ) -> dict[str, Any]:
        if isinstance(source, os.PathLike):
            file = Path(source)
            language, source = language or file.suffix[1:] or None, read_text(file)
        return {**self._question(task, language, options), "source": source}

    def _request_for(self, submission: Submission, shared: Mapping[str, Any]) -> dict[str, Any]:
        given: dict[str, Any] = {}
        if isinstance(submission, Mapping):
            given = dict(submission)
        elif isinstance(submission, tuple | list) and len(submission) <= 3:
            given = dict(zip(("task", "source", "language"), submission, strict=False))
        if not {"task", "source"} <= given.keys():
            raise InputError(f"a submission needs a task and a source, unlike {submission!r:.80}")
        given = {**shared, **(given.pop("options", None) or {}), **given}
        return self._request(given.pop("task"), given.pop("source"), given.pop("language"), given)

    def _verdict(self, request: Mapping[str, Any], cancellation: Cancellation) -> Verdict:
        return Verdict.from_dict(self._pool.ask("/v1/judge", request, cancellation))

    def _in_a_thread(
        self, request: Mapping[str, Any], cancellation: Cancellation
    ) -> Future[Verdict]:
        """The loop's own threads are few, and other code needs them."""
        future: Future[Verdict] = Future()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                future.set_result(self._verdict(request, cancellation))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future
