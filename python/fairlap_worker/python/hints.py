"""Reads a function's type hints as descriptions of values."""

import collections.abc as abc
import dataclasses
import enum
import inspect
import sys
import types
import typing
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .calls import Function, Signature
from .stubs import stub_of

SCALARS = (int, float, complex, bool, str, bytes)
#: The concrete type that stands for each.
COLLECTIONS: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection), list),
    **dict.fromkeys((abc.Iterable, abc.Reversible, abc.Sized, abc.Container), list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    frozenset: frozenset,
    deque: deque,
    abc.Iterator: iter,
}
MAPPINGS: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys((dict, abc.Mapping, abc.MutableMapping, defaultdict), dict),
    OrderedDict: OrderedDict,
    Counter: lambda pairs: Counter(dict(pairs)),
}
DEEPEST = 5


@dataclasses.dataclass
class Shape:
    """`kind` is a scalar type, or: choice, union, items, pairs, fields, array or other."""

    kind: Any
    parts: list[Any] = dataclasses.field(default_factory=list)
    #: Builds the value from a list of its parts.
    make: Callable[..., Any] = list
    #: For items: whether the function may only count on iterating over them once.
    may_be_iterator: bool = False

    def shapes(self) -> list["Shape"]:
        return [
            self,
            *(it for part in self.parts if isinstance(part, Shape) for it in part.shapes()),
        ]

    def has_length(self) -> bool:
        return any(it.kind in (str, bytes, "items", "pairs", "array") for it in self.shapes())


class NoValues(Exception):
    pass


def parameter_shapes(function: Function, signature: Signature, home: Any) -> dict[str, Shape]:
    """A parameter with a default is left out where its hint says too little."""
    hints = hints_of(function)
    file = getattr(home, "__file__", None)
    if not hints and file and (stub := stub_of(Path(file), signature.name, vars(home))):
        hints = hints_of(stub)
    shapes = {}
    for name, parameter in signature.parameters.items():
        is_optional = signature.has_default(name) or parameter.kind == parameter.VAR_KEYWORD
        hint = hints.get(
            name, type(parameter.default) if type(parameter.default) in SCALARS else ...
        )
        try:
            if hint is ... or parameter.kind == parameter.VAR_KEYWORD:
                raise NoValues("has no type hint")
            shapes[name] = shape_of(hint)
        except NoValues as error:
            if not is_optional:
                raise NoValues(f"its parameter `{name}` {error}") from None
            continue
        if parameter.kind == parameter.VAR_POSITIONAL:
            shapes[name] = Shape("items", [shapes[name]], tuple)
    if not shapes:
        raise NoValues("it has no parameter with a type hint")
    return shapes


def hints_of(function: Any) -> dict[str, Any]:
    """One by one, since a name that only a type checker imports spoils just its own."""
    function = inspect.unwrap(function)
    found: dict[str, Any] = {}
    space = getattr(function, "__globals__", None) or vars(sys.modules[function.__module__])
    for name, written in getattr(function, "__annotations__", {}).items():
        holder = types.SimpleNamespace(__annotations__={name: written})
        try:
            found |= typing.get_type_hints(holder, vars(typing) | space, include_extras=True)
        except Exception:
            continue
    found.pop("return", None)
    return found


def shape_of(hint: Any, depth: int = 0) -> Shape:
    def below(part: Any) -> Shape:
        return shape_of(part, depth + 1)

    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if depth > DEEPEST:
        raise NoValues("has a type that holds itself")
    if hint is None or hint is type(None):
        return Shape("choice", [None])
    if hint in SCALARS:
        return Shape(hint)
    if hint in (Any, object, abc.Hashable, typing.Hashable):
        return Shape("union", [Shape(int), Shape(str)]) if depth == 0 else Shape(int)
    if isinstance(hint, typing.TypeVar):
        bound = next(iter(hint.__constraints__), hint.__bound__)
        return Shape(bound) if bound in SCALARS else Shape(int)
    if hasattr(hint, "__supertype__") or type(hint).__name__ == "TypeAliasType":
        return shape_of(getattr(hint, "__supertype__", None) or hint.__value__, depth)
    if origin is typing.Literal:
        return Shape("choice", list(arguments))
    if origin is typing.Annotated:
        is_bounded = any(type(it).__module__ == "annotated_types" for it in arguments[1:])
        return Shape("other", [hint]) if is_bounded else shape_of(arguments[0], depth)
    if origin in (typing.Union, types.UnionType):
        return union(arguments, depth)
    if origin is tuple and arguments and arguments[-1] is not ...:
        return Shape("fields", list(map(below, arguments)), tuple)
    if origin is tuple or origin in COLLECTIONS:
        item = below(arguments[0] if arguments else Any)
        return Shape("items", [item], COLLECTIONS.get(origin, tuple), origin is abc.Iterable)
    if origin is abc.Callable and arguments and arguments[0] is not ... and len(arguments[0]) == 1:
        # These take any value.
        made = arguments[1] if arguments[1] in (bool, int, float) else str
        return Shape(
            "choice", [{bool: bool, int: length_of_text, float: length_of_text, str: repr}[made]]
        )
    if origin in MAPPINGS:
        key, value = (*arguments, int)[:2] if arguments else (str, int)
        return Shape("pairs", [below(key), below(value)], MAPPINGS[origin])
    if getattr(origin, "__name__", "") == "ndarray":
        element = typing.get_args(arguments[1])[0] if arguments[1:] else float
        return array_shape(element if isinstance(element, type) else float)
    return class_shape(origin, below)


def length_of_text(value: Any) -> int:
    return len(repr(value))


def union(hints: tuple[Any, ...], depth: int) -> Shape:
    shapes, failure = [], None
    for hint in hints:
        try:
            shapes.append(shape_of(hint, depth))
        except NoValues as error:
            failure = error
    if failure and all(it.kind == "choice" for it in shapes) and depth == 0 or not shapes:
        raise failure or NoValues("has an empty type")
    # The first is timed.
    return Shape("union", sorted(shapes, key=lambda it: it.parts == [None]))


def array_shape(element: Any) -> Shape:
    import numpy as np

    is_abstract = element in (np.floating, np.number, np.generic, np.inexact)
    dtype = np.dtype(float if is_abstract else int if element is np.integer else element)
    scalar = {"f": float, "c": complex, "b": bool}.get(dtype.kind, int)

    def make(items: list[Any]) -> Any:
        return (np.array(items, object) % 100 if scalar is int else np.array(items)).astype(dtype)

    return Shape("array", [Shape(scalar)], make)


def class_shape(kind: Any, below: Callable[[Any], Shape]) -> Shape:
    name = getattr(kind, "__name__", str(kind))
    if isinstance(kind, type) and issubclass(kind, enum.Enum):
        return Shape("choice", list(kind))
    if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields") or typing.is_typeddict(kind):
        hints = typing.get_type_hints(kind)
        if dataclasses.is_dataclass(kind):
            hints = {it.name: hints[it.name] for it in dataclasses.fields(kind) if it.init}

        def make(values: list[Any]) -> Any:
            return kind(**dict(zip(hints, values, strict=True)))

        return Shape("fields", list(map(below, hints.values())), make)
    if getattr(kind, "__module__", "") in ("datetime", "decimal", "fractions", "uuid", "ipaddress"):
        return Shape("other", [kind])
    raise NoValues(f"is a {name}, and its type does not say what it holds")
