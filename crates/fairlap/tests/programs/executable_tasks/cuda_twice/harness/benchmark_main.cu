#include <cstdio>

#include "interface.h"

constexpr int kN = 1 << 20;

int main() {
  int *in, *out;
  if (cudaMallocManaged(&in, kN * sizeof(int)) || cudaMallocManaged(&out, kN * sizeof(int))) return 1;
  for (int i = 0; i < kN; i++) in[i] = i % 1000;
  cudaEvent_t start, stop;
  cudaEventCreate(&start), cudaEventCreate(&stop), cudaEventRecord(start);
  twice(in, out, kN, 10);
  cudaEventRecord(stop), cudaEventSynchronize(stop);
  float milliseconds;
  cudaEventElapsedTime(&milliseconds, start, stop);
  long long sum = 0, wrong = 0;
  for (int i = 0; i < kN; i++) sum += out[i], wrong += out[i] != 2 * (i % 1000);
  std::printf("{\"ok\":%s,\"elapsed_ns\":%.0f,\"checksum\":%lld}\n", wrong ? "false" : "true",
              1e6 * milliseconds, sum);
  return wrong ? 2 : 0;
}
