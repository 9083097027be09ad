#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void kernel(const float *image, const float *weights, const float *bias, float *features,
            int64_t channels, int64_t filters, int64_t rows, int64_t cols) {
    // Summing at the image's own row pitch makes a plane one long loop, for two spare sums a row.
    const int64_t pitch = cols + 2, span = rows * pitch - 2;
#pragma omp parallel for if (span > 1000)
    for (int64_t f = 0; f < filters; f++) {
        float *sum = malloc(span * sizeof *sum);
        for (int64_t p = 0; p < span; p++)
            sum[p] = bias[f];
        for (int64_t c = 0; c < channels; c++) {
            const float *top = image + c * (rows + 2) * pitch;
            const float *mid = top + pitch, *low = mid + pitch;
            float w[9];
            memcpy(w, weights + (f * channels + c) * 9, sizeof w);
#pragma omp simd
            for (int64_t p = 0; p < span; p++)
                sum[p] += w[0] * top[p] + w[1] * top[p + 1] + w[2] * top[p + 2] +
                          w[3] * mid[p] + w[4] * mid[p + 1] + w[5] * mid[p + 2] +
                          w[6] * low[p] + w[7] * low[p + 1] + w[8] * low[p + 2];
        }
        for (int64_t y = 0; y < rows; y++)
            memcpy(features + (f * rows + y) * cols, sum + y * pitch, cols * sizeof *sum);
        free(sum);
    }
}
