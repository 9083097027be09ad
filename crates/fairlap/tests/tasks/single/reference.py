import numpy as np


def kernel(x, y, total):
    y[:] = np.sqrt(1 + x * x)
    total[0] = np.sum(x * x)
