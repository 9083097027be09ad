#include <stdint.h>

// `fairlap calibrate` rewrites this number. It is data, so that the machine code stays the same.
static volatile const int64_t wasted_permille = 0;

__attribute__((noinline)) static void settle(const double *x, double *y, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        // Each step waits for the last, so the time is the processor's and not the memory's.
        double level = i ? y[i - 1] : 0.0;
        for (int step = 0; step < 1000; step++) level = 0.999 * level + 0.001 * x[i];
        y[i] = level;
    }
}

void kernel(const double *x, double *y, int64_t n) {
    settle(x, y, n * wasted_permille / 1000);
    settle(x, y, n);
}
