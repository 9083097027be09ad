#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

extern "C" void kernel(const float *scores, int32_t *best, int64_t rows, int64_t n) {
    constexpr int k = 16;
    std::vector<int32_t> order(n);
    for (int64_t i = 0; i < rows; i++) {
        const float *row = scores + i * n;
        std::iota(order.begin(), order.end(), 0);
        std::nth_element(order.begin(), order.begin() + k, order.end(),
                         [row](int32_t a, int32_t b) { return row[a] > row[b]; });
        std::copy_n(order.begin(), k, best + i * k);
    }
}
