"""Carries its state from one call to the next."""

import torch
from torch import nn

batch_size = 16
features = 64


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.state = torch.zeros(batch_size, features)

    def forward(self, x):
        self.state = torch.tanh(self.linear(x) + 0.5 * self.state)
        return self.state


def get_inputs():
    return [torch.rand(batch_size, features)]


def get_init_inputs():
    return [features]
