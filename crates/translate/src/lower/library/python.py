"""Built-in functions, and those of `math` that are not in the table of ufuncs."""

import math
from typing import Any

import primitive
from primitive import Array, np


def python_enumerate(items: Any, start: int = 0) -> Any:
    return zip(range(start, start + len(items)), items)


def python_sum(items: Any, start: Array = 0) -> Array:
    total = start
    for item in items:
        total = total + item
    return total


def python_any(items: Any) -> bool:
    for item in items:
        if item:
            return True
    return False


def python_all(items: Any) -> bool:
    for item in items:
        if not item:
            return False
    return True


def python_divmod(x: Array, y: Array) -> Any:
    return x // y, x % y


def python_pow(x: Array, y: Array) -> Array:
    return x**y


def python_round(x: Array) -> int:
    return int(np.rint(x)) if primitive.array(x).dtype.kind == "f" else int(x)


def _fold(pick: Any, items: Array) -> Array:
    assert len(items) > 0, "an empty array has no minimum or maximum"
    best = items[0]
    for i in range(1, len(items)):
        best = pick(best, items[i])
    return best


def math_prod(items: Any, start: Array = 1) -> Array:
    product = start
    for item in items:
        product = product * item
    return product


def math_isinf(x: float) -> bool:
    return abs(float(x)) == math.inf


def math_isfinite(x: float) -> bool:
    return abs(float(x)) < math.inf


def math_radians(x: float) -> float:
    return float(x) * (math.pi / 180)


def math_degrees(x: float) -> float:
    return float(x) * (180 / math.pi)


def math_gcd(x: int, y: int) -> int:
    x, y = abs(int(x)), abs(int(y))
    while y != 0:
        x, y = y, x % y
    return x
