#include <math.h>
#include <stdint.h>

void kernel(const float *gate, const float *x, float *y, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        float g = gate[i];
        float inner = 0.79788456f * (g + 0.044715f * g * g * g);
        y[i] = x[i] * 0.5f * g * (1.0f + tanhf(inner));
    }
}
