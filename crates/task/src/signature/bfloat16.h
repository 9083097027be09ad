#include <string.h>

static inline float from_bf16(uint16_t bits) {
    uint32_t wide = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &wide, sizeof value);
    return value;
}

// Rounds to the nearest value, and a tie to the even one.
static inline uint16_t to_bf16(float value) {
    uint32_t wide;
    memcpy(&wide, &value, sizeof wide);
    int is_nan = (wide & 0x7fffffff) > 0x7f800000;
    return (uint16_t)((is_nan ? wide | 0x400000 : wide + 0x7fff + (wide >> 16 & 1)) >> 16);
}
