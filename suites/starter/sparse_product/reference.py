import numpy as np


def inputs(rng, n, width):
    starts = np.sort(rng.integers(0, 48 * n + 1, n + 1)).astype(np.int32)
    starts[0] = 0
    starts[n] = 48 * n
    return {"starts": starts}


def kernel(starts, columns, values, x, y):
    for i in range(y.shape[0]):
        first = starts[i]
        end = starts[i + 1]
        y[i, :] = values[first:end] @ x[columns[first:end], :]
