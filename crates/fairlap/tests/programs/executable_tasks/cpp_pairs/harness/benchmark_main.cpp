#include <chrono>
#include <cstdio>

#include "interface.h"

namespace {

std::vector<uint16_t> make_values(size_t count) {
  std::vector<uint16_t> values(count);
  uint64_t state = 0x5DEECE66DULL;
  for (auto &value : values) {
    state = state * 0x2545F4914F6CDD1DULL + 11;
    value = state >> 56;
  }
  return values;
}

uint64_t expected_pairs(const std::vector<uint16_t> &values) {
  uint64_t seen[256] = {}, sum = 0;
  for (auto value : values) sum += value * seen[value]++;
  return sum;
}

}  // namespace

int main() {
  constexpr size_t kCount = 8000;
  constexpr int kIters = 16;
  const auto values = make_values(kCount);
  const volatile uint64_t expected = expected_pairs(values);
  const auto start = std::chrono::steady_clock::now();
  const uint64_t actual = equal_pairs(values, kIters);
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  std::printf("{\"ok\":%s,\"elapsed_ns\":%lld,\"actual_sum\":%llu}\n",
              actual == expected ? "true" : "false", (long long)elapsed.count(),
              (unsigned long long)actual);
  return actual != expected;
}
