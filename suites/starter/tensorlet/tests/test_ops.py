import numpy as np

from tensorlet import CSR, ops


def test_dot(random_dense):
    x, y = random_dense(9), random_dense(9)
    assert ops.dot(x, y) == x @ y


def test_matvec(random_sparse, random_dense):
    for height, width in [(7, 5), (1, 8), (0, 3), (3, 0)]:
        a, x = random_sparse(height, width), random_dense(width)
        assert np.array_equal(ops.matvec(CSR.from_dense(a), x), a @ x)


def test_matmul_by_dense(random_sparse, random_dense):
    a, b = random_sparse(6, 4), random_dense(4, 5)
    assert np.array_equal(ops.matmul(CSR.from_dense(a), b), a @ b)


def test_matmul_by_sparse(random_sparse):
    a, b = random_sparse(6, 4), random_sparse(4, 5)
    assert np.array_equal(ops.matmul(CSR.from_dense(a), CSR.from_dense(b)), a @ b)


def test_add(random_sparse, random_dense):
    a, b = random_sparse(3, 7), random_dense(3, 7)
    assert np.array_equal(ops.add(CSR.from_dense(a), b), a + b)


def test_row_sums(random_sparse):
    a = random_sparse(5, 8)
    assert np.array_equal(ops.row_sums(CSR.from_dense(a)), a.sum(axis=1))
