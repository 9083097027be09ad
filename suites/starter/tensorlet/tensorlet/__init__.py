"""A small sparse tensor compiler."""

from .compiler import build_kernel, evaluate
from .formats import CSR, Dense, Format

__all__ = ["CSR", "Dense", "Format", "build_kernel", "evaluate"]
