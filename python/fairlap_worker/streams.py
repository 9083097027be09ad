"""Draws arrays from NumPy's streams as a suite's own harness does, for published rules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .loading import Json

BIT_GENERATORS = (np.random.PCG64, np.random.PCG64DXSM, np.random.SFC64, np.random.Philox)
PARAMETERS = {
    "uniform": (-1000.0, 1000.0),
    "normal": (0.0, 1.0),
    "lognormal": (0.0, 0.5),
    "exponential": (1.0,),
    "gamma": (2.0, 1.0),
    "beta": (2.0, 2.0),
    "laplace": (0.0, 1.0),
}


def draw_streams(request: Json) -> Json:
    seeds = np.random.SeedSequence(request["seed"]).spawn(len(request["streams"]))
    values = {}
    for index, (stream, seed) in enumerate(zip(request["streams"], seeds, strict=True)):
        if stream["array"] in request["arrays"]:
            rng = np.random.Generator(BIT_GENERATORS[index % len(BIT_GENERATORS)](seed))
            values[stream["array"]] = draw(rng, stream, *request["arrays"][stream["array"]])
    return values


def draw(rng: np.random.Generator, stream: Json, dtype: str, shape: list[int]) -> Any:
    if np.dtype(dtype).kind in "iu":
        if len(shape) == 1:
            return rng.permutation(shape[0])
        return rng.integers(0, max(2, min(shape)), size=shape, dtype=np.dtype(dtype).type)
    sample: Callable[..., Any] = getattr(rng, stream["distribution"])
    array, domain = sample(*PARAMETERS[stream["distribution"]], size=shape), stream["domain"]
    if isinstance(domain, list):
        return np.interp(array, (array.min(), array.max()), domain)
    if domain:
        return np.abs(array) if domain in ("positive", "nonneg") else -np.abs(array)
    return array
