"""Reads index notation such as `y(i) = 2 * A(i,j) * x(j) - b(i)`."""

import math
import re

from .errors import ParseError
from .notation import Access, Assignment, Term, indices_of

# Names have no underscores, which leaves those free for the names that lowering makes up.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?")
_TOKEN = re.compile(rf"{_NAME.pattern}|{_NUMBER.pattern}|\S")
_END = "the end"


def parse(text: str) -> Assignment:
    assignment = _Parser(text).assignment()
    output = assignment.output
    if output.tensor in assignment.inputs:
        raise ParseError(f"the output {output.tensor} is also an input")
    if len(set(output.indices)) != len(output.indices):
        raise ParseError(f"the output {output} repeats an index")
    for index in output.indices:
        if index not in indices_of(*assignment.factors):
            raise ParseError(f"no input has the output's index {index}")
    return assignment


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = [*_TOKEN.findall(text), _END]

    def assignment(self) -> Assignment:
        output = self._access()
        self._expect("=")
        terms = [self._term(-1.0 if self._accept("-") else 1.0)]
        while self._tokens[0] in ("+", "-"):
            terms.append(self._term(-1.0 if self._tokens.pop(0) == "-" else 1.0))
        self._expect(_END)
        return Assignment(output, tuple(terms))

    def _term(self, sign: float) -> Term:
        magnitude = 1.0
        if _NUMBER.fullmatch(self._tokens[0]):
            magnitude = float(self._tokens.pop(0))
            if math.isinf(magnitude):
                raise ParseError("a coefficient is too large")
            self._expect("*")
        factors = [self._access()]
        while self._accept("*"):
            factors.append(self._access())
        return Term(sign * magnitude, tuple(factors))

    def _access(self) -> Access:
        tensor = self._name()
        self._expect("(")
        indices: list[str] = []
        while not self._accept(")"):
            if indices:
                self._expect(",")
            indices.append(self._name())
        return Access(tensor, tuple(indices))

    def _name(self) -> str:
        if not _NAME.fullmatch(self._tokens[0]):
            raise ParseError(f"expected a name but found {self._tokens[0]}")
        return self._tokens.pop(0)

    def _accept(self, token: str) -> bool:
        found = self._tokens[0] == token
        if found:
            self._tokens.pop(0)
        return found

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise ParseError(f"expected {token} but found {self._tokens[0]}")
