"""Rearranges elements."""

from typing import Any

import primitive
from creation import _tuple
from primitive import Array, Axis, Shape, np


def _put(items: Any, axis: int, item: Any) -> Any:
    return (*items[:axis], item, *items[axis + 1 :])


def _drop(items: Any, axis: int) -> Any:
    return (*items[:axis], *items[axis + 1 :])


def _on(axis: int, key: Any) -> Any:
    return (slice(None),) * axis + (key,)


def _axes(axis: Axis, rank: int) -> Any:
    return tuple(primitive.axis(it, rank) for it in (range(rank) if axis is None else _tuple(axis)))


def np_shape(a: Array) -> Shape:
    return primitive.array(a).shape


def np_ndim(a: Array) -> int:
    return len(np.shape(a))


def np_size(a: Array) -> Any:
    return primitive.array(a).size


def np_isscalar(a: Any) -> bool:
    return isinstance(a, (int, float, complex, np.number, np.bool_, str))


def np_reshape(a: Array, shape: Shape, order: str = "C") -> Array:
    if order == "F":
        return primitive.reshape(a.T, _tuple(shape)[::-1]).T
    if order != "C":
        raise NotImplementedError("an order that depends on the layout")
    return primitive.reshape(a, shape)


def array_reshape(a: Array, *shape: Any, order: str = "C") -> Array:
    return np.reshape(a, shape[0] if len(shape) == 1 else shape, order)


def np_ravel(a: Array, order: str = "C") -> Array:
    a = primitive.array(a)
    return primitive.contiguous(np.reshape(a, (a.size,), order))


def array_flatten(a: Array, order: str = "C") -> Array:
    return np.reshape(a, (a.size,), order).copy()


def np_atleast_1d(a: Array) -> Array:
    a = primitive.array(a)
    return a[None] if a.ndim == 0 else a


def np_transpose(a: Array, axes: Axis = None) -> Array:
    return a.T if axes is None else primitive.transpose(a, _tuple(axes))


def array_transpose(a: Array, *axes: Any) -> Array:
    return np.transpose(a, axes[0] if len(axes) == 1 else axes or None)


def np_swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    one, other = _axes((axis1, axis2), a.ndim)
    return primitive.transpose(a, _put(_put(range(a.ndim), one, other), other, one))


def np_moveaxis(a: Array, source: int, destination: int) -> Array:
    source, destination = _axes((source, destination), a.ndim)
    rest = _drop(range(a.ndim), source)
    return primitive.transpose(a, (*rest[:destination], source, *rest[destination:]))


def np_expand_dims(a: Array, axis: Axis) -> Array:
    a = primitive.array(a)
    rank = a.ndim + len(_tuple(axis))
    return a[tuple(None if it in _axes(axis, rank) else slice(None) for it in range(rank))]


def np_squeeze(a: Array, axis: Axis = None) -> Array:
    if axis is None:
        axis = [it for it, n in enumerate(a.shape) if primitive.is_constant(n) and n == 1]
        for it, n in enumerate(a.shape):
            primitive.require(it in axis or n != 1, "an axis only happens to have length 1")
    axes = _axes(axis, a.ndim)
    for it in axes:
        assert a.shape[it] == 1, "an axis to squeeze does not have length 1"
    return a[tuple(0 if it in axes else slice(None) for it in range(a.ndim))]


def np_broadcast_to(a: Array, shape: Shape) -> Array:
    return primitive.copy_for_view(primitive.broadcast_to(a, shape), a)


def np_flip(a: Array, axis: Axis = None) -> Array:
    axes = _axes(axis, a.ndim)
    return a[tuple(slice(None, None, -1 if it in axes else 1) for it in range(a.ndim))]


