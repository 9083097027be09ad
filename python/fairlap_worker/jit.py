"""Puts a reference and its helpers under Numba's njit."""

import pickle
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

LINES_OF_A_REFUSAL = 12


def jit(function: Any, copy: Path) -> Callable[..., Any]:
    """`copy` holds the function's source, in a folder with whatever earlier workers compiled."""
    jit_helpers(function.__globals__, set())
    # Numba keeps compiled code beside the source.
    function = getattr(function, "py_func", function)
    function.__code__ = function.__code__.replace(co_filename=str(copy))
    compiled = numba.njit(function, cache=True, error_model="numpy")

    # Loading is not timed, and a first call may be.
    record = copy.with_name("__pycache__") / "signatures"
    known = pickle.loads(record.read_bytes()) if record.exists() else []
    for signature in known:
        compiled.compile(signature)

    def call(*arguments: Any) -> Any:
        try:
            returned = compiled(*arguments)
        except Exception as error:
            if compiled.signatures:
                raise
            lines = [line for line in str(error).splitlines() if line.strip()]
            reason = "\n".join(lines[:LINES_OF_A_REFUSAL])
            raise NotImplementedError(f"Numba cannot compile it: {reason}") from None
        if not known:
            known.extend(compiled.signatures)
            record.write_bytes(pickle.dumps(known))
        return returned

    return call


def jit_helpers(namespace: dict[str, Any], seen: set[int]) -> None:
    """Numba compiles only those that are called."""
    if id(namespace) in seen:
        return
    seen.add(id(namespace))
    for name, value in list(namespace.items()):
        if isinstance(value, types.FunctionType) and is_of_the_task(value.__code__.co_filename):
            namespace[name] = numba.njit(value, error_model="numpy")
            jit_helpers(value.__globals__, seen)
        elif isinstance(value, types.ModuleType) and is_of_the_task(vars(value).get("__file__")):
            jit_helpers(vars(value), seen)


def is_of_the_task(file: str | None) -> bool:
    libraries = tuple(f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix))
    return bool(file and not file.startswith(("<", *libraries)))
