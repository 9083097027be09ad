"""An environment for Gymnasium, whose actions are source code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium

from ._errors import InputError
from ._scoring import Scorer, Settings
from ._tasks import Statement, TaskLike

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Environment"]


class AnyText(gymnasium.spaces.Text):
    """Code and compilers' messages keep to no alphabet and no length. Only samples do."""

    def __init__(self) -> None:
        super().__init__(max_length=256)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


class Environment(gymnasium.Env[str, str]):
    """An episode is one task: its statement, then `tries` candidates, each with its feedback.

    `tasks` is a selector, or a list of tasks. With `replies`, an action is a model's whole reply. A
    step earns what its candidate adds to the best so far, so the return is the best reward.
    """

    def __init__(
        self,
        tasks: str | Sequence[TaskLike] = "starter",
        language: str | None = None,
        *,
        tries: int = 1,
        replies: bool = False,
        **settings: Unpack[Settings],
    ) -> None:
        if tries < 1:
            raise InputError("`tries` must be at least 1")
        self.scorer = Scorer(language, **settings)
        if isinstance(tasks, str):
            tasks = [it.id for it in self.scorer.client.tasks(tasks) if it.kind != "patch"]
        if not tasks:
            raise InputError("there is no task to draw; a selector leaves out patch tasks")
        self.tasks, self._tries, self._takes_replies = list(tasks), tries, replies
        self.observation_space, self.action_space = AnyText(), AnyText()
        self._episode: tuple[TaskLike, Statement] | None = None
        self._tried, self._best = 0, 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """The seed draws the task, unless `options["task"]` names it. Inputs stay secret."""
        super().reset(seed=seed)
        task = (options or {}).get("task") or self.tasks[self.np_random.integers(len(self.tasks))]
        statement = self.scorer.statement(task)
        self._episode, self._tried, self._best = (task, statement), 0, 0.0
        text = statement.prompt if self._takes_replies and statement.prompt else statement.text
        return text, {"task": statement.task, "starting_code": statement.starting_code}

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Raises JudgeError where the judge keeps failing. The step can then be taken again."""
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("no episode is under way; call `reset`")
        task, statement = self._episode
        scored = self.scorer.score_reply if self._takes_replies else self.scorer.score
        score = scored(task, action, statement.language)
        gain = max(0.0, score.reward - self._best)
        self._tried, self._best = self._tried + 1, max(self._best, score.reward)
        if has_ended := self._tried >= self._tries:
            self._episode = None
        return score.feedback, gain, has_ended, False, {**score.metrics, "score": score}


gymnasium.register("fairlap/Optimize-v0", entry_point=f"{__name__}:Environment")
