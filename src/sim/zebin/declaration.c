/* Checks what .ze_info says of one kernel, so that a launch can trust it. */
#include "sim/zebin/zebin.h"

#include <string.h>

enum { MAX_SCRATCH_BYTES = 1 << 21, MAX_PRIVATE_BYTES = 1 << 24, MAX_BARRIERS = 32, ENTRY_ALIGNMENT = 64 };

#define REFUSE(format, ...) zebin_refuse(log, "kernel %.80s: " format, kernel->info.name, __VA_ARGS__)

static uint32_t larger(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static bool has_grf_count(const SimProduct *gpu, int32_t count)
{
    if (gpu->hw == SIM_XE3)
        return count >= 32 && count <= 256 && count % 32 == 0 && count != 224;
    return count == 128 || count == 256;
}

static bool declare_environment(const SimProduct *gpu, ZebinKernel *kernel, ZebinLog *log)
{
    const ZeEnvironment *env = &kernel->declared->execution_env;
    int32_t simd = env->simd_size, skip = env->offset_to_skip_per_thread_data_load;
    if (simd != 1 && simd != 8 && simd != 16 && simd != 32)
        return REFUSE("simd_size is %d; expected 1, 8, 16 or 32", simd);
    if (!has_grf_count(gpu, env->grf_count))
        return REFUSE("%s has no mode with a grf_count of %d", gpu->key, env->grf_count);
    if (skip < 0 || (size_t)skip >= kernel->info.code_bytes)
        return REFUSE("offset_to_skip_per_thread_data_load is %d, outside the code", skip);
    if (env->inline_data_payload_size != 0 && env->inline_data_payload_size != 32)
        return REFUSE("inline_data_payload_size is %d; expected 0 or 32", env->inline_data_payload_size);
    if (env->barrier_count < 0 || env->barrier_count > MAX_BARRIERS)
        return REFUSE("barrier_count is %d; the limit is %d", env->barrier_count, MAX_BARRIERS);
    if (env->slm_size < 0)
        return REFUSE("slm_size is %d", env->slm_size);
    kernel->info.hw = gpu->hw;
    kernel->info.simd_size = (uint32_t)simd;
    kernel->info.grf_count = (uint32_t)env->grf_count;
    kernel->info.barrier_count = (uint32_t)env->barrier_count;
    kernel->info.inline_data_bytes = (uint32_t)env->inline_data_payload_size;
    /* Hardware drops the low bits of a kernel's start. nGEN counts on that, and pads with nops. */
    kernel->info.skip_local_id_load_offset = (uint32_t)skip / ENTRY_ALIGNMENT * ENTRY_ALIGNMENT;
    kernel->info.has_dpas = env->has_dpas;
    kernel->info.has_global_atomics = env->has_global_atomics;
    kernel->info.disables_fusion = env->require_disable_eufusion;
    if (env->work_group_walk_order_dimensions[0] != 0 || env->work_group_walk_order_dimensions[1] > 1)
        kernel->unsupported = "a walk order other than x, y, z";
    return true;
}

static bool declare_local_ids(const SimProduct *gpu, ZebinKernel *kernel, ZebinLog *log)
{
    const ZeThreadArgument *all = kernel->declared->per_thread_payload_arguments.items;
    for (size_t i = 0; i < kernel->declared->per_thread_payload_arguments.count; i++) {
        if (!all[i].arg_type)
            return REFUSE("per-thread argument %zu has no arg_type", i);
        bool packed = all[i].arg_type == ZE_PACKED_LOCAL_IDS;
        uint32_t channel_bytes = packed ? 2 : larger(2 * kernel->info.simd_size, gpu->grf_bytes);
        uint32_t channels = (uint32_t)all[i].size / channel_bytes;
        if (all[i].offset != 0)
            return REFUSE("local_id is at offset %d; expected 0", all[i].offset);
        if (channels < 1 || channels > 3)
            return REFUSE("local_id has size %d; expected 1 to 3 channels of %u bytes", all[i].size,
                          channel_bytes);
        kernel->info.local_id_channels = channels;
        if (packed)
            kernel->info.simd_size = 1;
    }
    return true;
}

static bool declare_thread_buffers(ZebinKernel *kernel, ZebinLog *log)
{
    const ZeThreadBuffer *all = kernel->declared->per_thread_memory_buffers.items;
    for (size_t i = 0; i < kernel->declared->per_thread_memory_buffers.count; i++) {
        bool scratch = all[i].type == ZE_BUFFER_SCRATCH;
        int64_t bytes = (int64_t)all[i].size * (all[i].is_simt_thread ? kernel->info.simd_size : 1);
        if (bytes <= 0 || bytes > (scratch ? MAX_SCRATCH_BYTES : MAX_PRIVATE_BYTES))
            return REFUSE("per-thread memory of %lld bytes is out of range", (long long)bytes);
        if (scratch && all[i].slot == 1)
            kernel->unsupported = "a second scratch slot";
        else if (scratch && all[i].slot == 0 && !kernel->info.scratch_bytes)
            kernel->info.scratch_bytes = (uint32_t)bytes;
        else if (all[i].type == ZE_BUFFER_GLOBAL && all[i].usage == ZE_USAGE_PRIVATE)
            kernel->private_bytes = (uint32_t)bytes;
        else
            return REFUSE("per-thread buffer %zu has an invalid type, usage or slot", i);
    }
    return true;
}

static bool is_explicit(const ZePayloadArgument *argument)
{
    return argument->arg_type >= ZE_BY_VALUE && argument->arg_type <= ZE_BUFFER_SIZE;
}

static bool count_arguments(Zebin *zebin, ZebinKernel *kernel, const ZeKernelArgInfo *arg_info, ZebinLog *log)
{
    const ZePayloadArgument *payload = kernel->declared->payload_arguments.items;
    const ZeArgInfo *infos = arg_info ? arg_info->args_info.items : NULL;
    size_t payload_count = kernel->declared->payload_arguments.count;
    size_t info_count = arg_info ? arg_info->args_info.count : 0;
    for (size_t i = 0; i < payload_count + info_count; i++) {
        if (i < payload_count && !is_explicit(&payload[i]))
            continue;
        int32_t index = i < payload_count ? payload[i].arg_index : infos[i - payload_count].index;
        if (index < 0 || index >= ZEBIN_MAX_ARGUMENTS)
            return REFUSE("an argument's index is missing, or not below %d", ZEBIN_MAX_ARGUMENTS);
        kernel->argument_count = larger(kernel->argument_count, (uint32_t)index + 1);
    }
    kernel->arguments = zebin_allocate(&zebin->pool, kernel->argument_count * sizeof *kernel->arguments, log);
    for (size_t i = 0; kernel->arguments && i < info_count; i++)
        kernel->arguments[infos[i].index].info = &infos[i];
    return kernel->arguments;
}

static bool declare_explicit(ZebinKernel *kernel, const ZePayloadArgument *declared, ZebinLog *log)
{
    ZebinArgument *argument = &kernel->arguments[declared->arg_index];
    ZebinArgumentKind kind = declared->arg_type == ZE_BY_VALUE ? ZEBIN_ARG_VALUE
                             : declared->addrmode == ZE_SLM    ? ZEBIN_ARG_LOCAL
                                                               : ZEBIN_ARG_POINTER;
    int32_t alignment = declared->slm_alignment;
    if (declared->arg_type == ZE_BY_POINTER && !declared->addrmode)
        return REFUSE("argument %d has no addrmode", declared->arg_index);
    if (argument->kind != ZEBIN_ARG_UNUSED && argument->kind != kind)
        return REFUSE("argument %d is declared as two kinds", declared->arg_index);
    if (kind == ZEBIN_ARG_LOCAL && (alignment <= 0 || alignment & (alignment - 1)))
        return REFUSE("argument %d has an slm_alignment that is no power of two", declared->arg_index);
    if (kind == ZEBIN_ARG_VALUE) {
        if (argument->kind == kind && declared->source_offset < 0)
            return REFUSE("a further span of argument %d has no source_offset", declared->arg_index);
        uint32_t from = declared->source_offset < 0 ? 0 : (uint32_t)declared->source_offset;
        argument->value_bytes = larger(argument->value_bytes, from + (uint32_t)declared->size);
    }
    if (declared->addrspace == ZE_SPACE_IMAGE || declared->addrspace == ZE_SPACE_SAMPLER)
        kernel->unsupported = "images and samplers";
    kernel->info.has_slm_arguments |= kind == ZEBIN_ARG_LOCAL;
    argument->kind = kind;
    return true;
}

static bool has_valid_size(const ZePayloadArgument *declared)
{
    int32_t size = declared->size;
    switch (declared->arg_type) {
    case ZE_LOCAL_SIZE:
    case ZE_ENQUEUED_LOCAL_SIZE:
    case ZE_GROUP_COUNT:
    case ZE_GLOBAL_SIZE:
    case ZE_GLOBAL_ID_OFFSET: return size == 4 || size == 8 || size == 12;
    case ZE_BUFFER_OFFSET:
    case ZE_WORK_DIMENSIONS: return size == 4;
    case ZE_BY_VALUE: return size >= 0 && declared->offset >= 0;
    default: return size == 0 || size == 4 || size == 8;
    }
}

static bool declare_surface(ZebinKernel *kernel, int32_t index, ZebinLog *log)
{
    if (index < 0 || index >= ZEBIN_MAX_SURFACES)
        return REFUSE("bti_value is %d; expected less than %d", index, ZEBIN_MAX_SURFACES);
    kernel->surface_count = larger(kernel->surface_count, (uint32_t)index + 1);
    return true;
}

static bool declare_payload(ZebinKernel *kernel, const ZePayloadArgument *declared, bool has_ir,
                            ZebinLog *log)
{
    if (!declared->arg_type)
        return REFUSE("the payload argument at offset %d has no arg_type", declared->offset);
    const char *type = zeinfo_arg_type_name(declared->arg_type);
    if (!has_valid_size(declared))
        return REFUSE("%s cannot have size %d at offset %d", type, declared->size, declared->offset);
    int64_t end = declared->offset < 0 ? 0 : (int64_t)declared->offset + declared->size;
    if (end > ZEBIN_MAX_CROSS_THREAD_BYTES)
        return REFUSE("%s ends at byte %lld; the limit is %d", type, (long long)end,
                      ZEBIN_MAX_CROSS_THREAD_BYTES);
    kernel->cross_thread_bytes = larger(kernel->cross_thread_bytes, ((uint32_t)end + 31) / 32 * 32);
    if (declared->addrmode == ZE_BINDLESS && !has_ir)
        return REFUSE("%s is bindless, which the driver takes only from a binary with IR", type);
    if (declared->addrmode == ZE_BINDLESS)
        kernel->unsupported = "bindless addressing (compile with -cl-intel-greater-than-4GB-buffer-required)";
    if (declared->arg_type >= ZE_FIRST_UNSUPPORTED)
        kernel->unsupported = type;
    if (declared->bti_value >= 0 && !declare_surface(kernel, declared->bti_value, log))
        return false;
    return !is_explicit(declared) || declare_explicit(kernel, declared, log);
}

static bool declare_bindings(ZebinKernel *kernel, ZebinLog *log)
{
    const ZeBinding *all = kernel->declared->binding_table_indices.items;
    for (size_t i = 0; i < kernel->declared->binding_table_indices.count; i++) {
        uint32_t index = (uint32_t)all[i].arg_index;
        if (index >= kernel->argument_count || kernel->arguments[index].kind != ZEBIN_ARG_POINTER)
            return REFUSE("the binding table names argument %d, which is no pointer", all[i].arg_index);
        if (!declare_surface(kernel, all[i].bti_value, log))
            return false;
    }
    return true;
}

bool zebin_declare_kernel(Zebin *zebin, ZebinKernel *kernel, const ZeKernelArgInfo *arg_info, bool has_ir,
                          ZebinLog *log)
{
    kernel->info.name = kernel->declared->name;
    if (!declare_environment(zebin->gpu, kernel, log) || !declare_local_ids(zebin->gpu, kernel, log) ||
        !declare_thread_buffers(kernel, log) || !count_arguments(zebin, kernel, arg_info, log))
        return false;
    const ZePayloadArgument *payload = kernel->declared->payload_arguments.items;
    for (size_t i = 0; i < kernel->declared->payload_arguments.count; i++)
        if (!declare_payload(kernel, &payload[i], has_ir, log))
            return false;
    return declare_bindings(kernel, log);
}
