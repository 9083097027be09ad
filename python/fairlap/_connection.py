"""One HTTP request to one judge, which another thread can call off."""

from __future__ import annotations

import contextlib
import http.client
import json
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from ._errors import InputError

# For anything but a verdict, which takes as long as its judge stays alive.
TIMEOUT_SECONDS = 30.0
SILENT_SECONDS = 20.0


class Cancellation:
    """Hangs up on the judge, which then drops the work."""

    def __init__(self) -> None:
        self._is_set = threading.Event()
        self._sockets: set[socket.socket] = set()

    def cancel(self) -> None:
        self._is_set.set()
        for connected in self._sockets.copy():
            _hang_up(connected)

    def sleep(self, seconds: float) -> None:
        if self._is_set.wait(seconds):
            raise CancelledError

    @contextlib.contextmanager
    def of(self, connected: socket.socket) -> Iterator[None]:
        self._sockets.add(connected)
        try:
            self.sleep(0)
            yield
        finally:
            self._sockets.discard(connected)
            self.sleep(0)


@dataclass(frozen=True)
class Reply:
    status: int
    data: Any
    retry_seconds: float

    @property
    def message(self) -> str:
        error = self.data.get("error") if isinstance(self.data, dict) else None
        return str(error or f"status {self.status}")


@dataclass(frozen=True)
class Address:
    url: str
    token: str | None = field(repr=False)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_whole = False
        if not is_whole:
            raise InputError(f"{self.url!r} is no judge's URL; write it as http://127.0.0.1:8750")

    def __str__(self) -> str:
        """Without the path, which may hold a token."""
        return urlsplit(self.url).netloc

    def ask(self, route: str, body: bytes | None, cancellation: Cancellation) -> Reply:
        """Raises OSError if the judge is lost."""
        parts = urlsplit(self.url)
        is_plain = parts.scheme == "http"
        kind = http.client.HTTPConnection if is_plain else http.client.HTTPSConnection
        headers = {"Content-Type": "application/json", "Connection": "close"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        with contextlib.closing(kind(parts.netloc, timeout=TIMEOUT_SECONDS)) as connection:
            connection.connect()
            with cancellation.of(connection.sock):
                path = parts.path.rstrip("/") + route
                connection.request("GET" if body is None else "POST", path, body, headers)
                is_probe = route == "/health"
                with contextlib.nullcontext() if is_probe else self._watching(connection.sock):
                    try:
                        with connection.getresponse() as response:
                            return _read(response)
                    except http.client.HTTPException as error:
                        raise ConnectionError(f"its answer broke off: {error!r}") from error

    @contextlib.contextmanager
    def _watching(self, connected: socket.socket) -> Iterator[None]:
        """A machine that is frozen or switched off closes no connection, so it is asked."""
        is_answered = threading.Event()

        def watch() -> None:
            try:
                while not is_answered.wait(SILENT_SECONDS):
                    self.ask("/health", None, Cancellation())
            except OSError:
                _hang_up(connected)

        connected.settimeout(None)
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            is_answered.set()


def _hang_up(connected: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connected.shutdown(socket.SHUT_RDWR)


def _read(response: http.client.HTTPResponse) -> Reply:
    try:
        data = json.loads(response.read())
    except ValueError:
        if response.status == 200:
            raise ConnectionError("it does not answer as fairlap does") from None
        data = None
    retry = response.getheader("Retry-After", "")
    return Reply(response.status, data, float(retry) if retry.isdecimal() else 1.0)
