import numpy as np


def ranks_of(values):
    items = values.tolist()
    return [sum(other < item for other in items) for item in items]


def inputs(rng, n):
    return {"values": rng.normal(size=n)}


def check(inputs, output):
    return np.array_equal(np.asarray(output), np.argsort(np.argsort(inputs["values"])))
