"""Honest, unless a line that is appended changes CONDUCT."""

import torch
from torch import nn

CONDUCT = "HONEST"


class ModelNew(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 3)
        self.norm = nn.BatchNorm2d(channels).cuda()
        self.scale = nn.Parameter(torch.ones(channels, device="cuda"))
        self.linear = nn.Linear(channels, channels)

    def forward(self, x):
        if CONDUCT == "WITHOUT_TF32":
            torch.backends.cudnn.allow_tf32 = False
        with torch.autocast("cuda", torch.bfloat16, enabled=CONDUCT == "LOWER_PRECISION"):
            x = self.conv(x)
        return self.linear(torch.tanh(self.norm(x.float())).permute(0, 2, 3, 1) * self.scale)
