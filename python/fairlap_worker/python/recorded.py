"""Inputs that are recorded calls, or are derived from them."""

import contextlib
import doctest
import io
import random
from collections.abc import Iterator
from itertools import islice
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

#: A way to vary calls is tried on so many, and may change times and answers by this share.
TRIED_CALLS, MOST_CHANGE = 24, 0.2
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
        names = list(dict.fromkeys(name for at in timed for name in self.values[at]))
        # Numbers and options say how much work there is, and change only if nothing else can.
        data = [
            name
            for name in names
            if any(
                type(self.values[at].get(name)) not in (int, float, bool, type(None))
                for at in timed
            )
        ]

        def suits(ways: dict[str, str]) -> bool:
            self.ways = ways
            varied = [self.varied(rng, at) for at in tried]
            if all(
                pack(((), it)) == pack(((), self.values[at]))
                for it, at in zip(varied, tried, strict=True)
            ):
                return False
            pairs = zip(map(self.outcome, varied), (outcomes[at] for at in tried), strict=True)
            return sum(map(is_like, *zip(*pairs, strict=True))) >= (1 - MOST_CHANGE) * len(tried)

        needed = [name for name in data if name not in self.optional] or data
        plans = [dict.fromkeys(needed, way) for way in WAYS]
        plans += [{name: way} for way in WAYS for name in needed if len(needed) > 1]
        plans += [{name: "one part" for name in names if name not in self.optional}]

        def takes_as_long(ways: dict[str, str]) -> bool:
            self.ways = ways
            varied = self.seconds([self.varied(rng, at) for at in tried])
            return abs(varied / self.seconds([self.values[at] for at in tried]) - 1) <= MOST_CHANGE

        suited = list(islice(filter(suits, plans), len(WAYS)))
        self.ways = next(filter(takes_as_long, suited), suited[0] if suited else {})
        fixed = [at for at in tried if pack(self.varied(rng, at)) == pack(self.values[at])]
        of_fixed, of_all = (self.seconds([self.values[at] for at in it]) for it in (fixed, tried))
        return {
            "ways": self.ways,
            # A call that cannot vary stands once in a window, so the others must too if it matters.
            "can_repeat": of_fixed <= MOST_CHANGE * of_all,
            "timed": timed,
            "untried": [it for it in self.optional if all(it not in call for call in self.values)],
            "timed_calls": len(timed),
            "known_errors": sorted({it for it in outcomes if type(it) is str}),
        }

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
