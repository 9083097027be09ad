#include <stdint.h>

void kernel(const double *x, double *y, double alpha, int64_t n) {
    double level = 0.0;
    for (int64_t i = 0; i < n; i++) {
        level += alpha * (x[i] - level);
        y[i] = level;
    }
}
