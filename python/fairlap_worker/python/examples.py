"""Draws awkward arguments for type hints with Hypothesis, which also shrinks one that fails."""

import contextlib
import functools
import queue
import random
import threading
from collections.abc import Callable, Generator
from typing import Any

import hypothesis
from hypothesis import strategies as st

from .calls import Call, Signature
from .hints import Shape
from .recorder import pack
from .words import Literals

MOST_ITEMS = 12
#: Beyond this range, a harmless change in the order of operations overflows.
FLOATS = (1e-6, 1e9)
LIMITS = [2**bits + step for bits in (8, 16, 31, 32, 53, 63, 64) for step in (-1, 0, 1)]
POOL = 200


class Fails(Exception):
    pass


class Examples:
    def __init__(
        self,
        signature: Signature,
        shapes: dict[str, Shape],
        literals: Literals,
        longest: int,
        admits: Callable[[dict[str, Any]], bool],
    ) -> None:
        self.signature, self.shapes, self.admits = signature, shapes, admits
        self.pieces, self.numbers = literals.pieces(), literals.numbers
        # A function that is timed on a short list may never end on a longer one.
        self.most_items = min(MOST_ITEMS, longest)

    def calls(self, most: int | None) -> st.SearchStrategy[Call]:
        """Whole numbers are at most `most` in size, if that is given."""
        has_default = self.signature.has_default
        values = {name: self.strategy(shape, most, True) for name, shape in self.shapes.items()}
        named = st.fixed_dictionaries(
            {name: it for name, it in values.items() if not has_default(name)},
            optional={name: it for name, it in values.items() if has_default(name)},
        )
        return st.builds(self.signature.call, named.filter(self.admits), st.booleans())

    def strategy(self, shape: Shape, most: int | None, is_top: bool = False) -> Any:
        kind = shape.kind
        parts = [self.strategy(it, most) for it in shape.parts if isinstance(it, Shape)]
        if kind is int:
            wide = (
                st.integers() | st.sampled_from(LIMITS)
                if most is None
                else st.integers(-most, most)
            )
            own = [it for it in self.numbers if most is None or abs(it) <= most]
            return st.one_of(
                st.integers(0, 3), st.integers(-2, 9), wide, st.sampled_from([0, *own])
            )
        if kind is float:
            sizes = st.floats(*FLOATS) | st.floats(0.1, 10)
            return st.integers(-8, 8).map(lambda it: it / 4) | sizes | sizes.map(float.__neg__)
        if kind is complex:
            part = self.strategy(Shape(float), most)
            return st.builds(complex, part, part)
        if kind is str:
            return self.text(most is None)
        if kind is bytes:
            return st.binary(max_size=70) | self.text(False).map(str.encode)
        if kind is bool:
            return st.booleans()
        if kind == "choice":
            return st.sampled_from(shape.parts)
        if kind == "union":
            return st.one_of([self.strategy(it, most, is_top) for it in shape.parts])
        if kind == "fields":
            return st.tuples(*parts).map(functools.partial(built, shape.make))
        if kind == "other":
            return st.from_type(shape.parts[0])
        items = st.lists(
            st.tuples(*parts) if kind == "pairs" else parts[0], max_size=self.most_items
        )
        made = items.map(shape.make)
        return made | items.map(iter) if shape.may_be_iterator and is_top else made

    def text(self, has_any_letter: bool) -> Any:
        def joined(pieces: list[str]) -> Any:
            return st.lists(st.sampled_from(pieces), max_size=3 * self.most_items).map("".join)

        # Few pieces give the repeats and near misses that many would not.
        few = st.lists(st.sampled_from(self.pieces), min_size=1, max_size=3)
        line = st.tuples(st.sampled_from(["", " ", "  ", "\t"]), st.sampled_from(["a", "", "b c"]))
        lines = st.lists(line.map("".join), max_size=6).map("\n".join)
        texts = joined(["a", "b"]) | joined(self.pieces) | few.flatmap(joined) | lines
        letters = st.integers(0, 0xD7FF) | st.integers(0xE000, 0x10FFFF)
        return st.lists(letters.map(chr)).map("".join) | texts if has_any_letter else texts

    def draw(self, seed: int, count: int, most: int | None) -> list[bytes]:
        found: list[bytes] = []
        search(self.calls(most), seed, count, lambda call: found.append(pack(call)))
        return found

    def smaller(
        self, seed: int, count: int, most: int | None, failing: bytes
    ) -> Generator[bytes, bool, None]:
        """Draws the same calls again, up to the one that failed. It is told which others fail."""
        asked: queue.Queue[bytes | None] = queue.Queue()
        told: queue.Queue[bool] = queue.Queue()
        known: dict[bytes, bool] = {}

        def test(call: Call) -> None:
            packed = pack(call)
            if packed == failing:
                known[packed] = True
            elif known and packed not in known:
                asked.put(packed)
                known[packed] = told.get()
            if known.get(packed):
                raise Fails

        def run() -> None:
            with contextlib.suppress(Exception):
                search(self.calls(most), seed, count, test)
            asked.put(None)

        # Hypothesis calls its test, and the judge calls us, so one of the two needs a thread.
        threading.Thread(target=run, daemon=True).start()
        while (packed := asked.get()) is not None:
            told.put((yield packed))


def built(make: Callable[..., Any], parts: Any) -> Any:
    """A class may refuse values that its hints allow."""
    try:
        return make(parts)
    except (ValueError, AssertionError):
        hypothesis.reject()


def search(strategy: Any, seed: int, count: int, test: Callable[[Any], None]) -> None:
    settings = hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )

    @hypothesis.seed(seed)
    @settings
    @hypothesis.given(strategy)
    def run(value: Any) -> None:
        test(value)

    # The rules that a function counts on may leave none.
    with contextlib.suppress(hypothesis.errors.Unsatisfiable):
        run()


@functools.cache
def pool_of(hint: Any) -> list[Any]:
    found: list[Any] = []
    search(st.from_type(hint), 0, POOL, found.append)
    return found


def example_of(shape: Shape, rng: random.Random) -> Any:
    return rng.choice(pool_of(shape.parts[0]))
