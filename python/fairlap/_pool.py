"""Spreads requests over judges, and takes them elsewhere when one is full or lost."""

from __future__ import annotations

import contextlib
import json
import os
import random
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ._connection import Address, Cancellation, Reply
from ._errors import InputError, JudgeError, TooLargeError, UnreachableError
from ._private import PrivateJudge

# How long a lost judge is left alone.
RETRY_SECONDS = 5.0
POLL_SECONDS = 0.02
LOST_STATUSES = (502, 503, 504)


class Reachable(Protocol):
    """A way to one judge."""

    def ask(self, route: str, body: bytes | None, cancellation: Cancellation) -> Reply:
        """Raises OSError if the judge is lost."""


@dataclass
class Member:
    address: Reachable
    # None until it has answered.
    cores: int | None = None
    in_flight: int = 0
    retry_at: float = 0.0
    # Why it is lost, if it is.
    last_error: str | None = None
    is_probed: bool = False

    @property
    def is_ready(self) -> bool:
        return self.cores is not None and self.last_error is None


class Pool:
    """Without addresses, its one member is a private judge."""

    def __init__(
        self,
        addresses: Sequence[Reachable],
        patience: float,
        environment: Mapping[str, str],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._members = [Member(it) for it in addresses]
        self._is_private = not addresses
        self._private: PrivateJudge | None = None
        self._patience, self._environment, self._clock = patience, environment, clock
        self._closings = 0
        # A batch's requests share one key, so that a late one starts no judge after `close`.
        self._closings_before: weakref.WeakKeyDictionary[Cancellation, int]
        self._closings_before = weakref.WeakKeyDictionary()
        self._lock = threading.RLock()
        _POOLS.add(self)

    def ask(self, route: str, body: Mapping[str, Any] | None, cancellation: Cancellation) -> Any:
        encoded = None if body is None else _encode(body)
        losses, unreachable_since = 0, None
        with self._lock:
            closings = self._closings_before.setdefault(cancellation, self._closings)
            if all(it.cores is None and it.last_error for it in self._members):
                # One may have been started since the last call.
                self._members = [Member(it.address) for it in self._members]
        while True:
            cancellation.sleep(0)
            if (member := self._choose(closings)) is not None:
                reply = self._try(member, route, encoded, cancellation)
                if reply is not None and reply.status != 429:
                    return _answer_in(reply, member.address)
                losses += reply is None
            # A request that has outlived so many judges may be what ends them.
            if losses > len(self._members) + 1:
                raise self._unreachable()
            if any(it.last_error is None for it in self._members):
                unreachable_since = None
            elif not self._is_private and all(it.cores is None for it in self._members):
                raise self._unreachable()
            elif unreachable_since is None:
                unreachable_since = self._clock()
            elif self._clock() - unreachable_since >= self._patience:
                raise self._unreachable()
            if member is None:
                cancellation.sleep(POLL_SECONDS)

    def cores(self, cancellation: Cancellation) -> int:
        """Of all judges. One that has not answered yet is taken to be like the others."""
        self.ask("/health", None, cancellation)
        known = [it.cores or 0 for it in self._members]
        return sum(it or max(known) for it in known) or 1

    def close(self) -> None:
        with self._lock:
            self._closings += self._is_private
            self._drop_private()

    def _drop_private(self) -> None:
        if self._private is not None:
            self._private.close()
            self._private, self._members = None, []

    def _choose(self, closings: int) -> Member | None:
        """Only a judge that has answered gets a request, so that a silent one holds none up."""
        with self._lock:
            if closings != self._closings:
                raise JudgeError("the client was closed")
            if self._is_private and (self._private is None or self._private.has_ended()):
                self._drop_private()
                self._private = PrivateJudge(self._environment)
                self._members = [Member(Address(self._private.url, self._private.token))]
            due = [it for it in self._members if it.retry_at <= self._clock()]
            for member in due:
                if not member.is_ready and not member.is_probed:
                    member.is_probed = True
                    threading.Thread(target=self._probe, args=[member], daemon=True).start()
            ready = [it for it in due if it.is_ready]
            # Many processes with one request each must not all take the first.
            random.Random().shuffle(ready)
            return min(ready, key=lambda it: it.in_flight / (it.cores or 1), default=None)

    def _probe(self, member: Member) -> None:
        try:
            member.cores = _cores_in(member.address.ask("/health", None, Cancellation()))
            member.last_error = None
        except OSError as error:
            self._lose(member, error)
        finally:
            member.is_probed = False

    def _lose(self, member: Member, error: OSError) -> None:
        member.last_error, member.retry_at = str(error), self._clock() + RETRY_SECONDS

    def _try(
        self, member: Member, route: str, body: bytes | None, cancellation: Cancellation
    ) -> Reply | None:
        """None if the judge is lost."""
        with self._lock:
            member.in_flight += 1
        try:
            reply = member.address.ask(route, body, cancellation)
            if reply.status in LOST_STATUSES:
                raise ConnectionError(reply.message)
        except OSError as error:
            self._lose(member, error)
            return None
        finally:
            with self._lock:
                member.in_flight -= 1
        if reply.status == 429:
            member.retry_at = self._clock() + reply.retry_seconds
        return reply

    def _unreachable(self) -> UnreachableError:
        causes = "; ".join(
            f"{it.address}: {it.last_error}" for it in self._members if it.last_error
        )
        return UnreachableError(f"no judge answers ({causes}). Is `fairlap serve` running there?")


def _encode(body: Mapping[str, Any]) -> bytes:
    try:
        text = json.dumps(body, ensure_ascii=False, allow_nan=False, default=_plain)
    except (TypeError, ValueError) as error:
        raise InputError(f"the request cannot be sent: {error}") from error
    # A model can write half of a surrogate pair.
    return text.encode(errors="replace")


def _plain(value: Any) -> Any:
    with contextlib.suppress(AttributeError):
        # NumPy's and PyTorch's numbers.
        return value.tolist()
    raise TypeError(f"{value!r:.80} is neither text, a number, a list nor a dict")


def _cores_in(health: Reply) -> int:
    if health.status == 200 and isinstance(health.data, dict) and "cores" in health.data:
        return int(health.data["cores"])
    raise ConnectionError(health.message if health.status != 200 else "it is not fairlap")


def _answer_in(reply: Reply, address: Reachable) -> Any:
    if reply.status == 200:
        return reply.data
    if reply.status == 401:
        raise InputError(f"{address} needs its token; pass `token`, or set FAIRLAP_TOKEN")
    is_ours = reply.status < 500 and reply.status not in (408, 422)
    if reply.status == 413:
        raise TooLargeError(reply.message)
    raise InputError(reply.message) if is_ours else JudgeError(reply.message)


_POOLS: weakref.WeakSet[Pool] = weakref.WeakSet()


def _forget_other_threads() -> None:
    for pool in _POOLS:
        pool._lock = threading.RLock()
        for member in pool._members:
            member.in_flight, member.is_probed = 0, False


os.register_at_fork(after_in_child=_forget_other_threads)
