#include <stdint.h>

void kernel(const double *x, double *y, int64_t n, int64_t steps) {
    for (int64_t i = 0; i < n; i++) {
        double sum = 0;
        for (int64_t step = 0; step < steps; step++) sum = 0.999 * sum + x[i];
        y[i] = sum;
    }
}
