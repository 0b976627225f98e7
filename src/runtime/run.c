/* Running operations. A repeated run allocates nothing, and never waits for the device. */
#include <stdio.h>

#include "runtime/binding.h"

typedef struct Run {
    xejit_op *op;
    cl_command_queue queue;
    Binding binding;
    cl_event events[MAX_STEPS]; /* one for each launch so far */
    int event_count;
} Run;

static xejit_status enqueue(Run *run, Launch *launch, const cl_event *wait_list, size_t wait_count,
                            cl_event *done)
{
    Kernel *kernel = launch->kernel;
    const LaunchRecipe *recipe = &kernel->recipe;
    cl_int error = CL_SUCCESS;
    const char *call = "clSetKernelArg";
    int64_t arguments[MAX_ARGUMENT_BYTES / sizeof(int64_t)];
    memcpy(arguments, launch->argument_struct, (size_t)recipe->struct_bytes);
    pthread_mutex_lock(&kernel->launch_lock);
    for (int i = 0; i < recipe->pointer_count && error == CL_SUCCESS; i++) {
        const xejit_memory *memory = run->binding.memories[launch->pointers[i]];
        arguments[recipe->pointers[i].offset_position / sizeof(int64_t)] += (int64_t)memory->offset;
        error = memory->buffer ? clSetKernelArg(kernel->kernel, (cl_uint)i, sizeof(cl_mem), &memory->buffer)
                               : run->op->engine->set_usm_argument(kernel->kernel, (cl_uint)i, memory->usm);
    }
    if (error == CL_SUCCESS)
        error = clSetKernelArg(kernel->kernel, (cl_uint)recipe->pointer_count, (size_t)recipe->struct_bytes,
                               arguments);
    if (error == CL_SUCCESS) {
        size_t local_size[3] = {(size_t)recipe->lanes_per_group, 1, 1};
        call = "clEnqueueNDRangeKernel";
        error = clEnqueueNDRangeKernel(run->queue, kernel->kernel, 3, NULL, launch->global_size, local_size,
                                       (cl_uint)wait_count, wait_count ? wait_list : NULL, done);
    }
    pthread_mutex_unlock(&kernel->launch_lock);
    if (run->op->engine->verbosity)
        printf("xejit_verbose,launch,%s,%s,groups=%zux%zux%zu\n", kernel->name, kernel->description,
               launch->global_size[0] / (size_t)recipe->lanes_per_group, launch->global_size[1],
               launch->global_size[2]);
    return error == CL_SUCCESS ? XEJIT_SUCCESS : report_opencl(error, call);
}

/* Each launch waits for the one before, so that an out-of-order queue serves too. */
static xejit_status enqueue_all(Run *run, Sequence *sequence, const cl_event *wait_list, size_t wait_count,
                                bool wants_events)
{
    if (!sequence->count && wants_events) {
        cl_int error = clEnqueueMarkerWithWaitList(run->queue, (cl_uint)wait_count,
                                                   wait_count ? wait_list : NULL, run->events);
        if (error != CL_SUCCESS)
            return report_opencl(error, "clEnqueueMarkerWithWaitList");
        run->event_count++;
    }
    xejit_status status = XEJIT_SUCCESS;
    int enqueued = 0;
    for (; enqueued < sequence->count; enqueued++) {
        bool needs_event = wants_events || enqueued + 1 < sequence->count;
        status =
            enqueue(run, &sequence->launches[enqueued], enqueued ? &run->events[enqueued - 1] : wait_list,
                    enqueued ? 1 : wait_count, needs_event ? &run->events[enqueued] : NULL);
        if (status != XEJIT_SUCCESS)
            break;
        run->event_count += needs_event;
    }
    if (enqueued)
        remember_queue(&run->op->engine->retirement, run->queue);
    return status;
}

