"""NumPy has no bfloat16, so Python code works on such arrays in single precision."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .loading import Json


def widen(bits: Any) -> Any:
    return np.left_shift(bits, 16, out=np.empty(bits.shape, np.uint32), dtype=np.uint32).view("f4")


def narrow(values: Any) -> Any:
    """Rounds to the nearest value, and a tie to the even one."""
    single = np.asarray(values, np.float32)
    wide = single.view(np.uint32)
    rounded = np.where(np.isnan(single), wide | 0x400000, wide + 0x7FFF + (wide >> 16 & 1))
    return np.asarray(rounded >> 16, np.uint16)


def on_bits(function: Callable[..., Any], names: list[str], setup: Json) -> Callable[..., Any]:
    """The function for arguments of these names as they are stored. The conversions are timed."""
    is_output = setup["bfloat16"]

    def call(*stored: Any, **keywords: Any) -> Any:
        named = list(zip(names, stored, strict=True))
        seen = [widen(value) if name in is_output else value for name, value in named]
        returned = function(*seen, **keywords)
        for (name, bits), values in zip(named, seen, strict=True):
            if is_output.get(name):
                bits[...] = narrow(values)
        results = returned if isinstance(returned, tuple) else (returned,)
        if returned is None or len(results) != len(setup["returns"]):
            return None
        pairs = zip(setup["returns"], results, strict=True)
        return tuple(narrow(result) if name in is_output else result for name, result in pairs)

    return call if is_output else function
