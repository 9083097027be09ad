"""A judge on each node of a Ray cluster. Requests travel as Ray's calls, so it opens no port."""

from __future__ import annotations

import contextlib
import secrets
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ._client import Client, Options
from ._connection import Address, Cancellation, Reply
from ._errors import Error, InputError
from ._pool import Pool
from ._private import PrivateJudge

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["RayClient"]

_POLL_SECONDS = 0.1
# Each takes a thread while it waits for its verdict.
_MOST_REQUESTS = 1024


class RayClient(Client):
    """A `Client` with one actor on each living node that has `resource`.

    A verdict whose node dies is given by another. `actor` has more of Ray's options for each actor,
    such as `num_cpus`. A copy that is sent to a Ray task or actor uses the same judges, which end
    with the original.
    """

    def __init__(
        self,
        resource: str = "CPU",
        *,
        actor: Mapping[str, Any] | None = None,
        patience: float = 60.0,
        options: Options | None = None,
        **more: Unpack[Options],
    ) -> None:
        if not ray.is_initialized():
            raise InputError("this process is in no Ray cluster; call `ray.init` first")
        known = ray.nodes()  # type: ignore[no-untyped-call]
        nodes = [it for it in known if it["Alive"] and it["Resources"].get(resource)]
        if not nodes:
            raise InputError(f"no living node has the resource `{resource}`; see `ray status`")
        judges = [_start_on(it, actor or {}) for it in nodes]
        self.__setstate__((judges, patience, {**(options or {}), **more}))
        self._own = judges

    def close(self) -> None:
        """Stops the judges for good, unless this is a copy."""
        for judge in self._own if ray.is_initialized() else []:
            ray.kill(judge.actor)
        self._own = []

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (type(self),), self._state

    def __setstate__(self, state: tuple[Sequence[_OnNode], float, Options]) -> None:
        judges, patience, options = self._state = state
        super().__init__("", patience=patience, options=options)
        self._pool, self._own = Pool(judges, patience, {}), []


@dataclass(frozen=True)
class _OnNode:
    name: str
    actor: Any

    def __str__(self) -> str:
        return self.name

    def ask(self, route: str, body: bytes | None, cancellation: Cancellation) -> Reply:
        request = secrets.token_hex(16)
        try:
            answer = self.actor.ask.remote(request, route, body)
            try:
                while not ray.wait([answer], timeout=_POLL_SECONDS)[0]:
                    cancellation.sleep(0)
            except CancelledError:
                self.actor.cancel.remote(request)
                raise
            reply: Reply | str = ray.get(answer)
        except RayError as error:
            raise ConnectionError(str(error)) from error
        if isinstance(reply, str):
            raise ConnectionError(reply)
        return reply


class _Judge:
    """The actor. Its private judge ends with it, however it ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._private: PrivateJudge | None = None
        self._requests: dict[str, Cancellation] = {}

    def ask(self, request: str, route: str, body: bytes | None) -> Reply | str:
        """Text says why there is no reply."""
        cancellation = self._requests.setdefault(request, Cancellation())
        try:
            with self._lock:
                if self._private is None or self._private.has_ended():
                    self._private = PrivateJudge({})
                address = Address(self._private.url, self._private.token)
            return address.ask(route, body, cancellation)
        except (OSError, Error, CancelledError) as error:
            return str(error)
        finally:
            del self._requests[request]

    def cancel(self, request: str) -> None:
        with contextlib.suppress(KeyError):
            self._requests[request].cancel()


def _start_on(node: Mapping[str, Any], options: Mapping[str, Any]) -> _OnNode:
    own = {
        "num_cpus": 0,
        "max_restarts": -1,
        "max_concurrency": _MOST_REQUESTS,
        "scheduling_strategy": NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
    }
    actor = ray.remote(_Judge).options(**{**own, **options}).remote()
    return _OnNode(f"node {node['NodeID'][:8]} at {node['NodeManagerAddress']}", actor)
