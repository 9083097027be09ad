#include "interface.h"

uint64_t equal_pairs(const std::vector<uint16_t> &values, int iters) {
  uint64_t sum = 0;
  for (int iter = 0; iter < iters; iter++) {
    uint64_t seen[256] = {0};
    sum = 0;
    for (size_t i = 0; i < values.size(); i++) sum += values[i] * seen[values[i]]++;
  }
  return sum;
}
