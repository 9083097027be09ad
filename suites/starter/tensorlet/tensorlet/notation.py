"""Index notation: an output assigned a sum of products."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Access:
    tensor: str
    indices: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.tensor}({','.join(self.indices)})"


@dataclass(frozen=True)
class Term:
    """A product, summed over each of its indices that the output lacks."""

    coefficient: float
    factors: tuple[Access, ...]


@dataclass(frozen=True)
class Assignment:
    output: Access
    terms: tuple[Term, ...]

    @property
    def factors(self) -> tuple[Access, ...]:
        return tuple(factor for term in self.terms for factor in term.factors)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(factor.tensor for factor in self.factors))


def indices_of(*accesses: Access) -> tuple[str, ...]:
    """The distinct indices, in order of first appearance."""
    return tuple(dict.fromkeys(index for access in accesses for index in access.indices))
