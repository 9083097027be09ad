// Puts back the settings of the process that a solution may have left changed.

#include <dlfcn.h>
#include <fenv.h>
#include <malloc.h>
#include <stdlib.h>

typedef void (*Setter)(int);

static struct {
    fenv_t floating_point;
    int threads;
    Setter set_threads[2], set_dynamic;
} settings;

// Before the solution is loaded.
static void note_settings(void) {
    const char *threads = getenv("OMP_NUM_THREADS");
    settings.threads = threads ? atoi(threads) : 1;
    fegetenv(&settings.floating_point);
}

// After it: the libraries that it needs have settings of their own.
static void find_settings_of(void *solution) {
    settings.set_threads[0] = (Setter)dlsym(solution, "omp_set_num_threads");
    settings.set_threads[1] = (Setter)dlsym(solution, "openblas_set_num_threads");
    settings.set_dynamic = (Setter)dlsym(solution, "omp_set_dynamic");
}

static void restore_settings(void) {
    fesetenv(&settings.floating_point);
#ifdef __GLIBC__
    // The first two keep the heap's pages, as the judge has asked. The others are the defaults.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    mallopt(M_TOP_PAD, 128 << 10);
    mallopt(M_MXFAST, 128);
#endif
    for (int at = 0; at < 2; at++)
        if (settings.set_threads[at]) settings.set_threads[at](settings.threads);
    if (settings.set_dynamic) settings.set_dynamic(0);
}
