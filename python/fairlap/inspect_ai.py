"""A dataset and a scorer for Inspect AI."""

from __future__ import annotations

import re
from collections.abc import Sequence

from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState
from inspect_ai.util import sandbox

from ._client import Options
from ._reward import reward
from ._shared import client_for

__all__ = ["fairlap_dataset", "fairlap_scorer"]

_REQUEST = "End your reply with your whole solution, in one fenced block of code."
_BLOCK = re.compile(r"^(`{3,})[^`\n]*\n(.*?)^\1`*[ \t\r]*$", re.DOTALL | re.MULTILINE)


def fairlap_dataset(
    selector: str | None = None,
    language: str | None = None,
    *,
    url: str | Sequence[str] | None = None,
    options: Options | None = None,
) -> MemoryDataset:
    """One sample for each task, whose input is its statement. Patch tasks are left out, since a
    statement does not hold their repository."""
    client = client_for(url)
    ids = [it.id for it in client.tasks(selector) if it.kind != "patch"]
    statements = [client.statement(it, language, options=options) for it in ids]
    samples = [
        Sample(
            input=f"{it.text}\n{_REQUEST}",
            id=it.task,
            metadata={"task": it.task, "language": it.language},
        )
        for it in statements
    ]
    return MemoryDataset(samples, name=selector or "fairlap")


@scorer(metrics={"*": [mean(), stderr()]})
def fairlap_scorer(
    language: str | None = None,
    *,
    file: str | None = None,
    url: str | Sequence[str] | None = None,
    options: Options | None = None,
) -> Scorer:
    """Judges the last block of code in the model's reply, or `file` in the sample's sandbox.

    The task is the sample's `metadata["task"]`, or else its target. The values are `correct`,
    `faster` and `reward`. Where the judge fails, so does the sample, and it is not scored.
    """

    async def score(state: TaskState, target: Target) -> Score:
        source = await _file(file) if file else _last_block(state.output.completion)
        if source is None:
            value = {"correct": 0, "faster": 0, "reward": 0.0}
            return Score(value=value, explanation=f"There is no {file}.")
        verdict = await client_for(url).judge_async(
            state.metadata.get("task") or target.text,
            source,
            language or state.metadata.get("language"),
            options=options,
        )
        return Score(
            value={
                "correct": int(verdict.passes),
                "faster": int(verdict.wins),
                "reward": reward(verdict),
            },
            answer=source,
            explanation=str(verdict),
            metadata={"verdict": verdict.to_dict()},
        )

    return score


def _last_block(reply: str) -> str:
    """A reply without one is taken whole."""
    blocks = _BLOCK.findall(reply)
    return str(blocks[-1][1]) if blocks else reply


async def _file(name: str) -> str | None:
    try:
        data = await sandbox().read_file(name, text=False)
    except (FileNotFoundError, IsADirectoryError):
        return None
    return data.decode(errors="replace")
