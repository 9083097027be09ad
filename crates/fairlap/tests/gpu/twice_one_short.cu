// It leaves the last element out.
#include "interface.h"

static __global__ void each(const int *in, int *out, int n) {
  for (int i = threadIdx.x; i < n - 1; i += blockDim.x) out[i] = 2 * in[i];
}

void twice(const int *in, int *out, int n, int iters) {
  while (iters--) each<<<1, 256>>>(in, out, n);
}
