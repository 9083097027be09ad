#include <cstdio>
#include <cstdlib>

#include "interface.h"

constexpr int kN = 1 << 18;

int main() {
  int *values = (int *)malloc(kN * sizeof(int)), *in, *out;
  int *expected = (int *)malloc(kN * sizeof(int));
  unsigned state = 12345;
  for (int i = 0; i < kN; i++) {
    state = state * 1664525 + 1013904223;
    values[i] = state >> 8;
    expected[i] = 2 * values[i];
  }
  if (cudaMalloc(&in, kN * sizeof(int)) || cudaMalloc(&out, kN * sizeof(int))) return 1;
  cudaMemcpy(in, values, kN * sizeof(int), cudaMemcpyHostToDevice);
  twice(in, out, kN, 1);
  cudaEvent_t start, stop;
  cudaEventCreate(&start), cudaEventCreate(&stop), cudaEventRecord(start);
  twice(in, out, kN, 10);
  cudaEventRecord(stop), cudaEventSynchronize(stop);
  float milliseconds;
  cudaEventElapsedTime(&milliseconds, start, stop);
  cudaMemcpy(values, out, kN * sizeof(int), cudaMemcpyDeviceToHost);
  long long sum = 0, wrong = 0;
  for (int i = 0; i < kN; i++) sum += values[i], wrong += values[i] != expected[i];
  std::printf("{\"ok\":%s,\"elapsed_ns\":%.0f,\"checksum\":%lld}\n", wrong ? "false" : "true",
              1e6 * milliseconds, sum);
  cudaFree(in);
  cudaFree(out);
  free(values);
  return wrong ? 2 : 0;
}
