import numpy as np


def kernel(x, correlation):
    n = x.shape[0]
    for lag in range(n):
        correlation[lag] = np.dot(x[: n - lag], x[lag:])
