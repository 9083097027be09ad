import numpy as np


def kernel(signal):
    index = np.arange(256)
    angle = -2.0 * np.pi * (np.outer(index, index) % 256) / 256.0
    signal[:] = signal @ np.exp(1j * angle)
