"""A repository's workload: the worker that runs it, and the trusted one that compares results."""

import gc
import hashlib
import importlib.util
import json
import os
import random
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from pathlib import Path
from typing import Any

from ..loading import Json
from .caller import Caller
from .calls import Batch
from .channel import answer_requests, read_file
from .checker import LONGEST_MESSAGE, first_of
from .comparing import EXACT, Comparer, Difference
from .encoding import SEQUENCES, Encoder, NotPlain, Raised
from .rounding import Nudger
from .sides import function_of

PLAIN = {*EXACT, *SEQUENCES, float, complex, dict, deque, defaultdict, Counter, OrderedDict}
PLAIN_PACKAGES = ("numpy", "pandas", "scipy")


class StateEncoder(Encoder):
    """Leaves out the objects in a state, since a change may rebuild what they hold privately."""

    def of_one_type(self, kind: type, values: list[Any], depth: int) -> list[Any]:
        is_plain = kind in PLAIN or kind.__module__.partition(".")[0] in PLAIN_PACKAGES
        if self.is_argument and not is_plain:
            return ["none"]
        return super().of_one_type(kind, values, depth)


def digest(state: Any, encoder: Encoder) -> bytes | None:
    """`None` for a state that holds itself, or is too large."""
    hasher = hashlib.sha1(usedforsecurity=False)
    try:
        for piece in encoder.encode([None], [state]):
            hasher.update(piece if isinstance(piece, bytes) else piece.tobytes())
    except NotPlain:
        return None
    return hasher.digest()


class Runner(Caller):
    def load_workload(self) -> list[float] | None:
        """Gives the workload's own `rtol` and `atol`, if it states either."""
        file = Path(self.setup["file"])
        os.chdir(self.setup["project"])
        sys.path[:0] = [str(file.parent), os.getcwd()]
        spec = importlib.util.spec_from_file_location("fairlap_workload", file)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        if not all(callable(getattr(module, it, None)) for it in ("setup", "run")):
            raise NameError("a workload must define setup(seed) and run(state)")
        self.make_state, self.function = function_of(module, "setup"), function_of(module, "run")
        self.settings.note_loaded()
        bounds = [getattr(module, it, None) for it in ("rtol", "atol")]
        return None if bounds == [None, None] else [float(it or 0) for it in bounds]

    def set_up(self, seed: int, nudge: int | None, is_first: bool) -> float:
        """With `nudge`, the state's floats are moved by rounding, and the largest is given."""
        random.seed(seed)
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(seed)
        call: Any = ((self.make_state(seed),), {})
        nudger = Nudger(nudge or 0)
        gc.disable()
        self.batch = Batch(self.function, [call if nudge is None else nudger.nudge(call)])
        state = self.batch.calls[0][0][0]
        self.plain_before = digest(state, StateEncoder())
        self.whole_before = digest(state, Encoder()) if is_first else None
        gc.freeze()
        self.settings.restore()
        return nudger.magnitude

    def give_result(self) -> Json:
        gc.disable()
        result, state = self.batch.results[0], self.batch.calls[0][0][0]
        if type(result) is Raised:
            raise result.error
        encoder = StateEncoder()
        if result is not None:
            # A state may well differ between the sides, as a temporary file's name does.
            is_unchanged = self.plain_before in (None, digest(state, StateEncoder()))
            pieces = encoder.encode([result], [None if is_unchanged else state])
        elif self.whole_before and self.whole_before == digest(state, Encoder()):
            raise NotPlain("nothing, and left its state as it was")
        else:
            pieces = encoder.encode([state], [None])
        return self.outbox.offer(pieces) | {
            "has_result": result is not None,
            "has_nested_iterators": encoder.met_an_iterator,
        }


class Checker(Caller):
    """It never loads the repository. Its `call` does nothing, and so shows what a window costs."""

    def compare(
        self, tolerance: Any, nearby: int, magnitude: float, with_state: bool, has_result: bool
    ) -> Json | None:
        def read(name: str) -> tuple[Any, Any]:
            return first_of(read_file(Path(self.setup["folder"], name)))

        expected, actual = read("expected"), read("actual")
        near = [read(f"nearby {index}") for index in range(nearby)]
        comparer = Comparer(tolerance, magnitude)
        name = "result" if has_result else "run() returns nothing, and after it the state"
        try:
            comparer.at(name, expected[0], actual[0], [it[0] for it in near])
            if with_state and (expected[1] is None) != (actual[1] is None):
                does = "changes" if expected[1] is None else "does not change"
                return {"what": f"run() {does} its state, unlike the base's", "is_of_floats": False}
            if with_state:
                comparer.at("after run(), state", expected[1], actual[1], [it[1] for it in near])
        except Difference as difference:
            what = str(difference)[:LONGEST_MESSAGE]
            return {"what": what, "is_of_floats": difference.is_of_floats}
        return None


def main() -> None:
    setup: Json = json.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))
    sys.path.extend(setup["extra_paths"])
    answer_requests(Runner(setup) if setup["file"] else Checker(setup))
