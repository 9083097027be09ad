def kernel(x, y, alpha):
    level = 0.0
    for i in range(x.shape[0]):
        level += alpha * (x[i] - level)
        y[i] = level
