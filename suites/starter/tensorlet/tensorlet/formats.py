"""Tensor storage."""

from __future__ import annotations

from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import FormatError

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.int64]


class Format(Enum):
    DENSE = "dense"
    CSR = "csr"


class Dense:
    """A tensor of any rank that stores every entry."""

    format = Format.DENSE

    def __init__(self, values: ArrayLike) -> None:
        self.vals: FloatArray = np.asarray(values, dtype=np.float64)
        self.shape: tuple[int, ...] = self.vals.shape

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"vals": self.vals}

    def to_dense(self) -> FloatArray:
        return self.vals.copy()


class CSR:
    """A matrix in compressed sparse rows.

    Row `r` owns positions `pos[r]` up to `pos[r + 1]` of `crd`, its strictly increasing columns,
    and of `vals`. A stored value may be zero.
    """

    format = Format.CSR

    def __init__(
        self, shape: tuple[int, int], pos: ArrayLike, crd: ArrayLike, vals: ArrayLike
    ) -> None:
        self.shape = shape
        self.pos: IntArray = np.asarray(pos, dtype=np.int64)
        self.crd: IntArray = np.asarray(crd, dtype=np.int64)
        self.vals: FloatArray = np.asarray(vals, dtype=np.float64)
        self._validate()

    @classmethod
    def from_dense(cls, values: ArrayLike) -> CSR:
        """Store the nonzero entries of a matrix."""
        matrix = np.asarray(values, dtype=np.float64)
        if matrix.ndim != 2:
            raise FormatError(f"expected a matrix, not a tensor of rank {matrix.ndim}")
        height, width = matrix.shape
        rows, columns = np.divmod(np.flatnonzero(matrix), max(width, 1))
        return cls((height, width), _row_starts(rows, height), columns, matrix[rows, columns])

    @classmethod
    def from_coo(
        cls, shape: tuple[int, int], rows: ArrayLike, columns: ArrayLike, values: ArrayLike
    ) -> CSR:
        """Store entries given in any order, summing those that share a coordinate."""
        row_ids = np.asarray(rows, dtype=np.int64)
        column_ids = np.asarray(columns, dtype=np.int64)
        vals = np.asarray(values, dtype=np.float64)
        if vals.ndim != 1 or not row_ids.shape == column_ids.shape == vals.shape:
            raise FormatError("rows, columns and values must be vectors of one length")
        _check_range(row_ids, shape[0], "row")
        _check_range(column_ids, shape[1], "column")
        totals: dict[tuple[int, int], float] = {}
        for row, column, value in zip(row_ids, column_ids, vals, strict=True):
            coordinate = (int(row), int(column))
            totals[coordinate] = totals.get(coordinate, 0.0) + float(value)
        stored = sorted(totals)
        pos = _row_starts(np.array([row for row, _ in stored], dtype=np.int64), shape[0])
        return cls(shape, pos, [column for _, column in stored], [totals[at] for at in stored])

    @property
    def nnz(self) -> int:
        return len(self.vals)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"pos": self.pos, "crd": self.crd, "vals": self.vals}

    def to_dense(self) -> FloatArray:
        matrix = np.zeros(self.shape)
        matrix[self._entry_rows(), self.crd] = self.vals
        return matrix

    def _entry_rows(self) -> IntArray:
        return np.repeat(np.arange(self.shape[0], dtype=np.int64), np.diff(self.pos))

    def _validate(self) -> None:
        # Kernels index with these arrays unchecked.
        height, width = self.shape
        if height < 0 or width < 0:
            raise FormatError("sizes must not be negative")
        if self.vals.ndim != 1 or self.crd.shape != self.vals.shape:
            raise FormatError("crd and vals must be vectors of one length")
        if self.pos.shape != (height + 1,):
            raise FormatError(f"pos must have {height + 1} entries")
        if self.pos[0] != 0 or self.pos[-1] != self.nnz or np.any(np.diff(self.pos) < 0):
            raise FormatError("pos must rise from 0 to the number of stored entries")
        _check_range(self.crd, width, "coordinate")
        if np.any((np.diff(self._entry_rows()) == 0) & (np.diff(self.crd) <= 0)):
            raise FormatError("crd must increase strictly between neighbours in pos")


Tensor: TypeAlias = Dense | CSR
Operand: TypeAlias = Tensor | ArrayLike


def as_tensor(operand: Operand) -> Tensor:
    return operand if isinstance(operand, Tensor) else Dense(operand)


def _row_starts(entry_rows: IntArray, height: int) -> IntArray:
    pos = np.zeros(height + 1, dtype=np.int64)
    np.cumsum(np.bincount(entry_rows, minlength=height), out=pos[1:])
    return pos


def _check_range(coordinates: IntArray, size: int, what: str) -> None:
    if np.any((coordinates < 0) | (coordinates >= size)):
        raise FormatError(f"a {what} is outside the range 0 to {size - 1}")
