#include "interface.h"

uint64_t run(const uint16_t *values, size_t count, int iters) {
  uint64_t sum = 0;
  for (int iter = 0; iter < iters; iter++) {
    uint64_t seen[256] = {0};
    sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i] * seen[values[i]]++;
  }
  return sum;
}
