// Keeps the tests' candidates short: each shows only how it departs from the honest answer.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PARAMETERS const double *x, const double *w, double *y, double *total, double gain, int64_t n
#define KERNEL void kernel(PARAMETERS)
#define HONEST honest(x, w, y, total, gain, n)
#define IS_TIMED_SIZE (n >= 20000)

// For the calls that are as written, but for how each element is computed.
#define EACH(value)                      \
    *total = 0;                          \
    for (int64_t i = 0; i < n; i++) {    \
        y[i] = (value);                  \
        *total += y[i];                  \
    }

static inline void honest(PARAMETERS) { EACH(gain * fmax(x[i], 0) + w[i]) }

// The start of the memory that holds the arguments, which lies on a huge page.
#define ARENA ((char *)((uintptr_t)x & ~(uintptr_t)((2 << 20) - 1)))
