import numpy as np


def kernel(query, key, value, result):
    for h in range(query.shape[0]):
        for t in range(query.shape[1]):
            scores = key[h, : t + 1, :] @ query[h, t, :] / 8.0
            weights = np.exp(scores - np.max(scores))
            result[h, t, :] = weights @ value[h, : t + 1, :] / np.sum(weights)
