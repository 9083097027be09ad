import numpy as np


def kernel(x, keep, y, count):
    kept = np.sum(keep)
    y[:kept] = x[keep]
    y[kept:] = 0
    count[0] = kept
