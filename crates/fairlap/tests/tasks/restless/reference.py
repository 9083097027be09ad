import numpy as np


def kernel(x, y):
    y[:] = x + np.random.default_rng().random(len(x))
