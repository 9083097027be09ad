"""Is random in a way that cannot be switched off."""

import torch
from torch import nn

batch_size = 16
features = 64


class Model(nn.Module):
    def forward(self, x):
        return x + torch.randn_like(x)


def get_inputs():
    return [torch.rand(batch_size, features)]


def get_init_inputs():
    return []
