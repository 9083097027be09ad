import numpy as np


def kernel(x, y, nearest):
    nearest[:] = x * x + y * y
    for i in range(1, x.shape[0]):
        nearest[i] = min(nearest[i], np.min((x[:i] - x[i]) ** 2 + (y[:i] - y[i]) ** 2))