def np_roll(a: Array, shift: Any, axis: Axis = None) -> Array:
    if axis is None:
        return np.roll(a.ravel(), shift, 0).reshape(a.shape)
    axes = _axes(axis, a.ndim)
    if len(_tuple(shift)) not in (1, len(axes)):
        raise NotImplementedError("more shifts than axes")
    for it, by in zip(axes, _tuple(shift) * (len(axes) // len(_tuple(shift)))):
        a = _rolled(a, it, int(by) % max(a.shape[it], 1))
    return a


def _rolled(a: Array, axis: int, shift: int) -> Array:
    n = a.shape[axis]
    return primitive.generate(
        a.shape, lambda at: a[_put(at, axis, primitive.wrap(at[axis] - shift, n))]
    )


def np_repeat(a: Array, repeats: int, axis: Axis = None) -> Array:
    if np.ndim(repeats) > 0:
        raise NotImplementedError("an array of repeats")
    a, axis = _flat_or_axis(a, axis)
    shape = _put(a.shape, axis, a.shape[axis] * repeats)
    return primitive.generate(shape, lambda at: a[_put(at, axis, at[axis] // repeats)])


def _flat_or_axis(a: Array, axis: Axis) -> Any:
    a = primitive.array(a)
    return (np.reshape(a, a.size), 0) if axis is None else (a, primitive.axis(axis, a.ndim))


def np_tile(a: Array, reps: Any) -> Array:
    a, reps = primitive.array(a), _tuple(reps)
    a = a[(None,) * (len(reps) - a.ndim)]
    shape = [n * count for n, count in zip(a.shape, (1,) * (a.ndim - len(reps)) + reps)]
    return primitive.generate(shape, lambda at: a[tuple(i % n for i, n in zip(at, a.shape))])


def np_take(a: Array, indices: Array, axis: Axis = None) -> Array:
    a, axis = _flat_or_axis(a, axis)
    indices = primitive.cast(indices, np.int64)
    key = primitive.wrap(indices, a.shape[axis]) if indices.ndim == 0 else indices
    return np.array(a[_on(axis, key)])


def np_take_along_axis(a: Array, indices: Array, axis: Axis = -1) -> Array:
    a, axis = _flat_or_axis(a, axis)
    return a[_put(np.ix_(*[np.arange(n) for n in a.shape]), axis, indices)]


def np_concatenate(arrays: Any, axis: Axis = 0) -> Array:
    parts = [_flat_or_axis(it, axis)[0] for it in arrays]
    axis = primitive.axis(axis or 0, parts[0].ndim)
    length = sum([it.shape[axis] for it in parts])
    joined = np.empty(_put(parts[0].shape, axis, length), primitive.result_type(*parts))
    start = 0
    for part in parts:
        assert _drop(part.shape, axis) == _drop(joined.shape, axis), "the arrays differ in shape"
        joined[_on(axis, slice(start, start + part.shape[axis]))] = part
        start += part.shape[axis]
    return joined


def np_stack(arrays: Any, axis: int = 0) -> Array:
    return np.concatenate([np.expand_dims(it, axis) for it in arrays], axis)


def np_hstack(arrays: Any) -> Array:
    parts = [np.atleast_1d(it) for it in arrays]
    return np.concatenate(parts, min(parts[0].ndim - 1, 1))


def np_vstack(arrays: Any) -> Array:
    return np.concatenate([primitive.array(it)[(None,) * (2 - np.ndim(it))] for it in arrays])


def np_append(a: Array, values: Array, axis: Axis = None) -> Array:
    return np.concatenate((a, values), axis)


def np_split(a: Array, sections: int, axis: int = 0) -> Any:
    axis, count = primitive.axis(axis, a.ndim), primitive.constant(sections)
    size = a.shape[axis] // count
    assert size * count == a.shape[axis], "the parts would differ in size"
    return [a[_on(axis, slice(it * size, (it + 1) * size))] for it in range(count)]


def np_pad(a: Array, pad_width: Any, mode: str = "constant", constant_values: Array = 0) -> Array:
    widths = [(_tuple(it) * 2)[:2] for it in _tuple(pad_width)]
    if np.isscalar(_tuple(pad_width)[0]):
        widths = [(widths[0][0], widths[-1][0])]
    widths = widths * (a.ndim // len(widths))
    for before, after in widths:
        assert before >= 0 and after >= 0, "a width is negative"
    shape = [before + n + after for n, (before, after) in zip(a.shape, widths)]
    if mode != "constant":
        axes = [(n, before) for n, (before, _) in zip(a.shape, widths)]
        return primitive.generate(
            shape, lambda at: a[tuple(_padded(i - by, n, mode) for i, (n, by) in zip(at, axes))]
        )
    if np.ndim(constant_values) > 0:
        raise NotImplementedError("several constant values")
    padded = primitive.stored(np.full(shape, constant_values, a.dtype))
    padded[tuple(slice(before, before + n) for n, (before, _) in zip(a.shape, widths))] = a
    return padded


def _padded(i: int, n: int, mode: str) -> int:
    if mode == "edge":
        return min(max(i, 0), n - 1)
    if mode == "wrap":
        return i % n
    if mode == "reflect":
        return n - 1 - abs(i % max(2 * n - 2, 1) - (n - 1))
    if mode == "symmetric":
        return min(i % (2 * n), 2 * n - 1 - i % (2 * n))
    raise NotImplementedError("this mode")
