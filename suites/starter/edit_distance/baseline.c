#include <stdint.h>

static int32_t min(int32_t a, int32_t b) { return a < b ? a : b; }

void kernel(const uint8_t *a, const uint8_t *b, int32_t *distance, int64_t m, int64_t n) {
    for (int64_t j = 0; j <= n; j++)
        distance[j] = j;
    for (int64_t i = 0; i < m; i++) {
        int32_t diagonal = distance[0];
        distance[0] = i + 1;
        for (int64_t j = 1; j <= n; j++) {
            int32_t above = distance[j];
            distance[j] = min(diagonal + (a[i] != b[j - 1]), min(above, distance[j - 1]) + 1);
            diagonal = above;
        }
    }
}
