"""What a gated harness loads in place of the solution, whose code must wait for the gate."""

import os
import sys
import types
from collections.abc import Callable

_path = os.environ["FAIRLAP_SOLUTION"]
_solution = types.ModuleType("solution")
_solution.__file__ = _path
with open(_path, "rb") as _file:
    _code = compile(_file.read(), _path, "exec")

_hooks = types.ModuleType("fairlap_stand_in")
vars(_hooks)["load"] = lambda: exec(_code, vars(_solution))
sys.modules.update({_hooks.__name__: _hooks, _solution.__name__: _solution})


def __getattr__(name: str) -> Callable[..., object]:
    if name.startswith("__"):
        raise AttributeError(name)
    return lambda *arguments, **keywords: getattr(_solution, name)(*arguments, **keywords)
