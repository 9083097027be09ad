"""A worker's side of the conversation with the judge.

A request is a line of JSON, and its data is in files. A reply is a letter and JSON. The judge reads
a reply's data out of the worker's memory.
"""

import ctypes
import json
import mmap
import os
from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..loading import BAD_RESULT, CHANNEL, DONE, Json, report
from .encoding import NotPlain

UNSUPPORTED = b"U"
LONGEST_REASON = 4000


class Unsupported(Exception):
    """The task cannot be judged. The text names the cause and the remedy."""


def answer_requests(worker: Any) -> None:
    """Each request names a method of `worker`."""
    for line in open(CHANNEL, "rb"):
        if line == b"\n":
            os.write(CHANNEL, DONE + b"0")
            continue
        request = json.loads(line)
        try:
            reply = DONE + json.dumps(getattr(worker, request.pop("do"))(**request)).encode()
        except (NotPlain, Unsupported) as error:
            letter = BAD_RESULT if isinstance(error, NotPlain) else UNSUPPORTED
            reply = letter + json.dumps(str(error)[:LONGEST_REASON]).encode()
        except BaseException as error:
            reply = report(error)
        os.write(CHANNEL, reply)


class Outbox:
    """Holds the data of the latest reply, until the judge has read it."""

    def offer(self, pieces: list[Any]) -> Json:
        """A piece is bytes, or a contiguous array."""
        self.pieces, self.table = pieces, array("Q")
        for piece in pieces:
            if isinstance(piece, bytes):
                address = ctypes.cast(ctypes.c_char_p(piece), ctypes.c_void_p).value
                self.table.extend((address or 0, len(piece)))
            else:
                self.table.extend((piece.ctypes.data, piece.nbytes))
        return {"table": self.table.buffer_info()[0], "pieces": len(pieces)}


def read_file(path: Path) -> memoryview:
    with path.open("rb") as file:
        is_empty = os.fstat(file.fileno()).st_size == 0
        return memoryview(b"" if is_empty else mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))


def split(data: memoryview) -> Iterable[memoryview]:
    """The pieces of a file in which each follows its length."""
    place = 0
    while place < len(data):
        length = int.from_bytes(data[place : place + 8], "little")
        yield data[place + 8 : place + 8 + length]
        place += 8 + length
