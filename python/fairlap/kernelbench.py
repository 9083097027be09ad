"""KernelBench's evaluator, with fairlap's judge behind it. Change the import, and nothing else."""

from __future__ import annotations

import functools
import importlib.util
import json
import os
import statistics
import sys
from dataclasses import asdict, dataclass, field
from typing import Any

from ._client import Client, Options
from ._errors import InputError, JudgeError
from ._verdict import Verdict

__all__ = ["KernelExecResult", "eval_kernel_against_ref"]

_PRECISIONS = {"float32": "fp32", "float16": "fp16", "bfloat16": "bf16"}
_Fields = dict[str, Any]


@dataclass
class KernelExecResult:
    """Times are milliseconds, and -1 where nothing was timed."""

    compiled: bool = False
    correctness: bool = False
    metadata: _Fields = field(default_factory=dict)
    runtime: float = -1.0
    runtime_stats: _Fields = field(default_factory=dict)
    ref_runtime: float = -1.0
    ref_runtime_stats: _Fields = field(default_factory=dict)

    def model_dump(self) -> _Fields:
        return asdict(self)

    def model_dump_json(self, *, indent: int | None = None) -> str:
        return json.dumps(self.model_dump(), indent=indent)

    dict = model_dump
    json = model_dump_json


def eval_kernel_against_ref(
    original_model_src: str,
    custom_model_src: str,
    seed_num: int = 42,
    num_correct_trials: int = 1,
    num_perf_trials: int = 10,
    measure_performance: bool = False,
    timing_method: str = "cuda_event",
    verbose: bool = False,
    build_dir: os.PathLike[str] | str | None = None,
    device: Any = None,
    backend: str = "cuda",
    precision: Any = "fp32",
    check_for_excessive_speedup: bool = True,
    excessive_speedup_threshold: float = 10,
    *,
    client: Client | None = None,
    options: Options | None = None,
) -> KernelExecResult:
    """Judges `ModelNew` against the problem's `Model`.

    The judge has its own secret seeds, trial counts, clock and build cache, so `seed_num`, both
    counts, `timing_method`, `build_dir` and `backend` change nothing. The whole verdict is in
    `metadata["fairlap"]`. Raises JudgeError where it says nothing about the candidate.
    """
    chosen: _Fields = {"precision": _precision(precision), **_placement(device)}
    chosen.update({"check_only": not measure_performance, **(options or {})})
    verdict = (client or _own_client()).judge(
        {"problem.py": original_model_src}, custom_model_src, "python", **chosen
    )
    if verbose:
        print(verdict)
    if not verdict.judged:
        raise JudgeError(str(verdict), verdict)
    result = _result(verdict)
    if check_for_excessive_speedup and verdict.speed is not None:
        if verdict.speed.speedup > excessive_speedup_threshold:
            result.metadata["excessive_speedup"] = True
    return result


@functools.cache
def _own_client() -> Client:
    client = Client()
    # Whoever calls this has PyTorch already, and should not wait for a second one.
    if not os.environ.get("FAIRLAP_PYTHON") and importlib.util.find_spec("torch"):
        client._environment["FAIRLAP_PYTHON"] = sys.executable
    return client


def _precision(given: Any) -> str:
    name = str(given).removeprefix("torch.")
    if (name := _PRECISIONS.get(name, name)) not in _PRECISIONS.values():
        raise InputError(f"there is no precision {given}; choose from {', '.join(_PRECISIONS)}")
    return name


def _placement(device: Any) -> _Fields:
    if device is None:
        return {}
    kind, _, index = (f"cuda:{device}" if isinstance(device, int) else str(device)).partition(":")
    return {"device": kind, "gpus": [int(index)] if index and kind != "cpu" else []}


def _result(verdict: Verdict) -> KernelExecResult:
    place = {"hardware": verdict.machine.cpu, "device": verdict.device}
    result = KernelExecResult(verdict.status != "build_error", verdict.passes, dict(place))
    result.metadata["correctness_trials"] = f"({verdict.passes:d} / 1)"
    if verdict.status == "wrong_answer":
        result.metadata["correctness_issue"] = f"Output mismatch: {verdict.message}"
        result.metadata["correctness_issue_name"] = verdict.status
    elif verdict.correct and verdict.forbidden:
        result.metadata["correctness_issue"] = f"The flag {verdict.forbidden} is forbidden"
    elif not verdict.correct:
        key = "runtime_error" if result.compiled else "compilation_error"
        result.metadata.update({key: verdict.message, f"{key}_name": verdict.status})
    result.metadata["fairlap"] = verdict.to_dict()

    if (speed := verdict.speed) is not None:
        # Callers divide one by the other, which must give the speedup of the paired rounds.
        result.ref_runtime = speed.baseline_ns / 1e6
        times = [result.ref_runtime / it for it in speed.ratios or [speed.speedup]]
        result.runtime = result.ref_runtime / speed.speedup
        result.runtime_stats = {**_statistics(result.runtime, times), **place}
        steady = [result.ref_runtime] * len(times)
        result.ref_runtime_stats = {**_statistics(result.ref_runtime, steady), **place}
    return result


def _statistics(middle: float, times: list[float]) -> _Fields:
    return {
        "mean": middle,
        "std": statistics.pstdev(times),
        "min": min(middle, *times),
        "max": max(middle, *times),
        "num_trials": len(times),
    }
