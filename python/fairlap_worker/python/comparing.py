"""Finds the first place at which two decoded answers differ."""

import cmath
import json
import reprlib
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from .decoding import Record
from .rebuilding import sparse_matrix

#: A float may be off by this power of its type's epsilon: 2e-12 of itself in double precision.
FLOOR_EXPONENT = 0.75
#: It may also be off by this many times what rounding the inputs does to it.
RESPONSES = 64
#: A response beyond this power of epsilon, times the data's magnitude, is a branch and no rounding.
LARGEST_RESPONSE_EXPONENT = 0.5
EXACT = {type(None), bool, int, str, bytes, bytearray}
SHOWN_AROUND = 30

BRIEF = reprlib.Repr()
BRIEF.maxstring = BRIEF.maxother = 100
BRIEF.maxlist = BRIEF.maxtuple = BRIEF.maxset = BRIEF.maxdict = 12
BRIEF.maxlevel = 4


class Difference(Exception):
    def __init__(self, what: str, is_of_floats: bool = False) -> None:
        self.what, self.path, self.is_of_floats = what, "", is_of_floats

    def __str__(self) -> str:
        return f"{self.path} {self.what}"


def brief(value: Any) -> str:
    """On one line."""
    try:
        return " ".join(line.strip() for line in BRIEF.repr(value).splitlines())
    except ValueError:
        return "a very long number"


def kind_of(value: Any) -> str:
    if isinstance(value, Record):
        # pandas chooses among its kinds of index by how one was made.
        is_index = value.form == "table" and value.type_name.endswith("Index")
        return "Index" if is_index else value.type_name
    kind = type(value)
    return kind.__name__ if kind.__module__ == "builtins" else f"numpy.{kind.__name__}"


def key_step(key: Any) -> str:
    return f"[{json.dumps(key, ensure_ascii=False) if type(key) is str else brief(key)}]"


def parts(nearby: list[Any], part: Callable[[Any], Any]) -> list[Any]:
    """That part of each, where it has one."""
    found = []
    for value in nearby:
        try:
            found.append(part(value))
        except (LookupError, TypeError, AttributeError):
            pass
    return found


