/* xejit's engines and operations, carried out by the oneDNN library that XEJIT_PEER names. Linked in xejit's
 * place, this puts both libraries under one harness: the same problems, data, checks and clocks.
 * XEJIT_PEER_ENGINE=cpu runs oneDNN's CPU code on the mapped buffers. */
#include "onednn.h"

#include "xejit/sim.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_ARGUMENTS = XEJIT_ARG_SCRATCH };

/* Operations point to their engine, so it lasts until the last of them goes. */
struct xejit_engine {
    Onednn dnnl;
    void *handle;
    char hw[16];
    bool on_cpu;
    int references;
};

struct xejit_op {
    xejit_engine *engine;
    void *descriptor, *primitive;
    const char *name;
};

static char last_error[512];

__attribute__((format(printf, 2, 3))) static xejit_status fail(xejit_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return status;
}

static xejit_status check(const xejit_engine *engine, dnnl_status_t status, const char *step)
{
    if (status == dnnl_success)
        return XEJIT_SUCCESS;
    return fail(status == dnnl_unimplemented       ? XEJIT_UNIMPLEMENTED
                : status == dnnl_invalid_arguments ? XEJIT_INVALID_ARGUMENT
                                                   : XEJIT_INTERNAL_ERROR,
                "oneDNN could not %s: %s", step, engine->dnnl.status2str(status));
}

/* Tensors are still xejit's own, and so are their errors. A message here is given out once. */
const char *xejit_last_error(void)
{
    static char given[sizeof last_error];
    if (!last_error[0])
        return ((const char *(*)(void))dlsym(RTLD_NEXT, "xejit_last_error"))();
    memcpy(given, last_error, sizeof given);
    last_error[0] = 0;
    return given;
}

xejit_status xejit_engine_create(cl_context context, cl_device_id device, xejit_engine **engine)
{
    const char *path = getenv("XEJIT_PEER"), *kind = getenv("XEJIT_PEER_ENGINE");
    if (!path || !*path)
        return fail(XEJIT_INVALID_ARGUMENT, "set XEJIT_PEER to the path of a libdnnl.so");
    xejit_engine made = {.on_cpu = kind && !strcmp(kind, "cpu"), .references = 1};
    if (clGetDeviceInfo(device, CL_DEVICE_HW_XEJIT, sizeof made.hw, made.hw, NULL) != CL_SUCCESS)
        snprintf(made.hw, sizeof made.hw, "oneDNN");
    const char *reason = onednn_load(&made.dnnl, path);
    if (reason)
        return fail(XEJIT_INVALID_ARGUMENT, "XEJIT_PEER: %s", reason);
    xejit_status status =
        check(&made,
              made.on_cpu ? made.dnnl.engine_create(&made.handle, dnnl_cpu, 0)
                          : made.dnnl.ocl_interop_engine_create(&made.handle, device, context),
              "create an engine");
    if (status != XEJIT_SUCCESS)
        return status;
    *engine = malloc(sizeof made);
    if (!*engine)
        return fail(XEJIT_OUT_OF_MEMORY, "out of memory");
    **engine = made;
    return XEJIT_SUCCESS;
}

const char *xejit_engine_hw(const xejit_engine *engine)
{
    return engine->hw;
}

void xejit_engine_destroy(xejit_engine *engine)
{
    if (!engine || --engine->references)
        return;
    engine->dnnl.engine_destroy(engine->handle);
    free(engine);
}

void xejit_op_destroy(xejit_op *op)
{
    if (!op)
        return;
    op->engine->dnnl.primitive_destroy(op->primitive);
    op->engine->dnnl.primitive_desc_destroy(op->descriptor);
    xejit_engine_destroy(op->engine);
    free(op);
}

static xejit_status create_op(xejit_engine *engine, dnnl_status_t described, void *const *descriptor,
                              xejit_op **op)
{
    if (described != dnnl_success)
        return check(engine, described, "describe the primitive");
    *op = calloc(1, sizeof **op);
    if (!*op)
        return fail(XEJIT_OUT_OF_MEMORY, "out of memory");
    **op = (xejit_op){.engine = engine, .descriptor = *descriptor, .name = "unknown"};
    engine->references++;
    engine->dnnl.primitive_desc_query(*descriptor, dnnl_query_impl_info_str, 0, &(*op)->name);
    xejit_status status =
        check(engine, engine->dnnl.primitive_create(&(*op)->primitive, *descriptor), "create the primitive");
    if (status != XEJIT_SUCCESS) {
        xejit_op_destroy(*op);
        *op = NULL;
    }
    return status;
}

