import numpy as np


def kernel(x, ends, sums):
    first = np.minimum(ends[:, 0], ends[:, 1])
    last = np.maximum(ends[:, 0], ends[:, 1])
    totals = np.cumsum(x)
    sums[:] = totals[last] - totals[first] + x[first]
