"""A task set for verifiers, which knows it as `fairlap-taskset`."""

import asyncio
from collections.abc import Iterator
from typing import Any

import verifiers.v1 as vf

from ._dataset import TEST_SHARE, Split, dataset
from ._scoring import Scorer

__all__ = ["FairlapTaskset"]


class FairlapData(vf.TaskData):
    language: str


class FairlapTaskConfig(vf.TaskConfig):
    settings: dict[str, Any] = {}
    """The keywords of `fairlap.Scorer`, such as `url`, `cap` and the judge options."""


class FairlapTask(vf.Task[FairlapData, vf.State, FairlapTaskConfig]):
    @property
    def key(self) -> str:
        # The default is a hash of the prompt, which describes the judge's machine.
        return f"{self.data.id}:{self.data.language}"

    @vf.reward
    async def fairlap(self, trace: vf.Trace) -> float:
        """A judge that keeps failing makes the rollout an error, which has no reward."""
        scorer, data = Scorer(**self.config.settings), self.data
        score = await asyncio.to_thread(
            scorer.score_reply, data.id, trace.last_reply, data.language
        )
        trace.record_metrics(score.metrics)
        trace.info["feedback"] = score.feedback
        return score.reward


class FairlapConfig(vf.TasksetConfig):
    selector: str = "starter"
    """A suite, an id prefix or a glob, then any `@TAG`."""
    language: str | None = None
    """The language to ask for, where a task leaves a choice."""
    split: Split | None = None
    """By default, both."""
    test_share: float = TEST_SHARE
    """The share of the families that is in the test split."""
    task: FairlapTaskConfig = FairlapTaskConfig()


class FairlapTaskset(vf.Taskset[FairlapTask, FairlapConfig]):
    def load(self) -> Iterator[FairlapTask]:
        config = self.config
        chosen = {"split": config.split, "test_share": config.test_share, **config.task.settings}
        for row in dataset(config.selector, config.language, **chosen):
            name, prompt = row["task"], row["prompt"][0]["content"]
            data = FairlapData(id=name, name=name, prompt=prompt, language=row["language"])
            yield FairlapTask(data, config.task)
