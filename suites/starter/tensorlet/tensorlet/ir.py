"""The loop IR.

A name is bound once, is visible to the end of the body that binds it, and hides no other name.
Nothing converts between integers and floats: both sides of an operation have one type.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Literal, TypeAlias


class Type(Enum):
    INT = "int"
    FLOAT = "float"
    INT_ARRAY = "int array"
    FLOAT_ARRAY = "float array"
    OUTPUT_ARRAY = "output array"  # Floats; the only kind that a kernel may write to.


@dataclass(frozen=True)
class Int:
    value: int


@dataclass(frozen=True)
class Float:
    """A finite constant."""

    value: float


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Load:
    array: str
    index: Expr


@dataclass(frozen=True)
class BinOp:
    op: Literal["+", "*"]
    left: Expr
    right: Expr


Expr: TypeAlias = Int | Float | Var | Load | BinOp


@dataclass(frozen=True)
class Let:
    name: str
    type: Type
    value: Expr


@dataclass(frozen=True)
class Accumulate:
    """`array[index] += value`"""

    array: str
    index: Expr
    value: Expr


@dataclass(frozen=True)
class For:
    """Runs `body` with `var` from `start` up to, but not including, `stop`."""

    var: str
    start: Expr
    stop: Expr
    body: Body


Stmt: TypeAlias = Let | Accumulate | For
Body: TypeAlias = tuple[Stmt, ...]


@dataclass(frozen=True)
class Param:
    name: str
    type: Type


@dataclass(frozen=True)
class Kernel:
    params: tuple[Param, ...]
    body: Body


def add(left: Expr, right: Expr) -> Expr:
    return BinOp("+", left, right)


def mul(left: Expr, right: Expr) -> Expr:
    return BinOp("*", left, right)


def subexpressions(expr: Expr) -> Iterator[Expr]:
    yield expr
    match expr:
        case Load(_, index):
            yield from subexpressions(index)
        case BinOp(_, left, right):
            yield from subexpressions(left)
            yield from subexpressions(right)


def statements(body: Body) -> Iterator[Stmt]:
    """Every statement at any depth, in source order."""
    for stmt in body:
        yield stmt
        if isinstance(stmt, For):
            yield from statements(stmt.body)


def operands(stmt: Stmt) -> tuple[Expr, ...]:
    """The statement's own expressions, leaving out those of its body."""
    match stmt:
        case Let(_, _, value):
            return (value,)
        case Accumulate(_, index, value):
            return (index, value)
        case For(_, start, stop, _):
            return (start, stop)


def variables_read(body: Body) -> set[str]:
    return {
        expr.name
        for stmt in statements(body)
        for operand in operands(stmt)
        for expr in subexpressions(operand)
        if isinstance(expr, Var)
    }


def rewrite(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Apply `rule` to every subexpression, leaves first."""
    match expr:
        case Load(array, index):
            expr = Load(array, rewrite(index, rule))
        case BinOp(op, left, right):
            expr = BinOp(op, rewrite(left, rule), rewrite(right, rule))
    return rule(expr)


def rewrite_body(body: Body, rule: Callable[[Expr], Expr]) -> Body:
    return tuple(_rewrite_stmt(stmt, rule) for stmt in body)


def _rewrite_stmt(stmt: Stmt, rule: Callable[[Expr], Expr]) -> Stmt:
    match stmt:
        case Let(name, type_, value):
            return Let(name, type_, rewrite(value, rule))
        case Accumulate(array, index, value):
            return Accumulate(array, rewrite(index, rule), rewrite(value, rule))
        case For(var, start, stop, body):
            return For(var, rewrite(start, rule), rewrite(stop, rule), rewrite_body(body, rule))
