"""The pieces that made-up text is built from."""

import inspect
import re
import types
from dataclasses import dataclass
from typing import Any

from .calls import Function

SPACES = [" ", "  ", "\t", "\n", "\n\n", "\r\n", "\r", "\x0c", "\xa0", "\u2028"]
PLAIN = [*"aAbBzZ019_-.,;:/\\'\"()[]{}<>&*+=#%", "ab", "the", "-1", "0.5"]
#: With letters whose case changes their length, an accent of its own, a digit and an emoji.
NOT_ASCII = ["é", "ß", "İ", "ǅ", "Σ", "ς", "e\u0301", "中", "²", "٣", "😀", "\x00"]
LONGEST_LITERAL, LONGEST_PATTERN = 20, 200
MOST_LITERALS = 200


def literals(function: Function) -> list[Any]:
    """The texts and numbers that its code and its helpers use, which its branches turn on."""
    found: list[Any] = []
    visited: set[int] = set()

    def visit(value: Any, space: dict[str, Any]) -> None:
        if id(value) in visited or len(found) > MOST_LITERALS:
            return
        visited.add(id(value))
        if isinstance(value, re.Pattern):
            found.extend(str(value.pattern)[:LONGEST_PATTERN])
        elif isinstance(value, types.FunctionType) and value.__globals__ is space:
            visit(value.__code__, space)
        elif isinstance(value, types.CodeType):
            for part in (*value.co_consts, *map(space.get, value.co_names)):
                visit(part, space)
        elif type(value) in (tuple, list, set, frozenset, dict) and len(value) <= MOST_LITERALS:
            for part in sorted(value, key=repr):
                visit(part, space)
        elif type(value) is int or type(value) is str and 0 < len(value) <= LONGEST_LITERAL:
            found.append(value)

    inner = inspect.unwrap(function)
    visit(inner, getattr(inner, "__globals__", {}))
    return found


@dataclass
class Literals:
    """Those of both sides."""

    texts: list[str]
    numbers: list[int]

    @classmethod
    def of(cls, function: Function, of_candidate: list[Any]) -> "Literals":
        found = [*literals(function), *of_candidate]
        texts = [it for it in found if type(it) is str]
        # A text may be a pattern, or a set of letters.
        letters = [letter for text in texts for letter in text if not letter.isalpha()]
        near = [it + step for it in found if type(it) is int for step in (-1, 0, 1)]
        return cls(list(dict.fromkeys(texts + letters)), list(dict.fromkeys(near)))

    def pieces(self) -> list[str]:
        usual = [*SPACES, *SPACES[:4] * 3, *PLAIN, *NOT_ASCII]
        # About half are the code's own.
        return usual + self.texts * max(1, len(usual) // max(1, len(self.texts)))


def expects_order(function: Function) -> bool:
    """Whether its text speaks of sorted input."""
    try:
        text = inspect.getsource(function)
    except (OSError, TypeError):
        text = function.__doc__ or ""
    return bool(re.search(r"sorted (?!\()|bisect|binary.search|ascending", text, re.IGNORECASE))
