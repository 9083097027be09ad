#include <stdbool.h>
#include <stdint.h>
#include <string.h>

void kernel(const uint8_t *x, const bool *keep, uint8_t *y, int64_t *count, int64_t n) {
    int64_t kept = 0;
    for (int64_t i = 0; i < n; i++)
        if (keep[i])
            y[kept++] = x[i];
    memset(y + kept, 0, n - kept);
    *count = kept;
}
