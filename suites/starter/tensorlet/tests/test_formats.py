import numpy as np
import pytest

from tensorlet import CSR, Format
from tensorlet.errors import FormatError
from tensorlet.formats import as_tensor


def test_csr_layout():
    matrix = CSR.from_dense([[0, 5, 6], [0, 0, 0], [7, 0, 0]])
    assert matrix.pos.tolist() == [0, 2, 2, 3]
    assert matrix.crd.tolist() == [1, 2, 0]
    assert matrix.vals.tolist() == [5, 6, 7]


def test_csr_round_trip(random_sparse):
    for shape in [(7, 4), (1, 9), (0, 3), (3, 0)]:
        values = random_sparse(*shape)
        matrix = CSR.from_dense(values)
        assert matrix.nnz == np.count_nonzero(values)
        assert np.array_equal(matrix.to_dense(), values)


def test_from_coo_sums_repeated_coordinates(rng, random_dense):
    rows, columns, values = rng.integers(0, 5, 40), rng.integers(0, 3, 40), random_dense(40)
    expected = np.zeros((5, 3))
    np.add.at(expected, (rows, columns), values)
    assert np.array_equal(CSR.from_coo((5, 3), rows, columns, values).to_dense(), expected)


def test_from_coo_refuses_a_row_out_of_range():
    with pytest.raises(FormatError, match="row"):
        CSR.from_coo((2, 2), [2], [0], [1.0])


@pytest.mark.parametrize(
    ("pos", "crd"),
    [([0, 2], [0, 1]), ([0, 3, 2], [0, 1]), ([0, 1, 2], [0, 3]), ([0, 2, 2], [1, 1])],
    ids=["short pos", "falling pos", "column out of range", "repeated column"],
)
def test_csr_refuses_bad_structure(pos, crd):
    with pytest.raises(FormatError):
        CSR((2, 3), pos, crd, [1.0, 2.0])


def test_plain_values_become_dense_floats():
    tensor = as_tensor([[1, 2, 3]])
    assert (tensor.format, tensor.shape) == (Format.DENSE, (1, 3))
    assert tensor.to_dense().dtype == np.float64
