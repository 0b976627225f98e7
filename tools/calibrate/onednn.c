/* Drives a oneDNN 3 library through its C ABI, so that building this needs none of its headers. */
#include "calibrate.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <xejit/sim.h>

enum {
    MAX_DIMS = 12,
    TAG_ANY = 1,
    FORWARD_TRAINING = 64,
    DIRECT = 1,
    QUERY_NAME = 8,
    QUERY_ARGUMENT = 255,
    GRADIENT = 128 /* added to an argument's number */
};

typedef int64_t Dims[MAX_DIMS];
typedef void *Handle;

typedef struct Argument {
    int number;
    Handle memory;
} Argument;

/* Field, symbol, result, parameters. */
#define FUNCTIONS(X)                                                                                   \
    X(engine_create, "ocl_interop_engine_create", int, (Handle *, cl_device_id, cl_context))           \
    X(stream_create, "ocl_interop_stream_create", int, (Handle *, Handle, cl_command_queue))           \
    X(layout_create, "memory_desc_create_with_tag", int, (Handle *, int, const int64_t *, int, int))   \
    X(forward, "convolution_forward_primitive_desc_create", int,                                       \
      (Handle *, Handle, int, int, Handle, Handle, Handle, Handle, Dims, Dims, Dims, Dims, Handle))    \
    X(backward_data, "convolution_backward_data_primitive_desc_create", int,                           \
      (Handle *, Handle, int, Handle, Handle, Handle, Dims, Dims, Dims, Dims, Handle, Handle))         \
    X(backward_weights, "convolution_backward_weights_primitive_desc_create", int,                     \
      (Handle *, Handle, int, Handle, Handle, Handle, Handle, Dims, Dims, Dims, Dims, Handle, Handle)) \
    X(query, "primitive_desc_query", int, (Handle, int, int, void *))                                  \
    X(query_layout, "primitive_desc_query_md", Handle, (Handle, int, int))                             \
    X(primitive_create, "primitive_create", int, (Handle *, Handle))                                   \
    X(memory_create, "memory_create", int, (Handle *, Handle, Handle, void *))                         \
    X(memory_destroy, "memory_destroy", int, (Handle))                                                 \
    X(execute, "ocl_interop_primitive_execute", int,                                                   \
      (Handle, Handle, int, const Argument *, const cl_event *, int, cl_event *))

/* It lives as long as its process, which times one plan. */
typedef struct OneDnn {
#define X(field, symbol, Result, parameters) \
    Result(*field) parameters; /* NOLINT(bugprone-macro-parentheses) */
    FUNCTIONS(X)
#undef X
    Handle engine, stream;
} OneDnn;

static bool fail(const char *why)
{
    fprintf(stderr, "xejit-calibrate: %s\n", why);
    return false;
}

static bool load(OneDnn *onednn, const char *path)
{
    void *library = dlopen(path, RTLD_NOW), *function;
    if (!library)
        return fail(dlerror());
#define X(field, symbol, Result, parameters)   \
    function = dlsym(library, "dnnl_" symbol); \
    if (!function)                             \
        return fail(dlerror());                \
    memcpy(&onednn->field, &function, sizeof function);
    FUNCTIONS(X)
#undef X
    return true;
}

static bool open_simulator(OneDnn *onednn)
{
    cl_platform_id platform;
    cl_device_id device;
    char hw[16];
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL) ||
        clGetDeviceInfo(device, CL_DEVICE_HW_XEJIT, sizeof hw, hw, NULL) || strcmp(hw, "xehpc") != 0)
        return fail("the XeHPC simulator is not the OpenCL platform: set OCL_ICD_VENDORS to xejit-sim.icd");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    /* oneDNN returns events only from a queue that is out of order. */
    const cl_queue_properties properties[] = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        CL_QUEUE_TIMING_ONLY_XEJIT, 1, 0};
    cl_command_queue queue =
        context ? clCreateCommandQueueWithProperties(context, device, properties, NULL) : NULL;
    if (!queue || onednn->engine_create(&onednn->engine, device, context) ||
        onednn->stream_create(&onednn->stream, onednn->engine, queue))
        return fail("oneDNN cannot open the simulator");
    return true;
}

