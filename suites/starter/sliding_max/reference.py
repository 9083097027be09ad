import numpy as np


def kernel(x, y, window):
    n = y.shape[0]
    y[:] = x[:n]
    for offset in range(1, window):
        y[:] = np.maximum(y, x[offset : offset + n])
