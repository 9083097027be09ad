import numpy as np


def kernel(image, filtered):
    rows, cols = filtered.shape
    patches = np.zeros((rows, cols, 9), dtype=np.uint8)
    for i in range(3):
        for j in range(3):
            patches[:, :, 3 * i + j] = image[i : i + rows, j : j + cols]
    filtered[:] = np.sort(patches, axis=2)[:, :, 4]
