"""Its own inputs are never negative, and far too large for a CPU."""

import torch
from torch import nn

batch_size = 1 << 16
width = 1 << 24


class Model(nn.Module):
    def forward(self, x):
        return torch.relu(x)


def get_inputs():
    return [torch.rand(batch_size, width)]


def get_init_inputs():
    return []
