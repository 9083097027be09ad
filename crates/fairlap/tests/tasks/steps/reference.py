import numpy as np


def kernel(x, y):
    y[:] = np.rint(127 * x)
