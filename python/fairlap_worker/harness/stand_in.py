"""What a gated harness loads in place of the solution, whose code must wait for the gate."""

import functools
import importlib.util
import os
import sys
import types
from collections.abc import Callable

_path = os.environ["FAIRLAP_SOLUTION"]
_solution = types.ModuleType("solution")
_solution.__file__ = _path
with open(_path, "rb") as _file:
    _code = compile(_file.read(), _path, "exec")

_spec = importlib.util.spec_from_file_location("fairlap_settings", os.environ["FAIRLAP_SETTINGS"])
assert _spec and _spec.loader
_module = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_module)
_settings = _module.Settings()


@functools.cache
def _load() -> None:
    exec(_code, vars(_solution))
    _settings.note_loaded()


def _get_ready() -> None:
    _load()
    _settings.restore()


_hooks = types.ModuleType("fairlap_stand_in")
vars(_hooks)["get_ready"] = _get_ready
sys.modules.update({_hooks.__name__: _hooks, _solution.__name__: _solution})


def __getattr__(name: str) -> Callable[..., object]:
    if name.startswith("__"):
        raise AttributeError(name)
    return lambda *arguments, **keywords: getattr(_solution, name)(*arguments, **keywords)
