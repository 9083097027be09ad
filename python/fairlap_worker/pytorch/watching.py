"""What the modes that watch PyTorch's operators share."""

from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class Watcher(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Skipping it would import it, which takes seconds."""
        return False


def tensors_in(value: Any, any_layout: bool = False) -> list[torch.Tensor]:
    found = (it for it in tree_leaves(value) if isinstance(it, torch.Tensor))
    return [it for it in found if any_layout or it.layout == torch.strided]
