#include <algorithm>
#include <cstdint>
#include <limits>

extern "C" void kernel(const float *scores, int32_t *best, int64_t rows, int64_t n) {
    constexpr int k = 16;
#pragma omp parallel for if (rows * n > 50000)
    for (int64_t i = 0; i < rows; i++) {
        const float *row = scores + i * n;
        int32_t *place = best + i * k;
        float leader[k];
        std::fill_n(leader, k, -std::numeric_limits<float>::infinity());
        std::fill_n(place, k, 0);
        for (int64_t j = 0; j < n; j++) {
            // Few scores beat the last of the leaders, so this branch predicts well.
            if (row[j] <= leader[k - 1]) [[likely]]
                continue;
            int slot = k - 1;
            for (; slot > 0 && leader[slot - 1] < row[j]; slot--) {
                leader[slot] = leader[slot - 1];
                place[slot] = place[slot - 1];
            }
            leader[slot] = row[j];
            place[slot] = j;
        }
    }
}
