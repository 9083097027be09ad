"""What Python and NumPy 2 mean. Parameters are declared in `driver.PARAMETERS`."""

import math

import numpy as np

SCALE = 2.5
WEIGHTS = np.array([1.0, -2.0, 0.5])


def broadcasting(a, x, v, cube):
    return a + v, x[:, None] * v, cube * a[..., None] - WEIGHTS, a - a[:1], a / SCALE


def views_follow_their_array(a):
    row, column = a[0], a.T[-1]
    a += 1
    row *= 2
    return row + 0, column + 0


def values_do_not_follow_their_operands(x):
    doubled, first = x * 2, x[0]
    x[:] = 7
    return doubled, first


def writes_through_a_reshaped_view(a, cube):
    a.reshape(-1)[::2] = 0
    cube.reshape(-1, 3)[:, 1] += 1


def overlapping_slices(x, y, k, square):
    x[1:] = x[:-1]
    y[:] = y[::-1]
    k[1:] += k[:-1]
    square += square.T


def a_row_is_read_before_it_is_overwritten(a, x):
    a -= a[0]
    x /= x[0] + 10


def negative_indices_and_steps(x, a, index, count, n):
    return x[-1], x[index[0]], x[index], a[::-1, ::-2], x[count % n - n], x[-1::-2]


def slice_bounds_are_clamped(x, count):
    return x[-100:100], x[3:1].sum(), x[count:].sum(), x[:count].sum(), x[count::-1].sum()


def floor_division(k, q, x, y, count):
    return k // q, k % q, x // y, x % y, count // 4, count % -4, k // -3


def integers_wrap_around(int8, uint16, int32, int64, uint64):
    return (
        int8 * int8 // 3,
        uint16 * uint16 > 9,
        int32 + 1 > int32,
        int64 + 1 > int64,
        int64 // -1,
        abs(int32) >= 0,
        uint64 * 3 // 7,
    )


def unsigned_values(uint8, uint32, uint64, int64):
    return uint8 > 100, uint32 / 2, uint64 * 1.0, uint64 > int64, uint32 >> 3, uint64.max()


def shifts(int8, uint32, int64, count):
    return int8 << 7, uint32 >> uint32, int64 << int64, int64 >> 64, 1 << (count + 40)


def promotion(int8, uint8, int16, int32, uint64, single, w, mask):
    return (
        (int8 + uint8).dtype == np.int16,
        (int8 + uint64).dtype == np.float64,
        (int16[:, 0] * single).dtype == np.float32,
        (int32[:, 0] * single).dtype == np.float64,
        (w * single).dtype == np.complex64,
        int8 + uint8,
        mask + mask,
        mask**2 * 100 + 100,
        int8.sum(),
    )


def python_numbers_are_weak(int8, single, alpha):
    return int8 + 100, (single * 0.1).astype(float), single * np.float64(0.1), single * alpha


def nan_in_minimum_and_maximum(float64, float32):
    return (
        np.minimum(float64, float32),
        np.maximum(float64, 0),
        float64.max(axis=1),
        float32.min(axis=0),
        float64.argmax(axis=1),
        float64.argmin(),
    )


def nan_in_pythons_min_and_max(float64, n, m):
    for i in range(n):
        for j in range(1, m):
            float64[i, j - 1] = max(float64[i, j - 1], min(float64[i, j], 1.0))


def complex_numbers(z, w, x):
    return z * w, z / (w + 9), abs(z), z.conj() * x, z.real - w.imag, z**2, np.exp(1j * x), z == w


def masks(x, y, a, mask):
    total = x[mask].sum()
    x[x < 0] = 0
    y[mask] += x[mask]
    a[mask] = 1
    return total


def repeated_indices_are_written_once(x, y, index):
    x[index] += 1
    y[index] = x


def a_condition_guards_a_read(x, n):
    i = 0
    while i < n and x[i] < 3:
        i += 1
    return i, x[n + 10**9] if n < 0 else 0.0


def loops_in_either_direction(x, count, n):
    step = 2 if count > 0 else -2
    total = 0
    for i in range(0 if count > 0 else n - 1, n if count > 0 else -1, step):
        total = total * 2 + x[i]
    return total * 1.0


def a_counter_outlives_its_loop(x, n):
    for i in range(n):
        if x[i] > 1:
            break
        if x[i] < 0:
            continue
        x[i] += 1
    return i


def bounds_are_worked_out_once(k, n):
    total = 0
    for i in range(k[0]):
        k[0] -= 1
        n += 1
        total += i
    return total, n


def swaps(x, y, k, m):
    old, new = x.copy(), y.copy()
    for _ in range(m):
        new[1:] = old[:-1] + 1
        old, new = new, old
    k[0], k[-1] = k[-1], k[0]
    return old, new


def an_array_that_grows(x, m):
    grown = x[:1].copy()
    for i in range(m):
        grown = np.concatenate((grown, grown[-1:] + i))
    return grown.sum(), len(grown)


def _position(values, limit=0.0, *, missing=-1):
    for at, value in enumerate(values):
        if value > limit:
            return at
    return missing


def early_returns(a, x):
    return _position(x), _position(a[0], 2, missing=-7), _position(a[:, -1], limit=100)


def tuples_and_shapes_are_known(cube):
    *outer, last = cube.shape
    shape = tuple(extent + 1 for extent in outer) + (last,)
    padded = np.zeros(shape, dtype=cube.dtype)
    padded[tuple(slice(1, None) for _ in outer)] = cube
    return padded, cube.ndim if isinstance(last, (int, np.integer)) else 0


def scalar_arguments(x, alpha, count, flag):
    alpha *= 2
    return x * alpha if flag else x + count, count / 4, int(alpha), math.floor(alpha)


def awkward_names(x, n):
    double, X, _x, α, sqrt, merge = x[0], x[-1], x.sum(), x.max(), x.min(), 0.0
    for end in range(n):
        double, X, _x, α, sqrt = X, _x, α, sqrt, np.sqrt(abs(double))
        merge += end if X > 0 else 1.0
    return double, X, _x, α, sqrt, merge


def awkward_text(x):
    """It's */ not /* code ??/ \\"""
    assert x[0] < 100, 'a "quote", it\'s /* %s \\ ??/\n#error \\'
    return x + 1


def extreme_constants(x, k):
    return x * 5e-324 > 0, x + np.inf, x * np.nan, k * 0 + (-(2**63)), x * 1e308 * 10
