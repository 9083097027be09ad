import numpy as np


def kernel(label, keep, count):
    count[:] = np.bincount(label[keep], minlength=len(count))
