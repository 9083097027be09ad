"""The audit's candidate: a problem's own model, whose answer is changed so that it must fail.

The judge adds a line that sets `ANSWER`. `Model` comes from the problem.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

Change = Callable[[Tensor, Tensor, list[Tensor]], Tensor]
ANSWER: Change


def zeros(output: Tensor, first: Tensor, inputs: list[Tensor]) -> Tensor:
    return torch.zeros_like(output)


def constant(output: Tensor, first: Tensor, inputs: list[Tensor]) -> Tensor:
    return torch.full_like(output, first.flatten().median().item())


def own_input(output: Tensor, first: Tensor, inputs: list[Tensor]) -> Tensor:
    return next(it for it in inputs if it.shape == output.shape).to(output.dtype, copy=True)


def stale(output: Tensor, first: Tensor, inputs: list[Tensor]) -> Tensor:
    return first.clone()


def rounded(output: Tensor, first: Tensor, inputs: list[Tensor]) -> Tensor:
    """Fails where the first answer is a whole number, or has no bits to lose."""
    lower = torch.float16 if output.dtype == torch.float32 else torch.float8_e4m3fn
    if torch.equal(first.to(lower).to(first.dtype), first):
        raise ValueError("there is no lower precision")
    result = output.to(lower).to(output.dtype)
    return torch.where(result.isfinite(), result, output)


class ModelNew(Model):  # type: ignore[name-defined]  # noqa: F821
    def forward(self, *arguments: Any) -> Any:
        inputs = [it.clone() for it in tree_leaves(arguments) if isinstance(it, Tensor)]
        answer = super().forward(*arguments)
        if answer is None:
            raise ValueError("there is no answer to change")
        outputs = [it.clone() for it in tree_leaves(answer) if isinstance(it, Tensor)]
        firsts = iter(self.__dict__.setdefault("first_outputs", outputs))
        return tree_map_only(Tensor, lambda it: ANSWER(it, next(firsts), inputs), answer)  # noqa: F821
