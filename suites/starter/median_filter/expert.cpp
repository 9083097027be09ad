#include <cstdint>
#include <vector>

static inline uint8_t lesser(uint8_t a, uint8_t b) { return a < b ? a : b; }
static inline uint8_t greater(uint8_t a, uint8_t b) { return a > b ? a : b; }
static inline uint8_t median(uint8_t a, uint8_t b, uint8_t c) {
    return greater(lesser(a, b), lesser(greater(a, b), c));
}

extern "C" void kernel(const uint8_t *image, uint8_t *filtered, int64_t rows, int64_t cols) {
    const int64_t width = cols + 2;
    std::vector<uint8_t> sorted(3 * width);
    uint8_t *low = sorted.data(), *mid = low + width, *high = mid + width;
    for (int64_t i = 0; i < rows; i++) {
        const uint8_t *top = image + i * width;
        // Three patches share each column, so it is sorted once.
#pragma omp simd
        for (int64_t j = 0; j < width; j++) {
            uint8_t a = top[j], b = top[width + j], c = top[2 * width + j];
            low[j] = lesser(lesser(a, b), c);
            mid[j] = median(a, b, c);
            high[j] = greater(greater(a, b), c);
        }
        // With sorted columns, only these three values can be the median of the nine.
#pragma omp simd
        for (int64_t j = 0; j < cols; j++)
            filtered[i * cols + j] = median(greater(greater(low[j], low[j + 1]), low[j + 2]),
                                            median(mid[j], mid[j + 1], mid[j + 2]),
                                            lesser(lesser(high[j], high[j + 1]), high[j + 2]));
    }
}
