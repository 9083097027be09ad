"""Corners of laziness, aliasing, joins and promotion. Parameters are in `driver.PARAMETERS`."""

import math

import numpy as np

ROUNDS = np.array([0x0000000000008082, 0x800000000000808A, 0x8000000080008001], dtype=np.uint64)


def table_of_64_bit_constants(uint64):
    return uint64[0, 0] ^ ROUNDS


def allocation_hoisted_over_early_return(x, n):
    if n < 100:
        return
    for i in range(n):
        t = np.zeros(n - 100)
        t[::2] = x[i]
        x[i] = t.sum()


def allocation_hoisted_out_of_its_guard(x, n, alpha):
    if alpha > 1e9:
        t = np.zeros((n * 10**7, n * 10**7))
        t[0, 0] = 1
        x[0] = t.sum()


def sentinel_below_uint64(uint64):
    best = -1
    for v in uint64[0]:
        if v > best:
            best = v
    return np.uint64(best) // np.uint64(2) + np.uint64(best == -1)


def sentinel_above_int64(k):
    best = 10**20
    for v in k:
        best = min(best, -abs(v) - 1)
    return float(best)


def sentinel_two_to_the_63(k):
    best = 2**63
    for v in k:
        if -abs(v) - 1 < best:
            best = -abs(v) - 1
    return float(best)


def comparison_with_two_to_the_64(uint64, count):
    return uint64 < 2**64, count < 2**64


def python_int_to_a_negative_power(x, n):
    for i in range(n):
        x[i] *= 2**-i


def list_changed_under_enumerate(x):
    items = [x[0], 1.0, 2.0]
    for i, it in enumerate(items):
        if i < 2:
            items[i + 1] = items[i + 1] + it
    return items[2]


def break_inside_with(x, y, n):
    r = 0.0
    for i in range(n):
        if x[i] > -1e9:
            r = x[i] + 5
        with np.errstate(all="ignore"):
            if y[i] > -1e9:
                break
        r = 0.0
    return r


def int32_or_python_int_is_weak_with_float32(single, index):
    offset = max(index[0] + 2**24 + 1, 0)
    return (single * 0 + offset) - 2**24


def clip_with_a_wide_bound(uint8, n):
    return np.clip(uint8, 0, n + 256)


def clip_with_a_wide_constant(uint8):
    return np.clip(uint8, -1, 300)


def ix_with_a_mask(cube, mask):
    return cube[np.ix_(mask, [0])].sum()


def histogram_of_nothing(x):
    return np.histogram(x[x > 1e9], 4)


def _step(x):
    x += 1
    return x[0]


def comprehension_over_a_recipe(x):
    return np.array([it + _step(x) for it in (x[0], x[0])])


def _fill(items, x):
    items.append(x * 2)
    for i in range(len(x)):
        if x[i] > 0:
            return
        x[i] = 1
    x[0] = 3


def list_keeps_an_array_of_a_block(x):
    items = []
    _fill(items, x)
    return items[0][::-1]


def step_wraps_in_an_array(k):
    top = np.arange(1) + np.iinfo(np.int64).max
    edge = top[0]
    return np.full(2, edge) + 1 > edge, (np.arange(1) + (2**63 - 1) + 1) > 0


def logaddexp_of_unsigned(uint32):
    return np.logaddexp(uint32 % 5, uint32 % 3)


def _relu(it):
    if it < 0:
        return 0.0
    return it


def append_after_an_early_return(x):
    items = []
    for scale in (1, 2):
        items.append(_relu(x[0] * scale))
    return np.array(items)


def copy_of_a_transpose(a):
    t = a.T.copy()
    t.ravel()[0] = 1
    return t


def ascontiguousarray(square):
    t = np.ascontiguousarray(square[:, ::-1][:, :1].repeat(2, 1).T)
    t += 1
    u = np.ascontiguousarray(np.stack([square, square]).T)
    return t, u


