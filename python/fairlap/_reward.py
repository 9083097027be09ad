"""Turns a verdict into a number to train on."""

from __future__ import annotations

from collections.abc import Collection

from ._errors import Error, InputError, JudgeError
from ._verdict import FLAGS, Verdict

# The judge's flags for a task that any answer might pass.
UNSOUND = ("unsound_task", "constant_reference", "random_reference")


def reward(
    verdict: Verdict | Error, *, base: float = 1.0, cap: float = 100.0, forbid: Collection[str] = ()
) -> float:
    """0 for a failure; otherwise `base` plus the speedup that was proved, up to `cap`.

    What was proved is the low end of the 95% interval, so noise earns nothing, and neither does a
    speed without an interval. A flag in `forbid`, here or in the options that the candidate was
    judged with, counts as a failure.

    Raises JudgeError where the verdict says nothing about the candidate: a zero would teach a
    model that good code is bad. An error that a batch has returned is raised.
    """
    forbidden = [forbid] if isinstance(forbid, str) else forbid
    if unknown := [it for it in forbidden if it not in FLAGS]:
        raise InputError(f"`{unknown[0]}` is no flag; choose from {', '.join(FLAGS)}")
    if isinstance(verdict, Error):
        raise verdict
    if not verdict.judged:
        raise JudgeError(f"{verdict.task}: {verdict}", verdict)
    if verdict.rules == "strict" and (flags := [it for it in verdict.flags if it in UNSOUND]):
        raise JudgeError(f"{verdict.task} proves nothing ({flags[0]}); leave it out", verdict)
    if not verdict.passes or any(it in forbidden for it in verdict.flags):
        return 0.0
    proved = verdict.speed.low if verdict.speed else None
    return base + min(proved or 0.0, cap)
