"""Turns an answer into plain data, which holds no code.

Values are written by columns: all items of all lists of one level go together. So the work is done
by a few calls into C, however many small containers an answer has.
"""

import dataclasses
import enum
import functools
import json
import re
import sys
import types
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, MappingView
from itertools import chain, compress, islice, repeat
from operator import is_
from typing import Any

DEEPEST = 200
MOST_OBJECTS = 1 << 26
MOST_ITEMS = 1 << 22
#: A buffer of this size is read where it lies.
LARGE_BYTES = 1 << 16
SEQUENCES: dict[type, str] = {list: "list", tuple: "tuple", set: "set", frozenset: "frozenset"}
NAMED = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType)


class NotPlain(Exception):
    """Its text completes "it returned ..."."""


@dataclasses.dataclass
class Drained:
    """What an iterator gave."""

    items: list[Any]


@dataclasses.dataclass
class DrainedRows:
    """What an iterator of iterators gave. Their types are looked at once the clock has stopped."""

    kinds: set[type] = dataclasses.field(repr=False)
    rows: list[list[Any]]

    def items(self) -> list[Any]:
        are_iterators = all(issubclass(kind, Iterator) for kind in self.kinds)
        return list(map(Drained, self.rows)) if are_iterators else self.rows


@dataclasses.dataclass
class Raised:
    error: BaseException
    #: What an iterator gave before that.
    items: list[Any] = dataclasses.field(default_factory=list)


def drain(iterator: Iterator[Any], each: Callable[[Any], Any] | None = None) -> Drained | Raised:
    items: list[Any] = []
    try:
        items.extend(islice(map(each, iterator) if each else iterator, MOST_ITEMS))
    except (MemoryError, NotPlain):
        raise
    except Exception as error:
        return Raised(error, items)
    if len(items) == MOST_ITEMS:
        raise NotPlain(f"an iterator that had not ended after {MOST_ITEMS} items")
    return Drained(items)


def type_name(kind: Any) -> str:
    module = getattr(kind, "__module__", None) or "builtins"
    name = getattr(kind, "__qualname__", None) or kind.__name__
    return str(name if module == "builtins" else f"{module}.{name}")


