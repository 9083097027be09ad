"""Decides whether other indices than the reference's select the same values.

Ties and rounding leave open what a sort or a minimum gives.
`docs/concepts/tolerance.md` has the rule.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any
NUDGES = 4
#: How many responses two values may lie apart, by the least epsilon of their type.
SLACKS = ((1e-5, 4), (1e-10, 32), (0, 1024))


@dataclass
class Selection:
    """One sort, minimum or the like in the reference, with a row for each slice along its axis."""

    scores: Array
    chosen: Array
    axis: int
    epsilon: float
    #: Whether it promises the first of equal scores first.
    is_stable: bool
    #: False where it promises a set of indices, in any order.
    is_ordered: bool

    @classmethod
    def of(cls, scores: Array, chosen: Array, axis: int | None, **promises: Any) -> "Selection":
        if axis is None:
            scores, axis = scores.reshape(-1), -1
        axis = axis % scores.ndim - scores.ndim
        rows = in_rows(scores, axis).copy()
        along = in_rows(chosen, axis) if chosen.ndim == scores.ndim else chosen
        return cls(rows, along.reshape(len(rows), -1).copy(), axis, **promises)

    def rows_of(self, expected: Array, actual: Array) -> tuple[Array, Array] | None:
        """Both in the rows of this selection, if `expected` is a run of what it chose."""
        if expected.size % len(self.chosen):
            return None
        axes = [self.axis] if expected.ndim >= -self.axis else []
        for pair in [[np.moveaxis(it, axis, -1) for it in (expected, actual)] for axis in axes] + [
            [expected, actual]
        ]:
            wanted, given = (it.reshape(len(self.chosen), -1).astype(np.int64) for it in pair)
            for chosen in (self.chosen, self.chosen[:, ::-1]):
                start = int(np.argmax(chosen[0] == wanted[0, 0]))
                if np.array_equal(chosen[:, start : start + wanted.shape[1]], wanted):
                    return wanted, given
        return None


Selections = dict[Hashable, Selection]


def in_rows(array: Array, axis: int) -> Array:
    return np.moveaxis(array, axis, -1).reshape(-1, array.shape[axis])


def accepts(
    expected: Array,
    actual: Array,
    selections: Selections,
    nudged: Callable[[], Selections],
    inputs: list[Array],
) -> bool:
    """`nudged` runs the reference again, on inputs that were moved by a few ulps."""
    for key, selection in selections.items():
        if rows := selection.rows_of(expected, actual):
            others = (nudged()[key].scores for _ in range(NUDGES))
            return selects_alike(selection, *rows, others, inputs)
    return False


def selects_alike(
    selection: Selection, wanted: Array, given: Array, nudged: Iterator[Array], inputs: list[Array]
) -> bool:
    scores = selection.scores
    has_repeats = (np.diff(np.sort(given), axis=1) == 0).any()
    if has_repeats or given.min() < 0 or given.max() >= scores.shape[1]:
        return False
    if not selection.is_ordered:
        wanted, given = (by_score(it, scores) for it in (wanted, given))
    rows, columns = np.nonzero(wanted != given)
    places = (rows, np.stack([wanted[rows, columns], given[rows, columns]]))
    values = scores[places]
    is_tie = (values[0] == values[1]) | (values != values).all(0)
    if is_tie.all() and not selection.is_stable:
        return True
    # No rounding has touched whole numbers, or the inputs themselves.
    if scores.dtype.kind != "f" or any(np.isin(abs(values), abs(it)).all() for it in inputs):
        return False

    response, typical, is_lasting_tie = np.zeros(values.shape), 0.0, is_tie.copy()
    for other in nudged:
        response = np.fmax(response, abs(other[places] - values))
        typical = max(typical, float(np.median(np.nan_to_num(abs(other - scores), posinf=0))))
        is_lasting_tie &= ~(abs(other[places][0] - other[places][1]) > 0)
    slack = next(slack for least, slack in SLACKS if selection.epsilon > least)
    noise = np.fmax(response, selection.epsilon * abs(values)).max(0).clip(min=typical)
    is_close = is_tie | (abs(values[0] - values[1]) <= slack * noise) & np.isfinite(noise)
    return bool(is_close.all() and not (selection.is_stable and is_lasting_tie.any()))


def by_score(indices: Array, scores: Array) -> Array:
    indices = np.sort(indices)
    order = np.argsort(np.take_along_axis(scores, indices, 1), kind="stable")
    return np.take_along_axis(indices, order, 1)
