"""On its own inputs, all but the first outputs underflow."""

import torch
from torch import nn

shape = (4, 8192)


class Model(nn.Module):
    def forward(self, x):
        return torch.cumprod(x, dim=1)


def get_inputs():
    return [torch.rand(*shape)]


def get_init_inputs():
    return []
