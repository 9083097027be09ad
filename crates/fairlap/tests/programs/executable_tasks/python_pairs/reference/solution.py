def run(values, iters):
    for _ in range(iters):
        seen, total = [0] * 256, 0
        for value in values:
            total += value * seen[value]
            seen[value] += 1
    return total
