/* A work-group's threads, and the payload that the driver and the dispatcher give each. */
#include "sim/exec/operation.h"

#include <stdlib.h>

/* What no instruction has written reads as this: a NaN in f32, bf16 and f16, and a wild address. */
enum { POISON = 0x7FDB };
enum { ARGUMENT_ALIGNMENT = 64, MAX_SCRATCH_BYTES = 2 << 20, SCRATCH_SURFACE_STATE = 0x400 };

static void poison(uint8_t *bytes, size_t count)
{
    static const uint16_t pattern[8] = {POISON, POISON, POISON, POISON, POISON, POISON, POISON, POISON};
    size_t whole = count - count % sizeof pattern;
    for (size_t i = 0; i < whole; i += sizeof pattern)
        memcpy(bytes + i, pattern, sizeof pattern);
    memcpy(bytes + whole, pattern, count - whole);
}

static uint32_t work_items(const SimLaunch *launch)
{
    return launch->local_size[0] * launch->local_size[1] * launch->local_size[2];
}

bool sim_is_fused(const SimKernel *kernel, const SimLaunch *launch)
{
    /* Intel's driver also turns fusion off for dpas when the work-items cannot be paired. */
    uint32_t pairable = work_items(launch) > 1 ? work_items(launch) : launch->groups[0];
    return kernel->gpu->has_fused_eus && !kernel->info.disables_fusion &&
           !(kernel->info.has_dpas && pairable % 2);
}

static uint32_t id_channel_bytes(const SimKernel *kernel)
{
    return round_up(2 * kernel->info.simd_size, kernel->gpu->grf_bytes);
}

/* A one-lane thread has its three ids together in one register. */
static uint32_t id_record_bytes(const SimKernel *kernel)
{
    uint32_t channels = kernel->info.local_id_channels;
    return (kernel->info.simd_size == 1 && channels ? 1 : channels) * id_channel_bytes(kernel);
}

static uint32_t inline_bytes(const SimGroup *group)
{
    uint32_t declared = group->kernel->info.inline_data_bytes, given = group->launch->cross_thread_bytes;
    return declared < given ? declared : given;
}

static uint8_t *id_record(const SimGroup *group, uint32_t thread)
{
    return group->arguments + group->launch->cross_thread_bytes - inline_bytes(group) +
           (size_t)thread * id_record_bytes(group->kernel);
}

static void write_argument_block(const SimGroup *group)
{
    const SimLaunch *launch = group->launch;
    const SimKernelInfo *info = &group->kernel->info;
    poison(group->arguments, group->argument_bytes);
    if (launch->cross_thread_bytes)
        memcpy(group->arguments, launch->cross_thread_data + inline_bytes(group),
               launch->cross_thread_bytes - inline_bytes(group));
    size_t channel_stride = info->simd_size == 1 ? 2 : id_channel_bytes(group->kernel);
    for (uint32_t item = 0; item < group->thread_count * info->simd_size; item++) {
        uint8_t *ids = id_record(group, item / info->simd_size) + item % info->simd_size * 2;
        uint32_t row = item / launch->local_size[0];
        uint32_t id[3] = {item % launch->local_size[0], row % launch->local_size[1],
                          row / launch->local_size[1]};
        for (uint32_t channel = 0; channel < info->local_id_channels && channel < 3; channel++)
            store_bits(ids + channel * channel_stride, 2, id[channel]);
    }
}

static uint32_t entry_offset(const SimKernel *kernel, const SimLaunch *launch)
{
    return launch->hardware_local_ids && kernel->info.local_id_channels
               ? kernel->info.skip_local_id_load_offset
               : 0;
}

