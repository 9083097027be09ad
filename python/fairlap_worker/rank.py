"""Calls a kernel as one MPI rank."""

import json
import mmap
import os
import sys

import numpy as np

from .bfloat16 import on_bits
from .kernel import ARENA, PREPARED
from .loading import CHANNEL, DONE, READY, load_function, read_setup, report
from .settings import Settings

NAME_BYTES = 127


def main() -> None:
    from mpi4py import MPI

    arena = mmap.mmap(ARENA, 0, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE)
    os.close(ARENA)
    setup = read_setup(sys.argv[1])
    sides = [int(it) for it in os.environ["FAIRLAP_GRID"].split(",")]
    keywords: dict[str, object] = {"comm": MPI.COMM_WORLD.Create_cart(sides, reorder=False)}
    name = " ".join(MPI.Get_library_version().splitlines()[0].split()).encode()
    os.write(CHANNEL, PREPARED + name[:NAME_BYTES].ljust(NAME_BYTES, b"\0"))
    settings = Settings()
    try:
        function = on_bits(load_function(setup["program"]), setup["passed"], setup)
        settings.note_loaded()
        os.write(CHANNEL, READY)
        for request in map(json.loads, open(CHANNEL, "rb")):
            values = []
            for dtype, offset, shape, _ in (request["values"][it] for it in setup["passed"]):
                array = np.ndarray(shape or (), dtype, arena, offset)
                values.append(array.item() if shape is None else array)
            if request["workspace"] is not None:
                offset, length = request["workspace"]
                keywords["workspace"] = np.ndarray(length, np.uint8, arena, offset)
            settings.restore()
            function(*values, **keywords)
            # A rank that has stopped would no longer move the messages that others wait for.
            MPI.COMM_WORLD.Barrier()
            os.write(CHANNEL, DONE)
    except Exception as error:
        os.write(CHANNEL, report(error))
    # Python's own exit would wait for the other ranks.
    os._exit(1)
