"""Shows one of AlgoTune's tasks, and a solver for it, as a Python task's functions."""

import importlib
import logging
import numbers
import sys
import types
from typing import Any

from .calls import Function

#: AlgoTune's data sets hold a list of numbers that is larger than this as an array of floats.
LARGEST_LIST_BYTES = 100 << 10


class Task:
    """Stands in for the suite's base class, whose module imports its whole harness."""

    def __init__(self, n: int | None = None, **_: Any) -> None:
        self.n, self.task_name = n, type(self).__name__


class Reasons(logging.Handler):
    """A task's checker logs why it refuses an answer."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())


def provide_base() -> None:
    package, base = types.ModuleType("AlgoTuneTasks"), types.ModuleType("AlgoTuneTasks.base")
    package.__path__ = []
    vars(package)["base"] = base
    vars(base).update(Task=Task, register_task=lambda _: lambda kind: kind)
    sys.modules.update({"AlgoTuneTasks": package, "AlgoTuneTasks.base": base})
    # Tasks log as they solve, and nobody would read it.
    logging.getLogger().addHandler(logging.NullHandler())


def task_class(module: types.ModuleType) -> Any:
    classes = (it for it in vars(module).values() if isinstance(it, type) and it is not Task)
    return next((it for it in classes if issubclass(it, Task)), None)


def load_task() -> Any:
    provide_base()
    task = task_class(importlib.import_module("reference"))()

    def generate(seed: int, n: int) -> dict[str, Any]:
        return {"problem": as_stored(task.generate_problem(n=n, random_seed=seed))}

    def check(inputs: dict[str, Any], output: Any) -> bool:
        reasons = Reasons()
        logging.getLogger().addHandler(reasons)
        try:
            is_right = bool(task.is_solution(*inputs.values(), output))
        finally:
            logging.getLogger().removeHandler(reasons)
        assert is_right or not reasons.lines, reasons.lines[0]
        return is_right

    return types.SimpleNamespace(solve=task.solve, generate=generate, check=check)


def load_solver() -> Function:
    provide_base()
    module = importlib.import_module("solver")
    kind = getattr(module, "Solver", None)
    # A task's own file may import a library's class of that name.
    if kind is None or "-packages/" in str(
        getattr(sys.modules.get(kind.__module__), "__file__", "")
    ):
        kind = task_class(module)
    solve: Function | None = getattr(kind() if kind else module, "solve", None)
    if not callable(solve):
        raise NameError("the file defines no class Solver with a method solve")
    return solve


def as_stored(value: Any) -> Any:
    """As a problem comes back from AlgoTune's data files, which is how its solvers get it."""
    if isinstance(value, dict):
        return {key: as_stored(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(as_stored, value))
    if type(value).__module__ == "numpy" and type(value).__name__ != "ndarray":
        return value.item()
    if not isinstance(value, list):
        return value
    if value and isinstance(value[0], (list, numbers.Number)):
        import numpy as np

        try:
            floats = np.asarray(value, dtype=float)
            if floats.nbytes > LARGEST_LIST_BYTES:
                return floats
        except (ValueError, TypeError, OverflowError):
            pass
    return value if set(map(type, value)) <= {int, float} else list(map(as_stored, value))
