#include <stdint.h>

void kernel(const int32_t *x, int64_t *rank, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        int64_t count = 0;
        for (int64_t j = 0; j <= i; j++)
            count += x[j] <= x[i];
        rank[i] = count;
    }
}