static Handle describe(const OneDnn *onednn, const Plan *plan, const Problem *problem)
{
    const int64_t *size = problem->size;
    Dims dims[TENSOR_COUNT] = {[SRC] = {size[DIM_MB], size[DIM_G] * size[DIM_IC], size[DIM_H], size[DIM_W]},
                               [WEI] = {size[DIM_G], size[DIM_OC], size[DIM_IC], size[DIM_KH], size[DIM_KW]},
                               [DST] = {size[DIM_MB], size[DIM_G] * size[DIM_OC], size[DIM_H], size[DIM_W]}};
    Dims strides = {1, 1}, dilation = {0};
    Dims before = {(size[DIM_KH] - 1) / 2, (size[DIM_KW] - 1) / 2},
         after = {size[DIM_KH] / 2, size[DIM_KW] / 2};
    Handle layouts[TENSOR_COUNT], description = NULL;
    for (unsigned i = 0; i < TENSOR_COUNT; i++)
        if (onednn->layout_create(&layouts[i], i == WEI ? 5 : 4, dims[i], plan->types[i]->onednn_code,
                                  TAG_ANY))
            return NULL;
    if (plan->direction == FORWARD)
        onednn->forward(&description, onednn->engine, FORWARD_TRAINING, DIRECT, layouts[SRC], layouts[WEI],
                        NULL, layouts[DST], strides, dilation, before, after, NULL);
    else if (plan->direction == BACKWARD_DATA)
        onednn->backward_data(&description, onednn->engine, DIRECT, layouts[SRC], layouts[WEI], layouts[DST],
                              strides, dilation, before, after, NULL, NULL);
    else
        onednn->backward_weights(&description, onednn->engine, DIRECT, layouts[SRC], layouts[WEI], NULL,
                                 layouts[DST], strides, dilation, before, after, NULL, NULL);
    return description;
}

/* The event is that of the primitive's last kernel: the convolution, after any reorder. */
static bool time_problem(const OneDnn *onednn, const Plan *plan, const Problem *problem, double *nanoseconds)
{
    Handle description = describe(onednn, plan, problem), primitive;
    const char *name = "";
    if (!description || onednn->query(description, QUERY_NAME, 0, (void *)&name) ||
        strcmp(name, "jit:ir_v2") != 0)
        return fail("oneDNN did not choose jit:ir_v2: it must be an experimental build, and accept the plan");
    if (onednn->primitive_create(&primitive, description))
        return fail("oneDNN cannot create the primitive");
    Argument arguments[TENSOR_COUNT] = {[SRC] = {1 + GRADIENT * (plan->direction == BACKWARD_DATA), NULL},
                                        [WEI] = {33 + GRADIENT * (plan->direction == BACKWARD_WEIGHTS), NULL},
                                        [DST] = {17 + GRADIENT * (plan->direction != FORWARD), NULL}};
    for (Argument *argument = arguments; argument < arguments + TENSOR_COUNT; argument++)
        if (onednn->memory_create(&argument->memory,
                                  onednn->query_layout(description, QUERY_ARGUMENT, argument->number),
                                  onednn->engine, (void *)UINTPTR_MAX /* allocate */))
            return fail("oneDNN cannot allocate a tensor");
    cl_event event;
    cl_ulong start, end;
    if (onednn->execute(primitive, onednn->stream, TENSOR_COUNT, arguments, NULL, 0, &event) ||
        clWaitForEvents(1, &event) ||
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL) ||
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL))
        return fail("the launch failed");
    *nanoseconds = (double)(end - start);
    clReleaseEvent(event);
    for (unsigned i = 0; i < TENSOR_COUNT; i++)
        onednn->memory_destroy(arguments[i].memory);
    return true;
}

bool time_with_onednn(const char *library, const Plan *plan, const Problem *problems, size_t count,
                      double *nanoseconds)
{
    OneDnn onednn;
    setenv("desc", plan->descriptor, 1);
    setenv("ONEDNN_EXPERIMENTAL_GPU_CONV_V2", "1", 1);
    bool ok = load(&onednn, library) && open_simulator(&onednn);
    for (size_t i = 0; ok && i < count; i++)
        ok = time_problem(&onednn, plan, &problems[i], &nanoseconds[i]);
    return ok;
}
