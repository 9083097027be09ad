"""Calls a kernel on arrays in the memory that the judge shares with it."""

import json
import mmap
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .loading import BAD_RESULT, CHANNEL, DONE, READY, Json, load_function, read_setup, report

ARENA = 4
#: From here on, the time is the program's own.
PREPARED = b"P"


def main() -> None:
    arena = mmap.mmap(ARENA, 0, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE)
    os.close(ARENA)
    setup = read_setup()
    has_several_cores = len(os.sched_getaffinity(0)) > 1
    if setup["matrices"]:
        import scipy.sparse  # noqa: F401 (so that no call pays for the import)
    os.write(CHANNEL, PREPARED)
    try:
        function = load_function(setup["program"])
        if setup["program"]["numba"]:
            from .jit import jit

            function = jit(function, Path(setup["program"]["file"]))
    except Exception as error:
        os.write(CHANNEL, report(error))
        signal.pause()  # An exit would read as a crash.
        return
    os.write(CHANNEL, READY)
    for line in open(CHANNEL, "rb"):
        # The judge wakes us on one core and frees us at once; the kernel must see them all.
        while has_several_cores and len(os.sched_getaffinity(0)) == 1:
            os.sched_yield()
        try:
            reply = call(function, setup, json.loads(line), arena)
        except Exception as error:
            reply = report(error)
        os.write(CHANNEL, reply)


def call(function: Callable[..., Any], setup: Json, request: Json, arena: mmap.mmap) -> bytes:
    values: Json = {}
    for name, (dtype, offset, shape, seen_as) in request["values"].items():
        array = np.ndarray(shape or (), dtype, arena, offset)
        if shape is None:
            values[name] = array.astype(seen_as)[()] if seen_as else array.item()
        else:
            values[name] = array.astype(seen_as) if seen_as else array
    for matrix, shape in zip(setup["matrices"], request["matrix_shapes"], strict=True):
        values[matrix["name"]] = assemble(matrix, tuple(shape), values)
    returned = function(*[values[name] for name in setup["parameters"]])
    return store(returned, {name: values[name] for name in setup["returns"]})


def assemble(matrix: Json, shape: tuple[int, ...], values: Json) -> Any:
    import scipy.sparse

    part = {role: values[name] for role, name in matrix["buffers"].items()}
    if matrix["format"] == "coo":
        return scipy.sparse.coo_matrix((part["data"], (part["row"], part["col"])), shape)
    make = getattr(scipy.sparse, f"{matrix['format']}_matrix")
    return make((part["data"], part["indices"], part["indptr"]), shape)


def store(returned: Any, outputs: Json) -> bytes:
    """Copies returned values into the outputs, while the clock still runs."""
    results = returned if isinstance(returned, tuple) else (returned,)
    if returned is None or len(results) != len(outputs):
        return DONE
    for result, (name, output) in zip(results, outputs.items(), strict=True):
        array = np.asarray(result)
        is_scalar = array.ndim == 0 and output.size == 1
        if not (is_scalar or array.shape == output.shape) or array.dtype == object:
            wanted = f"the task declares `{name}` as {output.dtype} {output.shape}"
            print(f"It returned {array.dtype} {array.shape}, and {wanted}", file=sys.stderr)
            return BAD_RESULT
        output[...] = array
    return DONE
