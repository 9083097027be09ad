import numpy as np


def kernel(x, weights, bias, y, zero_point):
    y[:] = (x.astype(np.int32) - zero_point) @ weights.astype(np.int32) + bias
