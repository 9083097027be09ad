"""Calls a task's initializer, by whichever convention it follows."""

import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from .loading import Json
from .sparse import arguments_of

#: Keywords that a suite's harness passes, so that the type of floats must not take their place.
KEYWORDS = ("rng", "dist", "perturbation", "variant", "variant_spec", "general", "xp")
#: The suite's name for its draw of general inputs.
GENERAL_VARIANT = "g1"


def initialize(function: Callable[..., Any], setup: Json, request: Json) -> Json:
    np.random.seed(request["seed"] % 2**32)
    if setup["convention"]["kind"] == "dict":
        return from_dict(function, setup, request)
    values = from_tuple(function, setup, request)
    for matrix in setup["matrices"]:
        if matrix["name"] in values:
            values |= arguments_of(matrix, values[matrix["name"]])
    return values


def takes_any_keyword(function: Callable[..., Any]) -> bool:
    return any(it.kind is it.VAR_KEYWORD for it in inspect.signature(function).parameters.values())


def from_dict(function: Callable[..., Any], setup: Json, request: Json) -> Json:
    signature, takes_all = inspect.signature(function).parameters, takes_any_keyword(function)
    sizes = {key: size for key, size in request["sizes"].items() if takes_all or key in signature}
    made = function(np.random.default_rng(request["seed"]), **sizes)
    if not isinstance(made, dict):
        raise TypeError("inputs() must return a dict of arguments by name")
    if unknown := made.keys() - setup["types"].keys():
        raise KeyError(f"inputs() returned {sorted(unknown)}, which `args` does not list")
    return made


def from_tuple(function: Callable[..., Any], setup: Json, request: Json) -> Json:
    convention = setup["convention"]
    known = convention["defaults"] | request["sizes"]
    positional = [known[name] for name in convention["parameters"]]
    offered = convention["keywords"] | drawing_keywords(convention["helpers"], request["seed"])
    offered["datatype"] = np.dtype(setup["float"]).type
    signature = inspect.signature(function).parameters
    free = list(signature)[len(positional) :]
    if takes_any_keyword(function) and convention["helpers"]["generator"]:
        free += offered
    if "datatype" not in free and free and free[0] not in KEYWORDS:
        positional.append(offered["datatype"])
    if request["is_general"] and convention["helpers"]["generator"] and request["seed"] % 2:
        offered |= {"general": True, "variant": GENERAL_VARIANT}
    made = function(*positional, **{key: offered[key] for key in free if key in offered})

    results = made if isinstance(made, tuple | list) else (made,)
    names = convention["results"]
    # It may leave out the scalars whose values the task gives.
    others = [name for name in names if name not in convention["defaults"]]
    return dict(zip(others if len(results) == len(others) else names, results, strict=False))


def drawing_keywords(helpers: Json, seed: int) -> Json:
    keywords: Json = {"rng": np.random.default_rng(seed)}
    # The suite's seeds are signed integers of 64 bits.
    seed %= 2**63
    if helpers["generator"]:
        keywords |= {"rng": pkgutil.resolve_name(helpers["generator"])(seed), "xp": np}
        keywords["dist"] = "uniform"
    if helpers["perturbation"]:
        perturbation = pkgutil.resolve_name(helpers["perturbation"])
        keywords["perturbation"] = perturbation.for_seed(seed, tuple(helpers["scenarios"]))
    return keywords
