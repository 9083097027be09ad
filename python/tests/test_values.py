"""The workers' encoding and comparison of Python values."""

import collections
import copy
import dataclasses
import datetime
import enum
import fractions

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from fairlap_worker.python.comparing import Comparer, Difference
from fairlap_worker.python.decoding import decode
from fairlap_worker.python.encoding import Encoder, NotPlain
from fairlap_worker.python.rebuilding import rebuild

Pair = collections.namedtuple("Pair", "left right")
Side = enum.Enum("Side", "LEFT RIGHT")


@dataclasses.dataclass(frozen=True)
class Box:
    content: object


KEYS = st.none() | st.booleans() | st.integers() | st.text(st.characters()) | st.binary()
LEAVES = KEYS | st.floats() | st.complex_numbers() | st.sampled_from(Side)
VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(KEYS, inner)
        | st.builds(Pair, inner, inner)
        | st.builds(Box, inner)
    ),
    max_leaves=12,
)
quickly = settings(max_examples=150, derandomize=True, database=None, deadline=None)


def sent(value):
    pieces = Encoder().encode([value], [None])
    return decode(b"".join(it if type(it) is bytes else it.tobytes() for it in pieces), 1)[0][0]


def difference(expected, actual):
    try:
        Comparer(stated=(0.0, 0.0)).at("result", sent(expected), sent(actual), [])
    except Difference as found:
        return str(found)
    return None


@quickly
@given(VALUES)
def test_a_value_comes_back_as_it_was_and_equals_its_copy(value):
    assert repr(rebuild(sent(value))) == repr(value)
    assert difference(value, copy.deepcopy(value)) is None


@quickly
@given(VALUES, VALUES)
def test_values_that_read_differently_differ(one, other):
    def read(value):
        return repr(value).replace("-0", "0").replace("+0", "0").replace("(", "").replace(")", "")

    if read(one) != read(other):
        assert difference(one, other)


FRAME = pd.DataFrame(
    {
        "count": [1, 2],
        "name": ["a", None],
        "kind": pd.Categorical(["x", "y"]),
        "when": pd.to_datetime(["2020-01-01", None], utc=True),
        "some": pd.array([1, None], dtype="Int64"),
    },
    index=pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["letter", None]),
)
MATRIX = sparse.csr_array(np.array([[0.0, 2.0], [3.0, 0.0]]))
GRID = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize(
    ("expected", "actual", "says"),
    [
        ({"a": [0, 1, 2, 3]}, {"a": [0, 1, 2, 4]}, 'result["a"][3] is 4, expected 3'),
        ([1], [True], "result[0] has another type: bool"),
        ({1}, {1.0}, "has another type: float"),
        ({1, 2}, {2, 3}, "lacks the member 1"),
        (1.0, np.float64(1.0), "has another type: numpy.float64"),
        (GRID, np.asfortranarray(GRID), None),
        (GRID, GRID + (GRID == 5), "result[1, 2] is 6.0, expected 5.0"),
        (GRID, GRID.astype(np.float32), "has the dtype float32"),
        (np.zeros(10**5), np.zeros(10**5 + 1), "has the shape (100001,)"),
        (np.array([None, [1]], object), np.array([None, [2]], object), "result.flat[1][0] is 2"),
        (MATRIX, sparse.csr_array(([2.0, 0.0, 3.0], [1, 1, 0], [0, 1, 3])), None),
        (MATRIX, 2 * MATRIX, "result[0, 1] is 4.0, expected 2.0"),
        (MATRIX, MATRIX.tocoo(), "has another type"),
        (FRAME, FRAME.copy(), None),
        (FRAME, FRAME.assign(count=[1, 3]), 'result["count"].iloc[1] is 3, expected 2'),
        (FRAME, FRAME.assign(count=[1.0, 2.0]), 'result["count"].dtype'),
        (FRAME, FRAME.iloc[:, ::-1], "result.columns[0]"),
        (FRAME, FRAME.reset_index(drop=True), "result.index"),
        (pd.Series([1, 2]), pd.Series([1, 2], index=[0, 1]), None),
        (fractions.Fraction(1, 3), fractions.Fraction(1, 4), "Fraction"),
        (datetime.date(2020, 1, 1), datetime.date(2020, 1, 2), "date"),
        (collections.Counter("ab"), {"a": 1, "b": 1}, "has another type: dict"),
    ],
)
def test_a_difference_is_named_by_its_path(expected, actual, says):
    found = difference(expected, actual)
    assert found is None if says is None else says in found


def test_a_check_gets_frames_and_sparse_matrices_back():
    pd.testing.assert_frame_equal(rebuild(sent(FRAME)), FRAME)
    for matrix in (MATRIX, MATRIX.tolil(), sparse.coo_matrix(MATRIX)):
        rebuilt = rebuild(sent(matrix))
        assert type(rebuilt) is type(matrix) and (rebuilt != matrix).nnz == 0


def test_what_is_no_plain_data_is_refused():
    with pytest.raises(NotPlain):
        sent([lambda: 0])
    forged = MATRIX.copy()
    forged.indices[0] = 10**6
    with pytest.raises(ValueError):
        rebuild(sent(forged))
