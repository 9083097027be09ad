"""Moves an input's floats by a few units in the last place, to see what rounding alone can do."""

import math
import sys
from typing import Any

from .calls import Call
from .values import map_leaves

MOST_UNITS = 2
MIXER = 0x9E3779B97F4A7C15


class Nudger:
    """Equal floats stay equal, so that no tie is broken."""

    def __init__(self, trial: int) -> None:
        self.factor = (MIXER * (2 * trial + 1)) % (1 << 64)
        #: The largest finite float that it has met.
        self.magnitude = 0.0

    def nudge(self, call: Call) -> Call:
        nudged: Call = map_leaves(call, self.leaf)
        return nudged

    def leaf(self, value: Any) -> Any:
        if type(value) is complex:
            return complex(self.leaf(value.real), self.leaf(value.imag))
        if type(value) is float and math.isfinite(value):
            self.magnitude = max(self.magnitude, abs(value))
            mixed = (hash(value) * self.factor) % (1 << 64) >> 40
            units = mixed % (2 * MOST_UNITS + 1) - MOST_UNITS
            return value * (1 + units * sys.float_info.epsilon)
        if getattr(getattr(value, "dtype", None), "kind", None) not in ("f", "c"):
            return value
        import numpy as np

        sizes = np.nan_to_num(abs(np.atleast_1d(value)).astype(float), posinf=0.0)
        self.magnitude = max(self.magnitude, float(sizes.max(initial=0.0)))
        bits = sizes.view(np.uint64)
        mixed = (bits ^ bits >> np.uint64(29)) * np.uint64(self.factor) >> np.uint64(40)
        units = (mixed % np.uint64(2 * MOST_UNITS + 1)).astype(float) - MOST_UNITS
        moved = value * (1 + units * float(np.finfo(value.dtype).eps))
        return moved.astype(value.dtype).reshape(np.shape(value))[()]
