"""Awkward calls near a recorded one, and smaller calls that may fail as a larger one did."""

import itertools
import math
import random
from collections.abc import Iterator
from typing import Any

from .values import (
    child,
    children,
    choose,
    is_array,
    is_graph,
    is_sparse,
    is_table,
    length_of,
    with_child,
)
from .words import Literals

Values = dict[str, Any]

#: A longer value is usually cut to this before it is edited.
SHORT = 16
#: Shrinking looks into so many items of a container.
MOST_CHILDREN = 30
#: A whole number may say how much work there is.
LARGEST_LITERAL = 10_000


class Editor:
    """An edit keeps the type of a value."""

    def __init__(self, rng: random.Random, literals: Literals) -> None:
        self.rng, self.pieces = rng, literals.pieces()
        self.numbers = [0, *(it for it in literals.numbers if abs(it) <= LARGEST_LITERAL)]

    def call(self, values: Values, optional: list[str]) -> Values:
        rng, values = self.rng, dict(values)
        for name in optional:
            if name in values and rng.random() < 0.25:
                del values[name]
        for length in sorted({length_of(it) or 0 for it in values.values()}):
            if length > SHORT and rng.random() < 0.9 or length and rng.random() < 0.15:
                start = rng.randrange(length)
                places = range(start, min(length, start + rng.choice([0, 1, 2, 5, SHORT, SHORT])))
                values = cut_alike(values, length, list(places))
        for _ in range(rng.randint(1, 4) if values else 0):
            name = rng.choice(list(values))
            values[name] = self.value(values[name])
        return values

    def value(self, value: Any) -> Any:
        rng, kind, length = self.rng, type(value), length_of(value)
        if kind is bool:
            return not value
        if kind is int:
            near = [value - 1, value + 1, -value, value // 2, value + 7]
            return rng.choice([0, 1, 2, -1, rng.choice(self.numbers), *near])
        if kind is float:
            return rng.choice([0.0, 1.0, -value, value / 2, value * 3, value + 0.5])
        if kind in (str, bytes) and rng.random() < 0.75:
            piece: Any = rng.choice(self.pieces) * rng.choice([1, 1, 1, 2, 3])
            starts = [at + 1 for at in range(len(value)) if value[at : at + 1] in ("\n", b"\n")]
            place = rng.choice([0, len(value), *starts, *rng.choices(range(len(value) + 1), k=3)])
            piece = piece if kind is str else piece.encode()
            return value[:place] + piece + value[place + rng.randint(0, 1) :]
        if is_sparse(value) and 0 not in value.shape:
            changed = value.tolil(copy=True)
            for _ in range(rng.randint(1, 4)):
                entry = rng.choice(value.data) if value.nnz else 1
                changed[tuple(map(rng.randrange, value.shape))] = entry * rng.choice([0, 1, 2, -1])
            return changed.asformat(value.format)
        if is_graph(value) and length and rng.random() < 0.7:
            return self.edge(value)
        keys = children(value)
        if keys and (length is None or is_record(value) or rng.random() < 0.5):
            key = rng.choice(keys)
            return with_child(value, key, self.value(child(value, key)))
        if length and (is_array(value) or is_table(value)) and rng.random() < 0.5:
            return self.cell(value)
        if not length:
            return value
        places = list(range(length))
        first, second = rng.randrange(length), rng.randrange(length)
        rows = [
            [],
            places[:first] + places[first + 1 :],
            places[:first] + [second] + places[first:],
            places[:first] + [second] + places[first + 1 :],
            rng.sample(places, length),
        ]
        return choose(value, rng.choices(rows, [1, 3, 3, 3, 3])[0])

    def edge(self, graph: Any) -> Any:
        """With one edge less, or one more that is like another."""
        changed, edges = graph.copy(), list(graph.edges(data=True))
        start, end, data = self.rng.choice(edges) if edges else (None, None, {})
        if edges and self.rng.random() < 0.4:
            changed.remove_edge(start, end)
        else:
            changed.add_edges_from([(*self.rng.choices(list(graph), k=2), data)])
        return changed

    def cell(self, value: Any) -> Any:
        """One cell gets the value of another in its column, or an edited one."""
        if 0 in value.shape:
            return value
        changed = value.copy()
        cells = changed.iloc if is_table(value) else changed
        place = tuple(map(self.rng.randrange, value.shape))
        old = cells[(self.rng.randrange(len(value)), *place[1:])]
        letter = getattr(getattr(old, "dtype", None), "kind", "")
        is_text = type(old) is str and "category" not in str(getattr(value, "dtypes", ""))
        if self.rng.random() < 0.6 and (is_text or letter in ("i", "f")):
            old = self.value(old) if is_text else self.rng.choice([old * 0, -old])
        # Any table may have a cell missing.
        if is_table(value) and self.rng.random() < 0.25 and (is_text or letter == "f"):
            old = math.nan
        cells[place if len(place) > 1 else place[0]] = old
        return changed


def is_record(value: Any) -> bool:
    """A dict whose keys name unlike fields."""
    is_named = isinstance(value, dict) and set(map(type, value)) == {str}
    return is_named and len(set(map(type, value.values()))) > 1


def cut_alike(values: Values, length: int, places: list[int]) -> Values:
    """Arguments of one length may belong together."""
    return {
        name: choose(it, places) if length_of(it) == length and not is_record(it) else it
        for name, it in values.items()
    }


def broken_rules(values: Values) -> set[tuple[str, ...]]:
    """Of the rules that a function may count on unchecked, those that these values break."""
    broken: set[tuple[str, ...]] = set()
    lengths = {name: length_of(it) for name, it in values.items()}
    for one, other in itertools.combinations(values, 2):
        if None not in (lengths[one], lengths[other]) and lengths[one] != lengths[other]:
            broken.add(("same length", one, other))
    for name, value in values.items():
        if type(value) in (list, tuple):
            if len({len(it) for it in value if type(it) in (list, tuple)}) > 1:
                broken.add(("rows of one length", name))
        if type(value) in (list, tuple) or is_array(value) and value.ndim == 1:
            try:
                if any(later < earlier for earlier, later in itertools.pairwise(value)):
                    broken.add(("sorted", name))
            except (TypeError, ValueError):
                pass
    return broken


def smaller_calls(values: Values, fixed: set[str], optional: list[str]) -> Iterator[Values]:
    """The boldest cuts come first."""
    for name in optional:
        if name in values:
            yield {other: it for other, it in values.items() if other != name}
    lengths = [length_of(it) for name, it in values.items() if name not in fixed]
    for length in {it for it in lengths if it and lengths.count(it) > 1}:
        yield from (cut_alike(values, length, places) for places in fewer(length))
    for name in values.keys() - fixed:
        yield from (values | {name: it} for it in smaller(values[name]))


def fewer(length: int) -> Iterator[list[int]]:
    """Without a half, a quarter, and so on, for as long as there are not too many of those."""
    size = length
    while size >= 1 and length <= 2 * MOST_CHILDREN * size:
        for start in range(0, length, size):
            yield [*range(start), *range(start + size, length)]
        size //= 2


def smaller(value: Any) -> Iterator[Any]:
    length = length_of(value)
    if type(value) is int:
        simpler = (0, 1, abs(value), value // 2 if value > 0 else -(-value // 2), value - 1)
        yield from (it for it in simpler if (abs(it), -it) < (abs(value), -value))
    elif type(value) is float and math.isfinite(value):
        rounded = (0.0, 1.0, float(round(value)), round(value, 2))
        yield from (it for it in rounded if len(repr(it)) < len(repr(value)))
    elif length and not is_record(value):
        yield from (choose(value, places) for places in fewer(length))
    if is_graph(value) and value.number_of_edges() <= MOST_CHILDREN:
        for edge in value.edges():
            without = value.copy()
            without.remove_edge(*edge)
            yield without
    if len(keys := children(value)) <= MOST_CHILDREN:
        for key in keys:
            yield from (with_child(value, key, it) for it in smaller(child(value, key)))
