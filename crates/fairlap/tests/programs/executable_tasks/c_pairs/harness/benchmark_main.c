#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "interface.h"

static uint64_t expected_pairs(const uint16_t *values, size_t count) {
  uint64_t seen[256] = {0}, sum = 0;
  for (size_t i = 0; i < count; i++) sum += values[i] * seen[values[i]]++;
  return sum;
}

int main(void) {
  const size_t count = 8000;
  const int iters = 16;
  uint16_t *values = malloc(count * sizeof *values);
  if (!values) return 2;
  uint64_t state = 0x5DEECE66DULL;
  for (size_t i = 0; i < count; i++) {
    state = state * 0x2545F4914F6CDD1DULL + 11;
    values[i] = state >> 56;
  }
  volatile uint64_t expected = expected_pairs(values, count);
  clock_t start = clock();
  uint64_t actual = run(values, count, iters);
  double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
  printf("{\"ok\":%s,\"elapsed_ns\":%.0f,\"actual_sum\":%llu}\n",
         actual == expected ? "true" : "false", 1e9 * seconds, (unsigned long long)actual);
  free(values);
  return actual != expected;
}
