"""Loads the task's function, and puts a candidate's in its place."""

import __future__

import ast
import importlib
import importlib.util
import os
import sys
import tempfile
import types
from pathlib import Path
from typing import Any

from ..loading import Json
from . import algotune
from .calls import Function

CANDIDATE = "candidate.py"
#: A copy of a module has this share of its functions and classes, which must be so many.
FEWEST_IN_COPY, SHARE_IN_COPY = 4, 0.8


def enter(setup: Json) -> None:
    """Makes the side's files and the user's modules importable."""
    sys.path[:0] = [*setup["import_paths"], setup["files"]]
    os.chdir(sys.path[0])
    sys.path.extend(setup["extra_paths"])
    importlib.invalidate_caches()
    # A module of the user's may be named as one that the server has imported.
    for name in [it for it in sys.modules if it.partition(".")[0] == setup["own_package"]]:
        del sys.modules[name]
    if "numba" in sys.modules:
        keep_compiled_code(setup)


def load_task(setup: Json) -> Any:
    """Has the function under its name, and may have `inputs` and `check`."""
    enter(setup)
    if setup["is_algotune"]:
        return algotune.load_task()
    # The user's own module may have that name.
    name = "fairlap_reference" if setup["module"] else "reference"
    spec = importlib.util.spec_from_file_location(name, Path(setup["files"], "reference.py"))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def function_of(task: Any, name: str) -> Function:
    function: Function | None = getattr(task, name, None)
    if not callable(function):
        raise NameError(f"the task has no function named {name}")
    return function


def home_of(function: Function, name: str, otherwise: Any) -> Any:
    """The module that defines it, which a package may only import it from."""
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    return module if getattr(module, name, None) is function else otherwise


def load_side(setup: Json) -> Function:
    name = setup["symbol"]
    if setup["is_algotune"] and setup["has_candidate"]:
        enter(setup)
        return algotune.load_solver()
    task = load_task(setup)
    original = function_of(task, name)
    if not setup["has_candidate"]:
        return original
    named = sys.modules.get(setup["module"] or "", task)
    return replace(home_of(original, name, named), name, Path(setup["files"], CANDIDATE))


def replace(module: types.ModuleType, name: str, file: Path) -> Function:
    """Runs the candidate at the end of the module, as it will run once it is merged."""
    source, original = file.read_bytes(), getattr(module, name)
    is_lazy = isinstance(vars(module).get("annotations"), type(__future__.annotations))
    flags = __future__.annotations.compiler_flag if is_lazy else 0
    if is_whole_copy(module, source):
        flags = 0
        for known in [it for it in vars(module) if not it.startswith("__")]:
            if getattr(vars(module)[known], "__name__", None) != f"{module.__name__}.{known}":
                delattr(module, known)
    code = compile(source, str(file), "exec", flags, dont_inherit=True)
    if any(file.parent.glob("*.so")):
        # That is where it looks for the libraries that were built for it.
        module.__file__ = str(file)
    exec(code, vars(module))
    function: Function | None = getattr(module, name, None)
    if not callable(function) or function is original and name not in code.co_names:
        raise NameError(f"the file defines no function named {name}")
    return function


def is_whole_copy(module: types.ModuleType, source: bytes) -> bool:
    """Such a file takes the module's place in a merge, so it must bring all that it needs."""
    definitions = (ast.FunctionDef, ast.ClassDef)
    names = {it.name for it in ast.parse(source, CANDIDATE).body if isinstance(it, definitions)}
    own = {
        name
        for name, it in vars(module).items()
        if callable(it) and getattr(it, "__module__", None) == module.__name__
    }
    return len(own) >= FEWEST_IN_COPY and len(own & names) >= SHARE_IN_COPY * len(own)


def keep_compiled_code(setup: Json) -> None:
    """Lets Numba reuse what it compiled as the side was built. Workers cannot add to that."""
    numba, kept = sys.modules["numba"], Path(setup["files"], ".numba")
    if not setup["is_building"]:
        built, kept = kept, Path(tempfile.mkdtemp())
        for file in built.glob("*/*"):
            copy = kept / file.relative_to(built)
            copy.parent.mkdir(exist_ok=True)
            copy.write_bytes(file.read_bytes())
    os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = str(kept)
    if not setup["keeps_compiled_code"]:
        return
    dispatcher = numba.core.dispatcher.Dispatcher
    make = dispatcher.__init__

    def make_with_cache(self: Any, *arguments: Any, **named: Any) -> None:
        make(self, *arguments, **named)
        code = self.py_func.__code__
        # A closure or a lambda may share its place in the file with one that does something else.
        is_plain = not code.co_freevars and code.co_name != "<lambda>"
        if is_plain and "-packages/" not in code.co_filename and os.path.exists(code.co_filename):
            self.enable_caching()

    dispatcher.__init__ = make_with_cache
