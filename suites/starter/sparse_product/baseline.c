#include <stdint.h>

void kernel(const int32_t *starts, const int32_t *columns, const double *values, const double *x,
            double *y, int64_t n, int64_t width) {
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < width; j++) {
            double sum = 0.0;
            for (int32_t p = starts[i]; p < starts[i + 1]; p++)
                sum += values[p] * x[columns[p] * width + j];
            y[i * width + j] = sum;
        }
}
