"""An evaluator for GEPA's `optimize_anything`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ._errors import InputError
from ._scoring import Search

__all__ = ["Evaluator"]


class Evaluator(Search):
    """Gives a candidate's reward on one task, and the feedback that the model reflects on."""

    def __call__(self, candidate: str | Mapping[str, str]) -> tuple[float, dict[str, Any]]:
        parts = [candidate] if isinstance(candidate, str) else list(candidate.values())
        if len(parts) != 1:
            raise InputError(
                f"a candidate is one file, but this has {len(parts)}; seed it with text"
            )
        score = self.scorer.score(self.task, parts[0])
        return score.reward, {"feedback": score.feedback}
