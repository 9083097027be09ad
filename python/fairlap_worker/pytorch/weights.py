"""Gives parameters that start as constants other values, and copies weights by name.

A parameter is varied as it is made, so that a constructor which transforms it sees the new values.
They depend on its kind, which is its length and its constant, and on a name that the judge gives.
"""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from ..loading import Json
from .patching import patched

FILLERS = ("ones_", "zeros_", "constant_")
#: A constant moves by up to this share of itself, and zero by half as much as one would.
SPREAD = 0.5


class Variation:
    def __init__(self, seed: int, wanted: list[Json] | None) -> None:
        """`None` stands for all that start as constants."""
        self.seed = seed
        self.names = wanted and {(it["index"], it["kind"]): it["name"] for it in wanted}
        #: Each parameter is held, so that no other gets its id.
        self.made: dict[int, tuple[int, torch.Tensor]] = {}
        self.varied: dict[int, tuple[torch.Tensor, str, torch.Tensor]] = {}

    @staticmethod
    def kind_of(tensor: torch.Tensor) -> str | None:
        if tensor.is_meta or tensor.layout != torch.strided or not tensor.is_floating_point():
            return None
        flat = tensor.detach().reshape(-1)
        # The first test spares most tensors the second.
        if flat.numel() == 0 or flat[0] != flat[-1] or not bool((flat == flat[0]).all()):
            return None
        return f"{flat.numel()} of {flat[0].item():.3g}"

    def vary(self, parameter: torch.Tensor) -> None:
        index, _ = self.made.setdefault(id(parameter), (len(self.made), parameter))
        kind = self.kind_of(parameter)
        name = self.names.get((index, kind)) if self.names else ""
        if kind is None or name is None:
            return
        generator = torch.Generator().manual_seed(self.seed ^ zlib.crc32(f"{kind} {name}".encode()))
        # On the CPU, so that the values do not depend on where a constructor puts it.
        steps = torch.empty(parameter.shape, device="cpu")
        steps.uniform_(-SPREAD, SPREAD, generator=generator)
        constant = parameter.detach().cpu().float()
        values = (constant + steps * constant.where(constant != 0, 0.5)).to(parameter.dtype)
        # New storage, since the old may be shared with a tensor that is no parameter.
        parameter.data = values.to(parameter.device, copy=True)
        self.varied[id(parameter)] = (parameter, kind, values)

    @contextmanager
    def applied(self) -> Iterator[None]:
        make = nn.Parameter.__new__

        def new(cls: type, *arguments: Any, **options: Any) -> torch.Tensor:
            parameter = make(cls, *arguments, **options)
            self.vary(parameter)
            return parameter

        def filler(original: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
            def fill(tensor: torch.Tensor, *arguments: Any, **options: Any) -> torch.Tensor:
                original(tensor, *arguments, **options)
                if isinstance(tensor, nn.Parameter):
                    self.vary(tensor)
                return tensor

            return fill

        fillers = {name: filler(getattr(nn.init, name)) for name in FILLERS}
        with patched(nn.Parameter, __new__=staticmethod(new)), patched(nn.init, **fillers):
            yield

    def survey(self, model: nn.Module) -> list[Json]:
        """Each parameter that still holds the values that it was given."""
        names = {id(parameter): name for name, parameter in model.named_parameters()}
        return [
            {"index": self.made[key][0], "kind": kind, "name": names.get(key, "")}
            for key, (parameter, kind, values) in self.varied.items()
            if parameter.numel() == values.numel()
            and torch.equal(parameter.cpu().reshape(-1), values.reshape(-1).to(parameter.dtype))
        ]


def named_tensors(model: nn.Module) -> dict[str, torch.Tensor]:
    """Parameters, buffers, and tensors that are plain attributes."""
    found = dict(model.named_parameters()) | dict(model.named_buffers())
    for prefix, module in model.named_modules():
        for name, value in vars(module).items():
            if isinstance(value, torch.Tensor):
                found[f"{prefix}.{name}".lstrip(".")] = value
    return found


def copy_by_name(source: nn.Module, target: nn.Module) -> None:
    values = named_tensors(source)
    for name, tensor in named_tensors(target).items():
        if name in values and values[name].shape == tensor.shape:
            tensor.data.copy_(values[name])
