"""Runs Triton kernels on the CPU, through Triton's interpreter.

The code around such kernels expects a GPU, and is told that it has one.
"""

import contextlib
import sys
import tempfile
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .wire import UnsupportedError

#: What to install for a module that candidates may reasonably expect.
OPTIONAL_PACKAGES = ("triton", "einops", "transformers", "numba", "scipy")
GPU_PACKAGES = ("tilelang", "cutlass", "cupy", "pycuda", "cuda", "flash_attn", "thunderkittens")
GPU_COMPLAINTS = ("not compiled with CUDA", "no NVIDIA driver", "No CUDA GPUs", "CUDA_HOME")


class Interpreter:
    def __init__(self, candidate_file: str) -> None:
        from triton.runtime.autotuner import Autotuner
        from triton.runtime.interpreter import InterpretedFunction

        self.has_run = False
        launch, tune = InterpretedFunction.run, Autotuner.run

        def run(*arguments: Any, **options: Any) -> Any:
            self.has_run = True
            return launch(*arguments, **options)

        def run_untuned(tuner: Any, *arguments: Any, **options: Any) -> Any:
            tuner.configs = tuner.configs[:1]
            return tune(tuner, *arguments, **options)

        def is_asked_by_candidate(_: Any) -> bool:
            return sys._getframe(1).f_code.co_filename == candidate_file

        InterpretedFunction.run, Autotuner.run = run, run_untuned
        torch.Tensor.is_cuda = property(is_asked_by_candidate)
        torch.Tensor.cuda = lambda tensor, *_, **__: tensor
        torch.cuda.is_available = lambda: sys._getframe(1).f_code.co_filename == candidate_file
        torch.cuda.synchronize = lambda *_: None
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
        return func(*map(on_cpu, args), **{k: on_cpu(v) for k, v in (kwargs or {}).items()})


def lack_behind(error: BaseException) -> str | None:
    """What this machine lacks, if that is why a program failed."""
    if isinstance(error, UnsupportedError):
        return str(error)
    name = error.name if isinstance(error, ModuleNotFoundError) else None
    if name in OPTIONAL_PACKAGES:
        return f"it imports {name}; install that with {sys.executable} -m pip install {name}"
    if name in GPU_PACKAGES or any(text in str(error) for text in GPU_COMPLAINTS):
        return f"it needs a GPU, and this version judges on the CPU ({error})"
    if "CppCompileError" in str(error) and " " in tempfile.gettempdir():
        return "torch.compile cannot build in a path with a space; set TMPDIR to one without"
    return None
