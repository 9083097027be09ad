"""A verdict, with the fields of its JSON as attributes."""

from __future__ import annotations

import copy
import functools
import typing
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from typing import Any, Literal, TypeVar

Status = Literal[
    "correct",
    "wrong_answer",
    "build_error",
    "crashed",
    "timeout",
    "over_limit",
    "violation",
    "unsupported",
    "judge_error",
]
FLAGS = """
    too_short implausible one_timed_input no_warm_up constant_reference unstable_reference
    nonfinite_reference no_translation cut_short unfinished random_reference no_dropout
    constant_weights library_only interpreted fresh_by_size repeat_loop untimed_work
    expert_no_faster self_checked does_not_apply does_not_build broke_old_test own_tests_fail
    no_new_test vacuous_test tampered_with_tests hidden_tests_fail no_planted_test
    unchecked_bench oversubscribed network_open unsound_task slower_on_some_inputs
    exposed_answer moved_to_cpu own_choice few_inputs self_timed fixed_time failing_bench
""".split()
Record = TypeVar("Record")


@dataclass(frozen=True)
class Interval:
    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class DistributionSpeed:
    name: str
    speedup: float
    slower: bool


@dataclass(frozen=True)
class Speed:
    """`low` and `high` are the 95% interval of `speedup`, which takes seven rounds."""

    finding: Literal["faster", "slower", "same", "inconclusive"]
    speedup: float
    low: float | None
    high: float | None
    rounds: int
    baseline: str
    baseline_ns: int
    candidate_ns: int
    total_ratio: float
    ratios: list[float] = field(repr=False)
    distributions: list[DistributionSpeed] | None = field(repr=False)
    expert_ns: int | None
    expert_speedup: Interval | None
    gap_closed: Interval | None
    expert_ratio: float | None


@dataclass(frozen=True)
class Benchmark:
    """One of a repository's benchmarks. The intervals of a verdict's benchmarks hold together."""

    name: str
    clock: str
    compared: bool
    finding: Literal["faster", "slower", "same", "inconclusive"]
    speedup: float
    low: float | None
    high: float | None
    rounds: int
    baseline_ns: float
    candidate_ns: float
    baseline_bytes: int | None
    candidate_bytes: int | None
    extra_setup_ns: float | None
    expert_speedup: float | None
    ratios: list[float] = field(repr=False)


@dataclass(frozen=True)
class Baseline:
    name: str
    origin: str
    parallelizer: str | None
    fast_math: bool | None
    fallback: str | None


@dataclass(frozen=True)
class Pytorch:
    size: str
    resized: bool | None
    matmul: str
    weights: str
    outside_share: float | None
    backward: bool | None
    other_shapes: int | None
    calls_in_window: int | None


@dataclass(frozen=True)
class Tally:
    passed: int
    total: int


@dataclass(frozen=True)
class PythonCalls:
    inputs: str
    in_window: int
    checked: int
    untried: list[str]


@dataclass(frozen=True)
class Patch:
    published: Status
    old_tests: Tally | None
    new_tests: Tally | None
    hidden_tests: Tally | None
    left_out: int
    has_bench: bool
    expert_speedup: float | None


@dataclass(frozen=True)
class Gpu:
    name: str
    residency: str
    cache: str


@dataclass(frozen=True)
class Mpi:
    ranks: int
    grid: list[int]
    nodes: int
    library: str


@dataclass(frozen=True)
class Evidence:
    inputs: str
    oracle: str
    clock: str
    workers: str
    sandbox: str
    steady_state: bool | None
    answer: str | None


@dataclass(frozen=True)
class Seconds:
    total: float
    build: float
    calls: float
    prepare: float
    setup: float
    warm_up: float | None
    waiting: float


@dataclass(frozen=True)
class Machine:
    cpu: str
    cores: int
    compiler: str


@dataclass(frozen=True, repr=False)
class Verdict:
    """What the judge found. `speed` is None unless the candidate is correct and was timed."""

    schema: int
    version: str
    task: str
    task_hash: str
    seed: str
    rules: str
    device: str
    precision: str
    size: dict[str, float | list[float]]
    status: Status
    message: str
    flags: list[str]
    forbidden: str | None
    weaknesses: list[str] | None
    baseline: Baseline | None
    speed: Speed | None
    pytorch: Pytorch | None
    python: PythonCalls | None
    patch: Patch | None
    failing_on_base: list[str] | None
    restored: list[str] | None
    benchmarks: list[Benchmark] | None
    gpu: Gpu | None
    mpi: Mpi | None
    evidence: Evidence
    seconds: Seconds
    machine: Machine

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Verdict:
        """Reads what `to_dict` or `fairlap judge --json` gives."""
        verdict = read(cls, data)
        vars(verdict)["_whole"] = copy.deepcopy(dict(data))
        return verdict

    def to_dict(self) -> dict[str, Any]:
        """The JSON as the judge sent it, with any fields that this package does not know."""
        return copy.deepcopy(vars(self).get("_whole")) or asdict(self)

    @property
    def correct(self) -> bool:
        """True if its status is `correct`."""
        return self.status == "correct"

    @property
    def passes(self) -> bool:
        """True if it is correct, and has no flag that the option `forbid` named."""
        return self.correct and self.forbidden is None

    @property
    def wins(self) -> bool:
        """True if it passes and is faster: by the finding, or the ratio under published rules."""
        if not self.passes or self.speed is None:
            return False
        return self.speed.finding == "faster" if self.rules == "strict" else self.speed.speedup > 1

    @property
    def judged(self) -> bool:
        """False if the judge or the machine is at fault. The flag `own_choice` counts as judged."""
        return self.status not in ("unsupported", "judge_error") or "own_choice" in self.flags

    def __str__(self) -> str:
        return f"{self._headline()}\n{self.message}".rstrip()

    def __repr__(self) -> str:
        return f"<Verdict on {self.task}: {self._headline()}>"

    def _headline(self) -> str:
        if (speed := self.speed) is None:
            return self.status
        interval = "" if speed.low is None else f"; 95%: {speed.low:.3g} to {speed.high:.3g}"
        return f"{self.status}, speedup {speed.speedup:.3g} ({speed.finding}{interval})"


def read(kind: type[Record], data: Mapping[str, Any]) -> Record:
    """Fields that a newer judge has added are left out, and absent ones are None."""
    values = {}
    for name, inner in _layout(typing.cast(type, kind)):
        value = data.get(name)
        if inner is not None and isinstance(value, list):
            value = [read(inner, item) for item in value]
        elif inner is not None and value is not None:
            value = read(inner, value)
        values[name] = value
    return kind(**values)


@functools.cache
def _layout(kind: type) -> list[tuple[str, type | None]]:
    """Each field's name, with its class if it holds one record or a list of them."""
    hints = typing.get_type_hints(kind)

    def record_in(hint: Any) -> type | None:
        if isinstance(hint, type) and is_dataclass(hint):
            return hint
        return next(filter(None, map(record_in, typing.get_args(hint))), None)

    return [(it.name, record_in(hints[it.name])) for it in fields(kind)]
