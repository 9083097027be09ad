#include <stdint.h>
#include <stdlib.h>

enum { GROUP = 4, LANES = 32 };

void kernel(const uint8_t *x, const int8_t *weights, const int32_t *bias, int32_t *y,
            int32_t zero_point, int64_t batch, int64_t depth, int64_t units) {
    // Contiguous 16-bit operands compile to dot-product instructions; zero padding removes tails.
    const int64_t pitch = (depth + LANES - 1) / LANES * LANES;
    int16_t *rows = calloc(batch * pitch, sizeof *rows);
    int16_t *columns = calloc((units + GROUP) * pitch, sizeof *columns);
    for (int64_t i = 0; i < batch; i++)
        for (int64_t d = 0; d < depth; d++)
            rows[i * pitch + d] = x[i * depth + d] - zero_point;
    for (int64_t u = 0; u < units; u++)
        for (int64_t d = 0; d < depth; d++)
            columns[u * pitch + d] = weights[d * units + u];

#pragma omp parallel for if (batch * depth * units > 1000000)
    for (int64_t u = 0; u < units; u += GROUP)
        for (int64_t i = 0; i < batch; i++) {
            int32_t sum[GROUP] = {0};
            for (int64_t d = 0; d < pitch; d++)
                for (int g = 0; g < GROUP; g++)
                    sum[g] += rows[i * pitch + d] * columns[(u + g) * pitch + d];
            for (int g = 0; g < GROUP && u + g < units; g++)
                y[i * units + u + g] = sum[g] + bias[u + g];
        }
    free(rows);
    free(columns);
}
