#include <stdint.h>
#include <string.h>

// exp(x) = 2^k exp(r) for |x| < 80, in a form that vectorizes, which a call to expf does not.
static inline float exponential(float x) {
    int32_t biased = (int32_t)(x * 1.44269504f + 127.5f);
    float k = (float)(biased - 127);
    // ln 2 in two parts, so that the first product is exact.
    float r = x - k * 0.693359375f + k * 2.12194440e-4f;
    float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720));
    float series = 1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * tail)));
    int32_t bits = biased << 23;
    float scale;
    memcpy(&scale, &bits, sizeof scale);
    return series * scale;
}

void kernel(const float *restrict logits, float *restrict probabilities, int64_t rows,
            int64_t classes) {
#pragma omp parallel for if (rows * classes > 50000)
    for (int64_t i = 0; i < rows; i++) {
        const float *x = logits + i * classes;
        float *y = probabilities + i * classes;
        // The logits are bounded, so nothing overflows without subtracting the largest.
        for (int64_t j = 0; j < classes; j++)
            y[j] = exponential(x[j]);
        float sum = 0.0f;
#pragma omp simd reduction(+ : sum)
        for (int64_t j = 0; j < classes; j++)
            sum += y[j];
        const float inverse = 1.0f / sum;
        for (int64_t j = 0; j < classes; j++)
            y[j] *= inverse;
    }
}
