"""Inputs that are recorded calls, or are derived from them."""

import contextlib
import doctest
import io
import random
from collections.abc import Iterator
from time import process_time
from typing import Any

from ..loading import Json
from .calls import Batch, Call, Function, Signature, unpack
from .edits import Editor, Values, broken_rules
from .recorder import pack, recording
from .sources import Shrinker, Sizes, Source
from .values import length_of
from .variations import WAYS, Variation
from .words import expects_order

#: A way to vary calls is tried on so many, and may change the size of answers by this share.
TRIED_CALLS, MOST_CHANGE = 24, 0.2
MOST_SLOWING = 0.1
MOST_PASSES, PASSES_SECONDS = 9, 0.05


class Recorded(Source):
    name = "recorded"

    def __init__(self, function: Function, signature: Signature, packed: list[bytes]) -> None:
        super().__init__(function, signature)
        self.packed: list[bytes] = []
        self.values: list[Values] = []
        for call in filter(None, dict.fromkeys(packed)):
            # A test may pass its own classes, or arguments that do not fit.
            with contextlib.suppress(Exception):
                self.values.append(signature.values(unpack(call)))
                self.packed.append(call)
        self.broken = set().union(*map(broken_rules, self.values))
        self.keeps_order = expects_order(function)
        self.timed = list(range(len(self.values)))
        self.ways: dict[str, str] = {}

    def study(self) -> Json:
        outcomes = list(map(self.outcome, self.values))
        timed = [at for at, it in enumerate(outcomes) if type(it) is int] or self.timed
        rng = random.Random(0)
        tried = rng.sample(timed, min(len(timed), TRIED_CALLS))
        trials = []
        for ways in self.plans(timed):
            self.ways = ways
            varied = {at: self.varied(rng, at) for at in tried}
            fixed = [it for at, it in varied.items() if pack(it) == pack(self.values[at])]
            alike = sum(is_like(self.outcome(it), outcomes[at]) for at, it in varied.items())
            if len(fixed) == len(tried) or alike < (1 - MOST_CHANGE) * len(tried):
                continue
            taken = self.seconds(list(varied.values()))
            usual = self.seconds([self.values[at] for at in tried])
            # A call that does not vary stands once in a window, however often the others do.
            skews_the_mix = bool(fixed) and self.seconds(fixed) > MOST_CHANGE * usual
            changes_the_time = abs(taken / usual - 1) > MOST_SLOWING
            trials.append((skews_the_mix, changes_the_time, ways))
            if not skews_the_mix and not changes_the_time:
                break
        skews_the_mix, _, ways = min(trials, key=lambda it: it[:2], default=(False, False, {}))
        return {
            "ways": ways,
            "can_repeat": not skews_the_mix,
            "timed": timed,
            "untried": [it for it in self.optional if all(it not in call for call in self.values)],
            "timed_calls": len(timed),
            "known_errors": sorted({it for it in outcomes if type(it) is str}),
        }

    def plans(self, timed: list[int]) -> list[dict[str, str]]:
        """Ways to vary each argument, from the strongest to the weakest."""
        arguments = [pair for at in timed for pair in self.values[at].items()]
        names = list(dict.fromkeys(name for name, _ in arguments))
        # Numbers and options say how much work there is, and change only if nothing else can.
        data = {name for name, it in arguments if type(it) not in (int, float, bool, type(None))}
        varying = [name for name in names if name in data]
        needed = [name for name in varying if name not in self.optional] or varying
        plans = [dict.fromkeys(needed, way) for way in WAYS]
        plans += [{name: way} for way in WAYS for name in needed if len(needed) > 1]
        return [*plans, {name: "one part" for name in names if name not in self.optional}]

    def seconds(self, calls: list[Values]) -> float:
        """The processor time of the quickest of a few passes."""
        packed = [pack(self.signature.call(it)) for it in calls]
        times: list[float] = []
        while len(times) < MOST_PASSES and sum(times) < PASSES_SECONDS:
            batch, started = Batch(self.function, list(map(unpack, packed))), process_time()
            batch.run(drains_deeply=True)
            times.append(process_time() - started)
        return max(min(times), 1e-9)

    def resume(self, studied: Json) -> None:
        self.ways, self.timed = studied["ways"], studied["timed"]

    def varied(self, rng: random.Random, index: int) -> Values:
        variation, values = Variation(rng), dict(self.values[index])
        for name, way in self.ways.items():
            if name in values:
                values[name] = WAYS[way](variation, values[name])
        for rule, name, *_ in broken_rules(values) - self.broken if self.keeps_order else ():
            if rule == "sorted" and type(values[name]) is list:
                values[name] = sorted(values[name])
        return values if self.keeps_rules(values) else self.values[index]

    def keeps_rules(self, values: Values) -> bool:
        """Those that every recorded call has kept."""
        broken = broken_rules(values) - self.broken
        return all(rule[0] == "sorted" and not self.keeps_order for rule in broken)

    def typical(self, rng: random.Random, sizes: list[Sizes], is_timed: bool) -> Iterator[Call]:
        order = rng.sample(self.timed, len(self.timed))
        for count in range(len(sizes)):
            yield self.signature.call(self.varied(rng, order[count % len(order)]))

    def awkward(self, seed: int, count: int, most: int | None) -> list[bytes]:
        rng = random.Random(seed)
        editor, found = Editor(rng, self.literals), []
        for _ in range(count):
            values = editor.call(rng.choice(self.values), self.optional)
            if self.keeps_rules(values):
                found.append(pack(self.signature.call(values, by_keyword=rng.random() < 0.1)))
        return found

    def smaller(self, failing: bytes, drawn_as: Json | None) -> Shrinker:
        given = self.signature.values(unpack(failing))
        options = {name for name in self.optional if length_of(given.get(name)) is not None}
        return self.cut_down(failing, options, self.keeps_rules)


def is_like(outcome: int | str, recorded: int | str) -> bool:
    if isinstance(outcome, str) or isinstance(recorded, str):
        return outcome == recorded
    return abs(outcome - recorded) <= MOST_CHANGE * recorded


def documented_calls(function: Function, name: str, home: Any) -> list[bytes]:
    found: list[bytes] = []
    space = vars(home) | {name: recording(function, found.append)}
    with contextlib.redirect_stdout(io.StringIO()):
        for example in doctest.DocTestParser().get_examples(function.__doc__ or ""):
            with contextlib.suppress(Exception):
                exec(example.source, space)
    return found
