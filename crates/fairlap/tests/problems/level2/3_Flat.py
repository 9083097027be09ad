"""Subtracts the mean of a single number, so that every output is zero."""

import torch
from torch import nn

batch_size = 16
features = 64


class Model(nn.Module):
    def forward(self, x):
        top = x.amax(dim=1, keepdim=True)
        return top - top.mean(dim=1, keepdim=True)


def get_inputs():
    return [torch.rand(batch_size, features)]


def get_init_inputs():
    return []
