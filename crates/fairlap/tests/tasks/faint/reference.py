def kernel(x, y):
    y[:] = 1e-20 * x