def continue_in_ndindex(a):
    for i, j in np.ndindex(a.shape):
        if a[i, j] < 0:
            continue
        a[i, j] = 0


def sum_of_rows(a, n):
    total = 0
    for i in range(n):
        total = total + a[i]
    return total


def builtin_sum_of_rows(a):
    return sum(a)


def methods(square):
    return square.trace(), square.diagonal()


def math_radians(alpha):
    return math.radians(alpha)


def int_of_uint64(uint64):
    return int(uint64[0, 0]) % 7


def lambda_default(x, flag):
    scale = 1.0
    if flag:
        scale = 2.0
    return (lambda it, by=scale: it * by)(x)


def return_of_a_buffer_swap(x, y, n):
    for _ in range(3):
        y[1:] = x[:-1]
        x, y = y, x


def loop_with_a_guard(x, n):
    for i in range(n):
        if x[i] > 1e9:
            continue
        if x[i] < 1e9:
            break
        raise ValueError("no")


TABLE = np.array([1.0, 2.0, 3.0])


def huge_sentinel_without_a_loop(k):
    return float(min(10**20, -abs(k[0]) - 1))


def huge_sentinel_of_python_ints(k):
    best = 10**20
    for v in k:
        best = min(best, -abs(int(v)) - 1)
    return float(best)


def results_returned_as_a_list(x, y):
    return [x + 1, y + 1]


def result_is_a_view_of_an_output(x):
    x += 1
    return x[::-1], x


def adopted_type_wraps_the_start(uint8):
    previous, total = 0, 0.0
    for v in uint8[0]:
        total += previous - 1
        previous = v
    return total


def adopted_float32_loses_the_start(single):
    best = 1e300
    for v in single:
        if v < -1e9:
            best = v
    return np.float64(best)


def best_of_uint8_is_refused(uint8):
    best = 0
    for v in uint8[0]:
        if v > best:
            best = v
    return np.int64(best) + 1, best / 2


def bool_or_int_counter(x, y):
    return np.int64((x[0] > -1e9 and 1) + (y[0] > -1e9))


def flag_adopts_numpy_bool(x):
    last, total = True, 0
    for v in x:
        total += last + last
        last = v > 0
    return np.int64(total)


def weak_scalar_too_wide(uint8, n):
    return np.minimum(uint8.astype(np.int64), n + 256), np.where(uint8 > n + 256, 1, 0)


def float32_arange(n):
    return np.arange(0, 100, 0.1, dtype=np.float32)


def arange_with_a_float_step_and_bools(n):
    return np.arange(n, dtype=np.float32) / 3, np.arange(1, n + 1, dtype=np.uint8) * 100


def linspace_of_int8(int8):
    return np.linspace(np.int8(-100), np.int8(100) + int8[0, 0] * 0, 5)


def linspace_to_infinity(alpha):
    return np.linspace(alpha, 3.0, 1), np.linspace(alpha, alpha, 3)


def var_of_one_with_ddof(x):
    return np.var(x[:1], ddof=1), np.mean(x[:0]), np.std(x, ddof=0.5)


def round_large(x):
    return np.round(x * 1e307, 2), np.round(x.astype(np.float32) * 1.2345, 2)


def round_of_bool(mask):
    return np.sign(mask.astype(np.int8))


def divide_accumulate(k):
    return np.divide.accumulate(abs(k) + 1)


def reduce_in_a_narrow_type(uint8):
    return (
        np.sum(uint8, dtype=np.uint8),
        np.add.reduce(uint8, 1, np.int16),
        np.cumsum(uint8[0], dtype=bool),
    )


def add_at_of_uint64(uint64):
    row = uint64[0] | np.uint64(2**60)
    np.add.at(row, [0, 0], 1)
    return row


def add_at_with_a_scalar_index(x, a):
    np.add.at(x, -1, 2.0)
    np.add.at(a, (0, [-1, -1]), 1.0)


