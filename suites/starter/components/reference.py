import numpy as np


def kernel(edges, label):
    label[:] = np.arange(label.shape[0])
    a = edges[:, 0]
    b = edges[:, 1]
    while np.any(label[a] != label[b]):
        # Where several edges raise one vertex, any may win: later rounds settle the rest.
        higher = np.maximum(label[a], label[b])
        raise_a = label[a] < higher
        raise_b = label[b] < higher
        label[a[raise_a]] = higher[raise_a]
        label[b[raise_b]] = higher[raise_b]
        label[:] = label[label]
