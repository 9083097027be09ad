#include <algorithm>
#include <cstdint>

extern "C" void kernel(const uint8_t *image, uint8_t *filtered, int64_t rows, int64_t cols) {
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++) {
            uint8_t patch[9];
            for (int di = 0; di < 3; di++)
                for (int dj = 0; dj < 3; dj++)
                    patch[3 * di + dj] = image[(i + di) * (cols + 2) + j + dj];
            std::nth_element(patch, patch + 4, patch + 9);
            filtered[i * cols + j] = patch[4];
        }
}
