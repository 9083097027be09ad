"""Fills the gaps in Triton's interpreter that would fail a right kernel.

It imports Triton, and so is itself imported only for a candidate that does.
"""

import ast
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import interpreter

from .compiling import skip_tuning

#: PyTorch's names for the functions of libdevice, where they differ.
RENAMED = {"rint": "round", "nearbyint": "round", "isinff": "isinf", "max": "fmax", "min": "fmin"}
ARITHMETIC = ("binary_op", "ternary_op", "unary_op", "create_fma", "create_dot")


class Interpreter:
    def __init__(self) -> None:
        self.has_run = False
        launch = interpreter.InterpretedFunction.run

        def run(*arguments: Any, **options: Any) -> Any:
            self.has_run = True
            return launch(*arguments, **options)

        interpreter.InterpretedFunction.run = run
        skip_tuning()
        triton.runtime.driver.set_active(Driver())
        supply_libdevice()
        supply_bfloat16()
        supply_logic()


class Driver:
    """Only the device's name can be made up."""

    def get_active_torch_device(self) -> torch.device:
        return torch.device("cuda", 0)

    def __getattr__(self, name: str) -> Any:
        raise RuntimeError(f"Triton's driver has no {name}: there are 0 active drivers")


def supply_logic() -> None:
    """The compiler takes `and`, `or` and `not` element by element; Python would not."""

    def call(function: Callable[..., Any], *arguments: ast.expr) -> ast.Call:
        # A kernel sees the interpreter's globals.
        setattr(interpreter, f"fairlap_{function.__name__}", function)
        return ast.Call(ast.Name(f"fairlap_{function.__name__}", ast.Load()), list(arguments), [])

    def visit_and_or(transformer: Any, node: ast.BoolOp) -> ast.expr:
        no_parameters = ast.arguments([], [], None, [], [], None, [])
        operands = (ast.Lambda(no_parameters, transformer.visit(it)) for it in node.values)
        return call(joined, ast.Constant(isinstance(node.op, ast.Or)), *operands)

    def visit_unary(transformer: Any, node: ast.UnaryOp) -> ast.expr:
        transformer.generic_visit(node)
        return call(negated, node.operand) if isinstance(node.op, ast.Not) else node

    interpreter.ASTTransformer.visit_BoolOp = visit_and_or
    interpreter.ASTTransformer.visit_UnaryOp = visit_unary


def joined(is_or: bool, *operands: Callable[[], Any]) -> Any:
    """A constant that settles the result keeps the later operands from running."""
    tensors = []
    for operand in operands:
        value = operand()
        if isinstance(value, tl.tensor):
            tensors.append(value)
        elif bool(value) == is_or:
            return value
    join = tl.tensor.logical_or if is_or else tl.tensor.logical_and
    return functools.reduce(join, tensors) if tensors else value


def negated(value: Any) -> Any:
    return value == 0 if isinstance(value, tl.tensor) else not value


def supply_libdevice() -> None:
    for module in (libdevice, cuda_libdevice):
        for name, value in list(vars(module).items()):
            if callable(value) and getattr(value, "__module__", "").endswith("libdevice"):
                setattr(module, name, through_pytorch(name))


def through_pytorch(name: str) -> Callable[..., Any]:
    plain = name.removeprefix("fast_").removesuffix("f") if name.startswith("fast_") else name
    plain = RENAMED.get(plain, plain)
    function = getattr(torch.special, plain, None) or getattr(torch, plain, None)

    def call(*arguments: Any, **_: Any) -> Any:
        # C rounds halves away from zero, and PyTorch to even.
        if function is None or name == "round":
            raise RuntimeError(f"libdevice.{name} is not there with 0 active drivers")
        like = next(it for it in arguments if isinstance(it, tl.tensor))
        values = [it.handle.data if isinstance(it, tl.tensor) else it for it in arguments]
        values = [getattr(it, "value", it) for it in values]
        result = function(*(torch.from_numpy(np.array(it)) for it in values)).numpy()
        dtype = tl.int1 if result.dtype == bool else like.dtype
        result = result if result.dtype == bool else result.astype(like.handle.data.dtype)
        form = tl.block_type(dtype, list(result.shape)) if like.type.is_block() else dtype
        return tl.tensor(interpreter.TensorHandle(result, dtype), form)

    return call


def is_bfloat16(value: Any) -> bool:
    """A comparison's handle has its operands' type, and holds truth values."""
    is_handle = isinstance(value, interpreter.TensorHandle)
    return is_handle and value.dtype.scalar == tl.bfloat16 and value.data.dtype == np.uint16


def widened(value: Any) -> Any:
    if not is_bfloat16(value):
        return value
    bits = np.asarray(value.data.astype(np.uint32) << 16)
    return interpreter.TensorHandle(bits.view(np.float32), tl.float32)


def narrowed(handle: Any) -> Any:
    rounded = torch.from_numpy(np.array(handle.data, np.float32)).bfloat16()
    return interpreter.TensorHandle(rounded.view(torch.uint16).numpy(), tl.bfloat16)


def supply_bfloat16() -> None:
    """The interpreter keeps these as 16-bit integers, and would compute with them as such."""
    builder = interpreter.InterpreterBuilder
    cast, apply = builder.cast_impl, interpreter.ReduceScanOpInterface.apply

    def in_single(operation: Callable[..., Any], keeps_type: bool) -> Callable[..., Any]:
        def operate(*arguments: Any) -> Any:
            result = operation(*map(widened, arguments))
            is_narrow = keeps_type and any(map(is_bfloat16, arguments))
            return narrowed(result) if is_narrow and result.data.dtype == np.float32 else result

        return operate

    def cast_rounding(self: Any, source: Any, target: Any) -> Any:
        if target.scalar == tl.bfloat16:
            return narrowed(widened(source))
        return cast(self, widened(source), target)

    def apply_in_single(self: Any, given: Any) -> Any:
        if not isinstance(given, tuple):
            return apply_in_single(self, (given,))[0]
        results = apply(
            self, tuple(it.to(tl.float32) if it.dtype.is_bf16() else it for it in given)
        )
        pairs = zip(results, given, strict=False)
        return tuple(new.to(tl.bfloat16) if old.dtype.is_bf16() else new for new, old in pairs)

    for name in ARITHMETIC:
        setattr(builder, name, in_single(getattr(builder, name), name != "create_dot"))
    builder.cast_impl = cast_rounding
    interpreter.ReduceScanOpInterface.apply = apply_in_single
