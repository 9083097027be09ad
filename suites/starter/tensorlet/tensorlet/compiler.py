"""The stages, joined up."""

from collections.abc import Mapping

import numpy as np

from .formats import FloatArray, Format, Operand, Tensor, as_tensor
from .ir import Kernel
from .lowering import array_name, lower, size_name
from .notation import Assignment
from .parser import parse
from .passes import optimize
from .runtime import default_runtime
from .shapes import index_sizes


def build_kernel(assignment: Assignment, formats: Mapping[str, Format]) -> Kernel:
    """The optimized IR for inputs stored in `formats`."""
    return optimize(lower(assignment, formats))


def evaluate(expression: str, /, **operands: Operand) -> FloatArray:
    """Compute the output of `expression`, given each of its inputs by name."""
    assignment = parse(expression)
    tensors = {name: as_tensor(operand) for name, operand in operands.items()}
    sizes = index_sizes(assignment, tensors)
    kernel = build_kernel(assignment, {name: tensor.format for name, tensor in tensors.items()})
    result = np.zeros([sizes[index] for index in assignment.output.indices])
    output = {array_name(assignment.output.tensor, "vals"): result}
    default_runtime.load(kernel)({**_input_arguments(sizes, tensors), **output})
    return result


def _input_arguments(sizes: Mapping[str, int], tensors: Mapping[str, Tensor]) -> dict[str, object]:
    arguments: dict[str, object] = {size_name(index): size for index, size in sizes.items()}
    for name, tensor in tensors.items():
        for part, array in tensor.arrays().items():
            arguments[array_name(name, part)] = array
    return arguments
