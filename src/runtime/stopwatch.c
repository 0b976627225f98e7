#include "runtime/stopwatch.h"

#include <math.h>
#include <stdlib.h>

#include "xejit/sim.h"

enum { RUNS_ON_HARDWARE = 5 };

typedef struct Buffers {
    xejit_memory memories[ARG_COUNT];
    size_t bytes[ARG_COUNT], count;
} Buffers;

static bool is_modelled(const xejit_engine *engine)
{
    char hw[16];
    return clGetDeviceInfo(engine->device, CL_DEVICE_HW_XEJIT, sizeof hw, hw, NULL) == CL_SUCCESS;
}

/* Its contents are left undefined: no kernel takes a branch on data. */
static xejit_status add_buffer(Buffers *buffers, const xejit_engine *engine, xejit_arg arg, size_t bytes)
{
    if (!bytes)
        return XEJIT_SUCCESS;
    cl_mem buffer;
    xejit_status status = create_buffer(engine->context, bytes, "a tensor to time", &buffer);
    if (status != XEJIT_SUCCESS)
        return status;
    buffers->bytes[buffers->count] = bytes;
    buffers->memories[buffers->count++] = (xejit_memory){.arg = arg, .buffer = buffer};
    return XEJIT_SUCCESS;
}

/* The least of a GPU's runs is one that finds its tensors in L3. The simulator's times do not vary, so it
 * runs once, after fills that warm L3 as a first run would and cost far less to model. */
static xejit_status warm_buffers(cl_command_queue queue, const Buffers *buffers)
{
    static const uint8_t zero;
    for (size_t i = 0; i < buffers->count; i++) {
        cl_int error = clEnqueueFillBuffer(queue, buffers->memories[i].buffer, &zero, 1, 0, buffers->bytes[i],
                                           0, NULL, NULL);
        if (error != CL_SUCCESS)
            return report_opencl(error, "clEnqueueFillBuffer, for timing,");
    }
    return XEJIT_SUCCESS;
}

static xejit_status time_runs(xejit_op *op, cl_command_queue queue, const Buffers *buffers,
                              double *nanoseconds)
{
    *nanoseconds = INFINITY;
    for (int runs = is_modelled(op->engine) ? 1 : RUNS_ON_HARDWARE; runs > 0; runs--) {
        double milliseconds;
        xejit_status status = xejit_op_time(op, queue, buffers->memories, buffers->count, &milliseconds);
        if (status != XEJIT_SUCCESS)
            return status;
        *nanoseconds = fmin(*nanoseconds, round(milliseconds * 1e6));
    }
    return XEJIT_SUCCESS;
}

static xejit_status time_one_launch(xejit_op *op, cl_command_queue queue, const Buffers *buffers, int launch,
                                    double *nanoseconds)
{
    Sequence *whole = op->sequences, *part = calloc(1, sizeof(Sequence) + sizeof(Launch));
    if (!part)
        return report(XEJIT_OUT_OF_MEMORY, "no host memory for timing");
    part->scratch_bytes = whole->scratch_bytes;
    part->launches[part->count++] = whole->launches[launch];
    op->sequences = part;
    xejit_status status = time_runs(op, queue, buffers, nanoseconds);
    op->sequences = whole;
    free(part);
    return status;
}

xejit_status time_on_own_buffers(xejit_op *op, cl_command_queue queue, int launch, double *nanoseconds)
{
    Buffers buffers = {0};
    xejit_status status = add_buffer(&buffers, op->engine, XEJIT_ARG_SCRATCH, op->sequences->scratch_bytes);
    for (int i = 0; i < op->tensor_count && status == XEJIT_SUCCESS; i++)
        status = add_buffer(&buffers, op->engine, op->tensors[i].arg, op->tensors[i].bytes);
    if (status == XEJIT_SUCCESS && is_modelled(op->engine))
        status = warm_buffers(queue, &buffers);
    if (status == XEJIT_SUCCESS)
        status = launch == ALL_LAUNCHES ? time_runs(op, queue, &buffers, nanoseconds)
                                        : time_one_launch(op, queue, &buffers, launch, nanoseconds);
    while (buffers.count)
        clReleaseMemObject(buffers.memories[--buffers.count].buffer);
    return status;
}
