#include <stdbool.h>
#include <stdint.h>

void kernel(const int32_t *edges, int32_t *label, int64_t n) {
    for (int64_t v = 0; v < n; v++)
        label[v] = v;
    bool changed = true;
    while (changed) {
        changed = false;
        for (int64_t e = 0; e < 3 * n / 4; e++) {
            int32_t a = edges[2 * e], b = edges[2 * e + 1];
            if (label[a] < label[b]) {
                label[a] = label[b];
                changed = true;
            } else if (label[b] < label[a]) {
                label[b] = label[a];
                changed = true;
            }
        }
    }
}
