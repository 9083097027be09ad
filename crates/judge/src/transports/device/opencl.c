// What device.c asks of OpenCL. The judge puts MASK_SOURCE before this text.

#include <CL/cl.h>

typedef uint64_t word;
typedef cl_mem View;
enum { MOST_DEVICES = 64, MOST_QUEUES = 1024, MOST_ITEMS = 16384 };

static cl_context context;
static cl_command_queue queue, queues[MOST_QUEUES];
static int queue_count;
static cl_int last_launch;
static cl_kernel unmasking, digesting;
static cl_mem memory, sums;
static int64_t capacity;
static size_t items;

static int failed(cl_int error) {
    if (error) fprintf(stderr, "OpenCL error %d\n", error);
    return error != 0;
}

// OpenCL cannot wait for a whole device, so the library finds these three in place of the real ones.
#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static cl_command_queue kept(cl_command_queue made) {
    const int place = made ? __atomic_fetch_add(&queue_count, 1, __ATOMIC_SEQ_CST) : -1;
    if (place >= MOST_QUEUES) abort();
    if (made) clRetainCommandQueue(queues[place] = made);
    return made;
}

cl_command_queue clCreateCommandQueue(cl_context of, cl_device_id on,
                                      cl_command_queue_properties properties, cl_int *error) {
    return kept(REAL(clCreateCommandQueue)(of, on, properties, error));
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context of, cl_device_id on,
                                                    const cl_queue_properties *properties, cl_int *error) {
    return kept(REAL(clCreateCommandQueueWithProperties)(of, on, properties, error));
}

cl_int clEnqueueNDRangeKernel(cl_command_queue on, cl_kernel kernel, cl_uint axes, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint waits,
                              const cl_event *events, cl_event *event) {
    static __typeof__(&clEnqueueNDRangeKernel) real;
    if (!real) real = REAL(clEnqueueNDRangeKernel);
    return last_launch = real(on, kernel, axes, offset, global, local, waits, events, event);
}

// A launch that failed counts unless another was tried after it.
static int finish(void) {
    int error = last_launch, count = 0;
    last_launch = 0;
    for (int at = 0; at < queue_count; at++) error = error ?: clFlush(queues[at]);
    for (int at = 0; at < queue_count; at++) {
        cl_uint users = 0;
        error = error ?: clFinish(queues[at]);
        clGetCommandQueueInfo(queues[at], CL_QUEUE_REFERENCE_COUNT, sizeof users, &users, NULL);
        if (users == 1) clReleaseCommandQueue(queues[at]);
        else queues[count++] = queues[at];
    }
    queue_count = count;
    return failed(error);
}

// GPUs are counted first.
static cl_device_id chosen_device(void) {
    const cl_device_type kinds[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU};
    cl_platform_id platforms[MOST_DEVICES];
    cl_uint platform_count = 0, left = atoi(getenv("FAIRLAP_DEVICE") ?: "0");
    clGetPlatformIDs(MOST_DEVICES, platforms, &platform_count);
    for (int kind = 0; kind < 3; kind++)
        for (cl_uint at = 0; at < platform_count && at < MOST_DEVICES; at++) {
            cl_device_id devices[MOST_DEVICES];
            cl_uint count = 0;
            if (clGetDeviceIDs(platforms[at], kinds[kind], MOST_DEVICES, devices, &count)) continue;
            if (left < count && left < MOST_DEVICES) return devices[left];
            left -= count;
        }
    fputs("OpenCL has no such device\n", stderr);
    return NULL;
}

static int open_device(char *name, size_t room) {
    cl_device_id device = chosen_device();
    cl_device_type kind;
    cl_int error;
    char whole[1024] = "";
    if (!device || failed(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof kind, &kind, NULL))) return 1;
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof whole, whole, NULL);
    snprintf(name, room, "%.*s", (int)room - 1, whole);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    if (!error) queue = clCreateCommandQueue(context, device, 0, &error);
    if (error || !IS_RESIDENT) return failed(error);

    const int is_cpu = (kind & CL_DEVICE_TYPE_CPU) != 0;
    const char *source = MASK_SOURCE;
    items = is_cpu ? 64 : MOST_ITEMS;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    if (!error) error = clBuildProgram(program, 1, &device, is_cpu ? "-DIS_CPU=1" : "-DIS_CPU=0", NULL, NULL);
    if (!error) unmasking = clCreateKernel(program, "unmask", &error);
    if (!error) digesting = clCreateKernel(program, "digest", &error);
    if (!error) sums = clCreateBuffer(context, CL_MEM_READ_WRITE, items * sizeof(word), NULL, &error);
    return failed(error);
}

static int upload(const char *arena, int64_t bytes) {
    cl_int error = 0;
    if (bytes > capacity) {
        if (memory) clReleaseMemObject(memory);
        memory = clCreateBuffer(context, CL_MEM_READ_WRITE, capacity = bytes + bytes / 4, NULL, &error);
    }
    return failed(error ?: clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, bytes, arena, 0, NULL, NULL));
}

static int download(char *arena, int64_t bytes) {
    return failed(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes, arena, 0, NULL, NULL));
}

// An empty array has no buffer.
static int aim(View *view, int64_t offset, int64_t length) {
    const cl_buffer_region region = {offset, length};
    cl_int error = 0;
    if (*view) clReleaseMemObject(*view);
    *view = length ? clCreateSubBuffer(memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error) : NULL;
    return failed(error);
}

static int launch(cl_kernel kernel, int64_t offset, int64_t length, const word *key) {
    const word numbers[] = {offset / 8, length, key[0], key[1]};
    cl_int error = clSetKernelArg(kernel, 0, sizeof memory, &memory) ?: clSetKernelArg(kernel, 5, sizeof sums, &sums);
    for (int at = 0; at < 4; at++) error = error ?: clSetKernelArg(kernel, 1 + at, sizeof(word), numbers + at);
    return failed(error ?: clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

static int unmask(int64_t offset, int64_t length, const word *key) {
    return launch(unmasking, offset, length, key);
}

static int digest(int64_t offset, int64_t length, const word *key, word *result) {
    static word parts[MOST_ITEMS];
    if (launch(digesting, offset, length, key)) return 1;
    if (failed(clEnqueueReadBuffer(queue, sums, CL_TRUE, 0, items * sizeof(word), parts, 0, NULL, NULL))) return 1;
    *result = 0;
    for (size_t at = 0; at < items; at++) *result += parts[at];
    return 0;
}
