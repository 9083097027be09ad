"""Makes arrays and converts them."""

from typing import Any

import primitive
from primitive import Array, Shape, Type, np


def np_dtype(dtype: Any) -> Type:
    return primitive.dtype(dtype)


def np_finfo(dtype: Type) -> Type:
    return primitive.dtype(dtype)


def np_iinfo(dtype: Type) -> Type:
    return primitive.dtype(dtype)


def np_result_type(*values: Any) -> Type:
    return primitive.result_type(*values)


def np_array(a: Any, dtype: Type = None) -> Array:
    if dtype is None:
        a = primitive.array(a)
    return primitive.cast(a, a.dtype if dtype is None else dtype)


def np_copy(a: Array) -> Array:
    return np.array(a)


def array_copy(a: Array) -> Array:
    return primitive.by_rows(a)


def np_asarray(a: Any, dtype: Type = None) -> Array:
    is_ready = dtype is None or (isinstance(a, np.ndarray) and a.dtype == dtype)
    return primitive.array(a) if is_ready else primitive.cast(a, dtype)


def np_ascontiguousarray(a: Any, dtype: Type = None) -> Array:
    return primitive.contiguous(np.atleast_1d(np.asarray(a, dtype)))


def array_astype(a: Array, dtype: Type, copy: bool = True) -> Array:
    return np.array(a, dtype) if copy else np.asarray(a, dtype)


def array_item(a: Array) -> Any:
    kind = a.dtype.kind
    if kind in "iu":
        return int(a)
    return bool(a) if kind == "b" else float(a) if kind == "f" else complex(a)


def array_fill(a: Array, value: Array) -> None:
    a[...] = value


def np_copyto(a: Array, value: Array) -> None:
    a[...] = value


def _tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, (tuple, list, range, np.ndarray)) else (value,)


def np_empty(shape: Shape, dtype: Type = None, order: str = "C") -> Array:
    if order == "F":
        return primitive.empty(_tuple(shape)[::-1], dtype).T
    return primitive.empty(shape, dtype)


def np_ndarray(shape: Shape, dtype: Type = None, *, order: str = "C") -> Array:
    return np.empty(shape, dtype, order)


def np_full(shape: Shape, fill_value: Array, dtype: Type = None, order: str = "C") -> Array:
    value = np.array(fill_value, dtype)
    if order == "F":
        full = np.empty(shape, value.dtype, order)
        full[...] = value
        return full
    return primitive.broadcast_to(value, shape)


def np_zeros(shape: Shape, dtype: Type = None, order: str = "C") -> Array:
    return np.full(shape, 0, primitive.dtype(dtype), order)


def np_ones(shape: Shape, dtype: Type = None, order: str = "C") -> Array:
    return np.full(shape, 1, primitive.dtype(dtype), order)


def np_empty_like(a: Array, dtype: Type = None) -> Array:
    return primitive.like(np.empty(a.shape, a.dtype if dtype is None else dtype), a)


def np_full_like(a: Array, fill_value: Array, dtype: Type = None) -> Array:
    return primitive.like(np.full(a.shape, fill_value, a.dtype if dtype is None else dtype), a)


def np_zeros_like(a: Array, dtype: Type = None) -> Array:
    return np.full_like(a, 0, dtype)


def np_ones_like(a: Array, dtype: Type = None) -> Array:
    return np.full_like(a, 1, dtype)


def np_arange(start: Array, stop: Array = None, step: Array = 1, dtype: Type = None) -> Array:
    if stop is None:
        start, stop = 0, start
    if primitive.result_type(start, stop, step).kind != "f":
        return np.array(range(start, stop, step), dtype)
    if dtype is not None and primitive.dtype(dtype).kind != "f":
        raise NotImplementedError("a range of floats as integers")
    count = max(int(np.ceil((stop - start) / step)), 0)
    # NumPy takes the step from the first two elements.
    step = (float(start) + step) - start
    return np.array(_steps(start, np.arange(count), step), dtype)


