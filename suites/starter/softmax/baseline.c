#include <math.h>
#include <stdint.h>

void kernel(const float *logits, float *probabilities, int64_t rows, int64_t classes) {
    for (int64_t i = 0; i < rows; i++) {
        const float *x = logits + i * classes;
        float *y = probabilities + i * classes;
        float largest = x[0], sum = 0.0f;
        for (int64_t j = 1; j < classes; j++)
            largest = fmaxf(largest, x[j]);
        for (int64_t j = 0; j < classes; j++) {
            y[j] = expf(x[j] - largest);
            sum += y[j];
        }
        for (int64_t j = 0; j < classes; j++)
            y[j] /= sum;
    }
}
