"""Reads what `encoding` wrote, which may be forged. It builds only built-in types and arrays."""

import dataclasses
import json
from array import array
from collections import Counter
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

from .encoding import MOST_OBJECTS

SEQUENCES: dict[str, Callable[[Any], Any]] = {"tuple": tuple, "set": set, "frozenset": frozenset}


@dataclasses.dataclass(eq=False, repr=False)
class Record:
    """A value of any other type, taken apart."""

    type_name: str
    form: str
    state: Any

    def __repr__(self) -> str:
        return f"{self.type_name.rpartition('.')[2]}({self.state!r})"

    # So that it can be a key.
    def __hash__(self) -> int:
        return hash(repr(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and repr(self) == repr(other)


def decode(data: Any, calls: int) -> tuple[list[Any], list[Any]]:
    """Each call's result, and its arguments as it left them."""
    data = memoryview(data)
    end = 8 + int.from_bytes(data[:8], "little")
    of_results, of_arguments = json.loads(bytes(data[8:end]))
    decoder = Decoder(data[end:])
    return decoder.column(of_results, calls), decoder.column(of_arguments, calls)


class Decoder:
    def __init__(self, data: memoryview) -> None:
        self.data = data
        self.objects = 0

    def take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self.data):
            raise ValueError("a buffer is missing")
        taken, self.data = self.data[:size], self.data[size:]
        return taken

    def numbers(self, code: str, size: int) -> list[Any]:
        numbers = array(code)
        numbers.frombytes(self.take(size))
        return numbers.tolist()

    def column(self, layout: list[Any], count: int) -> list[Any]:
        self.objects += count
        if count < 0 or self.objects > MOST_OBJECTS:
            raise ValueError("there are too many values")
        values = self.values(layout, count)
        if len(values) != count:
            raise ValueError("a column has another length")
        return values

    def values(self, layout: list[Any], count: int) -> list[Any]:
        match layout:
            case ["none"]:
                return [None] * count
            case ["bool", size]:
                return list(map(bool, self.take(size)))
            case ["int", size]:
                return self.numbers("q", size)
            case ["long", digits]:
                return [int(text, 16) for text in self.column(digits, count)]
            case ["float", size]:
                return self.numbers("d", size)
            case ["complex", size]:
                parts = self.numbers("d", size)
                return list(map(complex, parts[::2], parts[1::2]))
            case ["str", lengths, size]:
                ends = self.ends(lengths)
                return cut(str(self.take(size), errors="surrogatepass"), ends)
            case ["bytes" | "bytearray" as kind, lengths, size]:
                ends = self.ends(lengths)
                return list(
                    map(bytes if kind == "bytes" else bytearray, cut(self.take(size), ends))
                )
            case ["list" | "tuple" | "set" | "frozenset" as kind, lengths, items]:
                ends = self.ends(lengths)
                lists = cut(self.column(items, ends[-1]), ends)
                return lists if kind == "list" else list(map(SEQUENCES[kind], lists))
            case ["dict", lengths, keys, values]:
                ends = self.ends(lengths)
                columns = [cut(self.column(part, ends[-1]), ends) for part in (keys, values)]
                return list(map(dict, map(zip, *columns)))
            case ["mixed", size, *parts]:
                tags = self.numbers("q", size)
                counts = Counter(tags)
                sources = [iter(self.values(part, counts[tag])) for tag, part in enumerate(parts)]
                return list(map(next, map(sources.__getitem__, tags)))
            case ["arrays", arrays]:
                return list(map(self.array, arrays))
            case ["scalars", one]:
                return list(self.array(one))
            case ["record", str(name), str(form), states]:
                return [Record(name, form, state) for state in self.column(states, count)]
        raise ValueError("a column has an unknown layout")

    def ends(self, size: int) -> list[int]:
        return list(accumulate(self.numbers("q", size), initial=0))

    def array(self, layout: list[Any]) -> Any:
        import numpy as np

        order, shape, *rest = layout
        if order == "object":
            items = self.column(rest[0], int(np.prod(shape, dtype=object)))
            return np.fromiter(items, object, len(items)).reshape(shape)
        described, size = rest
        dtype = np.dtype(described if isinstance(described, str) else list(map(tuple, described)))
        return np.frombuffer(self.take(size), dtype).reshape(shape, order=order)


def cut(whole: Any, ends: list[int]) -> list[Any]:
    return [whole[start:end] for start, end in pairwise(ends)]
