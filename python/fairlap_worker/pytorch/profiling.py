"""Says where one call of a model spends its time."""

import statistics
from collections.abc import Callable
from time import perf_counter
from typing import Any

import torch

REPEATS = 5
MOST_ROWS = 15
#: Python and custom code.
OUTSIDE = "(outside operators)"


def profile_on_gpu(call: Callable[[], Any]) -> str:
    with torch.autograd.profiler.profile(use_device="cuda") as recorded:
        call()
    return str(recorded.key_averages().table(sort_by="self_device_time_total", row_limit=MOST_ROWS))


def profile_on_cpu(call: Callable[[], Any]) -> str:
    """The whole call is timed without the profiler, whose own cost would count as the model's."""
    plain, runs = [], []
    for _ in range(REPEATS):
        started = perf_counter()
        call()
        plain.append(1e6 * (perf_counter() - started))
        # The newer profiler is this one with Kineto, which a CPU has no need of.
        with torch.autograd.profiler.profile() as recorded:
            call()
        runs.append([(it.self_cpu_time_total, it.key, it.count) for it in recorded.key_averages()])
    whole = statistics.median(plain)
    rows = sorted(runs, key=total)[REPEATS // 2]
    # Operators take a little longer while they are watched.
    scale = min(1.0, whole / total(rows)) if total(rows) else 1.0
    rows = [(time * scale, name, count) for time, name, count in rows]
    outside = (max(0.0, whole - total(rows)), OUTSIDE, 1)
    lines = [f"A call takes {whole / 1000:.3f} ms.", "Share   Own time  Calls  Name"]
    for time, name, count in sorted([*sorted(rows)[1 - MOST_ROWS :], outside], reverse=True):
        lines.append(f"{time / whole:5.0%} {time / 1000:7.3f} ms {count:6}  {name}")
    return "\n".join(lines)


def total(rows: list[tuple[float, str, int]]) -> float:
    return sum(time for time, _, _ in rows)
