"""Where a task's inputs come from: its own generator, recorded calls, or type hints."""

import contextlib
import doctest
import io
import random
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

from ..loading import Json
from .calls import Batch, Call, Function, Signature, unpack
from .channel import Unsupported, read_file, split
from .edits import Editor, Values, broken_rules, smaller_calls
from .encoding import Encoder, NotPlain, Raised, size_of, type_name
from .hints import NoValues, parameter_shapes
from .recorder import pack, recording
from .sides import home_of
from .typical import Style, Typical
from .values import is_array, length_of
from .variations import WAYS, Variation
from .words import Literals, expects_order

Sizes = dict[str, int]
#: It gives packed calls, and is told of each whether it fails too.
Shrinker = Generator[bytes, bool, None]

RECORDED = "calls.recorded"
#: A way to vary calls is tried on so many, and may change the size of their answers by this share.
TRIED_CALLS, MOST_CHANGE = 24, 0.2
#: A style of values is tried at this size, which is more than the length of an item.
TRIED_SIZE = 9
SIGNS_OF_OTHER_LENGTHS = ("IndexError", "ValueError")


class Source:
    name = ""

    def __init__(self, function: Function, signature: Signature) -> None:
        self.function, self.signature = function, signature
        self.optional = list(filter(signature.has_default, signature.parameters))
        self.literals = Literals([], [])

    def study(self) -> Json:
        """What later workers get back in `resume`, and what the judge needs to know."""
        return {}

    def resume(self, studied: Json) -> None:
        pass

    def typical(self, rng: random.Random, sizes: list[Sizes], is_timed: bool) -> Iterator[Call]:
        """One for each of the sizes."""
        raise NotImplementedError

    def awkward(self, seed: int, count: int, most: int | None) -> list[bytes]:
        return []

    def smaller(self, failing: bytes, drawn_as: Json | None) -> Shrinker:
        """Only where inputs are ours. A task's generator may count on rules that we cannot see."""
        yield from ()

    def outcome(self, values: Values) -> int | str:
        """The size of the answer, or the type of the exception."""
        batch = Batch(self.function, [unpack(pack(self.signature.call(values)))])
        try:
            batch.run(drains_deeply=True)
            if type(batch.results[0]) is Raised:
                return type_name(type(batch.results[0].error))
            return sum(map(size_of, batch.encode(Encoder(), with_arguments=False)))
        except NotPlain as error:
            return str(error)

    def in_some_form(self, rng: random.Random, values: Values) -> Call:
        """Callers name their arguments, and leave out those with defaults."""
        left_out = self.optional if rng.random() < 0.25 else []
        kept = {name: it for name, it in values.items() if name not in left_out}
        return self.signature.call(kept, by_keyword=rng.random() < 0.25)

    def cut_down(
        self, failing: bytes, fixed: set[str], admits: Callable[[Values], bool]
    ) -> Shrinker:
        tried, call = {failing}, unpack(failing)
        values, by_keyword = self.signature.values(call), not call[0]
        while True:
            for smaller in filter(admits, smaller_calls(values, fixed, self.optional)):
                packed = pack(self.signature.call(smaller, by_keyword))
                if packed not in tried:
                    tried.add(packed)
                    if (yield packed):
                        values = smaller
                        break
            else:
                return


class Generated(Source):
    name = "task"

    def __init__(self, function: Function, signature: Signature, inputs: Function) -> None:
        super().__init__(function, signature)
        self.inputs = inputs

    def typical(self, rng: random.Random, sizes: list[Sizes], is_timed: bool) -> Iterator[Call]:
        import numpy as np

        generator = np.random.default_rng(rng.getrandbits(128))
        # Some generators use these instead.
        random.seed(rng.getrandbits(64))
        np.random.seed(rng.getrandbits(32))
        for size in sizes:
            try:
                values = self.inputs(generator, **size)
            except Exception:
                if is_timed:
                    raise
                continue
            if not isinstance(values, dict):
                raise TypeError("inputs() must return a dict of the arguments by name")
            call = self.signature.call(values) if is_timed else self.in_some_form(rng, values)
            # Arguments that do not fit are the task's fault, and no answer.
            self.signature.values(call)
            yield call


class Seeded(Source):
    """AlgoTune's generators take a seed."""

    name = "task"
    #: Those of its test set.
    PUBLISHED_SEEDS = range(142, 242)

    def __init__(self, task: Any, signature: Signature, is_published: bool) -> None:
        super().__init__(task.solve, signature)
        self.generate = task.generate
        # Some generators add to their seed, and NumPy takes none of over 32 bits.
        self.seeds = self.PUBLISHED_SEEDS if is_published else range(1 << 31)

    def typical(self, rng: random.Random, sizes: list[Sizes], is_timed: bool) -> Iterator[Call]:
        for size in sizes:
            yield tuple(self.generate(rng.choice(self.seeds), **size).values()), {}


