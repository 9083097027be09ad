#include <stdint.h>

void kernel(const double *x, const double *y, double *nearest, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        nearest[i] = x[i] * x[i] + y[i] * y[i];
        for (int64_t j = 0; j < i; j++) {
            const double squared = (x[j] - x[i]) * (x[j] - x[i]) + (y[j] - y[i]) * (y[j] - y[i]);
            if (squared < nearest[i]) nearest[i] = squared;
        }
    }
}
