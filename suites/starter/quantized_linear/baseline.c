#include <stdint.h>

void kernel(const uint8_t *x, const int8_t *weights, const int32_t *bias, int32_t *y,
            int32_t zero_point, int64_t batch, int64_t depth, int64_t units) {
    for (int64_t i = 0; i < batch; i++)
        for (int64_t u = 0; u < units; u++) {
            int32_t sum = bias[u];
            for (int64_t d = 0; d < depth; d++)
                sum += (x[i * depth + d] - zero_point) * weights[d * units + u];
            y[i * units + u] = sum;
        }
}
