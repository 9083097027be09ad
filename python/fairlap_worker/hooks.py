"""Runs a task's own hooks: it makes inputs and checks answers, and never sees a candidate's code.

Each message is a line of JSON, followed by the bytes of the arrays that it lists.
"""

import inspect
import json
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .loading import CHANNEL, Json, load_function, report
from .recording import accepts_indices
from .streams import draw_streams


def work(setup: Json) -> None:
    hook = cache(lambda name: load_function(setup[name], setup["data_folder"]))
    with open(CHANNEL, "rb") as source, open(CHANNEL, "wb", closefd=False) as sink:
        for line in source:
            request = json.loads(line)
            arrays = {key: receive(source, request.get(key, {})) for key in ("inputs", "outputs")}
            buffers: list[Any] = []
            try:
                if request["job"] == "load":
                    reply = {"accepted": callable(hook("initializer"))}
                elif request["job"] == "check":
                    reply = {"accepted": bool(hook("checker")(*arrays.values()))}
                elif request["job"] == "check_indices":
                    reply = {"accepted": accepts_indices(setup, *arrays.values())}
                elif request["job"] == "case":
                    reply = encode(read_case(Path(request["path"]), setup["types"]), setup, buffers)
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


def receive(source: BinaryIO, listed: Json) -> Json:
    values = {}
    for name, (dtype, shape) in listed.items():
        data = bytearray(source.read(math.prod(shape or ()) * np.dtype(dtype).itemsize))
        array = np.frombuffer(data, dtype)
        values[name] = array.item() if shape is None else array.reshape(shape)
    return values


def read_case(path: Path, types: Json) -> Json:
    if path.is_dir():
        arrays = {file.stem: np.load(file) for file in path.glob("[!.]*.npy")}
    else:
        arrays = dict(np.load(path))
    if unknown := arrays.keys() - types.keys():
        raise KeyError(f"it has {sorted(unknown)}, which `args` does not list")
    return {name: array.astype(types[name]) for name, array in arrays.items()}


def initialize(function: Callable[..., Any], setup: Json, request: Json) -> Json:
    convention, sizes = setup["convention"], request["sizes"]
    rng = np.random.default_rng(request["seed"])
    np.random.seed(request["seed"] % 2**32)
    signature = inspect.signature(function).parameters
    if convention["kind"] == "dict":
        takes_all = any(it.kind is it.VAR_KEYWORD for it in signature.values())
        made = function(rng, **{key: sizes[key] for key in sizes if takes_all or key in signature})
        if not isinstance(made, dict):
            raise TypeError("inputs() must return a dict of arguments by name")
        if unknown := made.keys() - setup["types"].keys():
            raise KeyError(f"inputs() returned {sorted(unknown)}, which `args` does not list")
        return made

    known = convention["defaults"] | sizes
    positional = [known[name] for name in convention["parameters"]]
    offered = convention["keywords"] | {"rng": rng, "datatype": np.dtype(setup["float"]).type}
    free = list(signature)[len(positional) :]
    if "datatype" not in signature and free and free[0] not in offered:
        positional.append(offered["datatype"])
    made = function(*positional, **{key: offered[key] for key in free if key in offered})
    results = made if isinstance(made, tuple | list) else (made,)
    values = dict(zip(convention["results"], results, strict=False))
    for matrix in setup["matrices"]:
        if matrix["name"] in values:
            sparse = values[matrix["name"]].asformat(matrix["format"])
            sparse.sum_duplicates()
            values |= {name: getattr(sparse, role) for role, name in matrix["buffers"].items()}
    return values


def encode(values: Json, setup: Json, buffers: list[Any]) -> Any:
    """Casts each argument to its declared type, and notes the type that it had."""
    listed = {}
    for name, dtype in setup["types"].items():
        if name in values:
            made = np.asarray(values[name])
            listed[name] = {"shape": made.shape, "made_as": made.dtype.name}
            buffers.append(np.ascontiguousarray(made, dtype).reshape(-1).view(np.uint8).data)
    return {"values": listed}
