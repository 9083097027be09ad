"""One call of a function, and how a batch of them is made."""

import dataclasses
import gc
import inspect
import operator
import pickle
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, compress, islice, tee
from typing import Any

from .comparing import brief
from .encoding import DEEPEST, DrainedRows, Encoder, Raised, drain
from .sharing import sharing
from .values import is_graph

#: The arguments by position and by name.
Call = tuple[tuple[Any, ...], dict[str, Any]]
Function = Callable[..., Any]

IMMUTABLE = {type(None), bool, int, float, complex, str, bytes, range}
LONGEST_DESCRIPTION = 400
#: Python 3.10 lacks the first, which is quicker.
CALL: Any = getattr(operator, "call", operator.methodcaller("__call__"))


def unpack(data: Any) -> Call:
    call: Call = pickle.loads(data)
    return call


class Batch:
    """Calls that share a window."""

    def __init__(self, function: Function, calls: list[Call]) -> None:
        self.calls = calls
        self.steps: list[Any] = []
        for arguments, named in calls:
            # No call may switch the collector off for the next.
            self.steps += [gc.enable, partial(function, *arguments, **named)]
        self.results: list[Any] = []

    def run(self, drains_deeply: bool) -> None:
        """The loop is in C, since a call may take less time than a line of Python."""
        outcomes: list[Any] = []
        pending = map(CALL, self.steps)
        while len(outcomes) < len(self.steps):
            try:
                outcomes.extend(pending)
                if len(outcomes) < len(self.steps):
                    # That ends the loop without a word.
                    raise StopIteration
            except MemoryError:
                raise
            except BaseException as error:
                outcomes.append(Raised(error))
        results = self.results = outcomes[1::2]
        if drains_deeply:
            results[:] = map(drained_deeply, results)
        elif lazy := {kind for kind in set(map(type, results)) if issubclass(kind, Iterator)}:
            results[:] = [drain(it) if type(it) in lazy else it for it in results]

    def encode(
        self, encoder: Encoder, with_arguments: bool, looks_closely: bool = False
    ) -> list[Any]:
        """A result comes with the arguments as they are now, and with what it shares."""
        pairs = zip(self.calls, self.results, strict=True)
        left = [
            after(call, result, looks_closely) if with_arguments else None for call, result in pairs
        ]
        return encoder.encode(self.results, left)


def after(call: Call, result: Any, looks_closely: bool) -> Any:
    """Looking for what is shared takes too long for timed calls."""
    arguments = (*call[0], *call[1].values())
    if IMMUTABLE.issuperset(map(type, arguments)) and not looks_closely:
        return None
    changeable = [None if type(it) in IMMUTABLE else it for it in arguments]
    return changeable, *(sharing(result, arguments) if looks_closely else (None, False))


def drained_deeply(value: Any, depth: int = 0) -> Any:
    kind = type(value)
    if kind in IMMUTABLE or depth > DEEPEST:
        return value
    below = partial(drained_deeply, depth=depth + 1)
    if isinstance(value, Iterator):
        first = drain(islice(value, 1))
        if type(first) is Raised or not first.items:
            return first
        value = chain(first.items, value)
        if isinstance(first.items[0], Iterator):
            # Rows may be short, so this loop is in C too.
            kinds: set[type] = set()
            seen, rows = tee(value)
            drained = drain(
                compress(rows, map(operator.not_, map(kinds.add, map(type, seen)))), list
            )
            return drained if type(drained) is Raised else DrainedRows(kinds, drained.items)
        return drain(value, lambda it: it if type(it) in IMMUTABLE else below(it))
    if kind in (list, tuple) and not IMMUTABLE.issuperset(map(type, value)):
        return kind(map(below, value))
    if kind is dict and not IMMUTABLE.issuperset(map(type, value.values())):
        return dict(zip(value, map(below, value.values()), strict=True))
    return value


@dataclasses.dataclass
class Signature:
    """Turns arguments by name into a call, and back."""

    name: str
    #: `None` for a built-in function that does not tell.
    known: inspect.Signature | None

    @classmethod
    def of(cls, name: str, function: Function) -> "Signature":
        try:
            return cls(name, inspect.signature(function))
        except ValueError:
            return cls(name, None)

    @property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return dict(self.known.parameters) if self.known else {}

    def has_default(self, name: str) -> bool:
        return (
            name in self.parameters and self.parameters[name].default is not inspect.Parameter.empty
        )

    def call(self, values: dict[str, Any], by_keyword: bool = False) -> Call:
        """`*args` and `**kwargs` are a tuple and a dict under their names."""
        if self.known is None:
            return tuple(values.values()), {}
        rest, arguments, is_in_line = dict(values), [], True
        by_keyword &= not any(it.kind == it.VAR_POSITIONAL for it in self.parameters.values())
        for name, parameter in self.parameters.items():
            is_positional = parameter.kind == parameter.POSITIONAL_ONLY or (
                parameter.kind == parameter.POSITIONAL_OR_KEYWORD and not by_keyword
            )
            if name not in rest:
                is_in_line = False
            elif parameter.kind == parameter.VAR_POSITIONAL:
                arguments.extend(rest.pop(name))
            elif parameter.kind == parameter.VAR_KEYWORD:
                rest.update(rest.pop(name))
            elif is_positional and is_in_line:
                arguments.append(rest.pop(name))
        return tuple(arguments), rest

    def values(self, call: Call, with_defaults: bool = False) -> dict[str, Any]:
        if self.known is None:
            return {f"argument {at + 1}": it for at, it in enumerate(call[0])} | call[1]
        bound = self.known.bind(*call[0], **call[1])
        if with_defaults:
            bound.apply_defaults()
        return dict(bound.arguments)

    def argument_name(self, call: Call, index: int) -> str:
        if index >= len(call[0]):
            return list(call[1])[index - len(call[0])]
        ordinary = [name for name, it in self.parameters.items() if it.kind < it.VAR_POSITIONAL]
        return ordinary[index] if index < len(ordinary) else f"argument {index + 1}"

    def describe(self, call: Call) -> str:
        shown = [*map(shown_value, call[0]), *(f"{k}={shown_value(v)}" for k, v in call[1].items())]
        text = ", ".join(shown)
        if len(text) > LONGEST_DESCRIPTION:
            text = text[:LONGEST_DESCRIPTION] + "..."
        return f"{self.name}({text})"


def shown_value(value: Any) -> str:
    if type(value).__name__ == "DataFrame":
        return f"DataFrame({brief(value.head(13).to_dict('list'))})"
    if type(value).__name__ == "list_iterator":
        return f"iter({brief(list(value))})"
    if is_graph(value):
        return (
            f"{type(value).__name__}(nodes={brief(list(value))}, edges={brief(list(value.edges))})"
        )
    return brief(value)
