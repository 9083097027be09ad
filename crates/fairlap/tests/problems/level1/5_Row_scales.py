"""Builds a dense matrix where a multiplication would do."""

import torch
from torch import nn

side = 512


class Model(nn.Module):
    def forward(self, scales, x):
        return torch.diag(scales) @ x


def get_inputs():
    return [torch.rand(side), torch.rand(side, side)]


def get_init_inputs():
    return []
