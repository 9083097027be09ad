#include <stddef.h>
#include <stdint.h>

uint64_t run(const uint16_t *values, size_t count, int iters);
