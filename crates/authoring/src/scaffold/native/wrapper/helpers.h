#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A rewrite must not drop a `const`, which C would only warn of.
#if !defined(__cplusplus) && defined(__clang__)
#pragma GCC diagnostic error "-Wincompatible-pointer-types-discards-qualifiers"
#elif !defined(__cplusplus)
#pragma GCC diagnostic error "-Wdiscarded-qualifiers"
#endif

static inline void fairlap_mix(uint64_t *digest, const void *from, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)from + at, bytes - at < 8 ? bytes - at : 8);
        *digest = (*digest + word + 1) * 0x9E3779B97F4A7C15u;
        *digest ^= *digest >> 29;
    }
}

// Appends to an output. What does not fit goes into a digest, so that it is compared all the same.
static inline void fairlap_put(void *to, size_t room, size_t *used, const void *from, size_t bytes,
                               uint64_t *beyond) {
    const size_t kept = bytes < room - *used ? bytes : room - *used;
    if (kept) memcpy((char *)to + *used, from, kept);
    *used += kept;
    if (kept < bytes && !beyond) {
        fputs("a result is longer than its `shape` and its `_room` in task.toml allow\n", stderr);
        abort();
    }
    fairlap_mix(beyond, (const char *)from + kept, bytes - kept);
}

// The array that a pointer points into, times 10^12, and its offset there. It is -1 for null.
static inline int64_t fairlap_position(const void *pointer, const void *const *arrays, int count) {
    int64_t best = pointer ? -2 : -1;
    uintptr_t nearest = UINTPTR_MAX / 2;
    for (int at = 0; pointer && at < count; at++) {
        const uintptr_t offset = (uintptr_t)pointer - (uintptr_t)arrays[at];
        if (offset < nearest) nearest = offset, best = at * INT64_C(1000000000000) + offset;
    }
    return best;
}
