"""Gets by without a GPU, or says that a program cannot.

The code around Triton's kernels expects a GPU, and is told that it has one.
"""

import contextlib
import sys
import tempfile
import traceback
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .wire import UnsupportedError

#: What to install for a module that candidates may reasonably expect.
OPTIONAL_PACKAGES = ("triton", "einops", "transformers", "numba", "scipy")
GPU_PACKAGES = ("tilelang", "cutlass", "cupy", "pycuda", "cuda", "flash_attn", "thunderkittens")
GPU_COMPLAINTS = (
    "not compiled with CUDA",
    "no NVIDIA driver",
    "No CUDA GPUs",
    "CUDA_HOME",
    "requires CUDA support",
    "dummy base class",
    "0 active drivers",
    "'CUDA' backend",
    "support for cuda devices",
)


def pretend_gpu(candidate_file: str) -> None:
    """Only the candidate's own code is told; PyTorch's must know where the tensors are."""

    def is_asked_by_candidate(*_: Any) -> bool:
        return sys._getframe(1).f_code.co_filename == candidate_file

    def device(_: Any) -> torch.device:
        is_told = sys._getframe(1).f_code.co_filename == candidate_file
        return torch.device("cuda", 0) if is_told else torch.device("cpu")

    torch.Tensor.is_cuda = property(is_asked_by_candidate)
    torch.Tensor.device = property(device)
    torch.Tensor.cuda = lambda tensor, *_, **__: tensor
    torch.cuda.is_available = is_asked_by_candidate
    torch.cuda.current_device = lambda: 0
    torch.cuda.synchronize = torch.cuda.set_device = lambda *_: None
    torch.cuda.device = lambda *_: contextlib.nullcontext()
    move = torch.nn.Module.to
    torch.nn.Module.to = lambda model, *given, **options: move(
        model, *map(on_cpu, given), **{k: on_cpu(v) for k, v in options.items()}
    )
    OnCpu().__enter__()


def on_cpu(value: Any) -> Any:
    is_gpu = isinstance(value, str | torch.device) and str(value).startswith("cuda")
    return "cpu" if is_gpu else value


class OnCpu(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.device:
            return func(*args, **(kwargs or {}))
        return func(*map(on_cpu, args), **{k: on_cpu(v) for k, v in (kwargs or {}).items()})


def lack_behind(error: BaseException) -> str | None:
    """What this machine lacks, if that is why a program failed."""
    if isinstance(error, UnsupportedError):
        return str(error)
    name = error.name if isinstance(error, ModuleNotFoundError) else None
    if name in OPTIONAL_PACKAGES:
        return f"it imports {name}; install that with {sys.executable} -m pip install {name}"
    said = str(error)
    if torch.cuda.is_initialized():
        return f"it imports {name}, which is not installed" if name in GPU_PACKAGES else None
    if isinstance(error, AssertionError):
        said = said or traceback.extract_tb(error.__traceback__)[-1].line or ""
    insists = isinstance(error, AssertionError) and "cuda" in said.lower()
    if insists or name in GPU_PACKAGES or any(text in said for text in GPU_COMPLAINTS):
        return f"it needs a GPU ({said}); use --device cuda, with a PyTorch that is built for one"
    if "CppCompileError" in said and " " in tempfile.gettempdir():
        return "torch.compile cannot build in a path with a space; set TMPDIR to one without"
    return None
