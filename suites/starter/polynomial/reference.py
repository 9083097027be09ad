def kernel(coefficients, x, y):
    y[:] = coefficients[0]
    for k in range(1, coefficients.shape[0]):
        y[:] = y * x + coefficients[k]
