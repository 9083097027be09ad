#include <stdint.h>
#include <stdlib.h>

// `fairlap calibrate` rewrites these. They are data, so that the machine code stays the same.
static volatile const int passes = 10, has_temporary = 0;

// Each step waits for the last, also of the pass before, so the time is the processor's.
__attribute__((noinline)) static double smooth(const double *x, double *y, int64_t n, double level) {
    for (int64_t i = 0; i < n; i++) {
        for (int step = 0; step < 8; step++) level = 0.5 * level + 0.25 * x[i];
        y[i] = level;
    }
    return 0.0 * level;
}

void kernel(const double *x, double *y, int64_t n) {
    double zero = 0.0;
    for (int pass = 0; pass < passes; pass++) {
        double *temporary = has_temporary ? malloc(n * sizeof *temporary) : NULL;
        if (temporary) zero = smooth(x, temporary, n, zero);
        zero = smooth(temporary ? temporary : x, y, n, zero);
        free(temporary);
    }
}
