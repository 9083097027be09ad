#include <math.h>
#include <stdint.h>

void kernel(float *x, const float *gain, const float *bias, int64_t channels, int64_t pixels) {
    for (int64_t p = 0; p < pixels; p++) {
        float mean = 0.0f, variance = 0.0f;
        for (int64_t c = 0; c < channels; c++)
            mean += x[c * pixels + p];
        mean /= channels;
        for (int64_t c = 0; c < channels; c++) {
            float centred = x[c * pixels + p] - mean;
            variance += centred * centred;
        }
        float deviation = sqrtf(variance / channels + 1e-5f);
        for (int64_t c = 0; c < channels; c++)
            x[c * pixels + p] = (x[c * pixels + p] - mean) / deviation * gain[c] + bias[c];
    }
}
