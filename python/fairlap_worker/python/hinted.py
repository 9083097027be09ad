"""Inputs that are made up from a function's type hints."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

from ..loading import Json
from .calls import Call, Function, Signature
from .edits import Values, broken_rules
from .hints import parameter_shapes
from .sources import Shrinker, Sizes, Source
from .typical import Style, Typical
from .values import is_array

#: A style of values is tried at this size, which is more than the length of an item.
TRIED_SIZE = 9
SIGNS_OF_OTHER_LENGTHS = ("IndexError", "ValueError")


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
        if self.style.is_square and any(is_array(it) and it.ndim == 1 for it in values.values()):
            return False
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


def with_one_list_cut(values: Values) -> Iterator[Values]:
    """Where there are several lists, or several rows."""
    lists = [name for name, it in values.items() if type(it) in (list, tuple) or is_array(it)]
    for name in lists:
        value = values[name]
        if len(lists) > 1:
            yield values | {name: value[:-2]}
        if type(value) is list and value and type(value[-1]) is list:
            yield values | {name: [*value[:-1], value[-1][:-2]]}
