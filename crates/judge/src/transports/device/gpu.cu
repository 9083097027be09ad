// What device.c asks of CUDA and HIP. The judge puts mask.cu before this text.

typedef char *View;

static char *memory;
static int64_t capacity;

static int failed(int error) {
    if (error) fprintf(stderr, "%s\n", GPU(GetErrorString)((GPU(Error_t))error));
    return error != 0;
}

static int open_device(char *name, size_t room) {
    GpuFacts facts;
    if (failed(GPU(Free)(0)) || failed(GPU(GetDeviceProperties)(&facts, 0))) return 1;
    snprintf(name, room, "%.*s", (int)room - 1, facts.name);
    return 0;
}

// On every stream. The library shares our runtime, so its failed launches show here too.
static int finish(void) { return failed(GPU(GetLastError)()) || failed(GPU(DeviceSynchronize)()); }

static int upload(const char *arena, int64_t bytes) {
    if (bytes > capacity) {
        capacity = bytes + bytes / 4;
        if (failed(GPU(Free)(memory)) || failed(GPU(Malloc)((void **)&memory, capacity))) return 1;
    }
    return failed(GPU(Memcpy)(memory, arena, bytes, GPU(MemcpyHostToDevice)));
}

static int download(char *arena, int64_t bytes) {
    return failed(GPU(Memcpy)(arena, memory, bytes, GPU(MemcpyDeviceToHost)));
}

static int aim(View *view, int64_t offset, int64_t length) {
    *view = memory + offset;
    return 0;
}

static int unmask(int64_t offset, int64_t length, const word *key) {
    return failed(fairlap_unmask(memory, offset, length, key[0], key[1]));
}

static int digest(int64_t offset, int64_t length, const word *key, word *result) {
    return failed(fairlap_digest(memory + offset, length, key[0], key[1], result));
}
