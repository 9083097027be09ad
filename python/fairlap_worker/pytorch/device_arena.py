"""Memory on the GPU that the checker and one side's worker both map.

It has a window's inputs, room for outputs that were made elsewhere, and the worker's heap.
"""

import ctypes
import os
from typing import Any

import torch

from ..loading import Json
from . import gpu

#: That of PyTorch's allocator. Libraries choose their kernels by alignment.
ALIGNMENT = 512
#: The checker finds a socket here, on which it sends the arena. A side's worker finds the arena.
DESCRIPTOR = 5


def aligned(length: int) -> int:
    return length + -length % ALIGNMENT


def tensor_at(address: int, form: Json, device: torch.device) -> torch.Tensor:
    """With a storage of its own, which does not keep the memory alive."""
    dtype, shape = getattr(torch, form["dtype"]), torch.Size(form["shape"])
    if shape.numel() == 0:
        return torch.empty(shape, dtype=dtype, device=device)
    length = shape.numel() * dtype.itemsize
    storage = torch._C._construct_storage_from_data_pointer(address, device, length)
    return torch.empty(0, dtype=dtype, device=device).set_(storage, 0, shape, form["strides"])


class DeviceArena:
    def __init__(self, library: str, layout: Json, is_new: bool) -> None:
        self.path, self.library, self.layout = library, ctypes.CDLL(library), layout
        self.length = layout["inputs"] + layout["copies"] + layout["heap"]
        self.device = torch.empty(0, device=gpu.DEVICE).device
        start, descriptor = ctypes.c_uint64(), ctypes.c_int(DESCRIPTOR)
        function = "fairlap_make_arena" if is_new else "fairlap_open_arena"
        self.run(function, self.length, ctypes.addressof(descriptor), ctypes.addressof(start))
        if not is_new:
            os.close(DESCRIPTOR)
        self.start, self.descriptor = start.value, descriptor.value
        self.bytes = self.tensor({"dtype": "uint8", "shape": [self.length], "strides": [1]}, 0)

    def tensor(self, form: Json, place: int) -> torch.Tensor:
        return tensor_at(self.start + place, form, self.device)

    def make_pool(self) -> Any:
        """For PyTorch's allocator, so that a model's outputs lie in the arena without a copy."""
        heap = self.layout["heap"]
        self.run("fairlap_set_heap", self.start + self.length - heap, heap)
        # The pool does not keep it alive.
        self.allocator = torch.cuda.memory.CUDAPluggableAllocator(
            self.path, "fairlap_allocate", "fairlap_free"
        )
        return torch.cuda.MemPool(self.allocator.allocator())

    def run(self, function: str, *words: int) -> None:
        gpu.run(self.library, function, *words)
