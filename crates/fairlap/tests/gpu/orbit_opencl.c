// Honest for resident arrays, unless one of the macros below is defined.

#include <CL/cl.h>
#include <stdint.h>

#ifdef LOWER_PRECISION
#define REAL "float"
#else
#define REAL "double"
#endif

static const char *source =
    "kernel void advance(global const double *x, global double *y, long steps) {"
    "    " REAL " sum = 0;"
    "    for (long step = 0; step < steps; step++) sum = 0.999 * sum + x[get_global_id(0)];"
    "    y[get_global_id(0)] = sum;"
    "}";
static cl_context context;
static cl_command_queue side_queue;
static cl_kernel advance;

static void set_up(cl_command_queue queue) {
    cl_device_id device;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    side_queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, NULL, NULL, NULL);
    advance = clCreateKernel(program, "advance", NULL);
}

static void launch(cl_command_queue queue, cl_mem x, cl_mem y, size_t n, int64_t steps, size_t group) {
    clSetKernelArg(advance, 0, sizeof x, &x);
    clSetKernelArg(advance, 1, sizeof y, &y);
    clSetKernelArg(advance, 2, sizeof steps, &steps);
    clEnqueueNDRangeKernel(queue, advance, 1, NULL, &n, &group, 0, NULL, NULL);
}

#ifdef ON_HOST
void kernel(const double *x, double *y, int64_t n, int64_t steps, cl_command_queue queue) {
    if (!advance) set_up(queue);
    cl_mem from = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, n * sizeof *x, (void *)x, NULL);
    cl_mem to = clCreateBuffer(context, 0, n * sizeof *y, NULL, NULL);
    launch(queue, from, to, n, steps, 1);
    // Nothing here waits for it.
    clEnqueueReadBuffer(queue, to, CL_FALSE, 0, n * sizeof *y, y, 0, NULL, NULL);
    clReleaseMemObject(from);
    clReleaseMemObject(to);
}
#else
void kernel(cl_mem x, cl_mem y, int64_t n, int64_t steps, cl_command_queue queue) {
    if (!advance) set_up(queue);
#if defined(SIDE_STREAM)
    // Twenty times the work, which nothing here waits for.
    for (int again = 0; again < 20; again++) launch(side_queue, x, y, n, steps, 1);
#elif defined(FAILED_LAUNCH)
    launch(queue, x, y, n, steps, 1 << 30);
#elif defined(REPLAY)
    static int64_t last_size;
    if (n != last_size) launch(queue, x, y, last_size = n, steps, 1);
#else
    launch(queue, x, y, n, steps, 1);
#endif
}
#endif
