#include <stdint.h>

void kernel(const int32_t *base, const int32_t *exponent, int32_t *power, int32_t modulus,
            int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        int64_t square = base[i] % modulus, result = 1;
        for (int32_t e = exponent[i]; e > 0; e >>= 1) {
            if (e & 1)
                result = result * square % modulus;
            square = square * square % modulus;
        }
        power[i] = result;
    }
}
