import numpy as np


def kernel(grid, rate, steps):
    rows, cols = grid.shape
    old = np.zeros((rows + 2, cols + 2))
    for _ in range(steps):
        old[1:-1, 1:-1] = grid
        old[0, 1:-1] = grid[rows - 1, :]
        old[rows + 1, 1:-1] = grid[0, :]
        old[1:-1, 0] = grid[:, cols - 1]
        old[1:-1, cols + 1] = grid[:, 0]
        around = old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:]
        grid += rate * (around - 4.0 * grid)
