import numpy as np


def kernel(a, b, distance):
    length = np.arange(b.shape[0] + 1)
    distance[:] = length
    for i in range(a.shape[0]):
        substitute = distance[:-1] + (b != a[i])
        delete = distance[1:] + 1
        distance[1:] = np.minimum(substitute, delete)
        distance[0] = i + 1
        # Insertions: distance[j] = min(distance[j], distance[j - 1] + 1), from left to right.
        distance[:] = np.minimum.accumulate(distance - length) + length
