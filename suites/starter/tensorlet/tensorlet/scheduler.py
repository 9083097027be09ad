"""Picks the loop nest of a term."""

from collections.abc import Mapping
from dataclasses import dataclass

from .errors import ScheduleError
from .formats import Format
from .notation import Access, Term, indices_of


@dataclass(frozen=True)
class Loop:
    """A loop over the whole of `index`, or over what factor number `driver` stores."""

    index: str
    driver: int | None = None


def schedule(output: Access, term: Term, formats: Mapping[str, Format]) -> tuple[Loop, ...]:
    """The loops, outermost first: indices in order of appearance, as far as storage allows."""
    drivers: dict[str, int] = {}
    parents: dict[str, str] = {}
    for number, factor in enumerate(term.factors):
        if formats[factor.tensor] is Format.DENSE:
            continue
        if len(factor.indices) != 2:
            raise ScheduleError(f"{factor} is sparse, so it takes two indices")
        parent, child = factor.indices
        if child in drivers:
            raise ScheduleError(f"two sparse factors both compress {child}")
        drivers[child] = number
        parents[child] = parent
    order = _order(indices_of(output, *term.factors), parents)
    return tuple(Loop(index, drivers.get(index)) for index in order)


def _order(indices: tuple[str, ...], parents: Mapping[str, str]) -> list[str]:
    # A compressed index can only be walked once its parent is fixed.
    order: list[str] = []
    waiting = list(indices)
    while waiting:
        ready = [index for index in waiting if parents.get(index) not in waiting]
        if not ready:
            raise ScheduleError(f"no order of {', '.join(waiting)} suits the sparse factors")
        order.append(ready[0])
        waiting.remove(ready[0])
    return order
