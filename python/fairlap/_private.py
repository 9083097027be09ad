"""A judge of this process's own, which lives until it is closed or the process ends."""

from __future__ import annotations

import contextlib
import os
import secrets
import subprocess
import weakref
from collections.abc import Mapping

from ._binary import binary
from ._errors import JudgeError

ARGUMENTS = ["serve", "--private", "--listen=127.0.0.1:0", "--queue=4096", "--max-request=64MiB"]
STOPPING_SECONDS = 15


class PrivateJudge:
    def __init__(self, environment: Mapping[str, str]) -> None:
        # Other users of the machine can reach the port.
        self.token = secrets.token_hex(16)
        try:
            self._process = subprocess.Popen(
                [binary(), *ARGUMENTS],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **environment, "FAIRLAP_TOKEN": self.token},
                text=True,
                # Ctrl-C at a prompt should end one call, and leave the judge warm.
                start_new_session=True,
            )
        except OSError as error:
            raise JudgeError(f"cannot start {binary()}: {error.strerror}") from error
        self.close = weakref.finalize(self, _stop, self._process, os.getpid())
        assert self._process.stdout
        with self._process.stdout as output:
            _, found, address = output.readline().strip().partition("http://")
        if not found:
            self.close()
            raise JudgeError("the private judge did not start; it said why on standard error")
        self.url = found + address

    def has_ended(self) -> bool:
        """A forked child cannot wait for its parent's judge, so it looks."""
        try:
            with open(f"/proc/{self._process.pid}/stat") as facts:
                return facts.read().rpartition(") ")[2].startswith("Z")
        except (FileNotFoundError, ProcessLookupError):
            return True


def _stop(process: subprocess.Popen[str], owner: int) -> None:
    assert process.stdin
    process.stdin.close()
    # A forked child shares its parent's judge, and must leave it running.
    if os.getpid() == owner:
        # Such a child also holds the pipe open.
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(STOPPING_SECONDS)
        process.kill()
        process.wait()
