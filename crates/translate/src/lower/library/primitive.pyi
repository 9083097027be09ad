"""What the translator gives to the library, which it reads and Python never runs.

The library's files share one namespace. `np_linalg_norm` is `np.linalg.norm`, `array_reshape` is
the method, `python_sum` the built-in. Unlike in a kernel, an array with a name stays a recipe
until it is `stored`, and an integer index is neither wrapped nor checked. `assert` states what
NumPy raises on, and `NotImplementedError` what is not supported.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

Array: TypeAlias = Any
"""Or a number."""
Axis: TypeAlias = Any
"""An integer, several, or `None`."""
Shape: TypeAlias = Any
Type: TypeAlias = Any

np: Any
"""The table of ufuncs, and the library itself."""

def apart(value: Array, target: Array) -> Array:
    """A copy, if changing `target` would change it."""

def array(value: Any) -> Array: ...
def axis(given: int, rank: int) -> int:
    """Known in advance, and counted from the start."""

def broadcast_shapes(*arrays: Array) -> Shape: ...
def broadcast_to(a: Array, shape: Shape) -> Array: ...
def by_rows(a: Array) -> Array:
    """A new array, which NumPy stores by rows whatever the order of `a`."""

def cast(a: Array, dtype: Type) -> Array:
    """Always a new array."""

def constant(value: int) -> int:
    """Refuses one that is not known in advance."""

def contiguous(a: Array) -> Array:
    """A view stays one only if it has no gaps."""

def copy_for_view(value: Array, of: Array) -> Array:
    """For where NumPy gives a view of `of`."""

def dtype(value: Any) -> Type: ...
def einsum(subscripts: str, *operands: Array) -> Array: ...
def empty(shape: Shape, dtype: Type) -> Array: ...
def generate(shape: Shape, element: Callable[[Any], Array]) -> Array:
    """`element` gets a position, and must take no statements to work out."""

def is_constant(value: Any) -> bool: ...
def is_sparse(value: Any) -> bool: ...
def like(new: Array, model: Array) -> Array:
    """Which NumPy stores in the order of `model`."""

def positions(shape: Shape) -> Iterable[Any]: ...
def reduce(a: Array, ufunc: str, axes: Axis) -> Array: ...
def refused(construct: str) -> Any:
    """A value that is not supported, if it is used."""

def require(condition: bool, otherwise: str) -> None:
    """For what the translation rests on, and NumPy does not."""

def reshape(a: Array, shape: Shape) -> Array: ...
def result_type(*values: Any) -> Type: ...
def sparse(layout: str, shape: Shape, data: Array, major: Array, minor: Array) -> Any:
    """A matrix, which unpacks into these five."""

def stored(a: Array) -> Array:
    """A view stays one."""

def transpose(a: Array, axes: Axis) -> Array: ...
def where(condition: Array, then: Array, otherwise: Array) -> Array: ...
def wrap(index: int, extent: int) -> int:
    """As a kernel's own index is treated."""
