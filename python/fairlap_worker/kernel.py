"""Calls a kernel on arrays in the memory that the judge shares with it."""

import json
import mmap
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter_ns
from typing import Any

import numpy as np

from .bfloat16 import on_bits
from .loading import BAD_RESULT, CHANNEL, DONE, READY, Json, load_function, read_setup, report
from .settings import Settings
from .sparse import assemble

ARENA = 4
#: From here on, the time is the program's own.
PREPARED = b"P"
#: As DONE, but what the function returned had to be converted.
DONE_LOOSELY = b"L"
#: NumPy's kinds of number, by how much they can hold.
WIDTHS = {"b": 0, "i": 0, "u": 0, "f": 1, "c": 2}
SCRAP = np.zeros(8)


def main() -> None:
    work(read_setup(sys.argv[1]))


def work(setup: Json) -> None:
    arena = mmap.mmap(ARENA, 0, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE)
    os.close(ARENA)
    settings = Settings()
    if setup["matrices"]:
        import scipy.sparse  # noqa: F401 (so that no call pays for the import)
    os.write(CHANNEL, PREPARED)
    try:
        function = load(setup["program"], setup)
    except Exception as error:
        os.write(CHANNEL, report(error))
        signal.pause()  # An exit would read as a crash.
        return
    settings.note_loaded()
    os.write(CHANNEL, READY)
    known = b""
    for line in open(CHANNEL, "rb"):
        if line == b"\n":
            os.write(CHANNEL, DONE)
            continue
        # A round repeats its request. The less a window holds, the less a candidate could skip.
        if line != known:
            known, request = line, json.loads(line)
            arrays = attach(request, arena)
        # The judge wakes us on one core and frees us at once; the kernel must see them all.
        while request["has_several_cores"] and len(os.sched_getaffinity(0)) == 1:
            os.sched_yield()
        try:
            settings.restore()
            reply = call(function, setup, arguments(setup, request, arrays))
        except Exception as error:
            reply = report(error)
        os.write(CHANNEL, reply)


def load(program: Json | None, setup: Json) -> Callable[..., Any]:
    """Without a program, a call shows what a window costs."""
    if program is None:
        return lambda *_: None
    function = load_function(program, setup["data_folder"])
    if program["numba"]:
        from .jit import jit

        function = jit(function, Path(program["file"]))
    return on_bits(function, setup["parameters"], setup)


def attach(request: Json, arena: mmap.mmap) -> Json:
    """Each argument's array, whether it is a scalar, and the type that it is passed as."""
    return {
        name: (np.ndarray(shape or (), dtype, arena, offset), shape is None, seen_as)
        for name, (dtype, offset, shape, seen_as) in request["values"].items()
    }


def arguments(setup: Json, request: Json, arrays: Json) -> Json:
    values: Json = {}
    for name, (array, is_scalar, seen_as) in arrays.items():
        if is_scalar:
            values[name] = array.astype(seen_as)[()] if seen_as else array.item()
        else:
            # A view of its own, since a kernel may change an array's shape or flags.
            values[name] = array.astype(seen_as) if seen_as else array.view()
    for matrix, shape in zip(setup["matrices"], request["matrix_shapes"], strict=True):
        if matrix["name"] in setup["parameters"]:
            values[matrix["name"]] = assemble(matrix, tuple(shape), values)
    return values


def call(function: Callable[..., Any], setup: Json, values: Json) -> bytes:
    passed = [values[name] for name in setup["parameters"]]
    # Waking has pushed the code of a NumPy call out of the caches. A warm loop would have it there.
    np.negative(SCRAP, SCRAP)
    started = perf_counter_ns()
    returned = function(*passed)
    if returned is not None and not store(returned, {it: values[it] for it in setup["returns"]}):
        return BAD_RESULT
    nanoseconds = perf_counter_ns() - started
    is_loose = returned is not None and has_loose_types(returned, setup["returns"], values)
    return (DONE_LOOSELY if is_loose else DONE) + nanoseconds.to_bytes(8, sys.byteorder)


def has_loose_types(returned: Any, names: list[str], values: Json) -> bool:
    """Whether a caller would get a list for an array, or floats for whole numbers."""
    results = returned if isinstance(returned, tuple) else (returned,)
    return len(results) == len(names) and any(
        isinstance(result, list)
        or WIDTHS.get(np.asarray(result).dtype.kind, 0) > WIDTHS[values[name].dtype.kind]
        for result, name in zip(results, names, strict=True)
    )


def store(returned: Any, outputs: Json) -> bool:
    """Copies returned values into the outputs while the clock runs. False if one does not fit."""
    results = returned if isinstance(returned, tuple) else (returned,)
    if len(results) != len(outputs):
        return True
    for result, (name, output) in zip(results, outputs.items(), strict=True):
        array = np.asarray(result)
        is_scalar = array.ndim == 0 and output.size == 1
        if not (is_scalar or array.shape == output.shape) or array.dtype == object:
            wanted = f"the task declares `{name}` as {output.dtype} {output.shape}"
            print(f"It returned {array.dtype} {array.shape}, and {wanted}", file=sys.stderr)
            return False
        output[...] = array
    return True
