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
from typing import Any

from ._connection import Address, Cancellation, Reply
from ._errors import InputError, JudgeError, UnreachableError
from ._private import PrivateJudge

# How long a lost judge is left alone.
REST_SECONDS = 5.0
LOOK_SECONDS = 0.1
LOST_STATUSES = (502, 503, 504)


@dataclass
class Member:
    address: Address
    # None until it has answered.
    cores: int | None = None
    in_flight: int = 0
    rests_until: float = 0.0
    # Why it is lost, if it is.
    trouble: str | None = None


class Pool:
    """Without addresses, its one member is a private judge."""

    def __init__(
        self,
        addresses: Sequence[Address],
        patience: float,
        environment: Mapping[str, str],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._members = [Member(it) for it in addresses]
        self._is_private = not addresses
        self._private: PrivateJudge | None = None
        self._patience, self._environment, self._clock = patience, environment, clock
        self._lock = threading.RLock()
        _POOLS.add(self)

    def ask(self, route: str, body: Mapping[str, Any] | None, cancellation: Cancellation) -> Any:
        encoded = None if body is None else _encode(body)
        losses, stranded_since = 0, None
        while True:
            cancellation.sleep(0)
            if (member := self._choose()) is not None:
                was_alive = member.trouble is None and member.cores is not None
                reply = self._try(member, route, encoded, cancellation)
                if reply is not None and reply.status != 429:
                    return _answer_in(reply, member.address)
                losses += reply is None and (was_alive or self._is_private)
            # A request that has outlived so many judges may be what ends them.
            if losses > len(self._members) + 1:
                raise self._unreachable()
            if self._is_private or any(it.trouble is None for it in self._members):
                stranded_since = None
            elif all(it.cores is None for it in self._members):
                raise self._unreachable()
            elif stranded_since is None:
                stranded_since = self._clock()
            elif self._clock() - stranded_since >= self._patience:
                raise self._unreachable()
            if member is None:
                cancellation.sleep(LOOK_SECONDS)

    def cores(self, cancellation: Cancellation) -> int:
        """Of all judges that answer."""
        self.ask("/health", None, cancellation)
        for member in self._members:
            if member.cores is None and member.trouble is None:
                self._try(member, "/health", None, cancellation)
        return sum(it.cores or 0 for it in self._members)

    def close(self) -> None:
        with self._lock:
            if self._private is not None:
                self._private.close()
                self._private, self._members = None, []

    def _choose(self) -> Member | None:
        with self._lock:
            if self._is_private and all(it.trouble for it in self._members):
                self.close()
                self._private = PrivateJudge(self._environment)
                self._members = [Member(Address(self._private.url, self._private.token))]
            ready = [it for it in self._members if it.rests_until <= self._clock()]
            if not ready:
                return None
            # Many processes with one request each must not all take the first.
            random.Random().shuffle(ready)
            member = min(ready, key=lambda it: it.in_flight / (it.cores or 1))
            if member.trouble is not None:
                # One request at a time finds out whether it is back.
                member.rests_until = self._clock() + REST_SECONDS
            return member

    def _try(
        self, member: Member, route: str, body: bytes | None, cancellation: Cancellation
    ) -> Reply | None:
        """None if the judge is lost."""
        with self._lock:
            member.in_flight += 1
        try:
            if member.cores is None or member.trouble is not None:
                member.cores = _cores_in(member.address.ask("/health", None, cancellation))
                member.trouble, member.rests_until = None, 0.0
            reply = member.address.ask(route, body, cancellation)
            if reply.status in LOST_STATUSES:
                raise ConnectionError(reply.message)
        except OSError as error:
            member.trouble, member.rests_until = str(error), self._clock() + REST_SECONDS
            return None
        finally:
            with self._lock:
                member.in_flight -= 1
        if reply.status == 429:
            member.rests_until = self._clock() + reply.retry_seconds
        return reply

    def _unreachable(self) -> UnreachableError:
        causes = "; ".join(f"{it.address}: {it.trouble}" for it in self._members if it.trouble)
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
    raise TypeError(f"{value!r} is neither text, a number, a list nor a dict")


def _cores_in(health: Reply) -> int:
    if health.status == 200 and isinstance(health.data, dict) and "cores" in health.data:
        return int(health.data["cores"])
    raise ConnectionError(health.message if health.status != 200 else "it is not fairlap")


def _answer_in(reply: Reply, address: Address) -> Any:
    if reply.status == 200:
        return reply.data
    if reply.status == 401:
        raise InputError(f"{address} needs its token; pass `token`, or set FAIRLAP_TOKEN")
    is_ours = reply.status < 500 and reply.status not in (408, 422)
    raise InputError(reply.message) if is_ours else JudgeError(reply.message)


_POOLS: weakref.WeakSet[Pool] = weakref.WeakSet()


def _forget_other_threads() -> None:
    for pool in _POOLS:
        pool._lock = threading.RLock()
        for member in pool._members:
            member.in_flight = 0


os.register_at_fork(after_in_child=_forget_other_threads)
