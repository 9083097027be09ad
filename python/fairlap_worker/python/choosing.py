"""Chooses the source of a task's inputs."""

from pathlib import Path
from typing import Any

from ..loading import Json
from .calls import Function, Signature
from .channel import Unsupported, read_file, split
from .hinted import Hinted
from .hints import NoValues
from .recorded import Recorded, documented_calls
from .sides import home_of
from .sources import Generated, Seeded, Source

RECORDED = "calls.recorded"


def source_of(task: Any, function: Function, signature: Signature, setup: Json) -> Source:
    if setup["is_algotune"]:
        return Seeded(task, signature, setup["is_published"])
    if signature.name != "inputs" and callable(getattr(task, "inputs", None)):
        return Generated(function, signature, task.inputs)
    if (file := Path(setup["files"], RECORDED)).exists():
        source = Recorded(function, signature, list(map(bytes, split(read_file(file)))))
        if not source.values:
            raise Unsupported("no recorded call can be loaded, since each needs code of the tests")
        return source
    home = home_of(function, signature.name, task)
    try:
        return Hinted(function, signature, home)
    except NoValues as error:
        source = Recorded(function, signature, documented_calls(function, signature.name, home))
        if source.values:
            source.name = "docstring"
            return source
        raise Unsupported(
            f"there is nothing to make inputs for {signature.name} from: {error}. Add type hints, "
            "or record its calls with --record 'pytest -q', or define inputs() in a task folder"
        ) from None
