"""`Client`'s methods as functions, on clients that the whole process shares."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias, overload

from ._client import Client, Options, Source, Submission
from ._errors import Error
from ._tasks import Statement, Task, TaskLike
from ._verdict import Verdict

if TYPE_CHECKING:
    from typing_extensions import Unpack

Urls: TypeAlias = "str | Sequence[str] | None"

_CLIENTS: dict[tuple[str | None, ...], Client] = {}


def client_for(url: Urls) -> Client:
    url = os.environ.get("FAIRLAP_URL", "") if url is None else url
    key = (os.environ.get("FAIRLAP_TOKEN"), *([url] if isinstance(url, str) else url))
    # A client starts nothing until it is used, so one that loses a race costs nothing.
    return _CLIENTS.get(key) or _CLIENTS.setdefault(key, Client(url))


def judge(
    task: TaskLike,
    source: Source,
    language: str | None = None,
    *,
    url: Urls = None,
    options: Options | None = None,
    **more: Unpack[Options],
) -> Verdict:
    """Is `source` right, and how much faster? See `Client.judge`."""
    return client_for(url).judge(task, source, language, options=options, **more)


@overload
def judge_batch(
    submissions: Iterable[Submission],
    language: str | None = None,
    *,
    url: Urls = None,
    return_errors: Literal[False] = False,
    options: Options | None = None,
    **more: Unpack[Options],
) -> list[Verdict]: ...


@overload
def judge_batch(
    submissions: Iterable[Submission],
    language: str | None = None,
    *,
    url: Urls = None,
    return_errors: bool,
    options: Options | None = None,
    **more: Unpack[Options],
) -> Sequence[Verdict | Error]: ...


def judge_batch(
    submissions: Iterable[Submission],
    language: str | None = None,
    *,
    url: Urls = None,
    return_errors: bool = False,
    options: Options | None = None,
    **more: Unpack[Options],
) -> Sequence[Verdict | Error]:
    """Judges many `(task, source)` at once, and keeps their order. See `Client.judge_batch`."""
    return client_for(url).judge_batch(
        submissions, language, return_errors=return_errors, options=options, **more
    )


async def judge_async(
    task: TaskLike,
    source: Source,
    language: str | None = None,
    *,
    url: Urls = None,
    options: Options | None = None,
    **more: Unpack[Options],
) -> Verdict:
    """As `judge`, without blocking the event loop."""
    return await client_for(url).judge_async(task, source, language, options=options, **more)


def tasks(selector: str | None = None, *, url: Urls = None) -> list[Task]:
    """The tasks of a suite, an id prefix or a glob; by default, all."""
    return client_for(url).tasks(selector)


def statement(
    task: TaskLike,
    language: str | None = None,
    *,
    url: Urls = None,
    options: Options | None = None,
    **more: Unpack[Options],
) -> Statement:
    """What to tell a model about a task."""
    return client_for(url).statement(task, language, options=options, **more)


def extract(
    reply: str, statement: Statement, *, cut_off: bool = False, url: Urls = None
) -> str | None:
    """The candidate in a model's reply, if it holds one. See `Client.extract`."""
    return client_for(url).extract(reply, statement, cut_off=cut_off)


def feedback(verdict: Verdict, *, url: Urls = None) -> str:
    """The verdict in words for a model."""
    return client_for(url).feedback(verdict)
