"""Answers that are under way or a few minutes old, so that one question gets one answer."""

from __future__ import annotations

import hashlib
import json
import os
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

Question = TypeVar("Question")
Answer = TypeVar("Answer")

# Long enough for a group of rollouts, and too short for a lucky score to be learned.
KEPT_SECONDS = 600.0
MOST_KEPT = 4096


class Recent(Generic[Answer]):
    """An answer that is an exception is given to those who wait for it, and is not kept."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._forget_other_threads()
        self._known: dict[bytes, tuple[float, Answer]] = {}
        _ALL.add(self)

    def answers(
        self, questions: Sequence[Question], ask: Callable[[list[Question]], Sequence[Answer]]
    ) -> list[Answer]:
        """`ask` gets those that nobody has asked, each once."""
        keys = [key_of(it) for it in questions]
        futures: dict[bytes, Future[Answer]] = {}
        own: dict[bytes, Question] = {}
        with self._lock:
            self._forget_old()
            for key, question in zip(keys, questions, strict=True):
                futures[key] = self._awaited.get(key) or Future()
                if key in self._known:
                    futures[key].set_result(self._known[key][1])
                elif key not in self._awaited:
                    self._awaited[key], own[key] = futures[key], question
        try:
            for key, answer in zip(own, ask(list(own.values())) if own else [], strict=True):
                with self._lock:
                    if not isinstance(answer, Exception):
                        self._known[key] = (self._clock(), answer)
                    self._awaited.pop(key).set_result(answer)
        except BaseException as error:
            with self._lock:
                for key in [it for it in own if not futures[it].done()]:
                    self._awaited.pop(key).set_exception(error)
            raise
        return [futures[key].result() for key in keys]

    def forget(self) -> None:
        with self._lock:
            self._known.clear()

    def _forget_old(self) -> None:
        oldest_kept = self._clock() - KEPT_SECONDS
        while self._known:
            key, (answered, _) = next(iter(self._known.items()))
            if answered >= oldest_kept and len(self._known) <= MOST_KEPT:
                break
            del self._known[key]

    def _forget_other_threads(self) -> None:
        self._lock = threading.Lock()
        self._awaited: dict[bytes, Future[Answer]] = {}


def key_of(question: object) -> bytes:
    return hashlib.sha256(json.dumps(question, sort_keys=True, default=repr).encode()).digest()


_ALL: weakref.WeakSet[Recent[Any]] = weakref.WeakSet()


def _after_fork() -> None:
    for recent in _ALL:
        recent._forget_other_threads()


os.register_at_fork(after_in_child=_after_fork)