def take_with_bools(x):
    return np.take(np.append(x, 1.0), [True, False])


def searchsorted_uint64(uint64):
    return np.searchsorted(np.sort(uint64[0]), 2**63 + 1)


def einsum_sums_in_its_own_type(int8, mask):
    return np.einsum("ij->i", int8), np.einsum("i,i", mask, mask), np.einsum("ij,->ij", int8, 3)


def dot_of_a_python_number(single):
    return np.dot(single, 0.1), np.outer(single, 0.1), np.append(single, 0.1)


def inner_of_a_number(x):
    return np.inner(x, x), np.vdot(x, x), np.cross(np.array([1, 2, 3]), np.array([4.0, 5, x[0]]))


def solve_with_integers(square, k, n):
    return np.linalg.solve(square + 50 * np.eye(n), k)


def pad_with_a_float_on_ints(k):
    return (
        np.pad(k, 2, constant_values=2.7),
        np.pad(k, (3, 4), "reflect"),
        np.pad(k, (3, 4), "symmetric"),
    )


def diag_of_a_computed_vector(x, index):
    return np.diag(x[index] * 2, -1), np.diag(np.full(3, x[0]))


def tile_of_a_table_row(x):
    return np.tile(x[::-1], (2, 1)), np.repeat(x[0], 3), np.roll(TABLE, -4)


def masked_store_of_a_missing_element(x):
    x[x > 1e9] = x[x > 1e9].sum()
    x[[0]] = 4


def select_guards_a_gather(x, k, n):
    total = 0.0
    for i in range(n):
        j = k[i] * 10**9
        total += (x[j] if 0 <= j < n else 0.0) * TABLE.sum()
        x[:] = x + (x[j] if 0 <= j < n else 0.0) * 0
    return total


def any_stops_early(x, n):
    return any(x[i] > -1e9 for i in range(3))


def builtin_any_of_a_guarded_generator(x, n):
    return all(i >= n or x[i] > -1e9 for i in range(3))


def module_array_through_a_join(x, flag):
    t = TABLE if flag else TABLE * 2
    return t + x[0]


def closure_sees_the_loop_variable(x, n):
    def at():
        return x[i]

    total = 0.0
    for i in range(n):  # noqa: B007 (`at` reads it)
        total += at()
    return total + at()


def shrinking_array_in_a_loop(x):
    rest = x.copy()
    while len(rest) > 1:
        rest = rest[1:] + rest[:-1]
    return rest[0]


def growing_array_in_a_loop(x, n):
    found = np.zeros(0)
    for i in range(n):
        before = len(found)
        if x[i] > 0:
            found = np.append(found, x[i] + before)
    return found.sum()


def filtered_twice(x, y):
    kept = x[x > -1e9]
    return (kept - kept[:1]).sum()


