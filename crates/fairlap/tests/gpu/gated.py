import torch


class Model(torch.nn.Module):
    def forward(self, x, gate):
        return x * torch.sigmoid(gate) + x


rows = 4096
columns = 4096


def get_inputs():
    return [torch.rand(rows, columns), torch.rand(rows, columns)]


def get_init_inputs():
    return []
