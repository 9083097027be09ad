#include <stddef.h>
#include <stdint.h>

#include <vector>

uint64_t equal_pairs(const std::vector<uint16_t> &values, int iters);
