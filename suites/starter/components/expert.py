from numba import njit


@njit(inline="always")
def root(parent, v):
    while parent[v] != v:
        parent[v] = parent[parent[v]]
        v = parent[v]
    return v


@njit
def join(edges, parent):
    n = parent.shape[0]
    for v in range(n):
        parent[v] = v
    for e in range(edges.shape[0]):
        a = root(parent, edges[e, 0])
        b = root(parent, edges[e, 1])
        parent[min(a, b)] = max(a, b)
    # No parent is below its child, so one pass downwards reaches every root.
    for v in range(n - 1, -1, -1):
        parent[v] = parent[parent[v]]


def kernel(edges, label):
    join(edges, label)
