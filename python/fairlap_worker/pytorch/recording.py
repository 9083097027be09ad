"""Notes the values that a model sorts or takes a minimum of."""

from typing import Any

import torch

from ..selections import Array, Selection, Selections
from .watching import Watcher

#: These are documented to give the first of equal values.
FIRSTS = ("argmax", "argmin", "max", "min")
SORTS = ("sort", "argsort", "topk")


def as_array(tensor: torch.Tensor) -> Array:
    is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
    return (tensor.float() if is_narrow else tensor).cpu().numpy()


class Recorder(Watcher):
    def __init__(self) -> None:
        super().__init__()
        self.selections: Selections = {}

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = func.overloadpacket.__name__
        chosen = result[-1] if isinstance(result, tuple) else result
        has_indices = name in FIRSTS + SORTS and (chosen is not result or name.startswith("arg"))
        if has_indices and args[0].numel() and args[0].dim():
            parameters, scores = func._schema.arguments, args[0]
            options = {it.name: it.default_value for it in parameters} | (kwargs or {})
            options.update(zip((it.name for it in parameters), args, strict=False))
            self.selections[len(self.selections)] = Selection.of(
                as_array(scores),
                as_array(chosen),
                options["dim"],
                epsilon=torch.finfo(scores.dtype).eps if scores.is_floating_point() else 0.0,
                is_stable=name in FIRSTS or bool(options.get("stable")),
                is_ordered=options.get("sorted", True),
            )
        return result
