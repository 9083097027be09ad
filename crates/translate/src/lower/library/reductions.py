"""Reductions, running totals, and the methods of ufuncs."""

from typing import Any

import primitive
from primitive import Array, Axis, Type, np
from shapes import _axes, _drop, _flat_or_axis, _on, _put


def _accumulator(name: str, a: Array, dtype: Type) -> Array:
    """Sums and products of integers are made in 64 bits."""
    if name in ("logical_and", "logical_or", "logical_xor"):
        return primitive.cast(a, bool)
    if dtype is None and name in ("add", "multiply") and a.dtype.kind in "biu":
        return primitive.cast(a, np.uint64 if a.dtype.kind == "u" else np.int64)
    return a if dtype is None else primitive.cast(a, dtype)


def ufunc_reduce(
    ufunc: Any, name: str, a: Array, axis: Axis = 0, dtype: Type = None, *, keepdims: bool = False
) -> Array:
    a = primitive.array(a)
    axes = _axes(axis, a.ndim)
    result = primitive.reduce(_accumulator(name, a, dtype), name, axes)
    return np.expand_dims(result, axes) if primitive.constant(keepdims) else result


def ufunc_accumulate(ufunc: Any, name: str, a: Array, axis: int = 0, dtype: Type = None) -> Array:
    a = _accumulator(name, primitive.array(a), dtype)
    axis = primitive.axis(axis, a.ndim)
    running = primitive.stored(a.astype(ufunc(a.dtype.type(1), a.dtype.type(1)).dtype))
    for outer in np.ndindex(a.shape[:axis]):
        for i in range(1, a.shape[axis]):
            running[(*outer, i)] = ufunc(running[(*outer, i - 1)], running[(*outer, i)])
    return running


def ufunc_outer(ufunc: Any, name: str, a: Array, b: Array) -> Array:
    a, b = primitive.array(a), primitive.array(b)
    return ufunc(a[(..., *(None,) * b.ndim)], b)


def ufunc_at(ufunc: Any, name: str, a: Array, indices: Any, b: Array) -> None:
    keys = indices if isinstance(indices, tuple) else (indices,)
    if any(it is None or isinstance(it, slice) or primitive.array(it).dtype == bool for it in keys):
        raise NotImplementedError("anything but integers as indices")
    shape = primitive.broadcast_shapes(*keys)
    keys = tuple(primitive.broadcast_to(primitive.apart(it, a), shape) for it in keys)
    values = primitive.broadcast_to(primitive.apart(b, a), shape + a.shape[len(keys) :])
    for at in np.ndindex(shape):
        place = tuple(primitive.wrap(it[at], n) for it, n in zip(keys, a.shape))
        a[place] = ufunc(a[place], values[at])


def np_sum(a: Array, axis: Axis = None, dtype: Type = None, *, keepdims: bool = False) -> Array:
    return np.add.reduce(a, axis, dtype, keepdims=keepdims)


def np_prod(a: Array, axis: Axis = None, dtype: Type = None, *, keepdims: bool = False) -> Array:
    return np.multiply.reduce(a, axis, dtype, keepdims=keepdims)


def np_min(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return np.minimum.reduce(a, axis, keepdims=keepdims)


def np_max(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return np.maximum.reduce(a, axis, keepdims=keepdims)


def np_amin(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return np.min(a, axis, keepdims=keepdims)


def np_amax(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return np.max(a, axis, keepdims=keepdims)


def np_all(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return np.logical_and.reduce(a, axis, keepdims=keepdims)


def np_any(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return np.logical_or.reduce(a, axis, keepdims=keepdims)


def np_count_nonzero(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return np.sum(primitive.cast(a, bool), axis, keepdims=keepdims)


def np_trace(a: Array) -> Array:
    return np.sum(np.diagonal(a))


def _inexact(a: Array, dtype: Type = None) -> Array:
    a = np.asarray(a, dtype)
    if dtype is not None and a.dtype.kind not in "fc":
        raise NotImplementedError("an integer type")
    return a if a.dtype.kind in "fc" else primitive.cast(a, np.float64)


def _count(a: Array, axis: Axis) -> int:
    count = 1
    for it in _axes(axis, a.ndim):
        count *= a.shape[it]
    return count


def np_mean(a: Array, axis: Axis = None, dtype: Type = None, *, keepdims: bool = False) -> Array:
    a = _inexact(a, dtype)
    return np.sum(a, axis, keepdims=keepdims) / _count(a, axis)


def _squared_size(a: Array) -> Array:
    return np.array(a).real ** 2 + np.array(a).imag ** 2 if a.dtype.kind == "c" else a**2


def np_var(a: Array, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    a = primitive.stored(_inexact(a))
    squares = _squared_size(a - np.mean(a, axis, keepdims=True))
    return np.sum(squares, axis, keepdims=keepdims) / max(_count(a, axis) - ddof, 0)


def np_std(a: Array, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    return np.sqrt(np.var(a, axis, ddof=ddof, keepdims=keepdims))


def np_cumsum(a: Array, axis: Axis = None, dtype: Type = None) -> Array:
    return np.add.accumulate(*_flat_or_axis(a, axis), dtype)


def np_cumprod(a: Array, axis: Axis = None, dtype: Type = None) -> Array:
    return np.multiply.accumulate(*_flat_or_axis(a, axis), dtype)


def np_diff(a: Array, *, axis: int = -1) -> Array:
    a, axis = _flat_or_axis(a, axis)
    later, earlier = a[_on(axis, slice(1, None))], a[_on(axis, slice(-1))]
    return later != earlier if a.dtype == bool else later - earlier


def _first_best(a: Array, axis: Axis, keepdims: bool, is_better: Any) -> Array:
    kept = (1,) * np.ndim(a) if axis is None else _put(a.shape, primitive.axis(axis, a.ndim), 1)
    a, axis = _flat_or_axis(a, axis)
    assert a.shape[axis] > 0, "an empty array has no minimum or maximum"
    found = np.empty(_put(a.shape, axis, 1), np.int64)
    for at in np.ndindex(found.shape):
        best, place = a[at], 0
        for i in range(1, a.shape[axis]):
            value = a[_put(at, axis, i)]
            if is_better(value, best) or (np.isnan(value) and not np.isnan(best)):
                best, place = value, i
        found[at] = place
    return found.reshape(kept if primitive.constant(keepdims) else _drop(a.shape, axis))


def np_argmin(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return _first_best(a, axis, keepdims, np.less)


def np_argmax(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return _first_best(a, axis, keepdims, np.greater)
