"""Follows one call's data, to see whether anything but PyTorch's own operators computed it.

Time alone cannot tell: a small kernel after a large convolution takes no longer than the Python
around them. But custom code changes a tensor's contents between two operators.
"""

import gc
import time
from enum import IntEnum
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only

from ..loading import Json
from .drawing import is_float
from .watching import Watcher, tensors_in

LIBRARY = ("aten", "prims", "mkl", "mkldnn", "onednn", "quantized", "profiler")
SAMPLED_BYTES = 256
#: A tensor of no known origin is a literal if it has no more elements than this.
LONGEST_LITERAL = 16


class Origin(IntEnum):
    CONSTANT = 0
    #: The library made it from the inputs.
    INPUTS = 1
    CUSTOM = 2


def fingerprint(tensor: torch.Tensor) -> tuple[int, bytes]:
    """The address of its storage, and a sample of the contents."""
    if tensor.layout != torch.strided:
        return id(tensor), b""
    storage = tensor.untyped_storage()
    place, size = storage.data_ptr(), storage.nbytes()
    if not (place and size):
        return 0, b""
    with _disable_current_modes():
        if tensor.is_cuda:
            # Custom code may have used another stream.
            torch.cuda.synchronize()
        return place, bytes_of(tensor)[:: size // SAMPLED_BYTES | 1].cpu().numpy().tobytes()


def bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    """All of its storage."""
    storage = tensor.untyped_storage()
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def spoil(tensor: torch.Tensor) -> None:
    """Fresh memory may hold the last call's result, and then a kernel would change nothing."""
    if tensor.layout == torch.strided and tensor.untyped_storage().data_ptr():
        bytes_of(tensor).fill_(0xFF)


class Tracer(Watcher):
    def __init__(self, constants: dict[int, bytes]) -> None:
        super().__init__()
        self.seen = {place: (contents, Origin.CONSTANT) for place, contents in constants.items()}
        #: What operators were given without anyone having been seen to make it.
        self.strangers: dict[int, bytes] = {}
        self.in_library = self.in_tracer = 0.0

    def mark(self, tensor: torch.Tensor, origin: Origin) -> None:
        place, contents = fingerprint(tensor)
        self.seen[place] = (contents, origin)

    def origin(self, tensor: torch.Tensor) -> Origin:
        place, contents = fingerprint(tensor)
        # Only the library makes tensors of other layouts, such as a frozen model's weights.
        unknown = (
            (None, Origin.CUSTOM) if tensor.layout == torch.strided else (b"", Origin.CONSTANT)
        )
        known, origin = self.seen.get(place, unknown)
        return origin if known == contents else Origin.CUSTOM

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        entered = time.thread_time()
        given = tensors_in((args, kwargs), any_layout=True)
        origins = [self.origin(it) for it in given]
        self.strangers |= (it for it in map(fingerprint, given) if it[0] not in self.seen)
        origin = max(origins, default=Origin.CONSTANT)
        if func is torch.ops.aten.lift_fresh.default and given[0].numel() <= LONGEST_LITERAL:
            origin = Origin.CONSTANT
        started = time.thread_time()
        result = func(*args, **(kwargs or {}))
        took = time.thread_time() - started
        if func.namespace in LIBRARY:
            self.in_library += took
        else:
            origin = Origin.CUSTOM
        for tensor, before in zip(given, origins, strict=True):
            self.mark(tensor, before if self.origin(tensor) == before else origin)
        for tensor in tensors_in(result, any_layout=True):
            if "empty" in func.__name__:
                spoil(tensor)
            self.mark(tensor, origin)
        self.in_tracer += time.thread_time() - entered - took
        return result


def trace(model: Any, arguments: list[Any]) -> Json:
    tracer = Tracer({})
    found = follow(tracer, model, arguments)
    if not found["is_library_only"] and tracer.strangers:
        # TorchScript keeps its constants out of sight. Unlike results, they outlast a new input.
        others = tree_map_only(torch.Tensor, lambda it: it / 2 if is_float(it) else it, arguments)
        has_changed = any(map(is_float, tensors_in(arguments)))
        if has_changed and follow(Tracer(tracer.strangers), model, others)["is_library_only"]:
            found["is_library_only"] = True
    return found


def follow(tracer: Tracer, model: Any, arguments: list[Any]) -> Json:
    alive = [it for it in gc.get_objects() if type(it) in (torch.Tensor, torch.nn.Parameter)]
    for tensor in tensors_in([it for it in alive if it.is_cpu or it.is_cuda], any_layout=True):
        tracer.mark(tensor, Origin.CONSTANT)
    for tensor in tensors_in(arguments):
        tracer.mark(tensor, Origin.INPUTS)
    with tracer:
        # The first operator under a mode pays for setting it up.
        torch.empty(0)
        tracer.in_library = tracer.in_tracer = 0
        started = time.thread_time()
        outputs = model(*arguments)
        total = time.thread_time() - started - tracer.in_tracer
    origins = map(tracer.origin, tensors_in(outputs))
    return {
        "outside_share": 1 - tracer.in_library / total if total > 0 else 1,
        "is_library_only": max(origins, default=Origin.CUSTOM) == Origin.INPUTS,
    }
