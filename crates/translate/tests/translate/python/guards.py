"""Keep a generated program to what has one right answer.

While a program is tried, these stand around its expressions and give their first argument back.
They are taken out before it is translated.
"""

import numpy as np


def kind(value):
    return np.asarray(value).dtype.kind


def is_short(value):
    """Whether sums of products of such numbers are exact in `float32`, in any order."""
    parts = np.array([np.real(value), np.imag(value)], float)
    parts = parts[np.isfinite(parts)]
    return (abs(parts) <= 32).all() and (parts * 16 % 1 == 0).all()


def ok(value):
    assert type(value) is not int or abs(value) < 2**31
    assert kind(value) in "biufc" and np.asarray(value).dtype != np.float16
    # NumPy may fuse the steps of a complex product, and C recovers infinities in it.
    assert kind(value) != "c" or np.isfinite(value).all() and is_short(value)
    return value


def exact(value):
    """For what is summed."""
    assert kind(value) in "biu" or is_short(value)
    return value


def short(value):
    assert is_short(value)
    return value


def tame(value):
    assert np.isfinite(value).all()
    return short(value)


def ordered(value):
    assert kind(value) != "c"
    return value


def whole(value):
    assert kind(value) in "biu"
    return value


def signed(value):
    """A Python integer in a translation has 64 bits and a sign."""
    assert np.asarray(value).dtype != np.uint64
    return value


def nonzero(value):
    """The sign of a zero from `maximum` or a sum depends on the processor."""
    assert np.all(value != 0)
    return value


def fits(value, target):
    """A real outside an integer type's range has no defined value in it."""
    dtype = np.dtype(target if isinstance(target, type) else target.dtype)
    assert kind(value) != "c" or dtype.kind == "c"
    if kind(value) == "f" and dtype.kind in "iu":
        assert np.all((np.iinfo(dtype).min <= value) & (value <= min(np.iinfo(dtype).max, 100)))
        assert np.all(value > -100)
    if dtype.kind == "c":
        tame(value)
    return value


def same(value, other):
    """Where paths meet, a translation has one type for all of them."""
    assert type(value) is type(other) and np.shape(value) == np.shape(other)
    assert np.asarray(value).dtype == np.asarray(other).dtype
    return value


def fresh(value, names):
    """Whether `reshape` and the like give a view depends on the sizes."""
    if isinstance(value, np.ndarray):
        arrays = (it for it in names.values() if isinstance(it, np.ndarray))
        assert value.ndim and value.flags.writeable
        assert not any(np.may_share_memory(value, it) for it in arrays)
    return value


GUARDS = {it.__name__: it for it in [ok, exact, short, tame, ordered, whole, nonzero]}
GUARDS |= {it.__name__: it for it in [signed, fits, same, fresh]}
