"""The worker that calls one side's function. Taking inputs, calling and answering are apart."""

import dis
import gc
import os
from collections import Counter
from pathlib import Path
from time import perf_counter_ns
from typing import Any

from ..loading import Json, report
from ..settings import Settings
from .calls import Batch, Function, unpack
from .channel import Outbox, read_file, split
from .comparing import brief
from .encoding import Encoder, Raised, type_name
from .sides import load_side

RAISE = dis.opmap["RAISE_VARARGS"]
LONGEST_NAME = 60
PROFILED_LINES = 20


class Caller:
    def __init__(self, setup: Json) -> None:
        self.setup, self.settings, self.outbox = setup, Settings(), Outbox()
        self.function: Function = lambda: None
        self.batch = Batch(self.function, [])

    def load(self) -> None:
        self.function = load_side(self.setup)
        self.settings.note_loaded()

    def forget(self) -> None:
        self.batch, self.outbox = Batch(self.function, []), Outbox()

    def take(self) -> None:
        gc.disable()
        pieces = split(read_file(Path(self.setup["folder"], "input")))
        self.batch = Batch(self.function, list(map(unpack, pieces)))
        # A program's long-lived data is seldom walked, and no call should pay for ours.
        gc.freeze()
        self.settings.restore()

    def call(self, has_several_cores: bool) -> int:
        # The judge wakes us on one core and frees us at once; the function must see them all.
        while has_several_cores and len(os.sched_getaffinity(0)) == 1:
            os.sched_yield()
        batch, drains_deeply = self.batch, self.setup["drains_deeply"]
        started = perf_counter_ns()
        batch.run(drains_deeply)
        return perf_counter_ns() - started

    def answer(self, is_timed: bool) -> Json:
        gc.disable()
        encoder = Encoder()
        pieces = self.batch.encode(encoder, self.setup["compares_arguments"], not is_timed)
        raised = [
            (index, type_name(type(it.error))[:LONGEST_NAME], is_deliberate(it.error))
            for index, it in enumerate(self.batch.results)
            if type(it) is Raised
        ]
        return self.outbox.offer(pieces) | {"objects": encoder.objects, "raised": raised}

    def tally(self) -> list[tuple[int, int]]:
        """How often the latest calls have had each outcome, by its hash."""
        outcomes: Counter[int] = Counter()
        pieces = split(read_file(Path(self.setup["folder"], "input")))
        for packed, call, result in zip(pieces, self.batch.calls, self.batch.results, strict=True):
            outcome = type(result.error) if type(result) is Raised else result
            if result is None and brief(call) != brief(unpack(packed)):
                outcome = call
            outcomes[hash(brief(outcome))] += 1
        return list(outcomes.items())

    def warm_up(self) -> None:
        """Makes the calls that are on file. Fails if all of them raise."""
        self.take()
        self.batch.run(drains_deeply=False)
        if all(type(result) is Raised for result in self.batch.results):
            raise self.batch.results[0].error

    def profile(self) -> str:
        import cProfile
        import io
        import pstats

        self.take()
        with cProfile.Profile() as profiler:
            self.batch.run(drains_deeply=False)
        table = io.StringIO()
        stats = pstats.Stats(profiler, stream=table).strip_dirs()
        stats.sort_stats("tottime").print_stats(PROFILED_LINES)
        return table.getvalue().strip()

    def explain(self) -> None:
        """Makes the call that is on file, and prints its traceback."""
        self.take()
        self.batch.run(self.setup["drains_deeply"])
        for result in self.batch.results:
            if type(result) is Raised:
                report(result.error)


def is_deliberate(error: BaseException) -> bool:
    """Whether the function's own file has a `raise` for it."""
    frames: list[Any] = []
    trace = error.__traceback__
    while trace:
        if not trace.tb_frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
            frames.append(trace)
        trace = trace.tb_next
    if not frames:
        return False
    first, last = frames[0].tb_frame.f_code, frames[-1].tb_frame.f_code
    return bool(
        last.co_filename == first.co_filename and last.co_code[frames[-1].tb_lasti] == RAISE
    )