@dataclass
class Comparer:
    """`nearby` are the reference's answers to inputs that differ only by rounding."""

    #: The author's `rtol` and `atol`, in place of the calibrated bound.
    stated: tuple[float, float] | None = None
    #: The largest float among the inputs.
    magnitude: float = 0.0

    def at(self, step: str, expected: Any, actual: Any, nearby: list[Any]) -> None:
        try:
            self.compare(expected, actual, nearby)
        except Difference as difference:
            difference.path = step + difference.path
            raise

    def compare(self, expected: Any, actual: Any, nearby: list[Any]) -> None:
        kind = type(expected)
        if kind is not type(actual) or kind is Record and kind_of(expected) != kind_of(actual):
            pair = [f"{kind_of(it)} {brief(it)}" for it in (actual, expected)]
            raise Difference(f"has another type: {pair[0]}, expected {pair[1]}")
        if kind in EXACT:
            if expected != actual:
                raise Difference(unequal(expected, actual))
        elif kind is float or kind is complex:
            self.number(expected, actual, nearby, 0.0)
        elif kind is list or kind is tuple:
            self.sequence(expected, actual, nearby)
        elif kind is dict:
            self.mapping(expected, actual, nearby)
        elif kind is set or kind is frozenset:
            self.members(expected, actual)
        elif kind is Record:
            self.record(expected, actual, nearby)
        else:
            self.array(expected, actual, nearby)

    def number(self, expected: Any, actual: Any, nearby: list[Any], typical: float) -> None:
        if expected == actual or cmath.isnan(expected) and cmath.isnan(actual):
            return
        if cmath.isfinite(expected):
            epsilon, size = sys.float_info.epsilon, abs(expected)
            most = epsilon**LARGEST_RESPONSE_EXPONENT * max(size, self.magnitude)
            responses = [abs(it - expected) for it in nearby if type(it) is type(expected)]
            response = max((it for it in responses if it <= most), default=0.0)
            allowed = epsilon**FLOOR_EXPONENT * max(size, typical) + RESPONSES * response
            if self.stated:
                allowed = self.stated[0] * size + self.stated[1]
            if abs(actual - expected) <= allowed:
                return
        raise Difference(f"is {actual!r}, expected {expected!r}", is_of_floats=True)

    def sequence(self, expected: Any, actual: Any, nearby: list[Any]) -> None:
        kinds = list(map(type, expected))
        if kinds == list(map(type, actual)) and set(kinds) <= EXACT | {float}:
            if expected == actual:
                return
        typical = 0.0
        # A pair or a triple holds unlike things, and a longer row of floats holds like ones.
        if type(expected) is list and set(kinds) == {float}:
            typical = statistics.median_low(abs(it) if cmath.isfinite(it) else 0 for it in expected)
        for index, (wanted, given) in enumerate(zip(expected, actual, strict=False)):
            near = parts(nearby, itemgetter(index)) if nearby else nearby
            try:
                if type(wanted) is float and type(given) is float:
                    self.number(wanted, given, near, typical)
                else:
                    self.compare(wanted, given, near)
            except Difference as difference:
                difference.path = f"[{index}]{difference.path}"
                raise
        if len(expected) != len(actual):
            pair = [f"{len(it)}: {brief(it)}" for it in (actual, expected)]
            raise Difference(f"has length {pair[0]}, expected {pair[1]}")

    def mapping(self, expected: Any, actual: Any, nearby: list[Any]) -> None:
        self.members(expected, actual, "key")
        for key, other in zip(expected, actual, strict=True):
            if key != other and key == key:
                raise Difference(
                    f"has its keys in another order: {brief(other)} where {brief(key)} is expected"
                )
        for (key, wanted), given in zip(expected.items(), actual.values(), strict=True):
            near = parts(nearby, itemgetter(key)) if nearby else nearby
            try:
                self.compare(wanted, given, near)
            except Difference as difference:
                difference.path = key_step(key) + difference.path
                raise

    def members(self, expected: Any, actual: Any, noun: str = "member") -> None:
        # No NaN is found by looking for it, so the count settles those.
        given = {member: member for member in actual}
        for member in expected:
            if member in given:
                if type(member) not in EXACT or type(member) is not type(given[member]):
                    self.at(f"'s {noun} {brief(member)}", member, given[member], [])
            elif member == member:
                raise Difference(f"lacks the {noun} {brief(member)}")
        for member in actual:
            if member not in expected and (member == member or len(actual) > len(expected)):
                raise Difference(f"has the {noun} {brief(member)}, which is not expected")
        if len(expected) != len(actual):
            raise Difference(f"has {len(actual)} {noun}s, expected {len(expected)}")

    def array(self, expected: Any, actual: Any, nearby: list[Any]) -> None:
        import numpy as np

        expected, actual = np.asarray(expected), np.asarray(actual)
        for name in ("shape", "dtype"):
            wanted, given = getattr(expected, name), getattr(actual, name)
            is_text = name == "dtype" and wanted.kind == given.kind and wanted.kind in "SU"
            if wanted != given and not is_text:
                raise Difference(f"has the {name} {given}, expected {wanted}")
        nearby = [it for it in nearby if getattr(it, "shape", None) == expected.shape]
        if expected.dtype.names:
            for name in expected.dtype.names:
                self.at(key_step(name), expected[name], actual[name], [])
            return
        if expected.dtype == object:
            return self.at(".flat", expected.reshape(-1).tolist(), actual.reshape(-1).tolist(), [])
        is_of_floats = expected.dtype.kind in "fc"
        with np.errstate(all="ignore"):
            is_right = (expected == actual) | (expected != expected) & (actual != actual)
            if is_of_floats and not is_right.all():
                is_right |= np.isfinite(expected) & (
                    abs(actual - expected) <= self.allowed(np, expected, nearby)
                )
        if not is_right.all():
            place = tuple(map(int, np.argwhere(~np.atleast_1d(is_right))[0]))[: expected.ndim]
            what = f"is {actual[place]}, expected {expected[place]}"
            difference = Difference(what, is_of_floats)
            difference.path = f"[{', '.join(map(str, place))}]" if place else ""
            raise difference

    def allowed(self, np: Any, expected: Any, nearby: list[Any]) -> Any:
        size = np.nan_to_num(abs(expected), posinf=0.0).astype(float)
        if self.stated:
            return self.stated[0] * size + self.stated[1]
        epsilon = float(np.finfo(expected.dtype).eps)
        most = epsilon**LARGEST_RESPONSE_EXPONENT * np.maximum(size, self.magnitude)
        response = 0.0
        for other in nearby:
            apart = abs(other - expected)
            response = np.maximum(response, np.where(apart <= most, apart, 0.0))
        return epsilon**FLOOR_EXPONENT * np.maximum(size, np.median(size)) + RESPONSES * response

    def record(self, expected: Record, actual: Record, nearby: list[Any]) -> None:
        if expected.form != actual.form:
            raise Difference(f"is another class of the name {expected.type_name}")
        states = parts(nearby, lambda it: it.state)
        if expected.form == "sparse":
            self.sparse(expected, actual, nearby)
        elif expected.form == "defaults":
            for name, step in (("items", ""), ("default_factory", ".default_factory()")):
                self.at(
                    step, expected.state[name], actual.state[name], parts(states, itemgetter(name))
                )
        elif expected.form in ("fields", "table") and list(expected.state) == list(actual.state):
            for name, wanted in expected.state.items():
                near = parts(states, itemgetter(name))
                if expected.form == "table" and name == "values":
                    labels = expected.state["columns"].state["cells"]["values"]
                    self.columns(labels, wanted, actual.state[name], near)
                elif expected.form == "table" and name == "cells":
                    self.cells("", wanted, actual.state[name], near)
                else:
                    self.at(f".{name}", wanted, actual.state[name], near)
        elif expected.form == "object":
            try:
                self.compare(expected.state, actual.state, states)
            except Difference as difference:
                what = f"is {brief(actual)}, expected {brief(expected)}"
                raise Difference(what, difference.is_of_floats) from None
        else:
            self.compare(expected.state, actual.state, states)

    def columns(self, labels: Any, expected: Any, actual: Any, nearby: list[Any]) -> None:
        for index, (label, wanted, given) in enumerate(zip(labels, expected, actual, strict=True)):
            near = parts(nearby, itemgetter(index))
            self.cells(f"{key_step(label)}.iloc", wanted, given, near)

    def cells(self, step: str, expected: Any, actual: Any, nearby: list[Any]) -> None:
        # pandas guesses the dtype of a column that has no cells.
        if len(expected["values"]) == len(actual["values"]) == 0:
            return
        for name, wanted in expected.items():
            where = step if name == "values" else f"{step.removesuffix('.iloc')}.{name}"
            near = parts(nearby, itemgetter(name))
            self.at(where, wanted, actual[name], near)

    def sparse(self, expected: Record, actual: Record, nearby: list[Any]) -> None:
        """By their entries, in whatever order they are stored, and with or without zeros."""
        import numpy as np

        near = parts(nearby, lambda it: sparse_matrix(it).tocsr())
        wanted, given = (sparse_matrix(it).tocsr() for it in (expected, actual))
        if wanted.shape != given.shape:
            raise Difference(f"has the shape {given.shape}, expected {wanted.shape}")
        rows, columns = ((wanted != 0) + (given != 0)).nonzero()

        def entries(matrix: Any) -> Any:
            return np.asarray(matrix[rows, columns]).reshape(-1) if len(rows) else matrix.data[:0]

        try:
            self.array(entries(wanted), entries(given), parts(near, entries))
        except Difference as difference:
            if difference.path:
                index = int(difference.path[1:-1])
                difference.path = f"[{rows[index]}, {columns[index]}]"
            raise


def unequal(expected: Any, actual: Any) -> str:
    if isinstance(expected, (str, bytes)) and max(len(expected), len(actual)) > 2 * SHOWN_AROUND:
        pairs = enumerate(zip(expected, actual, strict=False))
        place = next((at for at, (a, b) in pairs if a != b), min(len(expected), len(actual)))
        start = max(0, place - SHOWN_AROUND // 3)
        given, wanted = (it[start : place + SHOWN_AROUND] for it in (actual, expected))
        return f"differs at {place}: from {start} on it has {given!r}, expected {wanted!r}"
    return f"is {brief(actual)}, expected {brief(expected)}"
