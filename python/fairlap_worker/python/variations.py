"""New calls to time, each as much work as a recorded one, so that no stored answer helps."""

import random
import string
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from .values import child, children, choose, is_array, is_table, length_of, map_leaves, with_child

MOST_SCALING = 0.05
MOST_SHIFT = 1000


class Variation:
    """Changes all values alike, so that those which were equal or in order still are."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        # Hexadecimal digits stay among themselves.
        groups = [string.ascii_lowercase[:6], string.ascii_lowercase[6:]]
        lower = "".join("".join(rng.sample(group, len(group))) for group in groups)
        self.letters = str.maketrans(string.ascii_letters, lower + lower.upper())
        self.bytes = bytes.maketrans(
            string.ascii_letters.encode(), (lower + lower.upper()).encode()
        )
        self.factor = 1 + rng.uniform(-MOST_SCALING, MOST_SCALING)
        self.shift = rng.randint(1, MOST_SHIFT)

    def leaf(self, value: Any, shifts: bool) -> Any:
        kind = type(value)
        if kind is str:
            return value.translate(self.letters)
        if kind is bytes or kind is bytearray:
            return value.translate(self.bytes)
        if kind is float or kind is complex:
            return value * self.factor
        if kind in (int, Decimal, Fraction) and shifts:
            return value + self.shift
        if kind is range and shifts:
            return range(value.start + self.shift, value.stop + self.shift, value.step)
        if is_array(value) and value.dtype.kind in "fc":
            return (value * self.factor).astype(value.dtype)
        if is_array(value) and value.dtype.kind in "iu" and value.itemsize >= 4 and shifts:
            return value + self.shift
        return value

    def all_values(self, value: Any) -> Any:
        return map_leaves(value, lambda it: self.leaf(it, True))

    def with_keys(self, value: Any) -> Any:
        return map_leaves(value, lambda it: self.leaf(it, True), with_keys=True)

    def but_whole_numbers(self, value: Any) -> Any:
        return map_leaves(value, lambda it: self.leaf(it, False))

    def without_rounding(self, value: Any) -> Any:
        """For code whose work grows with the digits of a float."""
        return map_leaves(
            value, lambda it: it + self.shift if type(it) is float else self.leaf(it, True)
        )

    def one_part(self, value: Any) -> Any:
        """For values with keywords or indices in them, which most changes would spoil."""
        rng, length = self.rng, length_of(value)
        if type(value) is int:
            return value + rng.randint(0, max(1, abs(value) // 8))
        if type(value) in (str, bytes) and length:
            alike = (string.digits[1:], string.ascii_lowercase)
            text = value if type(value) is str else value.decode("latin-1")
            for place in rng.choices(range(length), k=20):
                if group := next((it for it in alike if text[place] in it), None):
                    text = text[:place] + rng.choice(group) + text[place + 1 :]
                    return text if type(value) is str else text.encode("latin-1")
            return value
        if length and (type(value) is list or is_array(value) or is_table(value)):
            places, first, second = (
                list(range(length)),
                rng.randrange(length),
                rng.randrange(length),
            )
            places[first], places[second] = second, first
            return choose(value, places)
        if keys := children(value):
            key = rng.choice(keys)
            return with_child(value, key, self.one_part(child(value, key)))
        return self.leaf(value, False)


#: From the strongest to the weakest.
WAYS: dict[str, Callable[[Variation, Any], Any]] = {
    "all values": Variation.all_values,
    "with keys": Variation.with_keys,
    "but whole numbers": Variation.but_whole_numbers,
    "without rounding": Variation.without_rounding,
    "one part": Variation.one_part,
}
