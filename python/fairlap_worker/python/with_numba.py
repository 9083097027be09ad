"""Importing this spares each worker the half second that Numba takes to get ready."""

from numba.core.registry import cpu_target

cpu_target.typing_context.refresh()
cpu_target.target_context.refresh()
