"""Keeps a model's tensors on the GPU, and their transfers out of the timed window.

Inputs arrive masked. A call is over once its outputs' digests are known.
"""

import ctypes
import mmap
import os
import time
from collections.abc import Callable

import torch

from ..loading import Json

DEVICE = "cuda"
WORD = 8
#: As `dlinfo` numbers the question for a library's folder.
ORIGIN = 6
LONGEST_PATH = 4096


class Gpu:
    def __init__(self, masks: str, arena: mmap.mmap) -> None:
        torch.cuda.is_available = lambda: True
        torch.cuda.init()
        os.environ["TRITON_LIBCUDA_PATH"] = driver_folder()
        self.masks = ctypes.CDLL(masks)
        self.arena = torch.frombuffer(arena, dtype=torch.uint8)
        self.memory = torch.empty_like(self.arena, device=DEVICE)
        cache_bytes = torch.cuda.get_device_properties(0).L2_cache_size
        self.evictor = torch.empty(2 * cache_bytes, dtype=torch.uint8, device=DEVICE)
        self.output_bytes: list[int] = []

    def upload(self, described: list[Json]) -> list[torch.Tensor]:
        self.memory.copy_(self.arena)
        # The allocator will hand these out again, so an output that is left unwritten reads as NaN.
        blanks = [self.memory.new_full((it,), 0xFF) for it in self.output_bytes]
        del blanks
        torch.cuda.synchronize()
        return [self.attach(it) for it in described]

    def attach(self, described: Json) -> torch.Tensor:
        dtype, shape = getattr(torch, described["dtype"]), torch.Size(described["shape"])
        flat = self.memory[described["place"] :][: shape.numel() * dtype.itemsize].view(dtype)
        return flat.as_strided(shape, described["strides"])

    def download(self) -> None:
        """So that the judge sees which inputs were changed."""
        self.arena.copy_(self.memory)

    def launch(
        self, call: Callable[[], list[torch.Tensor]], inputs: list[torch.Tensor], key: list[int]
    ) -> tuple[list[torch.Tensor], Json]:
        for tensor in filter(torch.numel, inputs):
            offset = tensor.storage_offset() * tensor.itemsize
            self.run("fairlap_unmask", self.memory.data_ptr(), offset, tensor.nbytes, *key)
        self.evictor.zero_()
        torch.cuda.synchronize()
        started = time.perf_counter_ns()
        returned = call()
        # An event would wait for one stream alone.
        torch.cuda.synchronize()
        nanoseconds = time.perf_counter_ns() - started
        outputs = [it.to(DEVICE) for it in returned]
        outputs = [it.clone() if it.data_ptr() % WORD else it for it in outputs]
        self.output_bytes = [it.nbytes for it in outputs]
        digests = [self.digest(it, key) for it in outputs]
        return outputs, {"nanoseconds": nanoseconds, "digests": digests}

    def digest(self, tensor: torch.Tensor, key: list[int]) -> int:
        digest = ctypes.c_uint64()
        self.run("fairlap_digest", tensor.data_ptr(), tensor.nbytes, *key, ctypes.addressof(digest))
        return digest.value

    def run(self, function: str, *words: int) -> None:
        if error := getattr(self.masks, function)(*map(ctypes.c_uint64, words)):
            raise RuntimeError(f"the device reported error {error}")


def driver_folder() -> str:
    """Triton would ask `ldconfig`, which the sandbox lacks."""
    folder = ctypes.create_string_buffer(LONGEST_PATH)
    handle = ctypes.c_void_p(ctypes.CDLL("libcuda.so.1")._handle)
    ctypes.CDLL("libdl.so.2").dlinfo(handle, ORIGIN, folder)
    return os.fsdecode(folder.value)
