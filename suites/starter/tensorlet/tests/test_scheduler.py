import pytest

from tensorlet import Format
from tensorlet.errors import ScheduleError
from tensorlet.parser import parse
from tensorlet.scheduler import Loop, schedule


def loops(text, sparse):
    assignment = parse(text)
    formats = {name: Format.CSR if name in sparse else Format.DENSE for name in assignment.inputs}
    return schedule(assignment.output, assignment.terms[0], formats)


def test_dense_loops_have_no_driver():
    assert loops("y(i) = A(i,j) * x(j)", "") == (Loop("i"), Loop("j"))


def test_rows_come_before_compressed_columns():
    assert loops("y(j) = x(i) * A(i,j)", "A") == (Loop("i"), Loop("j", 1))


def test_sparse_factors_chain():
    assert loops("C(i,k) = A(i,j) * B(j,k)", "AB") == (Loop("i"), Loop("j", 0), Loop("k", 1))


def test_a_sparse_factor_must_be_a_matrix():
    with pytest.raises(ScheduleError, match="two indices"):
        loops("y(i) = A(i)", "A")
