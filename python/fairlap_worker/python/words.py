"""The pieces that made-up text is built from."""

import inspect
import re
import types
from typing import Any

from .calls import Function

SPACES = [" ", "  ", "\t", "\n", "\n\n", "\r\n", "\r", "\x0c", "\xa0", "\u2028"]
PLAIN = [*"aAbBzZ019_-.,;:/\\'\"()[]{}<>&*+=#%", "ab", "the", "-1", "0.5"]
#: With letters whose case changes their length, an accent of its own, a digit and an emoji.
NOT_ASCII = ["é", "ß", "İ", "ǅ", "Σ", "ς", "e\u0301", "中", "²", "٣", "😀", "\x00"]
LONGEST_LITERAL = 20


def literals(function: Function) -> list[Any]:
    """The short texts and the numbers in its code, which its branches tend to turn on."""

    def within(code: types.CodeType) -> list[Any]:
        found: list[Any] = []
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                found += within(constant)
            elif isinstance(constant, (tuple, frozenset)):
                found += sorted(constant, key=repr)
            else:
                found.append(constant)
        return found

    code = getattr(inspect.unwrap(function), "__code__", None)
    found = within(code) if code else []
    texts = [it for it in found if type(it) is str and 0 < len(it) <= LONGEST_LITERAL]
    return list(dict.fromkeys([*texts, *(it for it in found if type(it) is int)]))


def pieces_for(function: Function) -> list[str]:
    own = [it for it in literals(function) if type(it) is str]
    return [*SPACES, *SPACES[:4] * 3, *PLAIN, *NOT_ASCII, *own * 3]


def expects_order(function: Function) -> bool:
    """Whether its text speaks of sorted input."""
    try:
        text = inspect.getsource(function)
    except (OSError, TypeError):
        text = function.__doc__ or ""
    return bool(re.search(r"sorted (?!\()|bisect|binary.search|ascending", text, re.IGNORECASE))
