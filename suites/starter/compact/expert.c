#include <stdbool.h>
#include <stdint.h>
#include <string.h>

void kernel(const uint8_t *restrict x, const bool *restrict keep, uint8_t *restrict y,
            int64_t *count, int64_t n) {
    int64_t kept = 0;
    // Storing every byte leaves no branch to mispredict; an unwanted one is overwritten.
    for (int64_t i = 0; i < n; i++) {
        y[kept] = x[i];
        kept += keep[i];
    }
    memset(y + kept, 0, n - kept);
    *count = kept;
}
