"""An evaluator for OpenEvolve."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from openevolve.evaluation_result import EvaluationResult

from ._scoring import Score, Search

__all__ = ["Evaluator"]


class Evaluator(Search):
    """`evaluate(program_path)` for one task, whose `combined_score` is the reward."""

    def __call__(self, program_path: str) -> EvaluationResult:
        score = self.scorer.score(self.task, Path(program_path))
        return _result(score, score.reward)

    def check(self, program_path: str) -> EvaluationResult:
        """1 if it is right, and else 0, which lie on both sides of the cascade's threshold."""
        score = self.scorer.check(self.task, Path(program_path))
        return _result(score, score.metrics["correct"])

    def cascade(self) -> tuple[Callable[[str], EvaluationResult], ...]:
        """`evaluate`, `evaluate_stage1` and `evaluate_stage2`: check first, and time second."""
        return self, self.check, self


def _result(score: Score, combined: float) -> EvaluationResult:
    metrics = {"combined_score": combined, **score.metrics}
    return EvaluationResult(metrics=metrics, artifacts={"feedback": score.feedback})