def slice_against_a_head(x, n):
    half = x[: (n + 1) // 2]
    return (x[::2] + half).sum()


def store_of_a_size_one_array(x, y):
    x[0:1] = y[:1] * 2
    x[-1:] += y.sum(keepdims=True)


def power_of_a_negative_base(x, k):
    return (-1) ** k[0].clip(0), (-1.0) ** k, x**-1, np.float64(0) ** -1


def complex_of_numpy(z, w):
    return abs(z[0]) ** 2, w * 2.0, w / 3, z.conj() @ z, np.angle(w), np.isnan(w), z.astype(bool)


def stale_shape_after_a_swap(x, v, n):
    p, r = x * 1, v * 1
    for _ in range(n):
        p, r = r + len(p), p * 2
    return p.sum(), r.sum()


def value_error_guard_in_a_helper(x, n):
    if n < 1 or len(x) != n:
        raise ValueError(f"bad {n}")
    assert x.ndim == 1 and x.dtype == np.float64
    return x + 1


def slice_bounds_in_order(x, k):
    def bump():
        k[0] += 1
        return 100

    k[0] = 0
    return x[k[0] : bump()].sum()


def short_circuit_reads_late(x):
    def bump():
        x[0] = 0
        return 5.0

    x[0] = 3
    return (x[0] and bump()), x[0] < bump() < 9


def chained_comparison_reads_late(x):
    def bump():
        x[0] = 100
        return 5.0

    x[0] = 3
    return 1 < x[0] < bump()


def list_operand_changes(x):
    items = [x[0]]

    def more():
        items.append(2.0)
        return [3.0]

    return np.array(items + more())


def slice_of_a_list_of_arrays(x):
    rows = [x * 1, x * 2]
    head = rows[:1]
    head[0] += 1
    return rows[0]


def tuple_of_recipes_is_shared(x):
    pair = (x * 2,) * 2
    pair[0][0] = 9
    return pair[1]


def identity_function_keeps_a_copy_apart(x):
    t = np.asarray(x * 2)
    u = np.asarray(t)
    u[0] = 7
    return t, np.real(t) + 0


def real_of_a_named_complex(z):
    t = z * 2
    part = t.real
    total = part.sum()
    t = t + 1
    return total, part


def out_of_a_method_result(x, y):
    np.multiply(x, y[::-1], out=y)
    np.cumsum(x[::-1], out=x)
    np.negative(x[:-1], out=x[1:])


def bincount_of_uint8(uint8):
    return np.bincount(uint8[0], minlength=256), np.argsort(-uint8[0], kind="stable")


def histogram_of_ints(k, single):
    return (
        np.histogram(k, 3)[0],
        np.histogram(single, 5, (-1, 2))[0],
        np.histogram(k, 2, weights=k)[0],
    )


def math_of_ints(k, count):
    return (
        math.floor(k[0] / 2),
        math.pow(2, count),
        math.gcd(k[0], 6),
        math.copysign(1, count),
        round(2.5),
    )


def shift_of_python_ints(count, n):
    return (1 << n) >> 1, -7 // 2 * count, -count % 5, count >> 70


def python_ints_of_both_signs_join_as_float(x):
    seed = 0x9E3779B97F4A7C15 if x[0] > -1e9 else 1
    return np.uint64(seed)


def int_of_uint64_in_a_loop(uint64):
    last = 0
    for v in uint64[0]:
        last = int(v | np.uint64(2**60 + 1))
    return np.uint64(last)


def array_of_a_join_is_allocated_ahead(x, n, alpha):
    if alpha > 1e9:
        t = np.zeros((n * 10**7, n * 10**7))
    x[0] = 1
    if alpha > 1e9:
        x[0] = t.sum()


def allocation_hoisted_over_a_raise_free_guard(x, n):
    if n < 3:
        return
    for _ in range(2):
        inner = x[1:-1] * 0
        flux = np.empty(n - 2)
        flux[::-1] = inner + x[2:]
        x[1:-1] = flux


def one_length_of_a_slice_with_a_step(x, y):
    return (x[::2] * y[:1]).sum(), (x[x > -1e9] * y[0:1]).sum()


def generators_of_any_length(x, y, n):
    dot = sum(x[i] * y[i] for i in range(n))
    return (
        dot,
        max(abs(it) for it in x),
        any(it > 2 for it in x),
        all(p <= r for p, r in zip(x, y, strict=True)),
    )


def double_buffer(x, y, count):
    for step in range(abs(count)):
        y[1:] = x[:-1] + step
        if y[-1] > 5:
            break
        x, y = y, x
    return x + 0


def least_squares(square, x, n):
    return np.linalg.lstsq(np.vstack((square + 50 * np.eye(n), x)), np.append(x, 1.0), rcond=None)[
        0
    ]


def lengths_that_happen_to_be_one(x, v, a):
    a[:, :2] = v[:2] * x[:1]
    return x[:2] * TABLE[:2] + v[:2]
