"""Element-wise functions that are made of those in the table of ufuncs."""

import primitive
from primitive import Array, Type, np


def np_where(condition: Array, x: Array = None, y: Array = None) -> Array:
    return np.nonzero(condition) if x is None else primitive.where(condition, x, y)


def np_clip(
    a: Array, a_min: Array = None, a_max: Array = None, *, min: Array = None, max: Array = None
) -> Array:
    a = np.array(a)
    for bound, limit in (
        (a_min, np.maximum),
        (min, np.maximum),
        (a_max, np.minimum),
        (max, np.minimum),
    ):
        a = a if bound is None else limit(a, _within(bound, a.dtype))
    return a


def _within(bound: Array, dtype: Type) -> Array:
    """A Python integer beyond an integer type bounds nothing."""
    if not isinstance(bound, int) or dtype.kind not in "iu" or dtype == np.int64:
        return bound
    bound = max(bound, np.iinfo(dtype).min)
    return bound if dtype == np.uint64 else min(bound, np.iinfo(dtype).max)


def np_sign(x: Array) -> Array:
    x = primitive.array(x)
    if x.dtype.kind == "u":
        return np.minimum(x, 1)
    return np.where(np.isnan(x), x, (x > 0).astype(x.dtype) - (x < 0))


def np_round(a: Array, decimals: int = 0) -> Array:
    a, decimals = primitive.array(a), primitive.constant(decimals)
    if decimals < 0:
        raise NotImplementedError("a negative number of decimals")
    if a.dtype.kind in "iu":
        return a.copy()
    return np.rint(a) if decimals == 0 else np.rint(a * 10.0**decimals) / 10.0**decimals


def np_around(a: Array, decimals: int = 0) -> Array:
    return np.round(a, decimals)


def array_conj(z: Array) -> Array:
    return np.conj(z) if z.dtype.kind == "c" else z


def array_conjugate(z: Array) -> Array:
    return array_conj(z)


def np_real(x: Array) -> Array:
    return x.real


def np_imag(x: Array) -> Array:
    return x.imag


def np_angle(z: Array) -> Array:
    z = np.array(z)
    return np.arctan2(z.imag, z.real)


def np_isinf(x: Array) -> Array:
    x = np.array(x)
    return (np.abs(x.real) == np.inf) | (np.abs(x.imag) == np.inf)


def np_isfinite(x: Array) -> Array:
    x = np.array(x)
    return (np.abs(x.real) < np.inf) & (np.abs(x.imag) < np.inf)


def np_reciprocal(x: Array) -> Array:
    if primitive.array(x).dtype.kind not in "fc":
        raise NotImplementedError("the reciprocal of an integer")
    return np.divide(1, x)


def _as_real(x: Array) -> Array:
    """In the type that a function of real numbers works in."""
    return primitive.cast(x, np.fabs(primitive.array(x).dtype.type(0)).dtype)


def np_radians(x: Array) -> Array:
    return _as_real(x) * (np.pi / 180)


def np_degrees(x: Array) -> Array:
    return _as_real(x) * (180 / np.pi)


def np_logaddexp(x: Array, y: Array) -> Array:
    real = _as_real(primitive.result_type(x, y).type(0)).dtype
    x, y = primitive.cast(x, real), primitive.cast(y, real)
    gap = np.where(np.equal(x, y), 0, -np.fabs(np.subtract(x, y)))
    return np.maximum(x, y) + np.log1p(np.exp(gap))


def scipy_special_expit(x: Array) -> Array:
    return 1 / (1 + np.exp(-_as_real(x)))
