/* clEnqueueNDRangeKernel: checks the range, fixes the arguments, and hands the launch to the core. */
#include "sim/icd/objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGE_BYTES = 4096,
    DEFAULT_GROUP_SIZE = 256,
    PROGRAM_ALLOCATIONS = 3 /* constants, globals, private */
};

typedef struct Launch {
    Payload payload;
    cl_program program;
    const ZebinKernel *code;
    cl_mem *held; /* the memory that the launch may reach */
    size_t held_count;
    SimAllocation *allocations, private_memory;
} Launch;

static void discard_launch(void *work)
{
    Launch *launch = work;
    for (size_t i = 0; i < launch->held_count; i++)
        object_release(launch->held[i]);
    if (launch->private_memory.address)
        sim_l3_forget(launch->program->object.context->l3, launch->private_memory);
    release_memory((uint8_t *)launch->private_memory.address, launch->private_memory.bytes);
    launch->program->kernel_objects--;
    object_release(launch->program);
    free(launch->held);
    free(launch->allocations);
    free(launch);
}

static void list_launch(const SimKernelInfo *info, const SimLaunch *launch, double nanoseconds)
{
    const uint32_t *groups = launch->groups, *local = launch->local_size;
    printf("launch,%s,groups=%ux%ux%u,local=%ux%ux%u,simd=%u,regs=%u,slm=%u,modelled_ns=%.0f\n", info->name,
           groups[0], groups[1], groups[2], local[0], local[1], local[2], info->simd_size, info->grf_count,
           launch->slm_bytes, nanoseconds);
}

/* Timing comes first, so that it sees the memory that execution will see. */
static cl_int run_launch(void *work, cl_command_queue queue, double *nanoseconds)
{
    Launch *launch = work;
    SimLaunch *core_launch = &launch->payload.launch;
    core_launch->strict = queue->options.strict;
    core_launch->loop_limit = queue->options.loop_limit;
    core_launch->audit = queue->options.audit;
    core_launch->check_every_group = queue->options.check_every_group;
    core_launch->shuffle_seed = queue->options.shuffle_seed;
    SimKernel *core = launch->program->cores[launch->code - launch->program->zebin.kernels];
    SimReport report = {""};
    bool ok = true;
    sim_kernel_hold(core);
    if (queue->flags & CL_QUEUE_PROFILING_ENABLE)
        ok = sim_time(core, core_launch, queue->object.context->l3, nanoseconds, &report);
    if (ok && queue->options.lists_launches)
        list_launch(&launch->code->info, core_launch, *nanoseconds);
    if (ok && !queue->options.timing_only)
        ok = sim_execute(core, core_launch, &report);
    sim_kernel_release(core);
    return ok ? CL_SUCCESS : complain(CL_OUT_OF_RESOURCES, "%s", report.text);
}

static bool hold_memory(Launch *launch, cl_kernel kernel)
{
    cl_context context = kernel->object.context;
    pthread_mutex_lock(&context->lock);
    cl_mem indirect = kernel->reaches_all_usm ? context->usm : NULL;
    size_t capacity = kernel->code->argument_count + PROGRAM_ALLOCATIONS;
    for (cl_mem allocation = indirect; allocation; allocation = allocation->next_usm)
        capacity++;
    launch->held = calloc(capacity, sizeof(cl_mem));
    launch->allocations = calloc(capacity, sizeof *launch->allocations);
    bool ok = launch->held && launch->allocations;
    for (cl_mem allocation = indirect; ok && allocation; allocation = allocation->next_usm)
        launch->held[launch->held_count++] = object_retain(allocation);
    pthread_mutex_unlock(&context->lock);
    for (uint32_t i = 0; ok && i < kernel->code->argument_count; i++)
        if (kernel->states[i].memory)
            launch->held[launch->held_count++] = object_retain(kernel->states[i].memory);
    return ok;
}

static int compare_addresses(const void *left, const void *right)
{
    const SimAllocation *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

/* Sorted, with those that overlap merged: a sub-buffer and its parent, or one buffer passed twice. */
static size_t list_allocations(Launch *launch, bool whole_pages)
{
    SimAllocation *all = launch->allocations;
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < launch->held_count; i++)
        all[count++] = (SimAllocation){(uintptr_t)launch->held[i]->data, launch->held[i]->bytes};
    for (size_t i = 0; whole_pages && i < count; i++)
        all[i].bytes += -(all[i].address + all[i].bytes) % PAGE_BYTES;
    all[count++] = launch->program->zebin.constants;
    all[count++] = launch->program->zebin.globals;
    all[count++] = launch->private_memory;
    qsort(all, count, sizeof *all, compare_addresses);
    for (size_t i = 0; i < count; i++) {
        SimAllocation *last = kept ? &all[kept - 1] : NULL;
        uint64_t end = all[i].address + all[i].bytes;
        if (last && all[i].address < last->address + last->bytes)
            last->bytes = end > last->address + last->bytes ? end - last->address : last->bytes;
        else if (all[i].bytes)
            all[kept++] = all[i];
    }
    return kept;
}

