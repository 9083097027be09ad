"""Counts a problem's operations and memory; on the meta device, without doing any of the work."""

import contextlib
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.flop_counter import flop_registry

from ..loading import Json
from .models import execute
from .patching import patched
from .watching import Watcher, tensors_in

#: Normalizing fewer numbers than this together leaves little or nothing of them.
LEAST_GROUP = 4


def group_size(func: Any, args: Any, result: Any) -> int:
    """How many numbers an operator normalizes together, or 0 if it is of another kind."""
    name = func.overloadpacket.__name__
    if name in ("_softmax", "_safe_softmax", "_log_softmax") and args[0].dim() > 0:
        return int(args[0].shape[args[1]])
    if "native_" in name and "_norm" in name and isinstance(result, tuple) and result[1].numel():
        return int(args[0].numel() // result[1].numel())
    return 0


class Meter(Watcher):
    def __init__(self) -> None:
        super().__init__()
        self.flops = self.live = self.peak = self.allocated = 0
        self.known: set[int] = set()
        self.narrow_groups = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if formula := flop_registry.get(func.overloadpacket):
            self.flops += formula(*args, **(kwargs or {}), out_val=result)
        self.narrow_groups += 0 < group_size(func, args, result) < LEAST_GROUP
        for storage in (it.untyped_storage() for it in tensors_in(result)):
            if id(storage) not in self.known:
                self.known.add(id(storage))
                self.live += storage.nbytes()
                self.allocated += storage.nbytes()
                self.peak = max(self.peak, self.live)
                weakref.finalize(storage, self.forget, id(storage), storage.nbytes())
        return result

    def forget(self, key: int, size: int) -> None:
        self.known.discard(key)
        self.live -= size


def one_step(meter: Meter, forward: Callable[..., Any]) -> Callable[..., Any]:
    """Stands in for a recurrent layer, whose every step would take the meta device a while."""

    def stand_in(layer: nn.RNNBase, input: torch.Tensor, *rest: Any, **options: Any) -> Any:
        axis = int(layer.batch_first and input.dim() == 3)
        output, state = forward(layer, input.narrow(axis, 0, 1), *rest, **options)
        meter.flops += 2 * sum(it.numel() for it in layer.parameters()) * input[..., 0].numel()
        return output.repeat_interleave(input.shape[axis], axis), state

    return stand_in


def measure(file: Path, is_real: bool) -> Json:
    meter, linspace = Meter(), torch.linspace
    with contextlib.ExitStack() as stack:
        if not is_real:
            stack.enter_context(torch.device("meta"))
            # Constructors turn its result into numbers, which the meta device does not have.
            on_cpu = lambda *given, **options: linspace(*given, **options | {"device": "cpu"})  # noqa: E731
            stack.enter_context(patched(torch, linspace=on_cpu))
            for layer in (nn.RNN, nn.LSTM, nn.GRU):
                stack.enter_context(patched(layer, forward=one_step(meter, layer.forward)))
        problem = execute(file)
        stack.enter_context(meter)
        problem.Model(*problem.get_init_inputs())(*problem.get_inputs())
    return {
        "flops": meter.flops,
        "peak_bytes": meter.peak,
        "allocated_bytes": meter.allocated,
        "narrow_groups": meter.narrow_groups,
    }
