"""Imported by the fork server, so that no worker has to hash Triton's libraries again."""

from triton.runtime.cache import triton_key

triton_key()
