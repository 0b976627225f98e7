/* Running operations. A repeated run allocates nothing, and never waits for the device. */
#include <stdio.h>

#include "runtime/op.h"

typedef struct Run {
    xejit_op *op;
    cl_command_queue queue;
    const xejit_memory *memories[ARG_COUNT];
    xejit_memory own_scratch;
    uint8_t misalignments[ARG_COUNT];
    cl_event events[MAX_STEPS]; /* one for each launch so far */
    int event_count;
} Run;

static size_t start_of(const xejit_memory *memory)
{
    return (uintptr_t)(memory->buffer ? NULL : memory->usm) + memory->offset;
}

static xejit_status check_memory(const Run *run, xejit_arg arg, size_t bytes, size_t alignment)
{
    const xejit_memory *memory = run->memories[arg];
    if (!memory || (!memory->buffer && !memory->usm))
        return report(XEJIT_INVALID_ARGUMENT, "no memory was given for %s (argument %d)", arg_name(arg),
                      (int)arg);
    if (start_of(memory) % alignment)
        return report(XEJIT_INVALID_ARGUMENT, "%s is not aligned to %zu bytes", arg_name(arg), alignment);
    if (!memory->buffer && !run->op->engine->set_usm_argument)
        return report(XEJIT_INVALID_ARGUMENT, "%s is a USM pointer, which this platform lacks",
                      arg_name(arg));
    if (!memory->buffer)
        return XEJIT_SUCCESS;
    size_t size = 0;
    cl_int error = clGetMemObjectInfo(memory->buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    if (error != CL_SUCCESS)
        return report_opencl(error, "clGetMemObjectInfo");
    if (memory->offset > size || bytes > size - memory->offset)
        return report(XEJIT_INVALID_ARGUMENT, "%s needs %zu bytes from offset %zu, and its buffer has %zu",
                      arg_name(arg), bytes, memory->offset, size);
    return XEJIT_SUCCESS;
}

static xejit_status bind_memories(Run *run, const xejit_memory *memories, size_t count)
{
    for (const xejit_memory *memory = memories; memory < memories + count; memory++) {
        if ((unsigned)memory->arg >= ARG_COUNT || run->memories[memory->arg])
            return report(XEJIT_INVALID_ARGUMENT, "argument %d is unknown, or is given twice",
                          (int)memory->arg);
        run->memories[memory->arg] = memory;
    }
    for (const DeclaredTensor *declared = run->op->tensors;
         declared < run->op->tensors + run->op->tensor_count; declared++) {
        if (!declared->bytes)
            continue;
        xejit_status status =
            check_memory(run, declared->arg, declared->bytes, (size_t)element_bytes(declared->tensor.type));
        if (status != XEJIT_SUCCESS)
            return status;
        /* Messages tell apart only 64 bytes, 4 bytes and less, so that few sequences are needed. */
        size_t start = start_of(run->memories[declared->arg]);
        run->misalignments[declared->arg] = start % FULL_ALIGNMENT == 0 ? 0 : start % 4 == 0 ? 4 : 1;
    }
    return XEJIT_SUCCESS;
}

static xejit_status bind_scratch(Run *run, Sequence *sequence)
{
    const xejit_memory *given = run->memories[XEJIT_ARG_SCRATCH];
    if (!sequence->scratch_bytes)
        return XEJIT_SUCCESS;
    /* The caller's serves unless it is misaligned, or misaligned tensors need more than was promised. */
    if (given && (given->buffer || given->usm) && start_of(given) % FULL_ALIGNMENT == 0 &&
        sequence->scratch_bytes <= run->op->sequences->scratch_bytes)
        return check_memory(run, XEJIT_ARG_SCRATCH, sequence->scratch_bytes, FULL_ALIGNMENT);
    cl_int error = CL_SUCCESS;
    if (!sequence->own_scratch)
        sequence->own_scratch = clCreateBuffer(run->op->engine->context, CL_MEM_READ_WRITE,
                                               sequence->scratch_bytes, NULL, &error);
    run->own_scratch = (xejit_memory){.arg = XEJIT_ARG_SCRATCH, .buffer = sequence->own_scratch};
    run->memories[XEJIT_ARG_SCRATCH] = &run->own_scratch;
    return error == CL_SUCCESS ? XEJIT_SUCCESS : report_opencl(error, "clCreateBuffer, for scratch,");
}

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
        const xejit_memory *memory = run->memories[launch->pointers[i]];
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
    bool owns_scratch = run->memories[XEJIT_ARG_SCRATCH] == &run->own_scratch;
    cl_int error = CL_SUCCESS;
    if (owns_scratch && sequence->scratch_free)
        error = clEnqueueBarrierWithWaitList(run->queue, 1, &sequence->scratch_free, NULL);
    if (!sequence->count && wants_events) {
        error = clEnqueueMarkerWithWaitList(run->queue, (cl_uint)wait_count, wait_count ? wait_list : NULL,
                                            run->events);
        run->event_count += error == CL_SUCCESS;
    }
    if (error != CL_SUCCESS)
        return report_opencl(error, "enqueueing a barrier or marker");
    for (int i = 0; i < sequence->count; i++) {
        bool needs_event = wants_events || owns_scratch || i + 1 < sequence->count;
        xejit_status status = enqueue(run, &sequence->launches[i], i ? &run->events[i - 1] : wait_list,
                                      i ? 1 : wait_count, needs_event ? &run->events[i] : NULL);
        if (status != XEJIT_SUCCESS)
            return status;
        run->event_count += needs_event;
        if (owns_scratch) {
            if (sequence->scratch_free)
                clReleaseEvent(sequence->scratch_free);
            sequence->scratch_free = clRetainEvent(run->events[i]) == CL_SUCCESS ? run->events[i] : NULL;
        }
    }
    /* The next run may be on another queue, and can wait only for what has been flushed. */
    error = owns_scratch ? clFlush(run->queue) : CL_SUCCESS;
    return error == CL_SUCCESS ? XEJIT_SUCCESS : report_opencl(error, "clFlush");
}

static xejit_status start_run(Run *run, const xejit_memory *memories, size_t memory_count,
                              const cl_event *wait_list, size_t wait_count, bool wants_events)
{
    xejit_op *op = run->op;
    if (!op || !run->queue || (memory_count && !memories) || (wait_count && !wait_list))
        return report(XEJIT_INVALID_ARGUMENT,
                      "the operation, the queue, the memories or the wait list is NULL");
    if (!op->engine->context)
        return report(XEJIT_INVALID_ARGUMENT,
                      "an offline engine's operations cannot run: export their launches");
    xejit_status status = bind_memories(run, memories, memory_count);
    if (status != XEJIT_SUCCESS)
        return status;
    pthread_mutex_lock(&op->lock);
    Sequence *sequence = op->sequences;
    while (sequence && memcmp(sequence->misalignments, run->misalignments, ARG_COUNT) != 0)
        sequence = sequence->next;
    if (!sequence)
        status = add_sequence(op, run->misalignments, &sequence);
    if (status == XEJIT_SUCCESS)
        status = bind_scratch(run, sequence);
    if (status == XEJIT_SUCCESS)
        status = enqueue_all(run, sequence, wait_list, wait_count, wants_events);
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
