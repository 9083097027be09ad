"""What can go wrong. A wrong candidate is a verdict, and never one of these."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._verdict import Verdict


class Error(Exception):
    """The base of all of fairlap's errors."""


class InputError(Error, ValueError):
    """The task, the options or the token are wrong. Asking again will not help."""


class TooLargeError(InputError):
    """The request is larger than the judge takes."""


class JudgeError(Error):
    """The judge could not say whether the candidate is right."""

    def __init__(self, message: str, verdict: Verdict | None = None) -> None:
        super().__init__(message)
        self.verdict = verdict


class UnreachableError(JudgeError):
    """No judge answered."""
