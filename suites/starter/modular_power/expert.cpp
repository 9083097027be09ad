#include <algorithm>
#include <cstdint>

// The quotient from doubles is off by at most one, so the remainder fits in wrapping 32-bit
// arithmetic. Unlike an integer division, all of this vectorizes.
static inline int32_t multiply(int32_t a, int32_t b, int32_t modulus, double inverse) {
    uint32_t quotient = int32_t(double(a) * double(b) * inverse);
    int32_t rest = int32_t(uint32_t(a) * uint32_t(b) - quotient * uint32_t(modulus));
    rest += rest < 0 ? modulus : 0;
    return rest - (rest >= modulus ? modulus : 0);
}

extern "C" void kernel(const int32_t *base, const int32_t *exponent, int32_t *power,
                       int32_t modulus, int64_t n) {
    constexpr int64_t lanes = 256;
    const double inverse = 1.0 / modulus;
#pragma omp parallel for if (n > 4096)
    for (int64_t first = 0; first < n; first += lanes) {
        const int64_t used = std::min(lanes, n - first);
        int32_t square[lanes], result[lanes];
        for (int64_t i = 0; i < used; i++) {
            square[i] = base[first + i] % modulus;
            result[i] = 1;
        }
        for (int bit = 0; bit < 30; bit++)
            for (int64_t i = 0; i < used; i++) {
                int32_t factor = 1 + ((exponent[first + i] >> bit) & 1) * (square[i] - 1);
                result[i] = multiply(result[i], factor, modulus, inverse);
                square[i] = multiply(square[i], square[i], modulus, inverse);
            }
        std::copy_n(result, used, power + first);
    }
}
