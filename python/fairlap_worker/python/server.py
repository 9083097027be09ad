"""The fork server for Python tasks."""

import json
import sys
from pathlib import Path

from ..forking import serve
from ..loading import Json
from . import caller, checker
from .channel import answer_requests


def main() -> None:
    serve(work)


def work(setup_file: str) -> None:
    setup: Json = json.loads(Path(setup_file).read_text(encoding="utf-8"))
    # Otherwise every copy would draw the same numbers, and random code would look steady.
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    answer_requests(checker.Checker(setup) if setup["is_checker"] else caller.Caller(setup))
