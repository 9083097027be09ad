import numpy as np


def check(inputs, outputs):
    scores = inputs["scores"]
    best = np.sort(outputs["best"], axis=1)
    if best.min() < 0 or best.max() >= scores.shape[1] or np.any(best[:, 1:] == best[:, :-1]):
        return False
    chosen = np.take_along_axis(scores, best, axis=1)
    lowest = chosen.min(axis=1, keepdims=True)
    # Every score above the lowest chosen one must have been chosen too.
    return bool(np.all(np.sum(scores > lowest, axis=1) == np.sum(chosen > lowest, axis=1)))


def kernel(scores, best):
    for i in range(scores.shape[0]):
        best[i, :] = np.argsort(-scores[i, :])[:16]