/* Attributes are not passed on, so those that would change the result are refused. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
#define REFUSE_ATTRIBUTE(name, ...)                                                              \
    xejit_status xejit_attr_##name(xejit_attr *attr, __VA_ARGS__)                                \
    {                                                                                            \
        return fail(XEJIT_UNIMPLEMENTED, "the peer does not pass attributes to oneDNN: " #name); \
    }
REFUSE_ATTRIBUTE(set_scales, xejit_arg of, int mask, xejit_type type)
REFUSE_ATTRIBUTE(set_zero_points, xejit_arg of, int mask, xejit_type type)
REFUSE_ATTRIBUTE(add_eltwise, xejit_eltwise function, float alpha, float beta, float scale)
REFUSE_ATTRIBUTE(add_binary, xejit_binary function, const xejit_tensor *operand)
REFUSE_ATTRIBUTE(add_sum, float scale, int32_t zero_point, xejit_type type)

xejit_status xejit_attr_set_fpmath(xejit_attr *attr, xejit_type type)
{
    return type == XEJIT_F32 ? XEJIT_SUCCESS
                             : fail(XEJIT_UNIMPLEMENTED, "the peer passes no math mode to oneDNN");
}

xejit_status xejit_conv_create(xejit_engine *engine, const xejit_conv *conv, const xejit_attr *attr,
                               xejit_op **op)
{
    void *descriptor = NULL;
    return create_op(engine, onednn_describe_conv(&engine->dnnl, engine->handle, conv, &descriptor),
                     &descriptor, op);
}

xejit_status xejit_matmul_create(xejit_engine *engine, const xejit_matmul *matmul, const xejit_attr *attr,
                                 xejit_op **op)
{
    void *descriptor = NULL;
    return create_op(engine, onednn_describe_matmul(&engine->dnnl, engine->handle, matmul, &descriptor),
                     &descriptor, op);
}

xejit_status xejit_group_norm_create(xejit_engine *engine, const xejit_group_norm *norm,
                                     const xejit_attr *attr, xejit_op **op)
{
    void *descriptor = NULL;
    return create_op(engine, onednn_describe_group_norm(&engine->dnnl, engine->handle, norm, &descriptor),
                     &descriptor, op);
}

/* oneDNN keeps its own. */
size_t xejit_op_scratch_bytes(const xejit_op *op)
{
    return 0;
}
/* NOLINTEND(misc-unused-parameters) */
#pragma GCC diagnostic pop

const char *xejit_op_name(const xejit_op *op)
{
    return op->name;
}

const char *xejit_op_describe(const xejit_op *op)
{
    return op->name;
}

static const void *memory_descriptor(const xejit_op *op, xejit_arg arg)
{
    int argument = onednn_argument(arg);
    return argument
               ? op->engine->dnnl.primitive_desc_query_md(op->descriptor, dnnl_query_exec_arg_md, argument)
               : NULL;
}

xejit_status xejit_op_tensor(const xejit_op *op, xejit_arg arg, xejit_tensor *tensor)
{
    if (!onednn_read_tensor(&op->engine->dnnl, memory_descriptor(op, arg), tensor))
        return fail(XEJIT_UNIMPLEMENTED, "oneDNN chose a layout of more than %d blocks", XEJIT_MAX_BLOCKS);
    return XEJIT_SUCCESS;
}

/* What one execution holds. */
typedef struct Execution {
    const xejit_op *op;
    cl_command_queue queue;
    void *stream;
    DnnlArgument arguments[MAX_ARGUMENTS];
    cl_mem buffers[MAX_ARGUMENTS];
    void *mapped[MAX_ARGUMENTS];
    int count;
} Execution;

/* oneDNN takes no offsets. Its kernels also read past a tensor's end, as the driver's whole pages allow, so a
 * part reaches to the end of its buffer. */
static cl_mem part_from(cl_mem buffer, size_t offset, cl_int *status)
{
    cl_buffer_region region = {offset, 0};
    if (!offset) {
        *status = clRetainMemObject(buffer);
        return buffer;
    }
    clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof region.size, &region.size, NULL);
    region.size -= offset;
    return clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, status);
}

