"""Repeats a Python task's call from the folder that `--save-failure` wrote."""

import json
from collections.abc import Iterator
from pathlib import Path

from .calls import Signature, unpack
from .sides import load_side


def main(folder: Path) -> None:
    setup = json.loads((folder / "setup.json").read_bytes()) | {"files": str(folder)}
    function = load_side(setup)
    call = unpack((folder / "call.pickle").read_bytes())
    print(Signature(setup["symbol"], None).describe(call))
    result = function(*call[0], **call[1])
    print("returns", repr(list(result) if isinstance(result, Iterator) else result))
    print((folder / "failure.txt").read_text(encoding="utf-8"))
