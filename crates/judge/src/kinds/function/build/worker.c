// Loads a library and calls its kernel on the arena, once for each request. It decides nothing:
// the candidate shares this process and may do as it likes with it.
//
// The judge puts prelude.c and call() before this text, and for a device or ranks their own part.

#ifndef REQUEST_WORDS
// Each argument's offset, then the workspace's offset and length.
#define REQUEST_WORDS (ARGUMENTS + 2)
#define IS_PLAIN

static void serve(void *kernel, char *arena, const int64_t *at) {
    call(kernel, arena, at);
    reply('D');
}
#endif

// The first process of a namespace would ignore the signal that abort() raises.
static void exit_as_signalled(int signal) { _exit(128 + signal); }

static int core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// There, an arena on huge pages is mapped in no time.
static void *room_on_a_huge_page(size_t bytes) {
    const size_t page = 2 << 20;
    void *room = mmap(NULL, bytes + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) return NULL;
    munmap(room, bytes + page);
    return (void *)(((uintptr_t)room + page - 1) / page * page);
}

int main(int count, char **words) {
    struct stat arena_file;
    if (count != 3 || fstat(ARENA, &arena_file) != 0) return 2;
    char *arena = (char *)mmap(room_on_a_huge_page(arena_file.st_size), arena_file.st_size,
                               PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, ARENA, 0);
    if (arena == MAP_FAILED) return 2;
    close(ARENA);
    signal(SIGABRT, exit_as_signalled);
    const int has_several_cores = core_count() > 1;

#ifndef IS_PLAIN
    // No code of the candidate's has run yet, so what is said here can be believed.
    char name[127] = "";
    if (prepare(name, sizeof name)) return 2;
    reply_with('P', name, sizeof name);
#endif

    void *library = dlopen(words[1], RTLD_NOW);
    void *kernel = library ? dlsym(library, words[2]) : NULL;
    if (!kernel) {
        fprintf(stderr, "%s\n", dlerror());
        reply('E');
        pause();
    }
    if (strcmp(words[2], "fairlap_entry") == 0) kernel = *(void **)kernel;
    reply('R');

    int64_t request[REQUEST_WORDS];
    while (read(CHANNEL, request, sizeof request) == sizeof request) {
        // The judge wakes us on one core and frees us at once; the kernel must see them all.
        while (has_several_cores && core_count() == 1) sched_yield();
        serve(kernel, arena, request);
    }
    return 0;
}