def _steps(start: Array, count: Array, step: Array) -> Array:
    """`copysign` keeps compilers from fusing the two, after which a grid could miss 0."""
    way = count * step
    return start + (way if way.dtype.kind == "c" else np.copysign(way, step))


def np_linspace(
    start: float, stop: float, num: int = 50, endpoint: bool = True, *, dtype: Type = None
) -> Array:
    if np.ndim(start) + np.ndim(stop) > 0 or primitive.dtype(dtype).kind not in "fc":
        raise NotImplementedError("arrays as ends, or an integer type,")
    i = np.arange(num)
    natural = primitive.result_type(start, stop, 1.0)
    start, stop = primitive.cast(start, natural), primitive.cast(stop, natural)
    step = (stop - start) / max(num - 1 if endpoint else num, 1)
    points = np.where((i == num - 1) & (endpoint and num > 1), stop, _steps(start, i, step))
    return points.astype(natural if dtype is None else dtype)


def np_eye(N: int, M: Any = None, k: int = 0, dtype: Type = None) -> Array:
    diagonal = primitive.generate((N, N if M is None else M), lambda at: at[0] + k == at[1])
    return primitive.cast(diagonal, dtype)


def np_identity(n: int, dtype: Type = None) -> Array:
    return np.eye(n, dtype=dtype)


def np_triu(a: Array, k: int = 0) -> Array:
    is_kept = np.arange(a.shape[-1]) >= np.arange(a.shape[-2])[:, None] + k
    return np.where(is_kept, a, a.dtype.type(0))


def np_tril(a: Array, k: int = 0) -> Array:
    is_kept = np.arange(a.shape[-1]) <= np.arange(a.shape[-2])[:, None] + k
    return np.where(is_kept, a, a.dtype.type(0))


def np_diagonal(a: Array, offset: int = 0) -> Array:
    if a.ndim != 2:
        raise NotImplementedError("an array that is no matrix")
    a = a[max(-offset, 0) :, max(offset, 0) :]
    size = min(a.shape)
    return primitive.einsum("ii->i", a[:size, :size])


def np_diag(a: Array, k: int = 0) -> Array:
    if a.ndim != 1:
        return np.diagonal(a, k)
    size, zero = len(a) + abs(k), a.dtype.type(0)
    return primitive.generate((size, size), lambda at: a[min(at)] if at[0] + k == at[1] else zero)


def np_ndindex(*shape: Any) -> Any:
    return primitive.positions(shape[0] if len(shape) == 1 else shape)


def np_ix_(*indices: Array) -> Any:
    vectors = [primitive.array(it) for it in indices]
    return _crossed([np.flatnonzero(it) if it.dtype == bool else it for it in vectors])


def _crossed(vectors: Any) -> Any:
    return tuple(_along(primitive.array(it), axis, len(vectors)) for axis, it in enumerate(vectors))


def _along(vector: Array, axis: int, rank: int) -> Array:
    return vector[(None,) * axis + (slice(None),) + (None,) * (rank - axis - 1)]


def np_meshgrid(*vectors: Array, indexing: str = "xy") -> Any:
    grids = _crossed(vectors)
    shape = primitive.broadcast_shapes(*grids)
    grids = tuple(primitive.broadcast_to(it, shape) for it in grids)
    if indexing == "xy" and len(grids) > 1:
        return tuple(np.swapaxes(it, 0, 1) for it in grids)
    return grids


def _grid(slices: Any, is_open: bool) -> Any:
    if any(primitive.result_type(*[it or 0 for it in part]).kind != "i" for part in slices):
        raise NotImplementedError("a grid of anything but integers")
    vectors = [np.arange(start or 0, stop, step or 1) for start, stop, step in slices]
    return np.ix_(*vectors) if is_open else np.stack(np.meshgrid(*vectors, indexing="ij"))
