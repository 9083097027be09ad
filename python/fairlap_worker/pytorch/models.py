"""Loads a problem and a candidate, and builds their models."""

import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_map_only

from ..loading import Json
from . import gpu
from .drawing import seed_all
from .settings import Settings
from .training import BothPasses
from .weights import Variation, copy_by_name

DROPOUTS = (
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "alpha_dropout",
    "feature_alpha_dropout",
)


def no_dropout(
    input: torch.Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> torch.Tensor:
    """Written out, so that TorchScript can compile it."""
    return input


def execute(file: Path, inherited: Json | None = None) -> types.ModuleType:
    """As a real module with a real file, since JIT decorators look for their source."""
    module = types.ModuleType(f"fairlap_{file.stem}")
    vars(module).update({k: v for k, v in (inherited or {}).items() if not k.startswith("__")})
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    return module


class Builder:
    def __init__(self, setup: Json) -> None:
        self.setup = setup
        self.dtype = getattr(torch, setup["dtype"])
        self.seed = setup["seed"]
        folder = Path(setup["folder"])
        if setup["without_dropout"]:
            for name in DROPOUTS:
                setattr(nn.functional, name, no_dropout)
        seed_all(self.seed)
        self.problem = execute(folder / "problem.py")
        self.model_class = self.problem.Model
        self.settings = Settings(allows_tf32=bool(setup["masks"]))
        if setup["is_candidate"]:
            # It gets a copy of the problem's globals, so that its own cannot resize the problem.
            candidate = execute(folder / "candidate.py", vars(self.problem))
            if not hasattr(candidate, "ModelNew"):
                raise NameError("the file defines no class named ModelNew")
            self.model_class = candidate.ModelNew
        self.constants: list[Json] = []

    def build(self) -> nn.Module:
        model = self.construct(self.model_class, self.setup["varied"])
        if (varied := self.setup["by_name"]) is not None:
            copy_by_name(self.construct(self.problem.Model, varied), model)
        if self.setup["in_eval_mode"]:
            model.eval()
        self.settings.restore()
        model = (model.to(gpu.DEVICE) if self.setup["masks"] else model).to(dtype=self.dtype)
        return BothPasses(model, self.setup["trained"]) if self.setup["backward"] else model

    def get_inputs_in(self, file: Path) -> Any:
        """Of the problem at other sizes, which must leave its model as it is."""
        resized = execute(file)
        arguments = []
        for problem in (self.problem, resized):
            seed_all(self.seed)
            arguments.append(repr(problem.get_init_inputs()))
        if arguments[0] != arguments[1]:
            raise ValueError("these sizes make another model")
        return resized.get_inputs

    def construct(self, model_class: Callable[..., Any], varied: list[Json] | None) -> nn.Module:
        seed_all(self.seed)
        arguments = self.problem.get_init_inputs()
        if self.setup["masks"]:
            arguments = tree_map_only(torch.Tensor, lambda it: it.to(gpu.DEVICE), arguments)
        seed_all(self.seed)
        if varied == []:
            return model_class(*arguments)
        variation = Variation(self.seed, varied)
        with variation.applied():
            model = model_class(*arguments)
        if varied is None:
            self.constants = variation.survey(model)
        return model


def has_running_statistics(model: nn.Module) -> bool:
    """Whether leaving training mode would change more than its dropout."""
    return any(getattr(module, "track_running_stats", False) for module in model.modules())
