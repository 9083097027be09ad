import numpy as np


def kernel(base, exponent, power, modulus):
    square = base.astype(np.int64) % modulus
    result = np.ones(base.shape[0], dtype=np.int64)
    for bit in range(30):
        result = np.where((exponent >> bit) & 1 == 1, result * square % modulus, result)
        square = square * square % modulus
    power[:] = result
