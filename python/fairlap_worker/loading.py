"""Loads the function that a worker is to call."""

import enum
import importlib
import importlib.util
import json
import os
import sys
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CHANNEL = 3
READY = b"R"
DONE = b"D"
RAISED = b"E"
OUT_OF_MEMORY = b"M"
BAD_RESULT = b"S"
#: Files whose frames only pass a call on.
PLUMBING = ("torch/nn/modules/module.py", "torch/utils/cpp_extension.py")


def read_setup(file: str) -> Json:
    """Reads what the judge says of the task, and makes the task's imports work."""
    # The rest of this file also serves a Python that has no NumPy.
    import numpy as np

    setup: Json = json.loads(Path(file).read_text(encoding="utf-8"))
    sys.path.extend(setup["import_paths"])
    if setup["data_folder"]:
        os.chdir(setup["data_folder"])
    for name in setup["bare_packages"]:
        sys.modules[name] = package = types.ModuleType(name)
        package.__path__ = [os.path.join(it, *name.split(".")) for it in setup["import_paths"]]
    for path, values in setup["enums"].items():
        name, _, title = path.rpartition(".")
        if not importlib.util.find_spec(name.partition(".")[0]):
            make_enum: Any = enum.Enum
            setattr(make_module(name), title, make_enum(title, {it.upper(): it for it in values}))
    for name, attributes in setup["type_modules"].items():
        module = make_module(name)
        for attribute, dtype in attributes.items():
            setattr(module, attribute, np.dtype(dtype).type)
    # The judge looks at the values; a warning would only be timed and printed.
    np.seterr(all="ignore")
    return setup


def make_module(name: str) -> types.ModuleType:
    """Makes up a module and its parents, but for a top-level package that really exists."""
    parent, _, child = name.rpartition(".")
    if name in sys.modules or (not parent and importlib.util.find_spec(name)):
        return importlib.import_module(name)
    module = sys.modules[name] = types.ModuleType(name)
    module.__path__ = []
    if parent:
        setattr(make_module(parent), child, module)
    return module


def load_function(program: Json, data_folder: str | None = None) -> Callable[..., Any]:
    """Gives the first of the program's entry names that it defines."""
    if program["module"]:
        module = importlib.import_module(program["module"])
    else:
        path = Path(program["file"])
        spec = importlib.util.spec_from_file_location(f"fairlap_{path.stem}", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        if data_folder:
            module.__file__ = os.path.join(data_folder, path.name)
        spec.loader.exec_module(module)
    for entry in program["entries"]:
        function: Callable[..., Any] | None = getattr(module, entry, None)
        if callable(function):
            return function
    raise NameError(f"the file defines no function named {program['entries'][0]}")


def report(error: BaseException) -> bytes:
    """Prints a traceback without the worker's own frames, and gives the reply for it."""
    trace = traceback.TracebackException.from_exception(error)
    ours = (str(Path(__file__).parent), "<frozen importlib")
    trace.stack[:] = [
        frame
        for frame in trace.stack
        if not (frame.filename.startswith(ours) or frame.filename.endswith(PLUMBING))
    ]
    print("".join(trace.format()), file=sys.stderr, flush=True)
    return OUT_OF_MEMORY if isinstance(error, MemoryError) else RAISED
