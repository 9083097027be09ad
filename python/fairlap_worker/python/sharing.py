"""Finds the parts of a result that a caller could not change without changing something else."""

from collections import deque
from typing import Any

from .values import child, children, is_array, is_table

MOST_PARTS = 10_000
SCALARS = {type(None), bool, int, float, complex, str, bytes}


def sharing(result: Any, arguments: tuple[Any, ...]) -> tuple[int | None, bool]:
    """The first argument that it shares a part with, and whether it holds one part twice."""
    parts = changeable_parts(result)
    places = set(map(id, parts))
    arrays = list(filter(is_array, parts))[:10]
    for index, argument in enumerate(arguments):
        # Handing an empty argument back is a usual shortcut.
        others = [it for it in changeable_parts(argument) if it is not result or len(it)]
        if not places.isdisjoint(map(id, others)) or overlap(arrays, others):
            return index, False
    return None, len(places) < len(parts)


def overlap(arrays: list[Any], others: list[Any]) -> bool:
    if not arrays:
        return False
    import numpy as np

    return any(np.may_share_memory(one, it) for it in filter(is_array, others) for one in arrays)


def changeable_parts(value: Any) -> list[Any]:
    found: list[Any] = []
    pending = deque([value])
    seen: set[int] = set()
    while pending and len(seen) < MOST_PARTS:
        part = pending.popleft()
        if isinstance(part, (list, dict, set, bytearray)) or is_array(part) or is_table(part):
            found.append(part)
        if id(part) not in seen:
            seen.add(id(part))
            below = (child(part, key) for key in children(part)[:MOST_PARTS])
            pending.extend(it for it in below if type(it) not in SCALARS)
    return found
