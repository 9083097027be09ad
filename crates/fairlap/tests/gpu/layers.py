"""Uses cuDNN and cuBLAS. The sums are long enough for TF32 to show."""

import torch
from torch import nn

batch_size = 32
channels = 64
side = 56


class Model(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 3)
        self.norm = nn.BatchNorm2d(channels)
        self.scale = nn.Parameter(torch.ones(channels))
        self.linear = nn.Linear(channels, channels)

    def forward(self, x):
        return self.linear(torch.tanh(self.norm(self.conv(x))).permute(0, 2, 3, 1) * self.scale)


def get_inputs():
    return [torch.rand(batch_size, channels, side, side)]


def get_init_inputs():
    return [channels]
