"""Ordinary values of a given size for a type hint. These are timed."""

import math
import random
import string
from dataclasses import dataclass
from typing import Any

from .hints import Shape
from .words import NOT_ASCII, SPACES, Literals

#: The items of a list are of this size, and so are whole numbers beside one.
SMALL = 8
WORDS = 400


@dataclass
class Style:
    """What the hints do not say, and the function has been found to need."""

    #: Whether a list of lists and an array are square.
    is_square: bool = False
    has_digits: bool = False
    #: Whether lists must be of one length, and rows too.
    needs_like_lengths: bool = False


def is_graph_of_names(shape: Shape) -> bool:
    """A dict from a text to several, or a list of edges."""
    if shape.kind == "pairs":
        key, value = shape.parts
        return key.kind is str and value.kind in ("items", "pairs") and names_first(value.parts[0])
    is_list = shape.kind == "items" and shape.parts[0].kind == "fields"
    return is_list and [it.kind for it in shape.parts[0].parts[:2]] == [str, str]


def names_first(shape: Shape) -> bool:
    return shape.kind is str or shape.kind == "fields" and shape.parts[0].kind is str


class Typical:
    def __init__(self, rng: random.Random, literals: Literals | None, style: Style) -> None:
        """With `literals`, values are unusual, with negative numbers, ties and odd text."""
        is_unusual = literals is not None
        self.rng, self.is_unusual, self.style = rng, is_unusual, style
        #: The nodes of the call that is being made, where it takes a graph.
        self.nodes: list[str] = []
        self.pieces = literals.pieces() if literals else []
        self.numbers = [0, 1, -1, *(literals.numbers if literals else ())]
        letters = string.ascii_lowercase
        self.words = ["".join(rng.choices(letters, k=rng.randint(2, 9))) for _ in range(WORDS)]
        self.words += [word.title() for word in self.words[: WORDS // 10]]
        self.words += NOT_ASCII * 4 * is_unusual
        if style.has_digits:
            self.words = [str(rng.randrange(10 ** rng.randint(1, 6))) for _ in range(WORDS)]
        self.gaps = [" "] * 20 + [", ", ". ", "\n", "\n"] + SPACES * is_unusual

    def arguments(self, shapes: dict[str, Shape], n: int) -> dict[str, Any]:
        has_graph = any(is_graph_of_names(it) for shape in shapes.values() for it in shape.shapes())
        self.nodes = self.distinct_words(n) if has_graph else []
        if any(shape.has_length() for shape in shapes.values()):
            return {name: self.value(shape, n, SMALL) for name, shape in shapes.items()}
        return {name: self.value(shape, n, n, n - n // 16) for name, shape in shapes.items()}

    def value(self, shape: Shape, length: int, most: int, least: int = 1) -> Any:
        rng, kind, parts = self.rng, shape.kind, shape.parts
        if kind is bool:
            return rng.random() < 0.5
        if kind in (int, float) and self.is_unusual and rng.random() < 0.2:
            return kind(rng.choice([it for it in self.numbers if abs(it) <= max(most, 1)]))
        if kind is int:
            return rng.randint(min(least, most), most)
        if kind is float:
            return rng.uniform(-100 * self.is_unusual, 100)
        if kind is complex:
            return complex(rng.gauss(0, 1), rng.gauss(0, 1))
        if kind is bytes:
            is_text = self.is_unusual and rng.random() < 0.5
            return self.text(length).encode() if is_text else rng.randbytes(length)
        if kind is str:
            return rng.choice(self.nodes) if self.nodes else self.text(length)
        if kind == "choice":
            return rng.choice(parts)
        if kind == "union":
            return self.value(
                rng.choice(parts) if self.is_unusual else parts[0], length, most, least
            )
        if kind == "fields":
            return shape.make([self.value(part, length, most, least) for part in parts])
        if kind == "pairs":
            keys = self.keys(parts[0], length)
            return shape.make(zip(keys, self.items(parts[1], len(keys)), strict=True))
        if kind == "array" and self.style.is_square:
            return shape.make(self.items(parts[0], length * length)).reshape(length, length)
        if kind in ("items", "array"):
            return shape.make(self.items(parts[0], length))
        from .examples import example_of

        return example_of(shape, rng)

    def distinct_words(self, count: int) -> list[str]:
        """From the words of the texts, as far as there are enough."""
        words = list(dict.fromkeys(self.rng.choices(self.words, k=count)))
        return words + [f"{self.words[at % WORDS]}{at}" for at in range(len(words), count)]

    def keys(self, shape: Shape, count: int) -> list[Any]:
        if shape.kind is str and self.nodes:
            return self.rng.sample(self.nodes, min(count, len(self.nodes)))
        if shape.kind is str:
            return self.distinct_words(count)
        return list(range(count)) if shape.kind is int else self.items(shape, count)

    def items(self, shape: Shape, count: int, whole: int = 0) -> list[Any]:
        """Whole numbers are below the `whole` length, so that they can be indices or nodes."""
        rng, most = self.rng, max(whole, count, 1) - 1
        if shape.kind is int and self.is_unusual and not whole and rng.random() < 0.7:
            reach = math.isqrt(count) + 1
            return rng.choices(
                self.numbers if rng.random() < 0.3 else range(-reach, reach + 1), k=count
            )
        if shape.kind is int:
            return rng.choices(range(most + 1), k=count)
        if shape.kind is str and self.nodes:
            return rng.choices(self.nodes, k=count)
        if shape.kind is str and self.is_unusual and not self.style.has_digits:
            few = [self.text(rng.randint(0, SMALL)) for _ in range(count // 2 + 1)]
            return rng.choices(few + [it.swapcase() for it in few[:2]], k=count)
        if shape.kind is str:
            return rng.choices(self.words, k=count)
        if shape.kind == "items":
            return [
                shape.make(self.items(shape.parts[0], self.inner(count), most + 1))
                for _ in range(count)
            ]
        return [self.value(shape, self.inner(count), most, 0) for _ in range(count)]

    def inner(self, count: int) -> int:
        """The length of one item of so many."""
        if self.style.is_square:
            return count
        is_ragged = self.is_unusual and not self.style.needs_like_lengths
        return min(count, self.rng.randint(0, 3) if is_ragged else SMALL)

    def text(self, length: int) -> str:
        """Words in lines, which may be indented."""
        if self.style.has_digits and (not self.is_unusual or self.rng.random() < 0.8):
            return " ".join(self.rng.choices(self.words, k=length // SMALL + 1))
        if length <= SMALL and not self.is_unusual:
            return self.rng.choice(self.words)[:length]
        if self.is_unusual and self.rng.random() < 0.8:
            # Few pieces give the runs and near misses that many would not.
            few = ["a", *self.rng.choices(self.pieces, k=self.rng.randint(1, 5))]
            return "".join(self.rng.choices(few, k=length))
        count = length // 3 + 1
        words, gaps = self.rng.choices(self.words, k=count), self.rng.choices(self.gaps, k=count)
        indent = self.rng.choice(["", "", "    "])
        text = "".join(map(str.__add__, words, gaps)).replace("\n", "\n" + indent)
        return (indent + text)[:length]