static xejit_status enqueue_on_shared_scratch(Run *run, Sequence *sequence, const cl_event *wait_list,
                                              size_t wait_count)
{
    ScratchPool *pool = &run->op->engine->scratch;
    Scratch *scratch;
    xejit_status status =
        claim_scratch(pool, &run->op->scratch_need, run->queue, sequence->scratch_bytes, &scratch);
    if (status != XEJIT_SUCCESS)
        return status;
    xejit_memory memory = {.arg = XEJIT_ARG_SCRATCH, .buffer = scratch->buffer};
    run->binding.memories[XEJIT_ARG_SCRATCH] = &memory;
    status = enqueue_all(run, sequence, wait_list, wait_count, true);
    run->binding.memories[XEJIT_ARG_SCRATCH] = NULL;
    return_scratch(pool, scratch, run->event_count ? run->events[run->event_count - 1] : NULL);
    return status;
}

static xejit_status start_run(Run *run, const xejit_memory *memories, size_t memory_count,
                              const cl_event *wait_list, size_t wait_count, bool wants_events)
{
    xejit_op *op = run->op;
    Binding *binding = &run->binding;
    if (!op || !run->queue || (memory_count && !memories) || (wait_count && !wait_list))
        return report(XEJIT_INVALID_ARGUMENT,
                      "the operation, the queue, the memories or the wait list is NULL");
    if (!op->engine->context)
        return report(XEJIT_INVALID_ARGUMENT,
                      "an offline engine's operations cannot run: export their launches");
    xejit_status status = bind_tensors(binding, op, memories, memory_count);
    if (status != XEJIT_SUCCESS)
        return status;
    pthread_mutex_lock(&op->lock);
    Sequence *sequence = op->sequences;
    while (sequence && memcmp(sequence->misalignments, binding->misalignments, ARG_COUNT) != 0)
        sequence = sequence->next;
    if (!sequence)
        status = add_sequence(op, binding->misalignments, &sequence);
    if (status == XEJIT_SUCCESS)
        status = bind_given_scratch(binding, op, sequence);
    if (status == XEJIT_SUCCESS)
        status = sequence->scratch_bytes && !binding->memories[XEJIT_ARG_SCRATCH]
                     ? enqueue_on_shared_scratch(run, sequence, wait_list, wait_count)
                     : enqueue_all(run, sequence, wait_list, wait_count, wants_events);
    pthread_mutex_unlock(&op->lock);
    return status;
}

static void release_events(Run *run)
{
    while (run->event_count)
        clReleaseEvent(run->events[--run->event_count]);
}

xejit_status xejit_op_run(xejit_op *op, cl_command_queue queue, const xejit_memory *memories,
                          size_t memory_count, const cl_event *wait_list, size_t wait_count, cl_event *done)
{
    Run run = {.op = op, .queue = queue};
    xejit_status status = start_run(&run, memories, memory_count, wait_list, wait_count, done != NULL);
    if (done)
        *done = status == XEJIT_SUCCESS ? run.events[--run.event_count] : NULL;
    release_events(&run);
    return status;
}

xejit_status xejit_op_time(xejit_op *op, cl_command_queue queue, const xejit_memory *memories,
                           size_t memory_count, double *milliseconds)
{
    REQUIRE_ARGUMENT(milliseconds);
    *milliseconds = 0;
    Run run = {.op = op, .queue = queue};
    xejit_status status = start_run(&run, memories, memory_count, NULL, 0, true);
    cl_int error =
        status == XEJIT_SUCCESS ? clWaitForEvents((cl_uint)run.event_count, run.events) : CL_SUCCESS;
    if (error != CL_SUCCESS)
        status = report_opencl(error, "clWaitForEvents");
    for (int i = 0; i < run.event_count && status == XEJIT_SUCCESS; i++) {
        cl_ulong start = 0, end = 0;
        error =
            clGetEventProfilingInfo(run.events[i], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
        if (error == CL_SUCCESS)
            error = clGetEventProfilingInfo(run.events[i], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
        if (error != CL_SUCCESS)
            status = report_opencl(error, "clGetEventProfilingInfo, which needs a queue with profiling on,");
        *milliseconds += (double)(end - start) / 1e6;
    }
    release_events(&run);
    return status;
}
