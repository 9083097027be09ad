"""The fork server for functions in Python, and for a task's hooks."""

import numpy as np
import numpy.random

from . import hooks, kernel
from .forking import end_library_threads, serve
from .loading import read_setup


def main() -> None:
    # They spin after the import, and would take a core from the candidate's build.
    end_library_threads()
    serve(work)


def work(setup_file: str) -> None:
    # Otherwise every copy would draw the same numbers, and random code would look steady.
    np.random.seed()
    setup = read_setup(setup_file)
    if setup["worker"] == "hooks":
        hooks.work(setup)
    else:
        kernel.work(setup)
