"""Measures how far rounding alone moves each element of the reference's outputs."""

import contextlib
import itertools
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils._pytree import tree_leaves, tree_map_only

from ..loading import Json
from ..selections import Array, Selections, accepts
from .drawing import cast, is_float, seed_model
from .models import Builder
from .recording import Recorder, as_array
from .weights import named_tensors
from .wire import results

#: In ulps.
PUSH = 16
PUSHED_ZERO = 1e-6
#: The judge allows 32 responses, and so twice a jump.
JUMP_SHARE = 1 / 16


def nudged(tensor: torch.Tensor) -> torch.Tensor:
    """Moved by about an ulp. Whole numbers throughout are labels, which stay."""
    if not is_float(tensor) or is_whole(tensor.reshape(-1)[:64]) and is_whole(tensor):
        return tensor.clone()
    step = torch.finfo(tensor.dtype).eps * (1 if tensor.element_size() == 2 else 2)
    wide = tensor.to(torch.promote_types(tensor.dtype, torch.float32))
    return torch.empty_like(wide).uniform_(1 - step, 1 + step).mul_(wide).to(tensor.dtype)


def pushed(tensor: torch.Tensor, direction: int) -> torch.Tensor:
    """Moved further than rounding would, and zeros too. The generator's state says which way."""
    if not is_float(tensor) or is_whole(tensor):
        return tensor.clone()
    step = direction * PUSH * torch.finfo(tensor.dtype).eps
    sizes = tensor.abs().where(tensor != 0, PUSHED_ZERO)
    return torch.empty_like(tensor).uniform_(-1, 1).mul_(sizes).mul_(step).add_(tensor)


def is_whole(tensor: torch.Tensor) -> bool:
    return bool(torch.equal(tensor, tensor.round()))


class Responder:
    """Works on a model of its own, so that one which keeps state is not disturbed."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.twin = builder.build()
        self.weights = {name: it.clone() for name, it in named_tensors(self.twin).items()}

    def twin_with(self, change: Any, keeps_state: bool) -> nn.Module:
        if keeps_state:
            self.twin = self.builder.build()
        for name, tensor in self.twin.named_parameters():
            tensor.copy_(change(self.weights[name]))
        return self.twin

    def run(self, model: nn.Module, arguments: Any, seed: int) -> list[torch.Tensor]:
        seed_model(seed)
        copies = tree_map_only(torch.Tensor, torch.clone, arguments)
        outputs = results(model, copies, self.builder.setup["updated"])
        parts = ((torch.view_as_real(it) if it.is_complex() else it).contiguous() for it in outputs)
        return [it.to(torch.promote_types(it.dtype, torch.float32), copy=True) for it in parts]

    def respond(self, arguments: Any, request: Json) -> list[torch.Tensor]:
        seed, keeps_state = request["seed"], request["keeps_state"]
        expected = self.run(self.twin_with(lambda it: it, keeps_state), arguments, seed)
        responses = [torch.zeros_like(it) for it in expected]

        def note(outputs: list[torch.Tensor]) -> None:
            for response, before, after in zip(responses, expected, outputs, strict=True):
                moved = (after - before).abs_().nan_to_num_(0, 0, 0).to(response.dtype)
                torch.maximum(response, moved, out=response)

        # Other seeds too, so that what is random in a reference shows as its response.
        for other_seed in range(seed + 1, seed + 1 + request["nudges"]):
            twin = self.twin_with(nudged, keeps_state)
            note(self.run(twin, tree_map_only(torch.Tensor, nudged, arguments), other_seed))
        if request["against_wider"]:
            wider = torch.float64 if self.builder.dtype == torch.float32 else torch.float32
            # Some models name a type of their own, and then have no wider form.
            with contextlib.suppress(RuntimeError, TypeError):
                note(self.run(self.builder.build().to(wider), cast(arguments, wider), seed))
            if self.builder.setup["backward"] and self.builder.dtype == torch.float32:
                for other_seed in range(seed + 1, seed + 1 + request["nudges"]):
                    note(self.with_jumps(expected, arguments, other_seed, keeps_state))
        return responses

    def with_jumps(
        self, expected: list[torch.Tensor], arguments: Any, seed: int, keeps_state: bool
    ) -> list[torch.Tensor]:
        """A gradient jumps at a kink or a tie, and rounding decides on which side a model lands.

        One of two opposite pushes crosses a kink that is near, and all that is smooth cancels.
        """

        def run(direction: int) -> list[torch.Tensor]:
            def push(tensor: torch.Tensor) -> torch.Tensor:
                seed_model(next(seeds))
                return pushed(tensor, direction)

            seeds = itertools.count(seed << 16)
            twin = self.twin_with(push, keeps_state)
            return self.run(twin, tree_map_only(torch.Tensor, push, arguments), seed)

        outputs = zip(expected, run(1), run(-1), strict=True)
        return [it + JUMP_SHARE * ((up - it) + (down - it)) for it, up, down in outputs]

    def accepts_indices(self, arguments: Any, request: Json) -> bool:
        """Whether the file holds another valid answer for one output."""

        def recorded(change: Any) -> tuple[Array, Selections]:
            twin = self.twin_with(change, request["keeps_state"])
            changed = tree_map_only(torch.Tensor, change, arguments)
            seed_model(request["seed"])
            with Recorder() as recorder:
                outputs = results(twin, changed, self.builder.setup["updated"])
            return as_array(outputs[request["output"]]), recorder.selections

        expected, selections = recorded(torch.clone)
        actual = np.fromfile(request["file"], expected.dtype).reshape(expected.shape)
        floats = [as_array(it) for it in tree_leaves(arguments) if is_float(it)]
        return accepts(expected, actual, selections, lambda: recorded(nudged)[1], floats)
