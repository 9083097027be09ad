"""Optimizations. Each takes a kernel and returns one that computes the same."""

from dataclasses import replace

from . import ir
from .ir import BinOp, Float, Int


def optimize(kernel: ir.Kernel) -> ir.Kernel:
    return remove_unused_lets(fold_constants(kernel))


def fold_constants(kernel: ir.Kernel) -> ir.Kernel:
    """Work out operations on constants, and drop those on zero and one."""
    return replace(kernel, body=ir.rewrite_body(kernel.body, _fold))


def _fold(expr: ir.Expr) -> ir.Expr:
    match expr:
        case BinOp(op, Int(left), Int(right)):
            return Int(left + right if op == "+" else left * right)
        case BinOp(op, Float(left), Float(right)):
            return Float(left + right if op == "+" else left * right)
        case BinOp(op, left, right):
            for constant, other in ((left, right), (right, left)):
                if not isinstance(constant, Int | Float):
                    continue
                if constant.value == 0:
                    return other if op == "+" else constant
                if constant.value == 1 and op == "*":
                    return other
    return expr


def remove_unused_lets(kernel: ir.Kernel) -> ir.Kernel:
    return replace(kernel, body=_without_unused_lets(kernel.body))


def _without_unused_lets(body: ir.Body) -> ir.Body:
    # Backwards, so that a binding read only by unused ones goes too.
    kept: ir.Body = ()
    for stmt in reversed(body):
        if isinstance(stmt, ir.For):
            stmt = replace(stmt, body=_without_unused_lets(stmt.body))
        if not isinstance(stmt, ir.Let) or stmt.name in ir.variables_read(kept):
            kept = (stmt, *kept)
    return kept
