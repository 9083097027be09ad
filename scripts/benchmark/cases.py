"""Tasks of every kind, small and large, each with a candidate."""

import shutil
from pathlib import Path

from .judges import Case

REPOSITORY = Path(__file__).resolve().parents[2]
STARTER = REPOSITORY / "suites/starter"
PROGRAMS = REPOSITORY / "crates/fairlap/tests/programs"

TASK = """
args = [
  { name = "x", type = "f64", shape = ["n"] },
  { name = "y", type = "f64", shape = ["n"], role = "out" },
]
sizes = { n = [%d, %d] }
"""
# It settles on the root of 1 + x², so that any number of steps from 8 on is right.
NEWTON = """void kernel(const double *x, double *y, long n) {
    for (long i = 0; i < n; i++) {
        double square = 1 + x[i] * x[i], root = 1 + __builtin_fabs(x[i]);
        for (volatile int step = 0; step < %d; step++) root = (root + square / root) / 2;
        y[i] = root;
    }
}
"""
STEPS = {"faster": 20, "equal": 60, "far slower": 1500}
STREAM = """void kernel(const double *x, double *y, long n) {
    for (long i = 0; i < n; i++) y[i] = %s;
}
"""
STREAM_BYTES = 256 * 10**6
# The translator has no FFT, so NumPy stays the baseline.
NUMPY = """import numpy as np

def kernel(x, y):
    y[:] = np.fft.irfft(np.fft.rfft(x, 2 ** len(x).bit_length()))[: len(x)]
"""
MODEL = """import torch

size = %d

class Model(torch.nn.Module):
    def forward(self, x):
        return torch.softmax(x @ x.T / size, 1)

def get_inputs():
    return [torch.rand(size, size)]

def get_init_inputs():
    return []
"""


def write_function(folder: Path, elements: int, reference: str, ending: str = "c") -> None:
    folder.mkdir(parents=True)
    (folder / "task.toml").write_text(TASK % (elements * 0.9, elements))
    (folder / f"reference.{ending}").write_text(reference)


def write_suites(folder: Path) -> None:
    """Each folder in this one is a suite."""
    for name, elements, bits in [("small", 500, 9), ("large", 100_000, 20)]:
        write_function(folder / f"bench/newton_{name}", elements, NEWTON % STEPS["equal"])
        write_function(folder / f"bench/numpy_{name}", 2**bits - 1, NUMPY, "py")
    write_function(folder / "bench/stream", STREAM_BYTES // 16, STREAM % "x[i] * 0.3 * 3")
    problems = folder / "bench-models/KernelBench/level1"
    problems.mkdir(parents=True)
    (problems / "1_small.py").write_text(MODEL % 64)
    (problems / "2_large.py").write_text(MODEL % 900)
    shutil.copytree(PROGRAMS, folder / "bench-programs")


def newton(size: str, speed: str, more_steps: int = 0) -> Case:
    return Case(f"bench/newton_{size}", "c", NEWTON % (STEPS[speed] + more_steps))


def against_numpy(size: str) -> Case:
    return Case(f"bench/numpy_{size}", "c", STREAM % "x[i]")


def stream() -> Case:
    """It rounds otherwise, so that outputs are compared as numbers and not as bytes."""
    return Case("bench/stream", "c", STREAM % "x[i] * (0.3 * 3)")


def program(language: str) -> Case:
    expert = next((PROGRAMS / f"executable_tasks/{language}_pairs/reference").iterdir())
    return Case(f"bench-programs/{language}_pairs", language, expert.read_text())


def of_every_kind() -> dict[str, Case]:
    patch = (STARTER / "tensorlet_csc/expert.patch").read_text()
    return {
        "function in C, small": newton("small", "faster"),
        "function in C, large": newton("large", "faster"),
        "function in NumPy, small": against_numpy("small"),
        "function in NumPy, large": against_numpy("large"),
        "PyTorch, small": Case("bench-models/level1/1_small", "python", "ModelNew = Model"),
        "PyTorch, large": Case("bench-models/level1/2_large", "python", "ModelNew = Model"),
        "program in C++": program("cpp"),
        "program in Java": program("java"),
        "patch": Case("starter/tensorlet_csc", "patch", patch),
    }
