// Repeats the failing call, outside the sandbox. kernel.so is the candidate, built with -g.
//
//     cc -g driver.c -o driver -ldl && gdb ./driver

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY(index) (arena + at[index])
// The judge puts the task's own part here.

#define COMPARE(name, index, type, count, read)                                             \
    {                                                                                       \
        const type *actual = (type *)ARRAY(index), *expected = load("expected/" name ".npy"); \
        long double most = 0;                                                               \
        long worst = 0;                                                                     \
        for (long i = 0; i < count; i++) {                                                  \
            long double apart = distance(read(actual[i]), read(expected[i]));               \
            if (apart > most) most = apart, worst = i;                                      \
        }                                                                                   \
        if (most == 0) puts(name " is as expected");                                        \
        else printf(name " differs most at number %ld: %.19Lg, expected %.19Lg\n", worst,   \
                    (long double)read(actual[worst]), (long double)read(expected[worst]));  \
    }

#define FROM_BF16(bits) ((union { uint32_t wide; float value; }){(uint32_t)(bits) << 16}.value)

static long double distance(long double one, long double other) {
    if (one != one || other != other) return one != one && other != other ? 0 : 1.0L / 0;
    return one == other ? 0 : one > other ? one - other : other - one;
}

static void fail(const char *cause) {
    fprintf(stderr, "%s; run this in its own folder\n", cause);
    exit(2);
}

// Each array has a block of its own, so that Valgrind sees an access past its end.
static void *load(const char *name) {
    unsigned char start[10];
    FILE *file = fopen(name, "rb");
    if (!file || !fread(start, sizeof start, 1, file)) fail("an array cannot be read");
    const long first = sizeof start + start[8] + 256 * start[9];
    fseek(file, 0, SEEK_END);
    const size_t bytes = ftell(file) - first;
    fseek(file, first, SEEK_SET);
    void *data;
    if (posix_memalign(&data, 64, bytes) || fread(data, 1, bytes, file) != bytes)
        fail("an array cannot be read");
    fclose(file);
    return data;
}

int main(void) {
    void *library = dlopen("./kernel.so", RTLD_NOW);
    void *kernel = library ? dlsym(library, ENTRY) : NULL;
    if (!kernel) fail(dlerror());
    if (strcmp(ENTRY, "fairlap_entry") == 0) kernel = *(void **)kernel;

    const char *files[] = FILES;
    char *arena = aligned_alloc(64, WORKSPACE_BYTES / 64 * 64 + 64);
    int64_t at[ARGUMENTS + 2] = {[ARGUMENTS + 1] = WORKSPACE_BYTES};
    for (int index = 0; index < ARGUMENTS; index++) at[index] = (char *)load(files[index]) - arena;
    call(kernel, arena, at);
    COMPARISONS
    return 0;
}
