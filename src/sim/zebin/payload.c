#include "sim/zebin/payload.h"

#include <string.h>

enum { MAX_GROUP_SIZE = 1024, MAX_GROUP_THREADS = 64, SLM_GRANULE = 1024, SLM_ADJUSTED_BY_DRIVER = 1 };

typedef struct Builder {
    Payload *payload;
    const Zebin *zebin;
    const ZebinKernel *kernel;
    const PayloadArgument *arguments;
    const PayloadRange *range;
    SimAllocation private_memory;
} Builder;

static uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static uint64_t slm_alignment(const ZebinKernel *kernel, uint32_t index)
{
    const ZePayloadArgument *declared = kernel->declared->payload_arguments.items;
    for (size_t i = 0; i < kernel->declared->payload_arguments.count; i++)
        if (declared[i].arg_type == ZE_BY_POINTER && (uint32_t)declared[i].arg_index == index)
            return (uint64_t)declared[i].slm_alignment;
    return 1;
}

/* Where local argument `index` starts, after the earlier ones. One past the last gives their total. */
static uint64_t dynamic_slm_offset(const ZebinKernel *kernel, const PayloadArgument *arguments,
                                   uint32_t index)
{
    uint64_t offset = 0;
    for (uint32_t i = 0; i <= index && i < kernel->argument_count; i++)
        if (kernel->arguments[i].kind == ZEBIN_ARG_LOCAL)
            offset = round_up(offset, slm_alignment(kernel, i)) + (i < index ? arguments[i].bytes : 0);
    return offset;
}

uint64_t payload_slm_bytes(const ZebinKernel *kernel, const PayloadArgument *arguments)
{
    return (uint64_t)kernel->declared->execution_env.slm_size +
           round_up(dynamic_slm_offset(kernel, arguments, kernel->argument_count), SLM_GRANULE);
}

uint32_t payload_max_group_size(const SimProduct *gpu, const ZebinKernel *kernel)
{
    uint32_t threads = gpu->eus_per_core * (1024 / kernel->info.grf_count);
    uint32_t size = (threads < MAX_GROUP_THREADS ? threads : MAX_GROUP_THREADS) * kernel->info.simd_size;
    return size < MAX_GROUP_SIZE ? size : MAX_GROUP_SIZE;
}

static void put(const Builder *builder, const ZePayloadArgument *declared, const void *value, size_t bytes)
{
    if (declared->offset >= 0)
        memcpy(builder->payload->cross_thread_data + declared->offset, value,
               bytes < (size_t)declared->size ? bytes : (size_t)declared->size);
}

static void put_integer(const Builder *builder, const ZePayloadArgument *declared, uint64_t value)
{
    put(builder, declared, &value, sizeof value);
}

/* A surface's size is a whole number of dwords. */
static void bind(const Builder *builder, int32_t index, uint64_t address, SimAllocation allocation)
{
    if (index >= 0 && address)
        builder->payload->surfaces[index] =
            (SimAllocation){address, round_up(allocation.address + allocation.bytes - address, 4)};
}

static void put_allocation(const Builder *builder, const ZePayloadArgument *declared,
                           SimAllocation allocation)
{
    put_integer(builder, declared, allocation.address);
    bind(builder, declared->bti_value, allocation.address, allocation);
}

static void put_explicit(const Builder *builder, const ZePayloadArgument *declared)
{
    const PayloadArgument *argument = &builder->arguments[declared->arg_index];
    const ZeEnvironment *env = &builder->kernel->declared->execution_env;
    if (declared->arg_type == ZE_BY_VALUE) {
        size_t from = declared->source_offset < 0 ? 0 : (size_t)declared->source_offset;
        if (from < argument->bytes)
            put(builder, declared, (const char *)argument->value + from, argument->bytes - from);
    } else if (declared->arg_type == ZE_BUFFER_SIZE) {
        put_integer(builder, declared,
                    argument->allocation.address + argument->allocation.bytes - argument->address);
    } else if (declared->addrmode == ZE_SLM) {
        put_integer(builder, declared,
                    dynamic_slm_offset(builder->kernel, builder->arguments, (uint32_t)declared->arg_index) +
                        (env->slm_alloc_mode == SLM_ADJUSTED_BY_DRIVER ? (uint64_t)env->slm_size : 0));
    } else if (declared->addrmode != ZE_STATEFUL) {
        put_integer(builder, declared, argument->address);
    }
}

