"""Run folders as data frames."""

from __future__ import annotations

import json
import os
import subprocess
from typing import TYPE_CHECKING, Any

from ._binary import binary
from ._errors import Error, InputError

if TYPE_CHECKING:
    import pandas

BAD_INPUT = 2
COUNTS = ["repeat", "turn"] + [
    f"tokens_{it}" for it in ("input", "cache_read", "cache_write", "output", "ideally_cached")
]
MEASURES = "baseline_ns expert_ns candidate_ns speedup low high spend agent_seconds".split()


def read_trials(run: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """A run's results table, as one dict for each trial. None stands for unknown."""
    command = [binary(), "export", "--format=jsonl", "--", os.fspath(run)]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode != 0:
        message = done.stderr.decode(errors="replace").strip().removeprefix("error: ")
        raise InputError(message) if done.returncode == BAD_INPUT else Error(message)
    return [json.loads(line) for line in done.stdout.splitlines()]


def read_run(run: str | os.PathLike[str], *more: str | os.PathLike[str]) -> pandas.DataFrame:
    """The results table of one run or several, as a pandas data frame with a column `run`."""
    try:
        import pandas
    except ImportError as error:
        raise ImportError(
            "data frames need `pip install pandas`; `read_trials` does not"
        ) from error

    rows = [{**row, "run": os.fspath(it)} for it in (run, *more) for row in read_trials(it)]
    columns = None if rows else ["setup", "task", "status", *COUNTS, *MEASURES, "run"]
    # A column has its type even where nothing in it is known.
    types = {**dict.fromkeys(COUNTS, "Int64"), **dict.fromkeys(MEASURES, "float64")}
    return pandas.DataFrame(rows, columns=columns).astype(types)
