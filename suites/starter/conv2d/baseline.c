#include <stdint.h>

void kernel(const float *image, const float *weights, const float *bias, float *features,
            int64_t channels, int64_t filters, int64_t rows, int64_t cols) {
    for (int64_t f = 0; f < filters; f++)
        for (int64_t y = 0; y < rows; y++)
            for (int64_t x = 0; x < cols; x++) {
                float sum = bias[f];
                for (int64_t c = 0; c < channels; c++)
                    for (int i = 0; i < 3; i++)
                        for (int j = 0; j < 3; j++)
                            sum += weights[((f * channels + c) * 3 + i) * 3 + j] *
                                   image[(c * (rows + 2) + y + i) * (cols + 2) + x + j];
                features[(f * rows + y) * cols + x] = sum;
            }
}
