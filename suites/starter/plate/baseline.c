#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void kernel(double *plate, int64_t rows, int64_t cols, int64_t steps) {
    double *old = malloc(rows * cols * sizeof *old);
    for (int64_t step = 0; step < steps; step++) {
        memcpy(old, plate, rows * cols * sizeof *old);
        for (int64_t j = 1; j < cols - 1; j++)
            for (int64_t i = 1; i < rows - 1; i++) {
                const double *at = old + i * cols + j;
                plate[i * cols + j] = 0.25 * (at[-cols] + at[cols] + at[-1] + at[1]);
            }
    }
    free(old);
}
