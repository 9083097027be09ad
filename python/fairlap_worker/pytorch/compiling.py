"""Has Triton compile each kernel that is launched, and run none. That needs no GPU."""

import os
import sys
from typing import Any

import torch

#: An H100: its back end, its compute capability and its threads in a warp.
TARGET = ("cuda", 90, 32)
LONGEST_REFUSAL = 4000


class Compiler:
    def __init__(self) -> None:
        self.refusal: str | None = None
        # Triton chooses between its interpreter and its compiler as it is imported.
        os.environ.pop("TRITON_INTERPRET", None)
        for name in list(sys.modules):
            if name.split(".")[0] == "triton" and not name.startswith("triton._C"):
                del sys.modules[name]
        import triton
        from triton.backends.compiler import GPUTarget

        launch = triton.JITFunction.run

        def only_compile(*arguments: Any, **options: Any) -> Any:
            try:
                return launch(*arguments, **options | {"warmup": True})
            except triton.CompilationError as error:
                self.refusal = self.refusal or with_causes(error)
                raise

        triton.JITFunction.run = only_compile
        skip_tuning()
        triton.runtime.driver.set_active(Driver(GPUTarget(*TARGET)))


class Driver:
    def __init__(self, target: Any) -> None:
        self.get_current_target = lambda: target
        self.get_current_device = self.get_current_stream = lambda *_: 0
        self.get_active_torch_device = lambda: torch.device("cuda", 0)


def skip_tuning() -> None:
    """Nothing can be timed, so each autotuner takes its first configuration."""
    from triton.runtime.autotuner import Autotuner

    tune = Autotuner.run

    def run_untuned(tuner: Any, *arguments: Any, **options: Any) -> Any:
        tuner.configs = tuner.configs[:1]
        return tune(tuner, *arguments, **options)

    Autotuner.run = run_untuned


def with_causes(error: BaseException) -> str:
    cause = f"\n{with_causes(error.__cause__)}" if error.__cause__ else ""
    return f"{error}{cause}"[:LONGEST_REFUSAL]
