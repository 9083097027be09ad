"""Runs a task's own hooks: it makes inputs and checks answers, and never sees a candidate's code.

Each message is a line of JSON, followed by the bytes of the arrays that it lists.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .bfloat16 import narrow, widen
from .initializing import initialize
from .loading import CHANNEL, Json, load_function, report
from .recording import accepts_indices
from .streams import draw_streams


def work(setup: Json) -> None:
    hook = cache(lambda name: load_function(setup[name], setup["data_folder"]))
    with open(CHANNEL, "rb") as source, open(CHANNEL, "wb", closefd=False) as sink:
        for line in source:
            request = json.loads(line)
            parts = ("inputs", "outputs")
            arrays = {key: receive(source, request.get(key, {}), setup) for key in parts}
            buffers: list[Any] = []
            try:
                if request["job"] == "load":
                    reply = {"accepted": callable(hook("initializer"))}
                elif request["job"] == "check":
                    reply = {"accepted": bool(hook("checker")(*arrays.values()))}
                elif request["job"] == "check_indices":
                    reply = {"accepted": accepts_indices(setup, *arrays.values())}
                elif request["job"] == "case":
                    reply = encode(read_case(Path(request["path"]), setup), setup, buffers)
                elif request["job"] == "streams":
                    reply = encode(draw_streams(request), setup, buffers)
                else:
                    reply = encode(initialize(hook("initializer"), setup, request), setup, buffers)
            except Exception as error:
                report(error)
                reply, buffers = {"raised": True}, []
            sink.write(json.dumps(reply).encode() + b"\n")
            sink.writelines(buffers)
            sink.flush()


def receive(source: BinaryIO, listed: Json, setup: Json) -> Json:
    values = {}
    for name, (dtype, shape) in listed.items():
        data = bytearray(source.read(math.prod(shape or ()) * np.dtype(dtype).itemsize))
        array = as_numbers(name, np.frombuffer(data, dtype), setup)
        values[name] = array.item() if shape is None else array.reshape(shape)
    return values


def as_numbers(name: str, array: Any, setup: Json) -> Any:
    return widen(array) if name in setup["bfloat16"] and array.dtype == np.uint16 else array


def read_case(path: Path, setup: Json) -> Json:
    types = setup["types"]
    if path.is_dir():
        arrays = {file.stem: np.load(file) for file in path.glob("[!.]*.npy")}
    else:
        arrays = dict(np.load(path))
    if unknown := arrays.keys() - types.keys():
        raise KeyError(f"it has {sorted(unknown)}, which `args` does not list")
    return {name: as_numbers(name, it, setup).astype(types[name]) for name, it in arrays.items()}


def encode(values: Json, setup: Json, buffers: list[Any]) -> Any:
    """Casts each argument to its declared type, and notes the type that it had."""
    listed = {}
    for name, dtype in setup["types"].items():
        if name in values:
            made = np.asarray(values[name])
            listed[name] = {"shape": made.shape, "made_as": made.dtype.name}
            stored = narrow(made) if name in setup["bfloat16"] else made.astype(dtype, copy=False)
            buffers.append(np.ascontiguousarray(stored).reshape(-1).view(np.uint8).data)
    return {"values": listed}
