"""A reward function for TRL's trainers."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ._errors import InputError, JudgeError
from ._recent import key_of
from ._scoring import Score, Scorer, Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Reward"]

_log = logging.getLogger(__name__)


class Reward:
    """For `reward_funcs`, with a data set that has the column `task`, and perhaps `language`.

    TRL adds up a `None` as 0 beside another function. So a completion on which the judge keeps
    failing gets the mean of the others on its task, which teaches nothing. If the judge fails on
    all of them, the error is raised.
    """

    def __init__(self, language: str | None = None, **settings: Unpack[Settings]) -> None:
        self.scorer = Scorer(language, **settings)
        # TRL names its logs after this.
        self.__name__ = "fairlap"

    def __call__(
        self,
        completions: Sequence[Any],
        task: Sequence[Any] | None = None,
        language: Sequence[str | None] | None = None,
        log_metric: Callable[[str, float], None] | None = None,
        **_: Any,
    ) -> list[float]:
        if task is None:
            raise InputError("the data set has no column `task`; `fairlap.dataset` makes one")
        languages = language or [None] * len(task)
        replies = zip(task, map(_text_of, completions), languages, strict=True)
        outcomes = self.scorer.score_replies(replies)
        groups = [key_of(it) for it in zip(task, languages, strict=True)]
        scores: dict[bytes, list[Score]] = defaultdict(list)
        for group, outcome in zip(groups, outcomes, strict=True):
            if isinstance(outcome, Score):
                scores[group].append(outcome)
        rewards = [_reward(it, scores[group]) for group, it in zip(groups, outcomes, strict=True)]
        if log_metric is not None and outcomes:
            metrics = [it.metrics for group in scores.values() for it in group]
            for name in metrics[0]:
                log_metric(f"fairlap/{name}", fmean(it[name] for it in metrics))
            log_metric("fairlap/judge_failed", 1 - len(metrics) / len(outcomes))
        return rewards


def _reward(outcome: Score | JudgeError, group: Sequence[Score]) -> float:
    if isinstance(outcome, Score):
        return outcome.reward
    if all(it.verdict is None for it in group):
        raise outcome
    _log.warning("A completion gets its group's mean, since the judge failed on it: %s", outcome)
    return fmean(it.reward for it in group)


def _text_of(completion: Any) -> str:
    """In a chat, what the model said last. A tool may have answered after it."""
    if isinstance(completion, str):
        return completion
    said = [it.get("content") for it in completion if it.get("role") == "assistant"]
    content = next(filter(None, reversed(said)), "")
    return content if isinstance(content, str) else "".join(it.get("text") or "" for it in content)
