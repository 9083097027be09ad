def run(values, iters):
    for _ in range(iters):
        total = sum(value * values[:at].count(value) for at, value in enumerate(values))
    return total
