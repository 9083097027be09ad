"""Finds the fairlap program that came with this package."""

from __future__ import annotations

import functools
import os
import shutil
from importlib import metadata
from pathlib import Path

from ._errors import Error

VARIABLE = "FAIRLAP_BINARY"


def binary() -> str:
    found = os.environ.get(VARIABLE) or _installed() or shutil.which("fairlap")
    if not found:
        raise Error(f"there is no fairlap program; install fairlap again, or set {VARIABLE}")
    return found


@functools.cache
def _installed() -> str | None:
    """The environment need not be active, and another fairlap may be on the path."""
    try:
        files = metadata.files("fairlap") or []
    except metadata.PackageNotFoundError:
        return None
    places = [Path(it.locate()) for it in files if it.name == "fairlap"]
    # Where `pip install --target` puts it.
    places.append(Path(__file__).parent.parent / "bin" / "fairlap")
    return next((str(it.resolve()) for it in places if it.is_file()), None)
