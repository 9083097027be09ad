// What all parts of a worker use.

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { CHANNEL = 3, ARENA = 4 };

static int reply_with(char letter, void *more, size_t length) {
    const struct iovec parts[] = {{&letter, 1}, {more, length}};
    fflush(NULL);
    return writev(CHANNEL, parts, 2) < 0;
}

static int reply(char letter) { return reply_with(letter, NULL, 0); }
