"""Compiles kernels to shared libraries and calls them."""

import ctypes
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import ir
from .codegen import ENTRY_POINT, emit_kernel
from .errors import CompileError

# Fused multiply-adds would make rounding depend on the processor.
_FLAGS = ("-std=c99", "-O2", "-ffp-contract=off", "-fPIC", "-shared", "-pipe")


class CompiledKernel:
    def __init__(self, params: tuple[ir.Param, ...], library: ctypes.CDLL) -> None:
        self._params = params
        self._function = library[ENTRY_POINT]
        self._function.restype = None

    def __call__(self, arguments: Mapping[str, Any]) -> None:
        """Run with a number or a NumPy array of the right type for each parameter's name."""
        self._function(*(_to_c(param, arguments[param.name]) for param in self._params))


class Runtime:
    """Loads kernels, compiling each distinct one once."""

    def __init__(self, cc: str = "cc") -> None:
        self.cc = cc
        self.compile_count = 0
        self._loaded: dict[str, CompiledKernel] = {}

    def load(self, kernel: ir.Kernel) -> CompiledKernel:
        source = emit_kernel(kernel)
        if source not in self._loaded:
            self._loaded[source] = CompiledKernel(kernel.params, self._library(source))
        return self._loaded[source]

    def _library(self, source: str) -> ctypes.CDLL:
        # A loaded library outlives its file.
        with tempfile.TemporaryDirectory(prefix="tensorlet-") as folder:
            path = Path(folder) / "kernel.so"
            self._compile(source, path)
            return ctypes.CDLL(str(path))

    def _compile(self, source: str, path: Path) -> None:
        command = [self.cc, *_FLAGS, "-x", "c", "-", "-o", str(path)]
        try:
            result = subprocess.run(command, input=source, capture_output=True, text=True)
        except OSError as error:
            raise CompileError(f"cannot run {self.cc}: {error}") from error
        if result.returncode != 0:
            raise CompileError(f"{self.cc} failed:\n{result.stderr}")
        self.compile_count += 1


default_runtime = Runtime()


def _to_c(param: ir.Param, argument: Any) -> object:
    if param.type is ir.Type.INT:
        return ctypes.c_longlong(argument)
    if param.type is ir.Type.FLOAT:
        return ctypes.c_double(argument)
    return ctypes.c_void_p(argument.ctypes.data)
