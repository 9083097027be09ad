#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { WIDTH = 64 };

void kernel(const float *query, const float *key, const float *value, float *result, int64_t heads,
            int64_t tokens) {
    float *weights = malloc(tokens * sizeof *weights);
    for (int64_t h = 0; h < heads; h++) {
        const float *k = key + h * tokens * WIDTH, *v = value + h * tokens * WIDTH;
        for (int64_t t = 0; t < tokens; t++) {
            const int64_t row = (h * tokens + t) * WIDTH;
            float largest = -INFINITY, total = 0.0f;
            for (int64_t s = 0; s <= t; s++) {
                float score = 0.0f;
                for (int d = 0; d < WIDTH; d++)
                    score += query[row + d] * k[s * WIDTH + d];
                weights[s] = score / 8.0f;
                largest = fmaxf(largest, weights[s]);
            }
            for (int64_t s = 0; s <= t; s++) {
                weights[s] = expf(weights[s] - largest);
                total += weights[s];
            }
            for (int d = 0; d < WIDTH; d++) {
                float sum = 0.0f;
                for (int64_t s = 0; s <= t; s++)
                    sum += weights[s] * v[s * WIDTH + d];
                result[row + d] = sum / total;
            }
        }
    }
    free(weights);
}
