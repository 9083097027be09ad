"""Products, dense and sparse; solvers; Fourier transforms."""

from typing import Any

import primitive
from creation import _tuple
from primitive import Array, Axis, np
from reductions import _inexact, _squared_size
from shapes import _axes


def _sum_of_products(a: Array, b: Array, axis: Axis) -> Array:
    return primitive.reduce(a * b, "add", _tuple(axis))


def np_matmul(a: Array, b: Array) -> Array:
    if primitive.is_sparse(a):
        return sparse_dot(a, b)
    if primitive.is_sparse(b):
        return sparse_dot(b.T, a.T).T
    a, b = primitive.array(a), primitive.array(b)
    assert a.shape[-1] == b.shape[-min(b.ndim, 2)], "the inner sizes of a product differ"
    if b.ndim == 1:
        return _sum_of_products(a, b, -1)
    if a.ndim == 1:
        return _sum_of_products(a[:, None], b, -2)
    return _sum_of_products(a[..., None], b[..., None, :, :], -2)


def np_dot(a: Array, b: Array) -> Array:
    a, b = primitive.array(a), primitive.array(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return a @ b if b.ndim <= 2 else np.tensordot(a, b, (-1, -2))


def np_vdot(a: Array, b: Array) -> Array:
    return np.conj(np.ravel(a)) @ np.ravel(b)


def np_inner(a: Array, b: Array) -> Array:
    return np.tensordot(a, b, (-1, -1))


def np_outer(a: Array, b: Array) -> Array:
    return np.multiply.outer(np.reshape(a, np.size(a)), np.reshape(b, np.size(b)))


def np_tensordot(a: Array, b: Array, axes: Any = 2) -> Array:
    if np.isscalar(axes):
        axes = range(a.ndim - axes, a.ndim), range(axes)
    left, right = _axes(axes[0], a.ndim), _axes(axes[1], b.ndim)
    a = a.transpose([it for it in range(a.ndim) if it not in left] + list(left))
    b = b.transpose(list(right) + [it for it in range(b.ndim) if it not in right])
    free = a.ndim - len(left)
    assert a.shape[free:] == b.shape[: len(left)], "the inner sizes of a product differ"
    return _sum_of_products(a[(..., *(None,) * (b.ndim - len(left)))], b, range(free, a.ndim))


def np_einsum(subscripts: str, *operands: Array, optimize: Any = False) -> Array:
    return primitive.einsum(subscripts, *operands)


def np_cross(a: Array, b: Array) -> Array:
    primitive.require(a.shape[-1] == 3 and b.shape[-1] == 3, "the vectors are not of length 3")
    pairs = (1, 2), (2, 0), (0, 1)
    return np.stack([a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in pairs], -1)


def np_linalg_norm(x: Array, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Array:
    x = _inexact(x)
    is_vector = len(_axes(axis, x.ndim)) == 1
    if ord is None or ord == "fro" or (is_vector and ord == 2):
        return np.sqrt(np.sum(_squared_size(x), axis, keepdims=keepdims))
    if is_vector and ord == 1:
        return np.sum(np.abs(x), axis, keepdims=keepdims)
    if is_vector and ord == np.inf:
        return np.max(np.abs(x), axis, keepdims=keepdims)
    raise NotImplementedError("this order")


def _square_matrix(a: Array) -> Array:
    if a.ndim != 2:
        raise NotImplementedError("a stack of matrices")
    assert a.shape[0] == a.shape[1], "the matrix is not square"
    return _inexact(a)


def np_linalg_cholesky(a: Array) -> Array:
    lower = primitive.stored(np.tril(_square_matrix(a)))
    for i in range(len(a)):
        for j in range(i):
            lower[i, j] = (lower[i, j] - lower[i, :j] @ np.conj(lower[j, :j])) / lower[j, j]
        pivot = lower[i, i].real - np.sum(_squared_size(lower[i, :i]))
        assert pivot > 0, "the matrix is not positive definite"
        lower[i, i] = np.sqrt(pivot)
    return lower


def np_linalg_solve(a: Array, b: Array) -> Array:
    """Gaussian elimination with partial pivoting."""
    dtype, n = primitive.result_type(_square_matrix(a), _inexact(b)), len(a)
    if b.ndim > 2:
        raise NotImplementedError("a stack of matrices")
    assert len(b) == n, "the right side has another size than the matrix"
    upper, x = primitive.stored(a.astype(dtype)), primitive.stored(b.astype(dtype))
    for k in range(n):
        pivot = k + int(np.argmax(np.abs(upper[k:, k])))
        assert upper[pivot, k] != 0, "the matrix is singular"
        for rows in (upper, x):
            swapped = primitive.stored(rows[pivot].copy())
            rows[pivot] = rows[k]
            rows[k] = swapped
        for i in range(k + 1, n):
            factor = upper[i, k] / upper[k, k]
            upper[i, k + 1 :] -= factor * upper[k, k + 1 :]
            x[i] -= factor * x[k]
    for k in range(n - 1, -1, -1):
        x[k] = (x[k] - upper[k, k + 1 :] @ x[k + 1 :]) / upper[k, k]
    return x


def np_linalg_inv(a: Array) -> Array:
    return np.linalg.solve(a, np.eye(len(a), dtype=_inexact(a).dtype))


def np_linalg_lstsq(a: Array, b: Array, rcond: None = None) -> Any:
    """By Gram-Schmidt. Of NumPy's four results, only the solution can be used."""
    if rcond is not None or b.ndim != 1:
        raise NotImplementedError("a cut-off, or several right sides,")
    assert len(b) == len(a), "the right side has another size than the matrix"
    columns = primitive.stored(_inexact(np.vstack((a.T, b))))
    n = a.shape[1]
    upper, x = np.empty((n, n + 1), columns.dtype), np.empty(n, columns.dtype)
    least = np.finfo(columns.dtype).eps * max(a.shape) * np.linalg.norm(a)
    for k in range(n):
        length = np.linalg.norm(columns[k])
        primitive.require(length > least, "the columns are not independent")
        columns[k] /= length
        upper[k, k] = length
        for j in range(k + 1, n + 1):
            upper[k, j] = np.conj(columns[k]) @ columns[j]
            columns[j] -= upper[k, j] * columns[k]
    for k in range(n - 1, -1, -1):
        x[k] = (upper[k, n] - upper[k, k + 1 : n] @ x[k + 1 :]) / upper[k, k]
    return x, *[primitive.refused("a result of `np.linalg.lstsq` other than the first")] * 3


def scipy_sparse_issparse(a: Any) -> bool:
    return primitive.is_sparse(a)


def sparse_transpose(a: Any) -> Any:
    layout, shape, data, major, minor = a
    if layout == "coo":
        return primitive.sparse(layout, shape[::-1], data, minor, major)
    return primitive.sparse("csr" if layout == "csc" else "csc", shape[::-1], data, major, minor)


def _each_entry(a: Any, visit: Any) -> None:
    layout, shape, data, major, minor = a
    if layout == "coo":
        for entry in range(len(data)):
            visit(major[entry], minor[entry], data[entry])
        return
    for i in range(shape[0] if layout == "csr" else shape[1]):
        for entry in range(major[i], major[i + 1]):
            visit(*((i, minor[entry]) if layout == "csr" else (minor[entry], i)), data[entry])


def sparse_dot(a: Any, b: Array) -> Array:
    if primitive.is_sparse(b):
        raise NotImplementedError("a product of two sparse matrices")
    assert a.shape[1] == len(b), "the inner sizes of a product differ"
    b = primitive.stored(b)
    product = primitive.stored(np.zeros((a.shape[0], *b.shape[1:]), np.result_type(a.dtype, b)))

    def add(row: int, column: int, value: Array) -> None:
        product[row] += value * b[column]

    _each_entry(a, add)
    return product


def sparse_toarray(a: Any) -> Array:
    dense = primitive.stored(np.zeros(a.shape, a.dtype))

    def add(row: int, column: int, value: Array) -> None:
        dense[row, column] += value

    _each_entry(a, add)
    return dense


def _transform(a: Array, axes: Axis, sign: int) -> Array:
    result = primitive.stored(a.astype(primitive.result_type(_inexact(a), 1j)))
    for axis in _axes(axes, a.ndim):
        lines = np.moveaxis(result, axis, -1)
        n = lines.shape[-1]
        roots = primitive.stored(np.exp(sign * 2j * np.pi * np.arange(n) / n))
        spare = np.empty(n, result.dtype)
        for at in np.ndindex(lines.shape[:-1]):
            _stockham(lines[at], spare, roots)
        if sign > 0:
            result /= n
    return result


def _stockham(line: Array, spare: Array, roots: Array) -> None:
    """Each pass joins transforms of length `done` by the smallest factor that is left."""
    n, done, radix = len(line), 1, 2
    while done < n:
        while n // done % radix != 0:
            radix += 1
        rest = n // (done * radix)
        for k in range(done * radix):
            source = k % done * radix * rest
            for j in range(rest):
                total = line[source + j]
                for r in range(1, radix):
                    total += roots[k * r * rest % n] * line[source + r * rest + j]
                spare[k * rest + j] = total
        line[:] = spare
        done *= radix


def np_fft_fft(a: Array, *, axis: int = -1) -> Array:
    return _transform(a, axis, -1)


def np_fft_ifft(a: Array, *, axis: int = -1) -> Array:
    return _transform(a, axis, 1)


def np_fft_fft2(a: Array, *, axes: Axis = (-2, -1)) -> Array:
    return _transform(a, axes, -1)


def np_fft_ifft2(a: Array, *, axes: Axis = (-2, -1)) -> Array:
    return _transform(a, axes, 1)


def np_fft_fftn(a: Array, *, axes: Axis = None) -> Array:
    return _transform(a, axes, -1)


def np_fft_ifftn(a: Array, *, axes: Axis = None) -> Array:
    return _transform(a, axes, 1)


def np_fft_fftfreq(n: int, d: float = 1.0) -> Array:
    i = np.arange(n)
    return np.where(i < (n + 1) // 2, i, i - n) * (1.0 / (n * d))
