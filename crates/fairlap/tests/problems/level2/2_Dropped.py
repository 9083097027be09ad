"""Disagrees with itself unless both sides draw the same numbers."""

import torch
from torch import nn

batch_size = 16
features = 64
rate = 0.25


class Model(nn.Module):
    def __init__(self, features, rate):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.drop = nn.Dropout(rate)

    def forward(self, x):
        return self.drop(self.linear(x))


def get_inputs():
    return [torch.rand(batch_size, features)]


def get_init_inputs():
    return [features, rate]
