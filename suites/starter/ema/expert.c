#include <stdint.h>

void kernel(const double *restrict x, double *restrict y, double alpha, int64_t n) {
    const double k1 = 1.0 - alpha, k2 = k1 * k1, k3 = k2 * k1, k4 = k2 * k2;
    double level = 0.0;
    int64_t i = 0;
    // Each group is smoothed from zero, so only one multiply-add in four elements waits for level.
    for (; i + 4 <= n; i += 4) {
        double s0 = alpha * x[i];
        double s1 = alpha * x[i + 1] + k1 * s0;
        double s2 = alpha * x[i + 2] + k1 * s1;
        double s3 = alpha * x[i + 3] + k1 * s2;
        y[i] = s0 + k1 * level;
        y[i + 1] = s1 + k2 * level;
        y[i + 2] = s2 + k3 * level;
        y[i + 3] = level = s3 + k4 * level;
    }
    for (; i < n; i++)
        y[i] = level = alpha * x[i] + k1 * level;
}
