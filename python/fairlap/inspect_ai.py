"""A dataset and a scorer for Inspect AI."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState
from inspect_ai.util import sandbox

from ._client import Options
from ._reward import reward
from ._shared import client_for

__all__ = ["fairlap_dataset", "fairlap_scorer"]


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
            input=it.prompt or it.text,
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
    """Judges the code in the model's reply, or `file` in the sample's sandbox.

    The task is the sample's `metadata["task"]`, or else its target. The values are `correct`,
    `faster` and `reward`. Where the judge fails, so does the sample, and it is not scored.
    """

    async def score(state: TaskState, target: Target) -> Score:
        client, task = client_for(url), state.metadata.get("task") or target.text
        chosen = language or state.metadata.get("language")
        if file:
            source, lack = await _file(file), f"There is no {file}."
        else:
            statement = await asyncio.to_thread(client._recent_statement, task, chosen, options)
            source, lack = await asyncio.to_thread(
                client._code_in, state.output.completion, statement
            )
        if source is None:
            value = {"correct": 0, "faster": 0, "reward": 0.0}
            return Score(value=value, explanation=lack)
        verdict = await client.judge_async(task, source, chosen, options=options)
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


async def _file(name: str) -> str | None:
    try:
        data = await sandbox().read_file(name, text=False)
    except (FileNotFoundError, IsADirectoryError):
        return None
    return data.decode(errors="replace")
