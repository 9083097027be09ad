"""Each function of the subset. Parameters are declared in `driver.PARAMETERS`."""

import cmath
import math

import numpy as np


def arithmetic(x, y, k):
    sums = np.add(x, y), np.subtract(x, k), np.negative(x), np.positive(k), np.square(x + y)
    products = np.multiply(x, y), np.divide(x, y), np.true_divide(k, 2), np.reciprocal(x)
    rests = np.floor_divide(x, y), np.remainder(k, 3), np.mod(x, -2), np.fmod(x, y)
    return *sums, *products, *rests


def powers(x, k, single, z):
    return np.power(x, k), np.pow(k, 3), k ** (k & 3), abs(single) ** 1.5, 2.0**x, z**0.5, z**k


def magnitudes(x, y, k, z):
    return np.abs(k), np.absolute(z), np.fabs(x), np.sign(x), np.copysign(x, y), np.hypot(x, y)


def rounding(float64, single):
    down, up, near = np.floor(float64), np.ceil(float64), np.rint(float64 * 2)
    return down, up, near, np.trunc(single), np.fix(single), np.round(single), np.around(single, 1)


def exponentials(x, y, single):
    return np.exp(x), np.exp2(x), np.expm1(single), np.sqrt(x), np.cbrt(x), np.logaddexp(x, y)


def logarithms(x, single, k):
    return np.log(x), np.log2(single), np.log10(k), np.log1p(x)


def angles(x, y, single):
    inverses = np.arcsin(x), np.arccos(single), np.arctan(x), np.arctan2(x, y)
    return np.sin(x), np.cos(single), np.tan(x), *inverses, np.radians(x), np.degrees(x)


def hyperbolic(x, single):
    return np.sinh(x), np.cosh(x), np.tanh(single), np.arcsinh(x), np.arccosh(x), np.arctanh(x)


def complex_functions(z, w):
    parts = np.real(z), np.imag(w), np.angle(z), np.conj(z), np.conjugate(w)
    waves = np.sin(z), np.cos(w), np.tan(z), np.sinh(w), np.cosh(z), np.tanh(z)
    return *parts, *waves, np.sqrt(z), np.exp(w), np.log(z + 0.125)


def bits(k, q):
    shifted = np.left_shift(k, q), np.right_shift(k, q)
    return np.bitwise_and(k, q), np.bitwise_or(k, q), np.bitwise_xor(k, q), np.invert(k), *shifted


def logic(x, mask):
    either = np.logical_or(x, mask), np.logical_xor(x, mask)
    return np.logical_and(x, mask), *either, np.logical_not(x), ~mask


def comparisons(x, k):
    order = np.less(x, k), np.less_equal(x, k), np.greater(x, k), np.greater_equal(x, k)
    return *order, np.equal(x, k), np.not_equal(x, k)


def special_values(float64, float32):
    tests = np.isnan(float64), np.isinf(float32), np.isfinite(float64)
    return *tests, np.fmin(float64, float32), np.fmax(float32, 0), np.sign(float64)


def choosing(x, y, k):
    clipped = np.clip(x, -1, y), k.clip(0), np.clip(k, None, 2.5)
    return np.where(x > y, x, k), np.minimum(x, k), np.maximum(k, 0), *clipped


def writing_to_out(x, y, a):
    np.add(x, y, out=x)
    np.sum(a, axis=1, out=y)
    np.copyto(a[0], 2)
    a[-1].fill(3)


def limits(x, k):
    reals = np.finfo(x.dtype).eps, np.finfo(np.float32).max, np.finfo(float).tiny * 2.0**1000
    return *reals, np.iinfo(k.dtype).min, np.result_type(k, np.float32) == np.dtype("float64")


def conversions(x, k):
    same = np.asarray(x), np.copy(k), np.ascontiguousarray(x[::-1]), np.atleast_1d(k[0].item())
    return *same, x.astype(np.int8), k.astype(bool), np.array([[x[0], 1], [k[0], 2]])


def filled(a, n):
    blank, other, third = np.empty(n), np.empty_like(a), np.ndarray((n, 2), dtype=np.int32)
    blank[:], other[:], third[:] = 1, 2, 3
    alike = np.zeros_like(a), np.ones_like(a, dtype=int), np.full_like(a, 2.5)
    return blank, other, third, np.zeros((n, 2)), np.ones(n, np.uint8), np.full(n, 7), *alike


def ranges(n, m):
    spaced = np.linspace(0, 1, n), np.linspace(-1, m, 4, endpoint=False)
    return np.arange(n), np.arange(n, 0, -2), np.arange(0.0, 1.0, 0.25), *spaced


def diagonals(a, x, n, m):
    units = np.eye(n, m, 1), np.identity(n)
    return *units, np.triu(a, 1), np.tril(a), np.diag(x), np.diag(a), np.diagonal(a), np.trace(a)


def grids(a, x, v, index, n, m):
    for i, j in np.ndindex(n, m):
        a[i, j] += i * j
    rows, columns = np.ogrid[:n, :m]
    return *np.meshgrid(x, v), np.mgrid[:n, 1:3], rows + columns, a[np.ix_(index, np.arange(m))]


def shapes(cube):
    facts = np.shape(cube)[1], np.ndim(cube), np.size(cube), np.isscalar(cube)
    return *facts, np.reshape(cube, (3, -1)), np.ravel(cube[..., 0].T), cube[..., 1].flatten("F")


