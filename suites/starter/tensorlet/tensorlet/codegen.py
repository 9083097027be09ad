"""Prints a kernel as C."""

from collections.abc import Iterator

from . import ir

ENTRY_POINT = "kernel"

_C_TYPES = {
    ir.Type.INT: "long long",
    ir.Type.FLOAT: "double",
    ir.Type.INT_ARRAY: "const long long *",
    ir.Type.FLOAT_ARRAY: "const double *",
    ir.Type.OUTPUT_ARRAY: "double *restrict",
}
_PRECEDENCE = {"+": 1, "*": 2}


def emit_kernel(kernel: ir.Kernel) -> str:
    params = ", ".join(f"{_C_TYPES[param.type]} {param.name}" for param in kernel.params)
    lines = [f"void {ENTRY_POINT}({params or 'void'}) {{", *_emit_body(kernel.body, "  "), "}"]
    return "\n".join(lines) + "\n"


def emit_expr(expr: ir.Expr, min_precedence: int = 0) -> str:
    match expr:
        case ir.Int(value) | ir.Float(value):
            return repr(value)
        case ir.Var(name):
            return name
        case ir.Load(array, index):
            return f"{array}[{emit_expr(index)}]"
        case ir.BinOp(op, left, right):
            precedence = _PRECEDENCE[op]
            # Float arithmetic is not associative, so a group on the right keeps its brackets.
            text = f"{emit_expr(left, precedence)} {op} {emit_expr(right, precedence + 1)}"
            return f"({text})" if precedence < min_precedence else text


def _emit_body(body: ir.Body, indent: str) -> Iterator[str]:
    for stmt in body:
        match stmt:
            case ir.Let(name, type_, value):
                yield f"{indent}{_C_TYPES[type_]} {name} = {emit_expr(value)};"
            case ir.Accumulate(array, index, value):
                yield f"{indent}{array}[{emit_expr(index)}] += {emit_expr(value)};"
            case ir.For(var, start, stop, inner):
                header = f"long long {var} = {emit_expr(start)}; {var} < {emit_expr(stop)}; {var}++"
                yield f"{indent}for ({header}) {{"
                yield from _emit_body(inner, indent + "  ")
                yield f"{indent}}}"
