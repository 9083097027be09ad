"""A reward function and a data set for verl."""

from __future__ import annotations

import functools
import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ._client import Client
from ._errors import InputError, JudgeError
from ._scoring import Score, Scorer

__all__ = ["compute_score", "with_columns"]

_log = logging.getLogger(__name__)
_starting = threading.Lock()


def with_columns(rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The rows of `fairlap.dataset`, with the columns that verl reads."""
    return [
        {
            **row,
            "data_source": "fairlap",
            "reward_model": {"style": "rule", "ground_truth": row["task"]},
            "extra_info": {"index": index, "language": row["language"]},
        }
        for index, row in enumerate(rows)
    ]


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: str,
    extra_info: Mapping[str, Any] | None = None,
    *,
    on_failure: float | None = None,
    ray: bool = False,
    reward_router_address: object = None,
    reward_model_tokenizer: object = None,
    **settings: Any,
) -> dict[str, float]:
    """Scores a reply to the task `ground_truth`. `reward_kwargs` are the settings of `Scorer`.

    verl cannot leave a sample out. So where the judge keeps failing, this raises JudgeError, unless
    `on_failure` names a score for that, which `judge_failed` then marks. With `ray`, there is a
    judge on each node of the cluster.
    """
    if isinstance(on_failure, bool) or not isinstance(on_failure, int | float | None):
        raise InputError(f"`on_failure` must be a score, such as 0, unlike {on_failure!r:.80}")
    if ray:
        with _starting:
            settings["client"] = _ray_client()
    scorer = Scorer(**_plain(settings))
    try:
        score = scorer.score_reply(ground_truth, solution_str, (extra_info or {}).get("language"))
        has_failed = False
    except JudgeError as error:
        if on_failure is None:
            raise
        _log.warning("A reply gets %s, since the judge failed on it: %s", on_failure, error)
        score, has_failed = Score(float(on_failure), "", None, None), True
    # verl needs the same keys for every sample.
    return {"score": score.reward, **score.metrics, "judge_failed": float(has_failed)}


@functools.cache
def _ray_client() -> Client:
    from .ray import RayClient

    return RayClient()


def _plain(value: Any) -> Any:
    """Hydra has lists and dicts of its own."""
    if isinstance(value, Mapping):
        return {name: _plain(it) for name, it in value.items()}
    is_list = isinstance(value, Sequence) and not isinstance(value, str)
    return [_plain(it) for it in value] if is_list else value
