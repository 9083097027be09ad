"""Ordinary values of a given size for a type hint. These are timed."""

import math
import random
import string
from typing import Any

from .hints import Shape
from .words import NOT_ASCII, SPACES, Literals

#: The items of a list are of this size, and so are whole numbers beside one.
SMALL = 8
WORDS = 400


class Typical:
    def __init__(self, rng: random.Random, literals: Literals | None) -> None:
        """With `literals`, values are unusual, with negative numbers, ties and odd text."""
        is_unusual = literals is not None
        self.rng, self.is_unusual = rng, is_unusual
        self.pieces = literals.pieces() if literals else []
        self.numbers = [0, 1, -1, *(literals.numbers if literals else ())]
        letters = string.ascii_lowercase
        self.words = ["".join(rng.choices(letters, k=rng.randint(2, 9))) for _ in range(WORDS)]
        self.words += [word.title() for word in self.words[: WORDS // 10]]
        self.words += NOT_ASCII * 4 * is_unusual
        self.gaps = [" "] * 20 + [", ", ". ", "\n", "\n"] + SPACES * is_unusual

    def arguments(self, shapes: dict[str, Shape], n: int) -> dict[str, Any]:
        if any(shape.has_length() for shape in shapes.values()):
            return {name: self.value(shape, n, SMALL) for name, shape in shapes.items()}
        return {name: self.value(shape, n, n, n // 2) for name, shape in shapes.items()}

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
            return self.text(length)
        if kind == "choice":
            return rng.choice(parts)
        if kind == "union":
            return self.value(
                rng.choice(parts) if self.is_unusual else parts[0], length, most, least
            )
        if kind == "fields":
            return shape.make([self.value(part, length, most, least) for part in parts])
        if kind == "pairs":
            keys = self.items(parts[0], length, are_keys=True)
            return shape.make(zip(keys, self.items(parts[1], length), strict=True))
        if kind in ("items", "array"):
            return shape.make(self.items(parts[0], length))
        from .examples import example_of

        return example_of(shape, rng)

    def items(self, shape: Shape, count: int, are_keys: bool = False) -> list[Any]:
        # Whole numbers are below the count, so that they can be indices or the nodes of a graph.
        rng, most = self.rng, max(count - 1, 0)
        if shape.kind is int and are_keys:
            return list(range(count))
        if shape.kind is int:
            reach = math.isqrt(count) + 1
            if self.is_unusual and rng.random() < 0.2:
                return rng.choices(self.numbers, k=count)
            return rng.choices(
                range(-reach, reach + 1) if self.is_unusual else range(most + 1), k=count
            )
        if shape.kind is str and self.is_unusual and not are_keys:
            few = [self.text(rng.randint(0, SMALL)) for _ in range(count // 2 + 1)]
            return rng.choices(few + [it.swapcase() for it in few[:2]], k=count)
        if shape.kind is str:
            words = rng.choices(self.words, k=count)
            return [f"{word}{at}" for at, word in enumerate(words)] if are_keys else words
        if shape.kind == "items" and shape.parts[0].kind is int:
            return [
                shape.make(rng.choices(range(most + 1), k=min(count, SMALL))) for _ in range(count)
            ]
        return [self.value(shape, min(count, SMALL), most, 0) for _ in range(count)]

    def text(self, length: int) -> str:
        """Words in lines, which may be indented."""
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
