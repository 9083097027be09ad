"""Tells whether code that an agent wrote is right, and really faster.

>>> verdict = fairlap.judge("starter/ema", source, language="c")
>>> verdict.status, verdict.speed.low, fairlap.reward(verdict)
"""

from importlib import metadata as _metadata

from ._client import Client, Options
from ._dataset import dataset, write_dataset
from ._errors import Error, InputError, JudgeError, UnreachableError
from ._reward import reward
from ._runs import read_run, read_trials
from ._scoring import Score, Scorer, confirm
from ._shared import extract, feedback, judge, judge_async, judge_batch, statement, tasks
from ._tasks import Statement, Task
from ._verdict import (
    Baseline,
    Evidence,
    Gpu,
    Interval,
    Machine,
    Mpi,
    Patch,
    Pytorch,
    Seconds,
    Speed,
    Status,
    Tally,
    Verdict,
)

try:
    __version__ = _metadata.version("fairlap")
except _metadata.PackageNotFoundError:
    __version__ = "0+source"

__all__ = [
    "Baseline",
    "Client",
    "Error",
    "Evidence",
    "InputError",
    "Gpu",
    "Interval",
    "JudgeError",
    "Machine",
    "Options",
    "Mpi",
    "Patch",
    "Pytorch",
    "Score",
    "Scorer",
    "Seconds",
    "Speed",
    "Statement",
    "Status",
    "Tally",
    "Task",
    "UnreachableError",
    "Verdict",
    "confirm",
    "dataset",
    "extract",
    "feedback",
    "judge",
    "judge_async",
    "judge_batch",
    "read_run",
    "read_trials",
    "reward",
    "statement",
    "tasks",
    "write_dataset",
]
