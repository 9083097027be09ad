"""Turns index notation into loops: one nest a term, each adding into a zeroed output."""

from collections.abc import Mapping

from . import ir
from .formats import Format
from .notation import Access, Assignment, Term, indices_of
from .scheduler import Loop, schedule


def size_name(index: str) -> str:
    return f"{index}_size"


def array_name(tensor: str, part: str) -> str:
    return f"{tensor}_{part}"


def lower(assignment: Assignment, formats: Mapping[str, Format]) -> ir.Kernel:
    body = tuple(
        stmt for term in assignment.terms for stmt in _lower_term(assignment.output, term, formats)
    )
    return ir.Kernel(_params(assignment, formats), body)


def _params(assignment: Assignment, formats: Mapping[str, Format]) -> tuple[ir.Param, ...]:
    params = [ir.Param(size_name(index), ir.Type.INT) for index in indices_of(*assignment.factors)]
    params.append(ir.Param(array_name(assignment.output.tensor, "vals"), ir.Type.OUTPUT_ARRAY))
    for tensor in assignment.inputs:
        if formats[tensor] is Format.CSR:
            params.append(ir.Param(array_name(tensor, "pos"), ir.Type.INT_ARRAY))
            params.append(ir.Param(array_name(tensor, "crd"), ir.Type.INT_ARRAY))
        params.append(ir.Param(array_name(tensor, "vals"), ir.Type.FLOAT_ARRAY))
    return tuple(params)


def _lower_term(output: Access, term: Term, formats: Mapping[str, Format]) -> ir.Body:
    loops = schedule(output, term, formats)
    positions = {loop.driver: _position(loop.index) for loop in loops if loop.driver is not None}
    product: ir.Expr = ir.Float(term.coefficient)
    for number, factor in enumerate(term.factors):
        offset = positions[number] if number in positions else _dense_offset(factor)
        product = ir.mul(product, ir.Load(array_name(factor.tensor, "vals"), offset))
    target = _dense_offset(output)
    body: ir.Body = (ir.Accumulate(array_name(output.tensor, "vals"), target, product),)
    for loop in reversed(loops):
        body = (_lower_loop(loop, term, body),)
    return body


def _lower_loop(loop: Loop, term: Term, body: ir.Body) -> ir.For:
    coordinate = _coordinate(loop.index)
    if loop.driver is None:
        return ir.For(coordinate.name, ir.Int(0), ir.Var(size_name(loop.index)), body)
    factor = term.factors[loop.driver]
    position = _position(loop.index)
    stored = ir.Load(array_name(factor.tensor, "crd"), position)
    start, stop = _segment(factor.tensor, factor.indices[0])
    return ir.For(position.name, start, stop, (ir.Let(coordinate.name, ir.Type.INT, stored), *body))


def _segment(tensor: str, parent: str) -> tuple[ir.Expr, ir.Expr]:
    pos = array_name(tensor, "pos")
    return ir.Load(pos, _coordinate(parent)), ir.Load(pos, ir.add(_coordinate(parent), ir.Int(1)))


def _dense_offset(access: Access) -> ir.Expr:
    offset: ir.Expr = ir.Int(0)
    for index in access.indices:
        offset = ir.add(ir.mul(offset, ir.Var(size_name(index))), _coordinate(index))
    return offset


def _coordinate(index: str) -> ir.Var:
    return ir.Var(f"{index}_idx")


def _position(index: str) -> ir.Var:
    return ir.Var(f"{index}_at")
