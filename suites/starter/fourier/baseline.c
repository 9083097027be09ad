#include <complex.h>
#include <math.h>
#include <stdint.h>

enum { N = 256 };

static void transform(double complex *x) {
    for (int i = 0; i < N; i++) {
        int reversed = 0;
        for (int bit = 1; bit < N; bit *= 2)
            reversed = 2 * reversed + ((i & bit) != 0);
        if (i < reversed) {
            double complex swap = x[i];
            x[i] = x[reversed];
            x[reversed] = swap;
        }
    }
    for (int half = 1; half < N; half *= 2)
        for (int k = 0; k < half; k++) {
            double complex twiddle = cexp(-I * M_PI * k / half);
            for (int i = k; i < N; i += 2 * half) {
                double complex odd = twiddle * x[i + half];
                x[i + half] = x[i] - odd;
                x[i] += odd;
            }
        }
}

void kernel(double complex *signal, int64_t batch) {
    for (int64_t row = 0; row < batch; row++)
        transform(signal + row * N);
}
