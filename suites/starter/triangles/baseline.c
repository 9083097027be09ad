#include <stdbool.h>
#include <stdint.h>

void kernel(const bool *adjacent, int64_t *triangles, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        int64_t count = 0;
        for (int64_t j = 0; j < n; j++)
            if (adjacent[i * n + j])
                for (int64_t k = j + 1; k < n; k++)
                    count += adjacent[i * n + k] & adjacent[j * n + k];
        triangles[i] = count;
    }
}
