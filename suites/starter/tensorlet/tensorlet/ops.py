"""Ready operators. A matrix may be dense or sparse; results are dense."""

from .compiler import evaluate
from .formats import FloatArray, Operand


def dot(left: Operand, right: Operand) -> float:
    return float(evaluate("s() = x(i) * y(i)", x=left, y=right))


def matvec(matrix: Operand, vector: Operand) -> FloatArray:
    return evaluate("y(i) = A(i,j) * x(j)", A=matrix, x=vector)


def matmul(left: Operand, right: Operand) -> FloatArray:
    return evaluate("C(i,k) = A(i,j) * B(j,k)", A=left, B=right)


def add(left: Operand, right: Operand) -> FloatArray:
    return evaluate("C(i,j) = A(i,j) + B(i,j)", A=left, B=right)


def row_sums(matrix: Operand) -> FloatArray:
    return evaluate("y(i) = A(i,j)", A=matrix)
