def kernel(a, b, c):
    c[:] = a @ b
