import pytest

from tensorlet.errors import ParseError
from tensorlet.notation import Access, Assignment, Term
from tensorlet.parser import parse


def test_product():
    term = Term(1.0, (Access("A", ("i", "j")), Access("x", ("j",))))
    assert parse("y(i) = A(i, j)*x(j)") == Assignment(Access("y", ("i",)), (term,))


def test_signs_and_coefficients():
    assignment = parse("s() = -a(i) + 2.5 * b(i) - 1e2 * a(i)")
    assert [term.coefficient for term in assignment.terms] == [-1.0, 2.5, -100.0]
    assert assignment.inputs == ("a", "b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y(i) = x(i) +", "expected a name"),
        ("y(i) = x(i) x(i)", "expected the end"),
        ("y(i) = x(i,)", "expected a name"),
        ("y(i) = 1e999 * x(i)", "too large"),
        ("y(i) = y(i)", "also an input"),
        ("Y(i,i) = x(i)", "repeats"),
        ("y(k) = x(i)", "no input has"),
    ],
)
def test_bad_notation(text, message):
    with pytest.raises(ParseError, match=message):
        parse(text)
