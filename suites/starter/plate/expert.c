#include <stdint.h>
#include <string.h>

// Two saved rows let the plate be updated in place, row by row.
void kernel(double *plate, int64_t rows, int64_t cols, int64_t steps) {
    double saved[2][cols];
    for (int64_t step = 0; step < steps; step++) {
        memcpy(saved[0], plate, sizeof saved[0]);
        for (int64_t i = 1; i < rows - 1; i++) {
            double *row = plate + i * cols;
            const double *above = saved[1 - i % 2], *old = memcpy(saved[i % 2], row, sizeof saved[0]);
#pragma omp simd
            for (int64_t j = 1; j < cols - 1; j++)
                row[j] = 0.25 * (above[j] + row[cols + j] + old[j - 1] + old[j + 1]);
        }
    }
}
