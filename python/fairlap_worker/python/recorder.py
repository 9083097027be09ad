"""Records the calls that a command makes, as its `sitecustomize`. It stands alone."""

import functools
import importlib
import importlib.machinery
import importlib.util
import io
import marshal
import os
import pickle
import sys
import threading
import types
from collections.abc import Callable
from typing import Any

MOST_CALLS = 2000
MOST_BYTES = 64 << 20
TARGET, FOLDER = "FAIRLAP_RECORD_FUNCTION", "FAIRLAP_RECORD_FOLDER"


#: Makes a function of the names that `Packer` gives.
REMAKE = (
    "(types := __import__('types')).FunctionType(__import__('marshal').loads(code), space, None, "
    "defaults, tuple(map(types.CellType, cells)))"
)


class Packer(pickle.Pickler):
    """Writes out the functions that a worker could not import, such as a test's lambdas."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return importlib.import_module, (value.__name__,)
        if not isinstance(value, types.FunctionType):
            return NotImplemented
        module = (value.__module__ or "__main__").rpartition(".")[2]
        if "<" not in value.__qualname__ and not module.startswith(
            ("test", "conftest", "__main__")
        ):
            return NotImplemented
        code, space = value.__code__, value.__globals__
        parts = {
            "code": marshal.dumps(code),
            "space": {name: space[name] for name in code.co_names if name in space},
            "defaults": value.__defaults__,
            "cells": [cell.cell_contents for cell in value.__closure__ or ()],
        }
        return eval, (REMAKE, parts)


def pack(call: Any) -> bytes:
    """Only the task's own code and the user's recording make inputs, so they can be pickles."""
    file = io.BytesIO()
    Packer(file, protocol=5).dump(call)
    return file.getvalue()


def recording(function: Callable[..., Any], keep: Callable[[bytes], None]) -> Callable[..., Any]:
    """Keeps each distinct call but the function's own. One that cannot be pickled is empty."""
    seen: set[bytes] = set()
    inside, room = threading.local(), MOST_BYTES

    @functools.wraps(function)
    def wrapper(*arguments: Any, **named: Any) -> Any:
        nonlocal room
        if getattr(inside, "is_set", False):
            return function(*arguments, **named)
        try:
            call = pack((arguments, named)) if len(seen) < MOST_CALLS else None
        except Exception:
            call = b""
        if call is not None and len(call) <= room and call not in seen:
            seen.add(call)
            room -= len(call)
            keep(call)
        inside.is_set = True
        try:
            return function(*arguments, **named)
        finally:
            inside.is_set = False

    return wrapper


def write(call: bytes) -> None:
    # At once, since a test runner's processes may end without a warning.
    with open(os.path.join(os.environ[FOLDER], f"{os.getpid()}.calls"), "ab") as file:
        file.write(len(call).to_bytes(8, "little") + call)


def wrap(module: Any, name: str) -> None:
    """Also where other modules of its package hold the function."""
    function = getattr(module, name, None)
    if not callable(function):
        return
    wrapper, package = recording(function, write), module.__name__.partition(".")[0]
    for title, other in list(sys.modules.items()):
        if title.partition(".")[0] == package and vars(other).get(name) is function:
            setattr(other, name, wrapper)


class Finder:
    """Wraps the function as soon as its module has been imported."""

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name, self.is_searching = module, name, False

    def find_spec(self, title: str, path: Any = None, target: Any = None) -> Any:
        if title != self.module or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec: Any = importlib.util.find_spec(title)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            spec.loader = Loader(spec.loader, self.name)
        return spec


class Loader:
    def __init__(self, loader: Any, name: str) -> None:
        self.loader, self.symbol = loader, name

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        self.loader.exec_module(module)
        wrap(module, self.symbol)


def start() -> None:
    module, _, name = os.environ[TARGET].partition(":")
    if module in sys.modules:
        wrap(sys.modules[module], name)
    else:
        sys.meta_path.insert(0, Finder(module, name))
    # The environment may have a file of this name too.
    others = [it for it in sys.path if it != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    start()
