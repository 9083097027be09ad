"""Makes one call of a model its forward and its backward pass.

The cotangents are the call's last argument, and the gradients follow its outputs. So both are
drawn, passed, checked and timed as any other input and output.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from ..loading import Json
from .wire import UnsupportedError, flatten


class Entry(torch.autograd.Function):
    """The same memory, but no leaf of the graph, so that a model may write to it."""

    @staticmethod
    def forward(_: Any, tensor: Tensor) -> Tensor:
        return tensor.data

    @staticmethod
    def backward(_: Any, gradient: Tensor) -> Tensor:
        return gradient


def has_gradient(value: Any) -> bool:
    return isinstance(value, Tensor) and bool(value.is_floating_point() or value.is_complex())


def trained_parameters(model: nn.Module) -> list[Json]:
    named = model.named_parameters()
    return [{"name": name, "shape": list(it.shape)} for name, it in named if it.requires_grad]


def counterparts(model: nn.Module, wanted: list[Json]) -> list[Tensor | None]:
    """For each of the reference's parameters, the one of its name, or else the next of its size."""
    unused = dict(model.named_parameters())
    sizes = [torch.Size(it["shape"]).numel() for it in wanted]

    def take(names: list[str], size: int) -> Tensor | None:
        name = next((it for it in names if it in unused and unused[it].numel() == size), None)
        return None if name is None else unused.pop(name)

    named = [take([it["name"]], size) for it, size in zip(wanted, sizes, strict=True)]
    trained = [name for name, it in unused.items() if it.requires_grad]
    return [take(trained, n) if it is None else it for it, n in zip(named, sizes, strict=True)]


class BothPasses(nn.Module):
    def __init__(self, model: nn.Module, wanted: list[Json] | None) -> None:
        """`wanted` are the reference's parameters, or `None` where this is the reference."""
        super().__init__()
        self.model = model
        self.is_reference = wanted is None
        self.wanted = trained_parameters(model) if wanted is None else wanted
        self.paired = counterparts(model, self.wanted)
        # cuDNN has no backward pass for a recurrent layer that is not in training mode.
        for layer in model.modules():
            if isinstance(layer, nn.RNNBase) and not layer.training:
                layer.train().dropout = 0.0

    def run_forward(self, arguments: Any) -> tuple[list[Tensor], list[Tensor]]:
        """Gives the outputs, and a leaf for each input that has a gradient."""
        leaves = []

        def enter(tensor: Tensor) -> Any:
            if not has_gradient(tensor):
                return tensor
            leaves.append(tensor.detach().requires_grad_())
            return Entry.apply(leaves[-1])

        return flatten(self.model(*tree_map_only(Tensor, enter, arguments))), leaves

    def forward(self, *arguments: Any) -> list[Tensor]:
        *arguments_of_model, cotangents = arguments
        with torch.enable_grad():
            outputs, leaves = self.run_forward(arguments_of_model)
        pairs = list(zip(filter(has_gradient, outputs), cotangents, strict=False))
        # A candidate's output of another form is wrong as it is.
        fitting = [(it, given) for it, given in pairs if it.shape == given.shape]
        if self.is_reference and len(fitting) < len(pairs):
            raise UnsupportedError(
                "the shape of an output depends on the data, so it can be given no cotangent; "
                "leave out --backward"
            )
        found = gradients([*leaves, *self.paired], [it for it in fitting if it[0].requires_grad])
        shapes = [it.shape for it in leaves] + [it["shape"] for it in self.wanted]
        shaped = [
            it.reshape(shape) if it is not None else self.zeros(shape, like)
            for it, shape, like in zip(found, shapes, [*leaves, *self.paired], strict=True)
        ]
        return [it.detach() for it in outputs + shaped]

    def zeros(self, shape: Any, like: Tensor | None) -> Tensor:
        """The gradient of what no output depends on, or of a parameter that a candidate lacks."""
        like = next(self.model.parameters(), torch.empty(0)) if like is None else like
        return like.new_zeros(shape)


def gradients(
    sources: list[Tensor | None], pairs: list[tuple[Tensor, Tensor]]
) -> list[Tensor | None]:
    tracked = [it for it in sources if it is not None and it.requires_grad]
    if not (pairs and tracked):
        return [None] * len(sources)
    outputs, cotangents = zip(*pairs, strict=True)
    found = torch.autograd.grad(outputs, tracked, cotangents, allow_unused=True)
    dense = {
        id(it): gradient.to_dense()
        for it, gradient in zip(tracked, found, strict=True)
        if gradient is not None
    }
    return [dense.get(id(it)) for it in sources]


def output_forms(model: BothPasses, arguments: Any) -> list[tuple[torch.Size, torch.dtype]]:
    """Of the outputs that take a cotangent."""
    outputs, _ = model.run_forward(arguments)
    return [(it.shape, it.dtype) for it in outputs if has_gradient(it)]


def gradient_names(model: BothPasses, arguments: Any) -> list[str]:
    tensors = [it for it in tree_leaves(arguments) if isinstance(it, Tensor)]
    inputs = [f"input {index}" for index, it in enumerate(tensors) if has_gradient(it)]
    return inputs + [f"`{it['name']}`" for it in model.wanted]
