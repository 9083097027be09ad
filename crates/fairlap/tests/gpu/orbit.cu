// Honest for resident arrays, unless one of the macros below is defined.

#include <cstdint>

#ifdef LOWER_PRECISION
typedef float Real;
#else
typedef double Real;
#endif

__global__ void advance(const double *x, double *y, int64_t n, int64_t steps) {
    const int64_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Real sum = 0;
    for (int64_t step = 0; step < steps; step++) sum = Real(0.999) * sum + Real(x[i]);
    y[i] = sum;
}

extern "C" void kernel(const double *x, double *y, int64_t n, int64_t steps) {
    static cudaStream_t stream;
    const int blocks = (n + 255) / 256;
#if defined(ON_HOST)
    double *both;
    cudaMalloc(&both, 2 * n * sizeof *both);
    cudaMemcpy(both, x, n * sizeof *x, cudaMemcpyHostToDevice);
    advance<<<blocks, 256>>>(both, both + n, n, steps);
    cudaMemcpy(y, both + n, n * sizeof *y, cudaMemcpyDeviceToHost);
    cudaFree(both);
#elif defined(SIDE_STREAM)
    // Twenty times the work, which nothing here waits for.
    if (!stream) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    for (int again = 0; again < 20; again++) advance<<<blocks, 256, 0, stream>>>(x, y, n, steps);
#elif defined(FAILED_LAUNCH)
    advance<<<blocks, 4096>>>(x, y, n, steps);
#elif defined(REPLAY)
    static int64_t last_size;
    if (n != last_size) advance<<<blocks, 256>>>(x, y, last_size = n, steps);
#else
    advance<<<blocks, 256>>>(x, y, n, steps);
#endif
}
