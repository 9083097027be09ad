"""Repeats a function's call from the folder that `--save-failure` wrote."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from . import kernel
from .bfloat16 import widen
from .loading import read_setup


def main(folder: Path) -> None:
    setup = read_setup(str(folder / "setup.json"))
    request = json.loads((folder / "request.json").read_bytes())
    arrays = {}
    for name, (_, _, shape, seen_as) in request["values"].items():
        file = next(it for it in (folder, folder / "before") if (it / f"{name}.npy").exists())
        arrays[name] = (np.load(file / f"{name}.npy"), shape is None, seen_as)
    values = kernel.arguments(setup, request, arrays)
    function = kernel.load(setup["program"] | {"file": str(folder / "candidate.py")}, setup)
    kernel.call(function, setup, values)
    for file in sorted(folder.glob("expected/*.npy")):
        pair = [values[file.stem], np.load(file)]
        print(
            file.stem, difference(*(map(widen, pair) if file.stem in setup["bfloat16"] else pair))
        )


def difference(actual: Any, expected: Any) -> str:
    if actual.shape != expected.shape:
        return f"has the shape {actual.shape}, expected {expected.shape}"
    is_equal = (actual == expected) | (actual != actual) & (expected != expected)
    if is_equal.all():
        return "is as expected"
    apart = np.nan_to_num(abs(actual.astype(complex) - expected), nan=np.inf)
    place = np.unravel_index(np.where(is_equal, -1, apart).argmax(), apart.shape)
    return f"differs most at {list(map(int, place))}: {actual[place]}, expected {expected[place]}"
