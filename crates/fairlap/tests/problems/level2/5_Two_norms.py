"""Has two layers whose weights start alike."""

import torch
from torch import nn

batch_size = 16
features = 64


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.before = nn.LayerNorm(features)
        self.after = nn.LayerNorm(features)

    def forward(self, x):
        return self.after(torch.tanh(self.before(x)))


def get_inputs():
    return [torch.rand(batch_size, features)]


def get_init_inputs():
    return [features]
