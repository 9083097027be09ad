"""Sorting, searching and counting."""

from typing import Any

import primitive
from primitive import Array, Axis, np
from shapes import _flat_or_axis, _put


def np_nonzero(a: Array) -> Any:
    a = primitive.cast(a, bool)
    count = int(np.sum(a))
    places = tuple(np.empty(count, np.int64) for _ in a.shape)
    found = 0
    for at in np.ndindex(a.shape):
        if a[at]:
            for axis in tuple(range(a.ndim)):
                places[axis][found] = at[axis]
            found += 1
    return places


def np_flatnonzero(a: Array) -> Array:
    return np.nonzero(np.ravel(a))[0]


def _precedes(x: Array, y: Array) -> Any:
    """NaN comes last."""
    return (x < y) | (np.isnan(y) & ~np.isnan(x))


def np_argsort(a: Array, axis: Axis = -1, kind: Any = None, *, stable: Any = None) -> Array:
    """A merge sort, so ties keep their order."""
    a, axis = _flat_or_axis(a, axis)
    a, n = primitive.stored(a), a.shape[axis]
    order = np.empty(a.shape, np.int64)
    runs, merged = np.empty(n, np.int64), np.empty(n, np.int64)
    for at in np.ndindex(_put(a.shape, axis, 1)):
        line = a[_put(at, axis, slice(None))]
        runs[:] = np.arange(n)
        width = 1
        while width < n:
            for start in range(0, n, 2 * width):
                middle, end = min(start + width, n), min(start + 2 * width, n)
                left, right = start, middle
                for i in range(start, end):
                    if right < end and (
                        left == middle or _precedes(line[runs[right]], line[runs[left]])
                    ):
                        merged[i] = runs[right]
                        right += 1
                    else:
                        merged[i] = runs[left]
                        left += 1
            runs[:] = merged
            width *= 2
        order[_put(at, axis, slice(None))] = runs
    return order


def np_sort(a: Array, axis: Axis = -1, kind: Any = None, *, stable: Any = None) -> Array:
    a, axis = _flat_or_axis(a, axis)
    a = primitive.stored(a)
    order = np.argsort(a, axis)
    return primitive.generate(a.shape, lambda at: a[_put(at, axis, order[at])])


def array_sort(a: Array, axis: int = -1, kind: Any = None) -> None:
    a[...] = np.sort(a, axis)


def np_searchsorted(a: Array, v: Array, side: str = "left") -> Array:
    a, v = primitive.stored(a), primitive.array(v)
    places = np.empty((1, *v.shape), np.int64)
    for at in np.ndindex(v.shape):
        low, high = 0, len(a)
        while low < high:
            middle = (low + high) // 2
            if _precedes(a[middle], v[at]) if side == "left" else not _precedes(v[at], a[middle]):
                low = middle + 1
            else:
                high = middle
        places[(0, *at)] = low
    return places[0]


def np_bincount(x: Array, weights: Array = None, minlength: int = 0) -> Array:
    length = minlength
    for i in range(len(x)):
        assert x[i] >= 0, "a value to count is negative"
        length = max(length, int(x[i]) + 1)
    counts = primitive.stored(np.zeros(length, np.int64 if weights is None else np.float64))
    for i in range(len(x)):
        counts[x[i]] += 1 if weights is None else weights[i]
    return counts


def np_histogram(a: Array, bins: int = 10, range: Any = None, *, weights: Array = None) -> Any:
    if np.ndim(bins) > 0:
        raise NotImplementedError("an array of edges")
    a = primitive.stored(a)
    if range is None:
        range = (np.min(a), np.max(a)) if a.size else (a.dtype.type(0), a.dtype.type(1))
    low, high = range
    dtype = primitive.result_type(low, high, a, 1.0)
    margin = 0.5 if low == high else 0.0
    edges = primitive.stored(np.linspace(low - margin, high + margin, bins + 1, dtype=dtype))
    low, high = edges[0], edges[bins]
    counts = primitive.stored(np.zeros(bins, np.int64 if weights is None else weights.dtype))
    for at in np.ndindex(a.shape):
        value = primitive.cast(a[at], dtype)
        if low <= value <= high:
            # The edges settle what rounding leaves in doubt.
            place = min(int((value - low) / (high - low) * bins), bins - 1)
            if value < edges[place]:
                place -= 1
            elif value >= edges[place + 1] and place != bins - 1:
                place += 1
            counts[place] += 1 if weights is None else weights[at]
    return counts, edges
