import numpy as np


def inputs(rng, n):
    upper = np.triu(rng.random((n, n)) < 0.4, 1)
    # One planted triangle keeps the answer from being all zeros on small graphs.
    a, b, c = np.sort(rng.choice(n, 3, replace=False))
    upper[a, b] = upper[a, c] = upper[b, c] = True
    return {"adjacent": upper | upper.T}


def kernel(adjacent, triangles):
    edges = adjacent.astype(np.float64)
    closed_walks = np.sum((edges @ edges) * edges, axis=1)
    triangles[:] = closed_walks.astype(np.int64) // 2
