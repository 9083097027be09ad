import numpy as np


def kernel(x, ends, sums):
    for q in range(ends.shape[0]):
        first = min(ends[q, 0], ends[q, 1])
        last = max(ends[q, 0], ends[q, 1])
        sums[q] = np.sum(x[first : last + 1])