static Launch *create_launch(cl_kernel kernel, const PayloadRange *range, bool whole_pages)
{
    Launch *launch = calloc(1, sizeof *launch);
    if (!launch)
        return NULL;
    launch->program = object_retain(kernel->program);
    launch->program->kernel_objects++;
    launch->code = kernel->code;
    size_t private_bytes = (size_t)kernel->code->private_bytes * PAYLOAD_HARDWARE_THREADS;
    if (private_bytes)
        launch->private_memory = (SimAllocation){(uintptr_t)reserve_memory(private_bytes), private_bytes};
    if ((private_bytes && !launch->private_memory.address) || !hold_memory(launch, kernel)) {
        discard_launch(launch);
        return NULL;
    }
    payload_build(&launch->payload, &kernel->program->zebin, kernel->code, kernel->arguments, range,
                  launch->private_memory);
    launch->payload.launch.allocations = launch->allocations;
    launch->payload.launch.allocation_count = list_allocations(launch, whole_pages);
    return launch;
}

static size_t largest_divisor(size_t number, size_t limit)
{
    while (number % limit)
        limit--;
    return limit;
}

static cl_int shape_range(PayloadRange *range, cl_kernel kernel, const size_t *offset,
                          const size_t *global_size, const size_t *local_size)
{
    const char *name = kernel->code->info.name;
    const int32_t *required = kernel->code->declared->execution_env.required_work_group_size;
    size_t limit = payload_max_group_size(kernel->program->zebin.gpu, kernel->code), total = 1;
    size_t preferred = limit < DEFAULT_GROUP_SIZE ? limit : DEFAULT_GROUP_SIZE;
    for (cl_uint i = 0; i < 3; i++) {
        bool given = i < range->dimensions;
        size_t global = given ? global_size[i] : 1, start = given && offset ? offset[i] : 0;
        size_t local = !given        ? 1
                       : local_size  ? local_size[i]
                       : required[0] ? (size_t)required[i]
                                     : largest_divisor(global, preferred / total);
        if (global > UINT32_MAX)
            return CL_INVALID_GLOBAL_WORK_SIZE;
        if (start > UINT32_MAX - global)
            return CL_INVALID_GLOBAL_OFFSET;
        if (required[0] && local != (size_t)required[i])
            return complain(CL_INVALID_WORK_GROUP_SIZE, "kernel %s requires a local size of %d x %d x %d",
                            name, required[0], required[1], required[2]);
        if (!local || global % local)
            return complain(CL_INVALID_WORK_GROUP_SIZE,
                            "kernel %s: local size %zu does not divide global size %zu in dimension %u", name,
                            local, global, i);
        if (local > limit / total)
            return complain(CL_INVALID_WORK_GROUP_SIZE, "kernel %s takes at most %zu work-items in a group",
                            name, limit);
        total *= local;
        range->offset[i] = (uint32_t)start;
        range->local_size[i] = (uint32_t)local;
        range->groups[i] = (uint32_t)(global / local);
    }
    return CL_SUCCESS;
}

static cl_int check_arguments(cl_kernel kernel)
{
    const ZebinKernel *code = kernel->code;
    for (uint32_t i = 0; i < code->argument_count; i++)
        if (!kernel->states[i].is_set && code->arguments[i].kind != ZEBIN_ARG_UNUSED)
            return complain(CL_INVALID_KERNEL_ARGS, "kernel %s: argument %u is not set", code->info.name, i);
    unsigned long long slm_bytes = payload_slm_bytes(code, kernel->arguments);
    uint32_t limit = kernel->program->zebin.gpu->slm_bytes;
    if (slm_bytes > limit)
        return complain(CL_OUT_OF_RESOURCES, "kernel %s needs %llu bytes of local memory; the limit is %u",
                        code->info.name, slm_bytes, limit);
    return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events, const cl_event *wait_list,
                              cl_event *event)
{
    if (!object_is(queue, KIND_QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    if (kernel->object.context != queue->object.context)
        return CL_INVALID_CONTEXT;
    if (work_dim < 1 || work_dim > 3)
        return CL_INVALID_WORK_DIMENSION;
    Submission submission = {queue, CL_COMMAND_NDRANGE_KERNEL, CL_FALSE, num_events, wait_list, event};
    for (cl_uint i = 0; i < work_dim; i++)
        if (!global_work_size || !global_work_size[i])
            return submit(submission, (Task){0});
    PayloadRange range = {.dimensions = work_dim};
    cl_int status = check_arguments(kernel);
    if (status == CL_SUCCESS)
        status = shape_range(&range, kernel, global_work_offset, global_work_size, local_work_size);
    if (status != CL_SUCCESS)
        return status;
    Launch *launch = create_launch(kernel, &range, queue->options.whole_pages);
    return launch ? submit(submission, (Task){run_launch, discard_launch, launch}) : CL_OUT_OF_HOST_MEMORY;
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint num_events, const cl_event *wait_list,
                     cl_event *event)
{
    size_t one = 1;
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, num_events, wait_list, event);
}
