"""Runs a NumPy reference so that it shows the values that it sorts or takes a minimum of."""

import ast
import dataclasses
import functools
import types
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .kernel import store
from .loading import Json
from .selections import Array, Selection, Selections, accepts

#: What follows the array in each call, with the default axis.
SELECTORS = {
    "argsort": (("axis", "kind"), -1),
    "argpartition": (("kth", "axis"), -1),
    **dict.fromkeys(("argmin", "argmax", "nanargmin", "nanargmax"), (("axis",), None)),
}
HOOK = "fairlap_recorded"
MOST_ULPS = 4


class Wrapper(ast.NodeTransformer):
    """Turns `x.argsort(...)` into `HOOK(x.argsort, ...)(...)`. An array cannot be patched."""

    def visit_Call(self, node: ast.Call) -> ast.Call:  # noqa: N802
        self.generic_visit(node)
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        if name in SELECTORS:
            place = ast.Constant(f"{node.end_lineno}:{node.end_col_offset}")
            hook = ast.Name(HOOK, ast.Load())
            node.func = ast.Call(hook, [node.func, ast.Constant(name), place], [])
        return node


class Recorder:
    def __init__(self, setup: Json) -> None:
        self.setup, program = setup, setup["reference"]
        self.calls: defaultdict[str, list[Selection]] = defaultdict(list)
        file = Path(program["file"])
        tree = ast.fix_missing_locations(Wrapper().visit(ast.parse(file.read_bytes())))
        module = types.ModuleType(program["module"] or "fairlap_reference")
        module.__file__ = str(Path(setup["data_folder"] or file.parent) / file.name)
        module.__package__ = module.__name__.rpartition(".")[0]
        setattr(module, HOOK, lambda *which: functools.partial(self.select, *which))
        exec(compile(tree, file, "exec"), vars(module))
        self.function = getattr(module, program["entries"][0])

    def select(
        self, function: Callable[..., Any], name: str, place: str, /, *given: Any, **options: Any
    ) -> Any:
        chosen = function(*given, **options)
        owner = getattr(function, "__self__", None)
        scores, *rest = (owner, *given) if isinstance(owner, np.ndarray) else given
        scores = np.asarray(scores)
        parameters, axis = SELECTORS[name]
        options = {"axis": axis, **dict(zip(parameters, rest, strict=False)), **options}
        asks_for_order = options.get("stable") or options.get("kind") in ("stable", "mergesort")
        if scores.size and scores.ndim:
            selection = Selection.of(
                scores,
                np.asarray(chosen),
                options["axis"],
                epsilon=float(np.finfo(scores.dtype).eps) if scores.dtype.kind == "f" else 0.0,
                # A minimum is documented to be the first.
                is_stable=bool(asks_for_order) or name not in ("argsort", "argpartition"),
                is_ordered=name != "argpartition",
            )
            self.calls[place].append(selection)
        return chosen

    def run(self, inputs: Json) -> tuple[Json, Selections]:
        """Gives the arguments as the reference leaves them. A loop's calls count as one."""
        self.calls.clear()
        values = {name: it.copy() if is_array(it) else it for name, it in inputs.items()}
        returned = self.function(*(values[name] for name in self.setup["parameters"]))
        if returned is not None:
            store(returned, {name: values[name] for name in self.setup["returns"]})
        selections: Selections = {}
        for place, calls in self.calls.items():
            selections[place, "last"] = calls[-1]
            if len(calls) > 1 and len({it.scores.shape[1] for it in calls}) == 1:
                scores = np.concatenate([it.scores for it in calls])
                chosen = np.concatenate([it.chosen for it in calls])
                selections[place] = dataclasses.replace(calls[0], scores=scores, chosen=chosen)
        return values, selections


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray)


def has_floats(value: Any) -> bool:
    return is_array(value) and value.dtype.kind == "f"


def nudged(array: Array, salt: np.uint64) -> Array:
    """Each factor depends on the value alone, so equal values stay equal. Whole numbers stay."""
    bits = abs(array).astype(np.float64).view(np.uint64) * salt
    step = MOST_ULPS * np.finfo(array.dtype).eps * (bits / 2.0**63 - 1)
    return np.where(array == np.round(array), array, array + array * step).astype(array.dtype)


def accepts_indices(setup: Json, inputs: Json, outputs: Json) -> bool:
    """`outputs` holds the one output in question."""
    ((name, actual),) = outputs.items()
    recorder, rng = Recorder(setup), np.random.default_rng(0)
    values, selections = recorder.run(inputs)

    def run_nudged() -> Selections:
        salt = rng.integers(2**64, dtype=np.uint64) | np.uint64(1)
        moved = {key: nudged(it, salt) if has_floats(it) else it for key, it in inputs.items()}
        return recorder.run(moved)[1]

    floats = list(filter(has_floats, inputs.values()))
    return accepts(values[name], actual, selections, run_nudged, floats)
