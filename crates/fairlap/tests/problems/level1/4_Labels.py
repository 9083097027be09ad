"""Takes integers, truth values and a plain number beside its floats."""

import torch
from torch import nn

rows, classes = 96, 40


class Model(nn.Module):
    def forward(self, scores, labels, mask, factor):
        losses = nn.functional.cross_entropy(scores, labels, reduction="none")
        return factor * losses * mask


def get_inputs():
    return [torch.rand(rows, classes), torch.randint(classes, (rows,)), torch.rand(rows) < 0.5, 1.5]


def get_init_inputs():
    return []
