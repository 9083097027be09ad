// Starts CUDA as a worker would, and prints the first step that fails.
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>

#define STEP(name, types, ...)                                      \
    do {                                                            \
        int(*step) types = (int(*) types)dlsym(driver, #name);      \
        const int error = step ? step(__VA_ARGS__) : -1;            \
        if (error) return printf(#name " gave error %d", error), 1; \
    } while (0)

int main(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context, *pinned;
    if (!driver) return printf("%s", dlerror()), 1;
    int device;
    unsigned long long memory;
    STEP(cuInit, (unsigned), 0);
    STEP(cuDeviceGet, (int *, int), &device, 0);
    STEP(cuDevicePrimaryCtxRetain, (void **, int), &context, device);
    STEP(cuCtxSetCurrent, (void *), context);
    STEP(cuMemAlloc_v2, (unsigned long long *, size_t), &memory, 4096);
    STEP(cuMemAllocHost_v2, (void **, size_t), &pinned, 4096);
    STEP(cuMemcpyHtoD_v2, (unsigned long long, const void *, size_t), memory, pinned, 4096);
    STEP(cuCtxSynchronize, (void));
    return 0;
}
