import math

import numpy as np


def inputs(rng, n):
    noise = rng.uniform(-0.5, 0.5, (n, n))
    # The symmetric noise has eigenvalues within about 0.82 sqrt(n), well below the shift.
    return {"a": noise + noise.T + (2.0 + 1.5 * math.sqrt(n)) * np.eye(n)}


def kernel(a, b, x):
    n = b.shape[0]
    lower = np.zeros((n, n))
    for j in range(n):
        column = a[j:, j] - lower[j:, :j] @ lower[j, :j]
        lower[j:, j] = column / math.sqrt(column[0])
    for i in range(n):
        x[i] = (b[i] - np.dot(lower[i, :i], x[:i])) / lower[i, i]
    for i in range(n - 1, -1, -1):
        x[i] = (x[i] - np.dot(lower[i + 1 :, i], x[i + 1 :])) / lower[i, i]