def axes(cube, a):
    moved = np.transpose(cube, (2, 0, 1)), np.swapaxes(cube, 0, 2), np.moveaxis(cube, 0, -1)
    return *moved, np.expand_dims(a, 1), np.squeeze(a[:1], 0), np.broadcast_to(a[0], a.shape)


def rearranging(a, x):
    rolled = np.roll(a, 2), np.roll(a, (1, -9), axis=(0, 1))
    return np.flip(a), np.flip(a, 1), *rolled, np.repeat(x, 3), np.tile(a, (2, 1))


def taking(a, x, index):
    best = np.argmax(a, axis=1, keepdims=True)
    return np.take(x, index), a.take(index, axis=0), np.take_along_axis(a, best, 1)


def joining(a, x, v, k):
    stacked = np.stack((x, k), axis=1), np.hstack((x, v)), np.vstack((a, v))
    return np.concatenate((a, a), axis=1), *stacked, np.append(x, 1), *np.split(np.tile(x, 2), 2)


def padding(a, x):
    modes = [np.pad(x, 3, mode) for mode in ("edge", "wrap", "reflect", "symmetric")]
    return np.pad(a, ((1, 0), (2, 2)), constant_values=-1), *modes


def sums_and_products(cube, k, mask):
    totals = np.sum(cube, axis=(0, 2), keepdims=True), np.sum(k, dtype=np.int8), mask.sum()
    return *totals, np.prod(k), np.cumsum(cube, axis=1), np.cumprod(k), np.diff(cube, axis=0)


def extremes(cube):
    values = np.min(cube), np.max(cube, axis=1), np.amin(cube, (0, 1)), np.amax(cube, -1)
    return *values, np.argmin(cube, axis=0), np.argmax(cube)


def counting(a):
    return np.all(a, axis=0), np.any(a > 2), np.count_nonzero(a, axis=1)


def moments(a, k, z):
    return np.mean(a, axis=0), k.mean(), np.var(a, axis=1, keepdims=True), np.std(a), np.var(z)


def methods_of_ufuncs(a, x, y, index):
    np.add.at(x, index, y)
    np.maximum.at(y, index, 1)
    return np.add.reduce(a), np.maximum.accumulate(a, 1), np.subtract.outer(x, y)


def products(a, b, x, v, z, cube):
    vectors = np.vdot(z, z + 1), np.inner(x, x), np.outer(x, v), np.cross(cube, cube[::-1])
    return a @ b, x @ a, np.dot(a, v), np.matmul(a, cube), *vectors


def contractions(a, b, square, cube):
    summed = np.einsum("ij,jk->ik", a, b), np.einsum("ii", square), np.einsum("ijk,ji", cube, b)
    return np.tensordot(a, cube, 2), np.tensordot(b, cube, (1, 0)), *summed


def norms(a, x, z):
    orders = np.linalg.norm(x, 1), np.linalg.norm(x, np.inf)
    return np.linalg.norm(a), np.linalg.norm(a, axis=0), np.linalg.norm(z), *orders


def solvers(square, x, n):
    definite = square @ square.T + 30 * np.eye(n)
    return np.linalg.cholesky(definite), np.linalg.solve(definite[::-1], x), np.linalg.inv(definite)


def least_squares(a, x, v, m):
    tall = np.vstack((a, 8 * np.eye(m)))
    return np.linalg.lstsq(tall, np.hstack((x, v)), rcond=None)[0]


def fourier(z, a, n):
    lines = np.fft.fft(z), np.fft.ifft(a, axis=0), np.fft.fftfreq(n, 0.5)
    return *lines, np.fft.ifft2(np.fft.fft2(a)), np.fft.ifftn(np.fft.fftn(a, axes=(1,)))


def places(a, x):
    rows, columns = np.nonzero(a)
    return (rows * columns).sum(), np.flatnonzero(x).sum(), len(np.where(x > 0)[0])


def sorting(float64, x, y):
    x.sort()
    found = np.searchsorted(x, y), np.searchsorted(x, 1.0, side="right")
    return np.sort(float64, axis=0), np.argsort(float64, kind="stable"), *found


def histograms(x, k):
    counted = np.bincount(k + 6, minlength=14), np.bincount(k + 6, x, 14)
    return *counted, *np.histogram(x, 4), np.histogram(x, 3, (-1, 2), weights=x)[0]


def built_in_numbers(alpha, count):
    kinds = int(alpha), float(count), bool(count), complex(alpha, count)
    return *kinds, abs(count), round(alpha), *divmod(count, 4), pow(alpha, 2), max(count, 0, -1)


def built_in_sequences(x, k):
    total = 0.0
    for at, (first, second) in enumerate(zip(x, reversed(k)), 1):  # noqa: B905
        total += at * first * second
    return total, sum(x), min(x), max(k), any(x > 3), all(k), len(list(range(3)))


def the_math_module(alpha, count):
    rounded = math.floor(alpha), math.ceil(alpha), math.trunc(alpha), math.gcd(count, 12)
    special = math.erf(alpha), math.erfc(alpha), math.gamma(alpha + 4), math.lgamma(alpha + 4)
    tests = math.isnan(alpha), math.isinf(alpha), math.isfinite(alpha)
    others = math.atan2(alpha, count), math.sqrt(count + 6), math.prod((count, 3))
    return *rounded, *special, *tests, *others, cmath.exp(1j * math.pi * alpha)
