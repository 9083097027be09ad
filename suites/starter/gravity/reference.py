import numpy as np


def kernel(position, mass, acceleration, softening):
    for i in range(position.shape[0]):
        dx = position[:, 0] - position[i, 0]
        dy = position[:, 1] - position[i, 1]
        dz = position[:, 2] - position[i, 2]
        squared = dx * dx + dy * dy + dz * dz + softening * softening
        pull = mass / (squared * np.sqrt(squared))
        acceleration[i, 0] = np.sum(pull * dx)
        acceleration[i, 1] = np.sum(pull * dy)
        acceleration[i, 2] = np.sum(pull * dz)
