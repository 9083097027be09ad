import numpy as np
import pytest

from tensorlet import CSR, evaluate
from tensorlet.errors import ShapeError


def test_each_term_sums_over_its_own_indices(random_sparse, random_dense):
    a, x, b = random_sparse(6, 4), random_dense(6), random_dense(4)
    result = evaluate("y(j) = 2 * A(i,j) * x(i) - b(j) + c()", A=CSR.from_dense(a), x=x, b=b, c=3)
    assert np.array_equal(result, 2 * x @ a - b + 3)


def test_dense_tensors_of_rank_three(random_dense):
    t, x = random_dense(2, 3, 4), random_dense(3)
    result = evaluate("Y(k,i) = T(i,j,k) * x(j)", T=t, x=x)
    assert np.array_equal(result, np.einsum("ijk,j->ki", t, x))


@pytest.mark.parametrize(
    "shapes",
    [{"A": (2, 3)}, {"A": (2, 3), "x": (2,)}, {"A": (3,), "x": (3,)}],
    ids=["missing operand", "wrong size", "wrong rank"],
)
def test_operands_must_fit(shapes):
    with pytest.raises(ShapeError):
        evaluate("y(i) = A(i,j) * x(j)", **{name: np.ones(shape) for name, shape in shapes.items()})
