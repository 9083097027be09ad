"""Works out the size of each index from the operands."""

from collections.abc import Mapping

from .errors import ShapeError
from .formats import Tensor
from .notation import Assignment


def index_sizes(assignment: Assignment, tensors: Mapping[str, Tensor]) -> dict[str, int]:
    if set(tensors) != set(assignment.inputs):
        raise ShapeError(f"expected operands {sorted(assignment.inputs)}, not {sorted(tensors)}")
    sizes: dict[str, int] = {}
    for access in assignment.factors:
        shape = tensors[access.tensor].shape
        if len(shape) != len(access.indices):
            raise ShapeError(f"{access} does not fit a tensor of rank {len(shape)}")
        for index, size in zip(access.indices, shape, strict=True):
            if sizes.setdefault(index, size) != size:
                raise ShapeError(f"{index} has size {sizes[index]}, but size {size} in {access}")
    return sizes