static void put_argument(const Builder *builder, const ZePayloadArgument *declared)
{
    const PayloadRange *range = builder->range;
    uint32_t global_size[3];
    switch (declared->arg_type) {
    case ZE_BY_VALUE:
    case ZE_BY_POINTER:
    case ZE_BUFFER_ADDRESS:
    case ZE_BUFFER_SIZE: put_explicit(builder, declared); break;
    case ZE_LOCAL_SIZE:
    case ZE_ENQUEUED_LOCAL_SIZE: put(builder, declared, range->local_size, sizeof range->local_size); break;
    case ZE_GROUP_COUNT: put(builder, declared, range->groups, sizeof range->groups); break;
    case ZE_GLOBAL_ID_OFFSET: put(builder, declared, range->offset, sizeof range->offset); break;
    case ZE_GLOBAL_SIZE:
        for (int i = 0; i < 3; i++)
            global_size[i] = range->groups[i] * range->local_size[i];
        put(builder, declared, global_size, sizeof global_size);
        break;
    case ZE_WORK_DIMENSIONS: put_integer(builder, declared, range->dimensions); break;
    case ZE_PRIVATE_BASE: put_allocation(builder, declared, builder->private_memory); break;
    case ZE_CONST_BASE: put_allocation(builder, declared, builder->zebin->constants); break;
    case ZE_GLOBAL_BASE: put_allocation(builder, declared, builder->zebin->globals); break;
    default: break; /* buffer_offset stays 0, since a surface starts at its pointer */
    }
}

/* Hardware makes the ids where every dimension but the slowest is a power of two. The driver may also
 * reorder the dimensions to reach that case; here such a launch takes the software entry. */
static bool hardware_makes_local_ids(const SimKernelInfo *info, const uint32_t local_size[3])
{
    if (info->simd_size == 1)
        return false;
    for (uint32_t i = 0; i < 3 && info->local_id_channels; i++) {
        uint32_t size = local_size[i];
        if ((i >= info->local_id_channels && size > 1) || (i < 2 && size & (size - 1)))
            return false;
    }
    return true;
}

void payload_build(Payload *payload, const Zebin *zebin, const ZebinKernel *kernel,
                   const PayloadArgument *arguments, const PayloadRange *range, SimAllocation private_memory)
{
    Builder builder = {payload, zebin, kernel, arguments, range, private_memory};
    memset(payload->cross_thread_data, 0, sizeof payload->cross_thread_data);
    memset(payload->surfaces, 0, kernel->surface_count * sizeof *payload->surfaces);
    const ZePayloadArgument *declared = kernel->declared->payload_arguments.items;
    for (size_t i = 0; i < kernel->declared->payload_arguments.count; i++)
        put_argument(&builder, &declared[i]);
    const ZeBinding *bindings = kernel->declared->binding_table_indices.items;
    for (size_t i = 0; i < kernel->declared->binding_table_indices.count; i++) {
        const PayloadArgument *argument = &arguments[bindings[i].arg_index];
        bind(&builder, bindings[i].bti_value, argument->address, argument->allocation);
    }
    payload->launch = (SimLaunch){
        .slm_bytes = (uint32_t)payload_slm_bytes(kernel, arguments),
        .cross_thread_data = payload->cross_thread_data,
        .cross_thread_bytes = kernel->cross_thread_bytes,
        .hardware_local_ids = hardware_makes_local_ids(&kernel->info, range->local_size),
        .surfaces = payload->surfaces,
        .surface_count = kernel->surface_count,
    };
    memcpy(payload->launch.groups, range->groups, sizeof range->groups);
    memcpy(payload->launch.local_size, range->local_size, sizeof range->local_size);
}
