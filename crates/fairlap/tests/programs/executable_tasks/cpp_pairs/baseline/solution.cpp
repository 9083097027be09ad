#include "interface.h"

uint64_t equal_pairs(const std::vector<uint16_t> &values, int iters) {
  uint64_t sum = 0;
  for (int iter = 0; iter < iters; iter++) {
    sum = 0;
    for (size_t i = 0; i < values.size(); i++)
      for (size_t j = 0; j < i; j++) sum += values[i] == values[j] ? values[i] : 0;
  }
  return sum;
}
