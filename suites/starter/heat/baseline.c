#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void kernel(double *grid, double rate, int64_t rows, int64_t cols, int64_t steps) {
    double *old = malloc(rows * cols * sizeof *old);
    for (int64_t step = 0; step < steps; step++) {
        memcpy(old, grid, rows * cols * sizeof *old);
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < cols; j++) {
                double around = old[(i + rows - 1) % rows * cols + j] +
                                old[(i + 1) % rows * cols + j] +
                                old[i * cols + (j + cols - 1) % cols] +
                                old[i * cols + (j + 1) % cols];
                grid[i * cols + j] += rate * (around - 4.0 * old[i * cols + j]);
            }
    }
    free(old);
}
