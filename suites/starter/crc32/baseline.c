#include <stdint.h>

void kernel(const uint8_t *data, uint32_t *crc, int64_t messages, int64_t length) {
    for (int64_t m = 0; m < messages; m++) {
        uint32_t state = 0xFFFFFFFF;
        for (int64_t i = 0; i < length; i++) {
            state ^= data[m * length + i];
            for (int bit = 0; bit < 8; bit++)
                state = (state >> 1) ^ (-(state & 1) & 0xEDB88320);
        }
        crc[m] = ~state;
    }
}
