import numpy as np


def kernel(x, rank):
    for i in range(x.shape[0]):
        rank[i] = np.sum(x[: i + 1] <= x[i])
