#include <stdint.h>
#include <string.h>

void kernel(const int32_t *starts, const int32_t *columns, const double *values,
            const double *restrict x, double *restrict y, int64_t n, int64_t width) {
#pragma omp parallel for schedule(dynamic, 128) if (n > 512)
    for (int64_t i = 0; i < n; i++) {
        double *out = y + i * width;
        memset(out, 0, width * sizeof *out);
        int32_t p = starts[i];
        // Four rows of x at a time overlap their cache misses and share one store.
        for (; p + 4 <= starts[i + 1]; p += 4) {
            const double *a = x + columns[p] * width, *b = x + columns[p + 1] * width;
            const double *c = x + columns[p + 2] * width, *d = x + columns[p + 3] * width;
            const double va = values[p], vb = values[p + 1], vc = values[p + 2], vd = values[p + 3];
#pragma omp simd
            for (int64_t j = 0; j < width; j++)
                out[j] += va * a[j] + vb * b[j] + vc * c[j] + vd * d[j];
        }
        for (; p < starts[i + 1]; p++) {
            const double *a = x + columns[p] * width, va = values[p];
#pragma omp simd
            for (int64_t j = 0; j < width; j++)
                out[j] += va * a[j];
        }
    }
}
