#include <stdint.h>

// With the loops swapped, no minimum waits for the one before it.
void kernel(const double *restrict x, const double *restrict y, double *restrict nearest, int64_t n) {
    for (int64_t i = 0; i < n; i++) nearest[i] = x[i] * x[i] + y[i] * y[i];
    for (int64_t start = 0; start < n; start += 512) {
        const int64_t end = start + 512 < n ? start + 512 : n;
        for (int64_t j = 0; j < end; j++)
            for (int64_t i = j < start ? start : j + 1; i < end; i++) {
                const double squared = (x[j] - x[i]) * (x[j] - x[i]) + (y[j] - y[i]) * (y[j] - y[i]);
                nearest[i] = squared < nearest[i] ? squared : nearest[i];
            }
    }
}
