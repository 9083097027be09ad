import numpy as np


def kernel(logits, probabilities):
    for i in range(logits.shape[0]):
        weights = np.exp(logits[i, :] - np.max(logits[i, :]))
        probabilities[i, :] = weights / np.sum(weights)
