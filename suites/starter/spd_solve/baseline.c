#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void kernel(const double *a, const double *b, double *x, int64_t n) {
    double *lower = malloc(n * n * sizeof *lower);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j <= i; j++) {
            double sum = a[i * n + j];
            for (int64_t k = 0; k < j; k++)
                sum -= lower[i * n + k] * lower[j * n + k];
            lower[i * n + j] = i == j ? sqrt(sum) : sum / lower[j * n + j];
        }
    for (int64_t i = 0; i < n; i++) {
        double sum = b[i];
        for (int64_t k = 0; k < i; k++)
            sum -= lower[i * n + k] * x[k];
        x[i] = sum / lower[i * n + i];
    }
    for (int64_t i = n - 1; i >= 0; i--) {
        double sum = x[i];
        for (int64_t k = i + 1; k < n; k++)
            sum -= lower[k * n + i] * x[k];
        x[i] = sum / lower[i * n + i];
    }
    free(lower);
}
