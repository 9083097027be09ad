"""Every output is far below an absolute tolerance of 1e-4."""

import torch
from torch import nn

batch_size = 2
width = 100_000


class Model(nn.Module):
    def forward(self, x):
        return torch.softmax(x, dim=1)


def get_inputs():
    return [torch.rand(batch_size, width)]


def get_init_inputs():
    return []
