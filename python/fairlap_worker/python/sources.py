"""What every source of inputs does, and the two that a task brings itself."""

import random
from collections.abc import Callable, Generator, Iterator
from typing import Any

from ..loading import Json
from .calls import Batch, Call, Function, Signature, unpack
from .edits import Values, smaller_calls
from .encoding import Encoder, NotPlain, Raised, size_of, type_name
from .recorder import pack
from .words import Literals

Sizes = dict[str, int]
#: It gives packed calls, and is told of each whether it fails too.
Shrinker = Generator[bytes, bool, None]


class Source:
    name = ""

    def __init__(self, function: Function, signature: Signature) -> None:
        self.function, self.signature = function, signature
        self.optional = list(filter(signature.has_default, signature.parameters))
        self.literals = Literals([], [])

    def study(self) -> Json:
        """What later workers get back in `resume`, and what the judge needs to know."""
        return {}

    def resume(self, studied: Json) -> None:
        pass

    def typical(self, rng: random.Random, sizes: list[Sizes], is_timed: bool) -> Iterator[Call]:
        """One for each of the sizes."""
        raise NotImplementedError

    def awkward(self, seed: int, count: int, most: int | None) -> list[bytes]:
        return []

    def smaller(self, failing: bytes, drawn_as: Json | None) -> Shrinker:
        """Only where inputs are ours. A task's generator may count on rules that we cannot see."""
        yield from ()

    def outcome(self, values: Values) -> int | str:
        """The size of the answer, or the type of the exception."""
        batch = Batch(self.function, [unpack(pack(self.signature.call(values)))])
        try:
            batch.run(drains_deeply=True)
            if type(batch.results[0]) is Raised:
                return type_name(type(batch.results[0].error))
            return sum(map(size_of, batch.encode(Encoder(), with_arguments=False)))
        except NotPlain as error:
            return str(error)

    def in_some_form(self, rng: random.Random, values: Values) -> Call:
        """Callers name their arguments, and leave out those with defaults."""
        left_out = self.optional if rng.random() < 0.25 else []
        kept = {name: it for name, it in values.items() if name not in left_out}
        return self.signature.call(kept, by_keyword=rng.random() < 0.25)

    def cut_down(
        self, failing: bytes, fixed: set[str], admits: Callable[[Values], bool]
    ) -> Shrinker:
        tried, call = {failing}, unpack(failing)
        values, by_keyword = self.signature.values(call), not call[0]
        while True:
            for smaller in filter(admits, smaller_calls(values, fixed, self.optional)):
                packed = pack(self.signature.call(smaller, by_keyword))
                if packed not in tried:
                    tried.add(packed)
                    if (yield packed):
                        values = smaller
                        break
            else:
                return


class Generated(Source):
    name = "task"

    def __init__(self, function: Function, signature: Signature, inputs: Function) -> None:
        super().__init__(function, signature)
        self.inputs = inputs

    def typical(self, rng: random.Random, sizes: list[Sizes], is_timed: bool) -> Iterator[Call]:
        import numpy as np

        generator = np.random.default_rng(rng.getrandbits(128))
        # Some generators use these instead.
        random.seed(rng.getrandbits(64))
        np.random.seed(rng.getrandbits(32))
        for size in sizes:
            try:
                values = self.inputs(generator, **size)
            except Exception:
                if is_timed:
                    raise
                continue
            if not isinstance(values, dict):
                raise TypeError("inputs() must return a dict of the arguments by name")
            call = self.signature.call(values) if is_timed else self.in_some_form(rng, values)
            # Arguments that do not fit are the task's fault, and no answer.
            self.signature.values(call)
            yield call


class Seeded(Source):
    """AlgoTune's generators take a seed."""

    name = "task"
    #: Those of its test set.
    PUBLISHED_SEEDS = range(142, 242)

    def __init__(self, task: Any, signature: Signature, is_published: bool) -> None:
        super().__init__(task.solve, signature)
        self.generate = task.generate
        # Some generators add to their seed, and NumPy takes none of over 32 bits.
        self.seeds = self.PUBLISHED_SEEDS if is_published else range(1 << 31)

    def typical(self, rng: random.Random, sizes: list[Sizes], is_timed: bool) -> Iterator[Call]:
        for size in sizes:
            yield tuple(self.generate(rng.choice(self.seeds), **size).values()), {}
