"""An evaluator for OpenEvolve."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from openevolve.evaluation_result import EvaluationResult

from ._errors import JudgeError
from ._scoring import Score, Search

__all__ = ["Evaluator", "SearchEnded"]


class SearchEnded(BaseException):
    """The judge has failed. OpenEvolve would catch an `Exception`, and go on with a score of 0."""


class Evaluator(Search):
    """`evaluate(program_path)` for one task, whose `combined_score` is the reward."""

    def __call__(self, program_path: str) -> EvaluationResult:
        score = self._scored(self.scorer.score, program_path)
        return _result(score, score.reward)

    def check(self, program_path: str) -> EvaluationResult:
        """1 if it is right, and else 0, which lie on both sides of the cascade's threshold."""
        score = self._scored(self.scorer.check, program_path)
        return _result(score, score.metrics["correct"])

    def cascade(self) -> tuple[Callable[[str], EvaluationResult], ...]:
        """`evaluate`, `evaluate_stage1` and `evaluate_stage2`: check first, and time second."""
        return self, self.check, self

    def _scored(self, score: Callable[..., Score], program_path: str) -> Score:
        try:
            return score(self.task, Path(program_path))
        except JudgeError as error:
            raise SearchEnded(f"fairlap could not judge a program: {error}") from error


def _result(score: Score, combined: float) -> EvaluationResult:
    metrics = {"combined_score": combined, **score.metrics}
    return EvaluationResult(metrics=metrics, artifacts={"feedback": score.feedback})
