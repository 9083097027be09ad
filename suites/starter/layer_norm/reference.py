import numpy as np


def kernel(x, gain, bias):
    centred = x - np.mean(x, axis=0)
    deviation = np.sqrt(np.mean(centred * centred, axis=0) + 1e-5)
    for c in range(x.shape[0]):
        x[c, :] = centred[c, :] / deviation * gain[c] + bias[c]