class Encoder:
    def __init__(self) -> None:
        self.buffers: list[Any] = []
        self.objects = 0
        self.met_an_iterator = False
        #: An argument's iterators and functions are only named.
        self.is_argument = False

    def encode(self, results: list[Any], arguments: list[Any]) -> list[Any]:
        """Gives pieces, which are bytes or contiguous arrays."""
        layout = [self.column(results, 0)]
        self.is_argument = True
        layout.append(self.column(arguments, 0))
        header = json.dumps(layout).encode()
        pieces, small = [], [len(header).to_bytes(8, "little"), header]
        for buffer in self.buffers:
            if size_of(buffer) < LARGE_BYTES:
                small.append(buffer if isinstance(buffer, bytes) else buffer.tobytes())
            else:
                pieces += [b"".join(small), buffer]
                small = []
        return [*pieces, b"".join(small)]

    def put(self, buffer: Any) -> int:
        self.buffers.append(buffer)
        return size_of(buffer)

    def numbers(self, code: str, values: Any) -> int:
        return self.put(array(code, values).tobytes())

    def lengths(self, values: list[Any]) -> int:
        return self.numbers("q", list(map(len, values)))

    def column(self, values: list[Any], depth: int) -> list[Any]:
        """Writes the values' buffers, and gives the layout that describes them."""
        self.objects += len(values)
        if depth > DEEPEST or self.objects > MOST_OBJECTS:
            raise NotPlain("a value that holds itself, or is too large or too deeply nested")
        kinds = set(map(type, values))
        if len(kinds) <= 1:
            return self.of_one_type(kinds.pop() if kinds else type(None), values, depth)
        types_of = list(map(type, values))
        tags = {kind: tag for tag, kind in enumerate(dict.fromkeys(types_of))}
        layout: list[Any] = ["mixed", self.numbers("q", list(map(tags.__getitem__, types_of)))]
        for kind in tags:
            chosen = list(compress(values, map(is_, types_of, repeat(kind))))
            layout.append(self.of_one_type(kind, chosen, depth))
        return layout

    def of_one_type(self, kind: type, values: list[Any], depth: int) -> list[Any]:
        def below(parts: Any) -> list[Any]:
            return self.column(list(chain.from_iterable(parts)), depth + 1)

        numpy = sys.modules.get("numpy")
        if kind is type(None):
            return ["none"]
        if kind is bool:
            return ["bool", self.put(bytes(values))]
        if kind is int:
            try:
                return ["int", self.numbers("q", values)]
            except OverflowError:
                return ["long", self.column(list(map(hex, values)), depth)]
        if kind is float:
            return ["float", self.numbers("d", values)]
        if kind is complex:
            return ["complex", self.numbers("d", [x for z in values for x in (z.real, z.imag)])]
        if kind is str:
            text = "".join(values).encode(errors="surrogatepass")
            return ["str", self.lengths(values), self.put(text)]
        if kind is bytes or kind is bytearray:
            return [kind.__name__, self.lengths(values), self.put(b"".join(values))]
        if kind in SEQUENCES:
            return [SEQUENCES[kind], self.lengths(values), below(values)]
        if kind is dict:
            return ["dict", self.lengths(values), below(values), below(map(dict.values, values))]
        if numpy and kind is numpy.ndarray:
            return ["arrays", [self.array(numpy, value, depth) for value in values]]
        if numpy and kind.__module__ == "numpy" and issubclass(kind, (numpy.number, numpy.bool_)):
            return ["scalars", self.array(numpy, numpy.array(values), depth)]
        form, state_of = self.form_of(kind, values[0])
        name = "iterator" if form == "iterator" else type_name(kind)
        return ["record", name, form, self.column(list(map(state_of, values)), depth + 1)]

    def array(self, numpy: Any, value: Any, depth: int) -> list[Any]:
        if value.dtype.hasobject:
            return ["object", value.shape, self.column(value.reshape(-1).tolist(), depth + 1)]
        is_transposed = value.flags.f_contiguous and not value.flags.c_contiguous
        stored = numpy.ascontiguousarray(value.T if is_transposed else value)
        described = value.dtype.descr if value.dtype.names else value.dtype.str
        return ["F" if is_transposed else "C", value.shape, described, self.put(stored)]

    def form_of(self, kind: Any, example: Any) -> tuple[str, Callable[[Any], Any]]:
        """How values of any other type are taken apart."""
        pandas, sparse = sys.modules.get("pandas"), sys.modules.get("scipy.sparse")
        if kind is Raised:
            return "raised", lambda it: (type_name(type(it.error)), it.items)
        if kind is Drained:
            return "iterator", lambda it: it.items
        if kind is DrainedRows:
            return "iterator", DrainedRows.items
        if issubclass(kind, Iterator):
            if self.is_argument:
                return "iterator", lambda _: []
            self.met_an_iterator = True
            return "iterator", lambda it: drain(it).items
        if issubclass(kind, enum.Enum):
            return "enum", lambda it: it.value
        if issubclass(kind, NAMED):
            return "name", self.name_of
        if dataclasses.is_dataclass(kind):
            names = [field.name for field in dataclasses.fields(kind)]
            return "fields", lambda it: {name: getattr(it, name) for name in names}
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return "fields", lambda it: dict(zip(kind._fields, it, strict=True))
        if sparse and sparse.issparse(example):
            return "sparse", sparse_state
        if pandas and issubclass(kind, (pandas.DataFrame, pandas.Series, pandas.Index)):
            return "table", lambda it: table_state(pandas, it)
        if kind is defaultdict:
            return "defaults", lambda it: {"default_factory": made_by(it), "items": dict(it)}
        if issubclass(kind, Mapping):
            return "container", lambda it: dict(it.items())
        if issubclass(kind, (set, frozenset)):
            return "container", set
        if issubclass(kind, (list, tuple, deque, MappingView)):
            return "container", lambda it: list(iter(it))
        if kind is re.Match:
            return "object", lambda it: (it.string, it.regs)
        if hasattr(kind, "__array__") and not hasattr(kind, "mask") and "numpy" in sys.modules:
            return "array", sys.modules["numpy"].asarray
        return "object", self.state_of

    def name_of(self, value: Any) -> str:
        name = type_name(value)
        if "<" in name and not self.is_argument:
            raise NotPlain(f"the function or class {name}, whose behaviour cannot be compared")
        return name

    def state_of(self, value: Any) -> Any:
        """What `copy` would build it from, without what it has merely cached."""
        try:
            parts = value.__reduce_ex__(4)
        except Exception:
            if self.is_argument:
                return None
            raise NotPlain(f"a {type_name(type(value))}, which is not plain data") from None
        if isinstance(parts, str):
            return parts
        _, arguments, state, items, pairs = (*parts, None, None, None)[:5]
        if isinstance(state, dict):
            kind = type(value)
            state = {key: state[key] for key in sorted(state, key=str) if not is_cache(kind, key)}
        return arguments, state, list(items or ()), list(pairs or ())


def made_by(table: defaultdict[Any, Any]) -> str | None:
    return type_name(type(table.default_factory())) if table.default_factory else None


def size_of(buffer: Any) -> int:
    return len(buffer) if isinstance(buffer, bytes) else int(buffer.nbytes)


def is_cache(kind: type, key: Any) -> bool:
    name = str(key)
    return name.startswith("__") or isinstance(getattr(kind, name, None), functools.cached_property)


def sparse_state(matrix: Any) -> Any:
    if matrix.format in ("csr", "csc"):
        parts = (matrix.data, matrix.indices, matrix.indptr)
    else:
        entries = matrix.tocoo()
        parts = (entries.data, entries.row, entries.col)
    return matrix.format, tuple(map(int, matrix.shape)), parts


def table_state(pandas: Any, table: Any) -> dict[str, Any]:
    """Of a frame, a series or an index."""
    if isinstance(table, pandas.DataFrame):
        values = [cells(pandas, column) for _, column in table.items()]
        return {"columns": table.columns, "index": table.index, "values": values}
    if isinstance(table, pandas.Series):
        return {"name": table.name, "index": table.index, "cells": cells(pandas, table)}
    return {"names": list(table.names), "cells": cells(pandas, table)}


def cells(pandas: Any, column: Any) -> dict[str, Any]:
    dtype = column.dtype
    state: dict[str, Any] = {"dtype": str(dtype)}
    if isinstance(dtype, pandas.CategoricalDtype):
        state |= {"categories": dtype.categories.tolist(), "ordered": bool(dtype.ordered)}
    is_plain = isinstance(dtype, sys.modules["numpy"].dtype) and not dtype.hasobject
    if is_plain:
        state["values"] = column.to_numpy()
    elif isinstance(dtype, pandas.DatetimeTZDtype):
        state["values"] = column.array.tz_convert(None).to_numpy()
    elif str(dtype) == "object":
        state["values"] = column.tolist()
    else:
        state["values"] = column.array.to_numpy(dtype=object, na_value=None).tolist()
    return state