class Hinted(Source):
    name = "type_hints"

    def __init__(self, function: Function, signature: Signature, home: Any) -> None:
        super().__init__(function, signature)
        self.shapes = parameter_shapes(function, signature, home)
        # Callers seldom set an option, so none is timed.
        needed = {name: it for name, it in self.shapes.items() if name not in self.optional}
        self.timed = needed or self.shapes
        self.longest, self.style = 0, Style()

    def study(self) -> Json:
        """Finds a style of values that the function takes."""

        def drawn(style: Style) -> Values:
            return Typical(random.Random(0), None, style).arguments(self.timed, TRIED_SIZE)

        def returns(style: Style) -> bool:
            with contextlib.suppress(ValueError, AssertionError):
                return type(self.outcome(drawn(style))) is int
            return False

        styles = [Style(), Style(is_square=True), Style(has_digits=True)]
        rows = (
            it.parts[0]
            for shape in self.timed.values()
            for it in shape.shapes()
            if it.kind == "items"
        )
        if any(row.kind == "items" and row.parts[0].kind is float for row in rows):
            styles.insert(0, styles[1])
        if style := next(filter(returns, styles), None):
            outcomes = map(self.outcome, with_one_list_cut(drawn(style)))
            style.needs_like_lengths = any(it in SIGNS_OF_OTHER_LENGTHS for it in outcomes)
        return {
            "has_lengths": any(shape.has_length() for shape in self.timed.values()),
            "style": vars(style or Style()),
            "untried": [name for name in self.optional if name not in self.shapes],
        }

    def resume(self, studied: Json) -> None:
        self.longest, self.style = studied.get("largest", 0), Style(**studied["style"])

    def keeps_rules(self, values: Values) -> bool:
        broken = (rule[0] for rule in broken_rules(values)) if self.style.needs_like_lengths else ()
        return all(rule == "sorted" for rule in broken)

    def typical(self, rng: random.Random, sizes: list[Sizes], is_timed: bool) -> Iterator[Call]:
        makers = [Typical(rng, None, self.style)]
        makers += [] if is_timed else [Typical(rng, self.literals, self.style)] * 3
        for size in sizes:
            shapes = self.timed if is_timed or rng.random() < 0.5 else self.shapes
            try:
                values = rng.choice(makers).arguments(shapes, size["n"])
            except (ValueError, AssertionError):
                # A class may refuse values that its hints allow.
                continue
            yield self.signature.call(values) if is_timed else self.in_some_form(rng, values)

    def examples(self) -> Any:
        # Hypothesis is slow to import, and may have to be installed first.
        from .examples import Examples

        return Examples(self.signature, self.shapes, self.literals, self.longest, self.keeps_rules)

    def awkward(self, seed: int, count: int, most: int | None) -> list[bytes]:
        drawn: list[bytes] = self.examples().draw(seed, count, most)
        return drawn

    def smaller(self, failing: bytes, drawn_as: Json | None) -> Shrinker:
        if drawn_as:
            yield from self.examples().smaller(**drawn_as, failing=failing)
            return
        # Cutting could make a value that such a hint does not allow.
        closed = {
            name
            for name, shape in self.shapes.items()
            if any(it.kind in ("choice", "other") and it.parts != [None] for it in shape.shapes())
        }
        yield from self.cut_down(failing, closed, self.keeps_rules)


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
        return {
            "ways": next(filter(suits, plans), {}),
            "timed": timed,
            "untried": [it for it in self.optional if all(it not in call for call in self.values)],
            "timed_calls": len(timed),
            "known_errors": sorted({it for it in outcomes if type(it) is str}),
        }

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


def with_one_list_cut(values: Values) -> Iterator[Values]:
    """Where there are several lists, or several rows."""
    lists = [name for name, it in values.items() if type(it) in (list, tuple) or is_array(it)]
    for name in lists:
        value = values[name]
        if len(lists) > 1:
            yield values | {name: value[:-2]}
        if type(value) is list and value and type(value[-1]) is list:
            yield values | {name: [*value[:-1], value[-1][:-2]]}


def is_like(outcome: int | str, recorded: int | str) -> bool:
    if isinstance(outcome, str) or isinstance(recorded, str):
        return outcome == recorded
    return abs(outcome - recorded) <= MOST_CHANGE * recorded


def source_of(task: Any, function: Function, signature: Signature, setup: Json) -> Source:
    if setup["is_algotune"]:
        return Seeded(task, signature, setup["is_published"])
    if signature.name != "inputs" and callable(getattr(task, "inputs", None)):
        return Generated(function, signature, task.inputs)
    if (file := Path(setup["files"], RECORDED)).exists():
        source = Recorded(function, signature, list(map(bytes, split(read_file(file)))))
        if not source.values:
            raise Unsupported("no recorded call can be loaded, since each needs code of the tests")
        return source
    home = home_of(function, signature.name, task)
    try:
        return Hinted(function, signature, home)
    except NoValues as error:
        source = Recorded(function, signature, documented_calls(function, signature.name, home))
        if source.values:
            source.name = "docstring"
            return source
        raise Unsupported(
            f"there is nothing to make inputs for {signature.name} from: {error}. Add type hints, "
            "or record its calls with --record 'pytest -q', or define inputs() in a task folder"
        ) from None


def documented_calls(function: Function, name: str, home: Any) -> list[bytes]:
    found: list[bytes] = []
    space = vars(home) | {name: recording(function, found.append)}
    with contextlib.redirect_stdout(io.StringIO()):
        for example in doctest.DocTestParser().get_examples(function.__doc__ or ""):
            with contextlib.suppress(Exception):
                exec(example.source, space)
    return found