static const char *launch_problem(const SimKernel *kernel, const SimLaunch *launch)
{
    const SimKernelInfo *info = &kernel->info;
    if (info->simd_size == 0 || info->simd_size > SIM_MAX_LANES || info->local_id_channels > 3 ||
        info->inline_data_bytes > SIM_MAX_GRF_BYTES || info->scratch_bytes > MAX_SCRATCH_BYTES)
        return "its SIMD size, local ids, inline data or scratch space are beyond the hardware's";
    for (unsigned i = 0; i < 3; i++)
        if (launch->local_size[i] == 0 || launch->local_size[i] > 1024)
            return "a local size is not between 1 and 1024";
    if (work_items(launch) > SIM_MAX_GROUP_THREADS * info->simd_size)
        return "a work-group has more than 128 threads";
    if (launch->slm_bytes > kernel->gpu->slm_bytes)
        return "a work-group asks for more SLM than the GPU has";
    if (sim_instruction_index(kernel, entry_offset(kernel, launch)) == SIM_NO_INSTRUCTION)
        return "no instruction starts at its entry";
    return NULL;
}

static bool allocate(SimGroup *group)
{
    uint32_t scratch_bytes = group->kernel->info.scratch_bytes;
    group->arguments = malloc(group->argument_bytes);
    group->slm = aligned_alloc(64, round_up(group->slm_bytes + 1, 64));
    group->threads = aligned_alloc(alignof(SimThread), group->thread_count * sizeof *group->threads);
    if (!group->threads)
        return false;
    bool allocated = group->arguments && group->slm;
    for (uint32_t i = 0; i < group->thread_count; i++) {
        group->threads[i] = (SimThread){
            .group = group, .index = i, .scratch = scratch_bytes ? calloc(scratch_bytes, 1) : NULL};
        allocated &= group->threads[i].scratch || !scratch_bytes;
    }
    return allocated;
}

uint32_t sim_count_group_threads(const SimKernel *kernel, const SimLaunch *launch, SimReport *report)
{
    const char *problem = launch_problem(kernel, launch);
    if (!problem)
        return (work_items(launch) + kernel->info.simd_size - 1) / kernel->info.simd_size;
    sim_report(report, kernel, NULL, NULL, "illegal launch", "%s", problem);
    return 0;
}

SimGroup *sim_group_create(const SimKernel *kernel, const SimLaunch *launch, SimMode mode, SimReport *report)
{
    uint32_t thread_count = sim_count_group_threads(kernel, launch, report);
    if (!thread_count)
        return NULL;
    SimGroup *group = malloc(sizeof *group);
    if (group) {
        *group = (SimGroup){.kernel = kernel,
                            .launch = launch,
                            .mode = mode,
                            .report = report,
                            .slm_bytes = launch->slm_bytes};
        group->thread_count = thread_count;
        /* Prologues load whole registers, so the last load may overhang the arguments. */
        uint32_t used =
            launch->cross_thread_bytes - inline_bytes(group) + group->thread_count * id_record_bytes(kernel);
        group->argument_bytes = round_up(used, ARGUMENT_ALIGNMENT) + ARGUMENT_ALIGNMENT;
    }
    if (!group || !allocate(group)) {
        sim_group_destroy(group);
        sim_report(report, kernel, NULL, NULL, "out of memory", "no room for a work-group");
        return NULL;
    }
    write_argument_block(group);
    return group;
}

void sim_group_destroy(SimGroup *group)
{
    if (!group)
        return;
    for (uint32_t i = 0; group->threads && i < group->thread_count; i++)
        free(group->threads[i].scratch);
    free(group->threads);
    free(group->slm);
    free(group->arguments);
    free(group);
}

static void write_payload(SimThread *thread)
{
    const SimGroup *group = thread->group;
    const SimKernel *kernel = group->kernel;
    uint32_t grf_bytes = kernel->gpu->grf_bytes, written = grf_bytes;
    uint32_t header[SIM_MAX_GRF_BYTES / 4] = {
        [0] = ARGUMENT_BLOCK_OFFSET, [1] = group->id[0], [2] = thread->index | group->thread_count << 24,
        [5] = SCRATCH_SURFACE_STATE, [6] = group->id[1], [7] = group->id[2]};
    memcpy(thread->registers, header, grf_bytes);
    /* A kernel with one entry has no code to load its ids. */
    if (group->launch->hardware_local_ids || !kernel->info.skip_local_id_load_offset) {
        memcpy(thread->registers + written, id_record(group, thread->index), id_record_bytes(kernel));
        written += id_record_bytes(kernel);
    }
    if (inline_bytes(group))
        memcpy(thread->registers + written, group->launch->cross_thread_data, inline_bytes(group));
    thread->payload_registers = round_up(written + kernel->info.inline_data_bytes, grf_bytes) / grf_bytes;
}

