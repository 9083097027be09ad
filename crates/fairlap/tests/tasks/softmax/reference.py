import numpy as np


def kernel(x, y):
    y[:] = np.exp(x - x.max())
    y /= y.sum()
