import numpy as np


def kernel(x, correlation):
    n = x.shape[0]
    # Padding to at least 2n - 1 keeps the circular correlation from wrapping.
    padded = 1 << (2 * n - 1).bit_length()
    spectrum = np.fft.rfft(x, padded)
    correlation[:] = np.fft.irfft(spectrum.real**2 + spectrum.imag**2, padded)[:n]
