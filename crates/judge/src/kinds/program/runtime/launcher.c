/* Runs a harness that was built as a library, and loads the solution only once the judge's clock
 * runs. Usage: launcher HARNESS SOLUTION ARGUMENTS... Descriptor 0 is a socket to the judge.
 * The judge puts settings.c before this text. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MOST_SPARE = 32 << 20, LOADER_BYTES = 64 << 10, PAGE = 4096, POPULATE_WRITE = 23 };

static const char *solution;
/* Kept free below the inputs. What the loader allocates above them would split the heap. */
static void *room_for_loader;
static long long started;
/* Set where a call has ended before its answer is ready. */
static long long stopped_early;
/* Whether the harness is to run again, on new numbers. */
static int goes_on;

static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void *load(const char *library, int mode) {
  void *handle = dlopen(library, mode | RTLD_GLOBAL);
  if (!handle) {
    fprintf(stderr, "%s\n", dlerror());
    _exit(126);
  }
  return handle;
}

static void tell(const char *bytes, size_t count) {
  while (count > 0) {
    ssize_t sent = write(0, bytes, count);
    if (sent <= 0) _exit(125);
    bytes += sent, count -= sent;
  }
}

/* Gives the judge's next line. */
static const char *hear(void) {
  static char line[64];
  ssize_t count = read(0, line, sizeof line - 1);
  if (count <= 0) _exit(125);
  line[count] = 0;
  return line;
}

static const char *report(long long stopped, char kind, const void *answer, size_t count) {
  char head[64];
  if (stopped_early) stopped = stopped_early;
  tell(head, snprintf(head, sizeof head, "%lld %c %zu\n", stopped - started, kind, count));
  tell(answer, count);
  const char *reply = hear();
  goes_on = *reply == 'r';
  return goes_on ? "\n" : reply;
}

#define REPORT(kind, format, value) \
  long long stopped = now();        \
  char text[40];                    \
  const char *reply = report(stopped, kind, text, snprintf(text, sizeof text, format, value))

long long fairlap_signed(long long value) {
  REPORT('x', "%lld", value);
  return (void)reply, value;
}

unsigned long long fairlap_unsigned(unsigned long long value) {
  REPORT('x', "%llu", value);
  return (void)reply, value;
}

/* The judge may reply with another program's answer, for the harness to check. */
double fairlap_real(double value) {
  REPORT('f', "%.17g", value);
  return *reply == '\n' ? value : strtod(reply, NULL);
}

void fairlap_bytes(const void *answer, size_t count) { report(now(), 'x', answer, count); }

void fairlap_stop(void) { stopped_early = now(); }

void fairlap_open(void) {
  static void *loaded;
  tell("\n", 1);
  hear();
  if (!loaded) {
    free(room_for_loader);
    find_settings_of(loaded = load(solution, RTLD_NOW));
  }
  restore_settings();
  started = now();
}

/* The next input may be larger, or lie elsewhere. In a program that has run for a while, the heap
 * would have the pages for that. */
static void add_spare_pages(size_t used) {
  size_t bytes = used + (used < MOST_SPARE ? used : MOST_SPARE);
  volatile char *block = malloc(bytes);
  void *first_page = (void *)((size_t)block / PAGE * PAGE);
  if (block && madvise(first_page, bytes, POPULATE_WRITE) != 0)
    for (size_t at = 0; at < bytes; at += PAGE) block[at] = 0;
  free((void *)block);
}

int main(int count, char **arguments) {
  /* Lazily, so that its call of the solution is bound when it is made. */
  void *library = load(arguments[1], RTLD_LAZY);
  int (*harness)(int, char **) = (int (*)(int, char **))dlsym(library, "main");
  unsigned long long *numbers = dlsym(library, "fairlap_numbers");
  solution = arguments[2];
  arguments[2] = arguments[0];
  note_settings();
  room_for_loader = malloc(LOADER_BYTES);
  /* Keeps that room apart from the inputs. */
  static void *volatile fence;
  fence = malloc(PAGE);
  const char *heap = sbrk(0);
  for (int calls = 0;; calls++) {
    goes_on = 0;
    int status = harness(count - 2, arguments + 2);
    if (!goes_on) return status;
    if (calls == 0) add_spare_pages((char *)sbrk(0) - heap);
    tell("\n", 1);
    sscanf(hear(), "%llu %llu %llu", numbers, numbers + 1, numbers + 2);
  }
}