/* Compiled code finds its private memory by the thread's place on the GPU. sr0.0 has that in fields with gaps
 * between them; from Xe2 on only the place within a core, whose number is in msg0.0. */
static void write_place(SimThread *thread, SimHw hw, uint32_t hardware_thread)
{
    static const uint32_t field_bits[] = {
        [SIM_XEHPC] = 0x7F37, [SIM_XE2] = 0x77, [SIM_XE3] = 0x77, [SIM_XEHPG] = 0x3FB7};
    uint32_t value = 0;
    FOR_EACH_LANE(position, field_bits[hw])
    {
        value |= (hardware_thread & 1) << position;
        hardware_thread >>= 1;
    }
    store_bits(thread->registers + SIM_STATE_AT, 4, value);
    store_bits(thread->registers + SIM_SPECIAL_AT, 4, hardware_thread);
}

static void start_thread(SimThread *thread, const uint8_t *poisoned)
{
    const SimGroup *group = thread->group;
    const SimKernel *kernel = group->kernel;
    uint32_t items_left = work_items(group->launch) - thread->index * kernel->info.simd_size;
    uint32_t lanes = items_left < kernel->info.simd_size ? items_left : kernel->info.simd_size;
    if (thread->registers != poisoned)
        memcpy(thread->registers, poisoned, (size_t)kernel->info.grf_count * kernel->gpu->grf_bytes);
    poison(thread->registers + SIM_ACC_AT, SIM_CONTROL_AT - SIM_ACC_AT);
    memset(thread->registers + SIM_CONTROL_AT, 0, SIM_NULL_AT - SIM_CONTROL_AT);
    memset(thread->wide_acc, POISON & 0xFF, sizeof thread->wide_acc);
    write_payload(thread);
    /* A one-lane kernel is explicitly vectorised, and has every lane. */
    thread->dispatch_mask = kernel->info.simd_size == 1 ? UINT32_MAX : first_lanes(lanes);
    thread->active_mask = thread->call_mask = thread->dispatch_mask;
    write_place(thread, kernel->info.hw, group->first_hardware_thread + thread->index);
    store_bits(thread->registers + SIM_STATE_AT + 8, 4, thread->dispatch_mask);
    store_bits(thread->registers + SIM_STATE_AT + 12, 4, thread->dispatch_mask);
    thread->next = sim_instruction_index(kernel, entry_offset(kernel, group->launch));
    thread->ended = false;
    thread->barriers_pending = thread->barriers_signalled = thread->call_depth = 0;
    thread->back_edges = thread->last_state = 0;
}

void sim_group_start(SimGroup *group, uint64_t number)
{
    sim_group_start_some(group, number, group->thread_count);
}

void sim_group_start_some(SimGroup *group, uint64_t number, uint32_t threads)
{
    for (unsigned i = 0; i < 3; i++) {
        uint32_t extent = group->launch->groups[i] ? group->launch->groups[i] : 1;
        group->id[i] = (uint32_t)(number % extent);
        number /= extent;
    }
    group->barriers_completed = 0;
    group->back_edges = 0;
    memset(group->barriers, 0, sizeof group->barriers);
    poison(group->slm, group->slm_bytes);
    /* Thread 0 lends its poisoned registers to the others before it gets its own payload. */
    uint8_t *poisoned = group->threads[0].registers;
    poison(poisoned, (size_t)group->kernel->info.grf_count * group->kernel->gpu->grf_bytes);
    for (uint32_t i = threads; i-- > 0;)
        start_thread(&group->threads[i], poisoned);
}