static xejit_status bind(Execution *execution, const xejit_memory *memory)
{
    const xejit_engine *engine = execution->op->engine;
    const void *descriptor = memory_descriptor(execution->op, memory->arg);
    size_t bytes = descriptor ? engine->dnnl.memory_desc_get_size(descriptor) : 0;
    if (!bytes)
        return XEJIT_SUCCESS;
    if (!memory->buffer || execution->count == MAX_ARGUMENTS)
        return fail(XEJIT_UNIMPLEMENTED, "the peer takes one buffer for each argument, and no USM");
    cl_int status;
    int index = execution->count;
    void *handle = execution->buffers[index] = part_from(memory->buffer, memory->offset, &status);
    if (status != CL_SUCCESS)
        return fail(XEJIT_UNIMPLEMENTED, "no sub-buffer at offset %zu: OpenCL error %d", memory->offset,
                    status);
    execution->count++;
    if (engine->on_cpu)
        handle = execution->mapped[index] = clEnqueueMapBuffer(
            execution->queue, handle, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, NULL);
    execution->arguments[index].arg = onednn_argument(memory->arg);
    return check(
        engine,
        engine->dnnl.memory_create(&execution->arguments[index].memory, descriptor, engine->handle, handle),
        "take a buffer");
}

static xejit_status prepare(Execution *execution, const xejit_memory *memories, size_t count)
{
    const xejit_engine *engine = execution->op->engine;
    xejit_status status = check(
        engine,
        engine->on_cpu
            ? engine->dnnl.stream_create(&execution->stream, engine->handle, dnnl_stream_in_order)
            : engine->dnnl.ocl_interop_stream_create(&execution->stream, engine->handle, execution->queue),
        "create a stream");
    for (size_t i = 0; status == XEJIT_SUCCESS && i < count; i++)
        status = bind(execution, &memories[i]);
    return status;
}

static xejit_status execute(const Execution *execution)
{
    const xejit_op *op = execution->op;
    dnnl_status_t status = op->engine->dnnl.primitive_execute(op->primitive, execution->stream,
                                                              execution->count, execution->arguments);
    return check(op->engine,
                 status == dnnl_success ? op->engine->dnnl.stream_wait(execution->stream) : status,
                 "execute the primitive");
}

static void release(const Execution *execution)
{
    const Onednn *dnnl = &execution->op->engine->dnnl;
    for (int i = 0; i < execution->count; i++) {
        dnnl->memory_destroy(execution->arguments[i].memory);
        if (execution->mapped[i])
            clEnqueueUnmapMemObject(execution->queue, execution->buffers[i], execution->mapped[i], 0, NULL,
                                    NULL);
        clReleaseMemObject(execution->buffers[i]);
    }
    dnnl->stream_destroy(execution->stream);
}

xejit_status xejit_op_run(xejit_op *op, cl_command_queue queue, const xejit_memory *memories,
                          size_t memory_count, const cl_event *wait_list, size_t wait_count, cl_event *done)
{
    Execution execution = {.op = op, .queue = queue};
    if (wait_count)
        clWaitForEvents((cl_uint)wait_count, wait_list);
    xejit_status status = prepare(&execution, memories, memory_count);
    if (status == XEJIT_SUCCESS)
        status = execute(&execution);
    release(&execution);
    if (status == XEJIT_SUCCESS && done)
        clEnqueueMarkerWithWaitList(queue, 0, NULL, done);
    return status;
}

/* The clock of whatever runs the primitive. oneDNN hands out no events, so a marker reads the device's. */
static double milliseconds_now(const Execution *execution)
{
    if (execution->op->engine->on_cpu) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
    }
    cl_event marker;
    cl_ulong end = 0;
    if (clEnqueueMarkerWithWaitList(execution->queue, 0, NULL, &marker) == CL_SUCCESS) {
        clWaitForEvents(1, &marker);
        clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
        clReleaseEvent(marker);
    }
    return (double)end * 1e-6;
}

xejit_status xejit_op_time(xejit_op *op, cl_command_queue queue, const xejit_memory *memories,
                           size_t memory_count, double *milliseconds)
{
    Execution execution = {.op = op, .queue = queue};
    xejit_status status = prepare(&execution, memories, memory_count);
    if (status == XEJIT_SUCCESS) {
        double start = milliseconds_now(&execution);
        status = execute(&execution);
        *milliseconds = milliseconds_now(&execution) - start;
    }
    release(&execution);
    return status;
}
