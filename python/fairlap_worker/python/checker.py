"""The worker that draws inputs and compares answers. It never loads a candidate's code."""

import random
import statistics
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

from ..loading import Json
from .calls import Batch, Call, Signature, unpack
from .channel import Outbox, Unsupported, read_file, split
from .choosing import source_of
from .comparing import Comparer, Difference, brief
from .decoding import Record, decode
from .encoding import Encoder, NotPlain, Raised
from .rebuilding import rebuild
from .recorded import Recorded
from .recorder import pack
from .rounding import Nudger
from .sides import function_of, load_task
from .sources import Shrinker, Sizes
from .words import Literals

NUDGES = 4
LIMITS = (RecursionError, OverflowError)
#: A study makes at least so many calls, and more while it has time.
FEWEST_STUDIED, STUDY_SECONDS = 3, 0.15
#: It takes this many equal answers to call the reference constant.
FEWEST_ALIKE = 24
LONGEST_MESSAGE = 2000


class Wrong(Exception):
    def __init__(self, what: str, has_raised: bool = False) -> None:
        self.what, self.has_raised = what, has_raised


class Checker:
    def __init__(self, setup: Json) -> None:
        self.setup, self.outbox = setup, Outbox()
        self.shrinker: Shrinker | None = None

    def load(self, studied: Json | None, literals: list[Any]) -> str:
        task, name = load_task(self.setup), self.setup["symbol"]
        self.function = function_of(task, name)
        self.signature = Signature.of(name, self.function)
        self.check = getattr(task, "check", None) if name != "check" else None
        self.source = source_of(task, self.function, self.signature, self.setup)
        self.source.literals = Literals.of(self.function, literals)
        if studied is not None:
            self.source.resume(studied)
        return self.source.name

    def study_source(self) -> Json:
        studied = self.source.study()
        self.source.resume(studied)
        return studied

    def run(self, packed: Any) -> Batch:
        batch = Batch(self.function, [unpack(packed)])
        batch.run(self.setup["drains_deeply"])
        return batch

    def answer_of(self, batch: Batch, encoder: Encoder | None = None) -> bytes:
        pieces = batch.encode(encoder or Encoder(), self.setup["compares_arguments"])
        return b"".join(it if isinstance(it, bytes) else it.tobytes() for it in pieces)

    def time(self, seed: int, sizes: list[Sizes], enough: float) -> Json:
        """The longest of a few calls, the size of an input, and whether that is too large."""
        longest, size, has_returned = 0.0, 0, True
        for packed in map(pack, self.source.typical(random.Random(seed), sizes, True)):
            times, size = [], len(packed)
            # A first call may pay for imports.
            for _ in range(2):
                batch, started = Batch(self.function, [unpack(packed)]), perf_counter()
                batch.run(drains_deeply=False)
                times.append(perf_counter() - started)
                result = batch.results[0]
                has_returned &= type(result) is not Raised or type(result.error) not in LIMITS
            if (longest := max(longest, min(times))) >= enough:
                break
        return {"seconds": longest, "bytes": size, "is_too_large": not has_returned}

    def study(self, seed: int, sizes: list[Sizes], fewest: int) -> Json:
        """What the reference does with timed inputs."""
        drawn, encoder = self.source.typical(random.Random(seed), sizes, True), Encoder()
        inputs, answers, errors = {}, set(), []
        calling, drawing, first = [], [], None
        started = latest = perf_counter()
        for packed in map(pack, drawn):
            batch, ready = Batch(self.function, [unpack(packed)]), perf_counter()
            drawing.append(ready - latest)
            inputs[hash(packed)] = len(packed)
            try:
                batch.run(drains_deeply=False)
                calling.append(perf_counter() - ready)
                if type(batch.results[0]) is Raised:
                    errors.append(batch.results[0].error)
                else:
                    encoder.buffers, encoder.objects, encoder.is_argument = [], 0, False
                    answer = self.answer_of(batch, encoder)
                    answers.add(hash(answer))
                    first = first or (packed, answer)
            except NotPlain as error:
                raise Unsupported(
                    f"{self.signature.name} cannot be judged: it returned {error}"
                ) from None
            latest = perf_counter()
            least = max(fewest, FEWEST_STUDIED if len(answers) > 1 else FEWEST_ALIKE)
            if len(calling) >= least and latest - started > STUDY_SECONDS:
                break
        if first is None and self.source.name == "task":
            raise errors[0]
        if first is None:
            outcome = f"raises {brief(errors[0])} on each" if errors else "has none"
            raise Unsupported(
                f"{self.signature.name} {outcome} of the inputs that could be made for it; record "
                "calls that need no files with --record, or define inputs() in a task folder"
            )
        # A first call may pay for imports and compiling.
        steady = calling[1:] or calling
        return {
            "call_seconds": statistics.fmean(steady)
            if fewest > FEWEST_STUDIED
            else statistics.median(steady),
            "draw_seconds": statistics.median(drawing),
            "input_bytes": sum(inputs.values()) // len(inputs),
            "drawn": len(calling),
            "distinct_inputs": len(inputs),
            "distinct_answers": len(answers),
            "raised": len(errors),
            "has_nested_iterators": encoder.met_an_iterator,
            "doubt": self.doubt_about(*first),
            "has_check": self.check is not None,
        }

    def doubt_about(self, packed: bytes, answer: bytes) -> str | None:
        """Why the reference itself would not pass."""
        again = answer if self.check else self.answer_of(self.run(packed))
        try:
            self.judge(packed, *(first_of(it) for it in (answer, again)))
        except Wrong as wrong:
            return wrong.what[:LONGEST_MESSAGE]
        return None

    def typical(self, seed: int, sizes: list[Sizes], is_timed: bool, screens: bool) -> Json:
        """With `screens`, calls on which the reference raises are left out."""
        drawn = map(pack, self.source.typical(random.Random(seed), sizes, is_timed))
        kept = (it for it in drawn if not screens or type(self.run(it).results[0]) is not Raised)
        return self.outbox.offer(list(kept))

    def awkward(self, seed: int, count: int, most: int | None) -> Json:
        return self.outbox.offer(self.source.awkward(seed, count, most))

    def recorded(self) -> Json:
        assert isinstance(self.source, Recorded)
        return self.outbox.offer(self.source.packed)

    def start_shrinking(self, drawn_as: Json | None) -> None:
        self.shrinker = self.source.smaller(bytes(self.calls()[0]), drawn_as)

    def smaller(self, last_failed: bool | None) -> Json:
        assert self.shrinker
        try:
            packed = next(self.shrinker) if last_failed is None else self.shrinker.send(last_failed)
        except StopIteration:
            return self.outbox.offer([])
        return self.outbox.offer([packed])

    def describe(self) -> str:
        return self.signature.describe(unpack(self.calls()[0]))

    def calls(self) -> list[memoryview]:
        return list(split(read_file(Path(self.setup["folder"], "input"))))

    def answers(self, name: str, count: int) -> Iterator[tuple[Any, Any]]:
        return zip(*decode(read_file(Path(self.setup["folder"], name)), count), strict=True)

    def compare(self, skipped: list[int]) -> Json | None:
        """The first call that the answer on file gets wrong."""
        calls, left_out = self.calls(), set(skipped)
        # There, only `check` has a say, and the reference has not raised.
        is_alone = self.setup["is_algotune"]
        wanted = [(None, None)] * len(calls) if is_alone else self.answers("expected", len(calls))
        pairs = zip(wanted, self.answers("actual", len(calls)), strict=True)
        for index, (expected, actual) in enumerate(pairs):
            try:
                if index not in left_out:
                    self.judge(calls[index], expected, actual)
            except Wrong as wrong:
                call = self.signature.describe(unpack(calls[index]))
                what = wrong.what[:LONGEST_MESSAGE]
                return {"index": index, "call": call, "what": what, "has_raised": wrong.has_raised}
        return None

    def judge(self, packed: Any, expected: tuple[Any, Any], actual: tuple[Any, Any]) -> None:
        wanted, given = error_of(expected[0]), error_of(actual[0])
        if wanted != given:
            did = f"raised {given}" if given else f"returned {brief(actual[0])}"
            should = f"raises {wanted}" if wanted else f"returns {brief(expected[0])}"
            should = "does not" if self.check and not wanted else should
            raise Wrong(f"it {did}, and the reference {should}", bool(given and not wanted))
        if wanted:
            return
        if self.check:
            self.ask_check(packed, actual[0])
        comparer = Comparer(self.setup["tolerance"])
        try:
            try:
                self.compare_call(comparer, packed, expected, actual, [])
            except Difference as difference:
                if not difference.is_of_floats or comparer.stated:
                    raise
                nearby = list(self.nearby(packed, comparer))
                self.compare_call(comparer, packed, expected, actual, nearby)
        except Difference as difference:
            raise Wrong(str(difference)) from None

    def compare_call(
        self, comparer: Comparer, packed: Any, expected: Any, actual: Any, nearby: list[Any]
    ) -> None:
        if not self.check:
            comparer.at("result", expected[0], actual[0], [it[0] for it in nearby])
        if expected[1] is None:
            return
        (wanted, may_share, may_repeat), (given, shared, repeats) = expected[1], actual[1]

        def name(index: int) -> str:
            return self.signature.argument_name(unpack(packed), index)

        for index, pair in enumerate(zip(wanted, given, strict=True)):
            try:
                comparer.compare(*pair, [it[1][0][index] for it in nearby])
            except Difference as difference:
                difference.path = f"after the call, {name(index)}{difference.path}"
                raise
        if self.check or may_share is not None:
            return
        if shared is not None:
            raise Wrong(f"its result shares a part with {name(shared)}, and the reference's is new")
        if repeats and not may_repeat:
            raise Wrong(
                "its result holds one list, dict or array twice, and the reference's does not"
            )

    def nearby(self, packed: Any, comparer: Comparer) -> Iterator[tuple[Any, Any]]:
        """The reference's answers to inputs that differ only by rounding."""
        for trial in range(NUDGES):
            nudger = Nudger(trial)
            batch = self.run(pack(nudger.nudge(unpack(packed))))
            comparer.magnitude = nudger.magnitude
            yield first_of(self.answer_of(batch))

    def ask_check(self, packed: Any, result: Any) -> None:
        call: Call = unpack(packed)
        values = self.signature.values(call, with_defaults=not self.setup["is_algotune"])
        refusal = "is_solution()" if self.setup["is_algotune"] else "check()"
        try:
            assert self.check
            is_right = self.check(values, rebuild(result))
            assert is_right is not None, "it returned None, and must return True or False"
            is_right = bool(is_right)
        except Exception as error:
            kind = "" if isinstance(error, AssertionError) else f"{type(error).__name__}: "
            raise Wrong(f"{refusal} refuses the result: {kind}{error}") from None
        if not is_right:
            raise Wrong(f"{refusal} refuses the result {brief(result)}")


def first_of(answer: bytes | memoryview) -> tuple[Any, Any]:
    results, arguments = decode(answer, 1)
    return results[0], arguments[0]


def error_of(result: Any) -> str | None:
    return str(result.state[0]) if isinstance(result, Record) and result.form == "raised" else None
