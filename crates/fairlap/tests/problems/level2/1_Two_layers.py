"""Has random weights, and weights that start as ones and zeros."""

import torch
from torch import nn

batch_size = 16
features = 64


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.first = nn.Linear(features, features)
        self.second = nn.Linear(features, features)
        self.norm = nn.LayerNorm(features)

    def forward(self, x):
        return self.norm(self.second(torch.tanh(self.first(x))))


def get_inputs():
    return [torch.rand(batch_size, features)]


def get_init_inputs():
    return [features]
