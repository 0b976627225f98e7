/* Device queries, with the answers that Intel's driver gives for the GPU that is simulated. */
#include "sim/icd/allocation.h"

#include <stdio.h>
#include <string.h>

#ifndef CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT
#define CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT 0x4231
#define CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT 0x4232
#define CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT 0x4233
#endif

/* Capabilities of cl_ext_float_atomics, each for global and local memory. */
enum { ATOMIC_LOAD_STORE = 0x10001, ATOMIC_ADD = 0x20002, ATOMIC_MIN_MAX = 0x40004 };

#define IEEE_FLOAT                                                                                      \
    (CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | \
     CL_FP_FMA)
#define USM_ACCESS (CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL)
#define ALL_ATOMICS                                                                                     \
    (CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_ORDER_SEQ_CST | \
     CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP | CL_DEVICE_ATOMIC_SCOPE_DEVICE)

/* clang-format off */
#define U32(name, value) {CL_DEVICE_##name, 4, value}
#define U64(name, value) {CL_DEVICE_##name, 8, value}
#define EMPTY(name) {CL_DEVICE_##name, 0, 0}
#define NO_TEXT(name) {CL_DEVICE_##name, 1, 0}

/* Answers that are the same for every GPU. */
static const struct {
    cl_device_info name;
    size_t bytes;
    cl_ulong value;
} fixed_answers[] = {
    U64(TYPE, CL_DEVICE_TYPE_GPU), U32(VENDOR_ID, 0x8086), U32(AVAILABLE, CL_TRUE), U32(REFERENCE_COUNT, 1),
    U32(NUMERIC_VERSION, CL_MAKE_VERSION(3, 0, 0)), U32(ADDRESS_BITS, 64), U32(ENDIAN_LITTLE, CL_TRUE),
    U32(MAX_WORK_ITEM_DIMENSIONS, 3), U64(MAX_WORK_GROUP_SIZE, 1024), U32(MAX_NUM_SUB_GROUPS, 64),
    U64(PREFERRED_WORK_GROUP_SIZE_MULTIPLE, 64), U64(MAX_PARAMETER_SIZE, 2048),
    U32(PREFERRED_VECTOR_WIDTH_CHAR, 16), U32(NATIVE_VECTOR_WIDTH_CHAR, 16),
    U32(PREFERRED_VECTOR_WIDTH_SHORT, 8), U32(NATIVE_VECTOR_WIDTH_SHORT, 8),
    U32(PREFERRED_VECTOR_WIDTH_INT, 4), U32(NATIVE_VECTOR_WIDTH_INT, 4),
    U32(PREFERRED_VECTOR_WIDTH_LONG, 1), U32(NATIVE_VECTOR_WIDTH_LONG, 1),
    U32(PREFERRED_VECTOR_WIDTH_HALF, 8), U32(NATIVE_VECTOR_WIDTH_HALF, 8),
    U32(PREFERRED_VECTOR_WIDTH_FLOAT, 1), U32(NATIVE_VECTOR_WIDTH_FLOAT, 1),
    U64(HALF_FP_CONFIG, IEEE_FLOAT), U64(SINGLE_FP_CONFIG, IEEE_FLOAT | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
    U32(MEM_BASE_ADDR_ALIGN, BUFFER_ALIGNMENT * 8), U32(MIN_DATA_TYPE_ALIGN_SIZE, BUFFER_ALIGNMENT),
    U32(GLOBAL_MEM_CACHE_TYPE, CL_READ_WRITE_CACHE), U32(GLOBAL_MEM_CACHELINE_SIZE, 64),
    U32(LOCAL_MEM_TYPE, CL_LOCAL), U32(MAX_CONSTANT_ARGS, 8), U64(MAX_CONSTANT_BUFFER_SIZE, 1u << 31),
    U64(MAX_GLOBAL_VARIABLE_SIZE, 1 << 16), U64(GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, 1 << 28),
    U32(ERROR_CORRECTION_SUPPORT, CL_FALSE), U64(PROFILING_TIMER_RESOLUTION, 1),
    U64(EXECUTION_CAPABILITIES, CL_EXEC_KERNEL), U32(PREFERRED_INTEROP_USER_SYNC, CL_TRUE),
    U64(QUEUE_ON_HOST_PROPERTIES, CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
    U64(ATOMIC_MEMORY_CAPABILITIES, ALL_ATOMICS), U64(ATOMIC_FENCE_CAPABILITIES, ALL_ATOMICS),
    U32(PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, 64), U32(PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, 64),
    U32(PREFERRED_LOCAL_ATOMIC_ALIGNMENT, 64),
    U64(SINGLE_FP_ATOMIC_CAPABILITIES_EXT, ATOMIC_LOAD_STORE | ATOMIC_ADD | ATOMIC_MIN_MAX),
    U64(HALF_FP_ATOMIC_CAPABILITIES_EXT, ATOMIC_LOAD_STORE | ATOMIC_MIN_MAX),
    U32(WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, CL_TRUE), U32(GENERIC_ADDRESS_SPACE_SUPPORT, CL_TRUE),
    U64(FEATURE_CAPABILITIES_INTEL, CL_DEVICE_FEATURE_FLAG_DP4A_INTEL | CL_DEVICE_FEATURE_FLAG_DPAS_INTEL),
    U64(HOST_MEM_CAPABILITIES_INTEL, USM_ACCESS), U64(DEVICE_MEM_CAPABILITIES_INTEL, USM_ACCESS),
    U64(SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, USM_ACCESS),

    /* What the simulator lacks. */
    U64(CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, 0), U64(SHARED_SYSTEM_MEM_CAPABILITIES_INTEL, 0),
    U64(SVM_CAPABILITIES, 0), U32(LINKER_AVAILABLE, CL_FALSE), U64(PRINTF_BUFFER_SIZE, 0),
    U32(NON_UNIFORM_WORK_GROUP_SUPPORT, CL_FALSE), U32(SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, CL_FALSE),
    U32(IMAGE_SUPPORT, CL_FALSE), U32(MAX_READ_IMAGE_ARGS, 0), U32(MAX_WRITE_IMAGE_ARGS, 0),
    U32(MAX_READ_WRITE_IMAGE_ARGS, 0), U32(MAX_SAMPLERS, 0), U64(IMAGE2D_MAX_WIDTH, 0),
    U64(IMAGE2D_MAX_HEIGHT, 0), U64(IMAGE3D_MAX_WIDTH, 0), U64(IMAGE3D_MAX_HEIGHT, 0), U64(IMAGE3D_MAX_DEPTH, 0),
    U64(IMAGE_MAX_BUFFER_SIZE, 0), U64(IMAGE_MAX_ARRAY_SIZE, 0), U32(IMAGE_PITCH_ALIGNMENT, 0),
    U32(IMAGE_BASE_ADDRESS_ALIGNMENT, 0),
    U32(PIPE_SUPPORT, CL_FALSE), U32(MAX_PIPE_ARGS, 0), U32(PIPE_MAX_ACTIVE_RESERVATIONS, 0),
    U32(PIPE_MAX_PACKET_SIZE, 0),
    U64(DEVICE_ENQUEUE_CAPABILITIES, 0), U64(QUEUE_ON_DEVICE_PROPERTIES, 0), U32(MAX_ON_DEVICE_QUEUES, 0),
    U32(MAX_ON_DEVICE_EVENTS, 0), U32(QUEUE_ON_DEVICE_PREFERRED_SIZE, 0), U32(QUEUE_ON_DEVICE_MAX_SIZE, 0),
    U64(PARENT_DEVICE, 0), U32(PARTITION_MAX_SUB_DEVICES, 0), U64(PARTITION_PROPERTIES, 0),
    U64(PARTITION_AFFINITY_DOMAIN, 0), EMPTY(PARTITION_TYPE),
    NO_TEXT(BUILT_IN_KERNELS), EMPTY(BUILT_IN_KERNELS_WITH_VERSION), NO_TEXT(IL_VERSION), EMPTY(ILS_WITH_VERSION),
};

static const char *const common_extensions[] = {
    "cl_khr_icd", "cl_khr_byte_addressable_store", "cl_khr_fp16", "cl_khr_device_uuid", "cl_ext_float_atomics",
    "cl_khr_global_int32_base_atomics", "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics", "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics",
    "cl_intel_subgroups", "cl_intel_subgroups_short", "cl_intel_subgroups_char", "cl_intel_subgroups_long",
    "cl_intel_required_subgroup_size", "cl_intel_subgroup_local_block_io", "cl_intel_dot_accumulate",
    "cl_intel_bfloat16_conversions", "cl_intel_subgroup_matrix_multiply_accumulate",
    "cl_intel_device_attribute_query", "cl_intel_unified_shared_memory",
};
/* clang-format on */

enum { MAX_EXTENSIONS = sizeof common_extensions / sizeof *common_extensions + 3 };

static cl_int reply_extensions(Query query, const SimProduct *gpu, bool with_versions)
{
    const char *names[MAX_EXTENSIONS];
    size_t count = sizeof common_extensions / sizeof *common_extensions;
    memcpy(names, common_extensions, sizeof common_extensions);
    if (gpu->has_f64)
        names[count++] = "cl_khr_fp64";
    if (gpu->has_2d_blocks)
        names[count++] = "cl_intel_subgroup_2d_block_io";
    if (gpu->hw == SIM_XEHPG)
        names[count++] = "cl_intel_subgroup_split_matrix_multiply_accumulate";
    cl_name_version versions[MAX_EXTENSIONS] = {0};
    char text[MAX_EXTENSIONS * CL_NAME_VERSION_MAX_NAME_SIZE], *end = text;
    for (size_t i = 0; i < count; i++) {
        versions[i].version = CL_MAKE_VERSION(1, 0, 0);
        snprintf(versions[i].name, sizeof versions[i].name, "%s", names[i]);
        end += sprintf(end, "%s%s", i ? " " : "", versions[i].name);
    }
    return with_versions ? reply(query, versions, count * sizeof *versions) : reply_string(query, text);
}

static cl_int reply_identity(Query query, const SimProduct *gpu, cl_device_info name)
{
    char text[128] = {0};
    switch (name) {
    case CL_DEVICE_NAME:
        snprintf(text, sizeof text, "Simulated Intel %s", gpu->name);
        return reply_string(query, text);
    case CL_DEVICE_UUID_KHR:
    case CL_DRIVER_UUID_KHR:
        snprintf(text, sizeof text, "xejit %s", name == CL_DEVICE_UUID_KHR ? gpu->key : XEJIT_VERSION_STRING);
        return reply(query, text, CL_UUID_SIZE_KHR);
    case CL_DEVICE_LUID_VALID_KHR:
    case CL_DEVICE_NODE_MASK_KHR: return REPLY(query, cl_uint, 0);
    case CL_DEVICE_LUID_KHR: return reply(query, text, CL_LUID_SIZE_KHR);
    case CL_DEVICE_HW_XEJIT: return reply_string(query, gpu->key);
    case CL_DEVICE_PLATFORM: return REPLY(query, cl_platform_id, icd_platform());
    case CL_DEVICE_VENDOR: return reply_string(query, "xejit");
    /* Year, week and build of a release of Intel's. SYCL hides a GPU whose driver looks older. */
    case CL_DRIVER_VERSION: return reply_string(query, "26.27.039122");
    case CL_DEVICE_PROFILE: return reply_string(query, "FULL_PROFILE");
    case CL_DEVICE_VERSION: return reply_string(query, "OpenCL 3.0 xejit");
    case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: return reply_string(query, "v0000-01-01-00");
    case CL_DEVICE_OPENCL_C_VERSION: return reply_string(query, "OpenCL C 1.2 ");
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
        return REPLY(query, cl_name_version, {CL_MAKE_VERSION(1, 2, 0), "OpenCL C"},
                     {CL_MAKE_VERSION(3, 0, 0), "OpenCL C"});
    case CL_DEVICE_OPENCL_C_FEATURES:
        return REPLY(query, cl_name_version, {CL_MAKE_VERSION(3, 0, 0), "__opencl_c_int64"},
                     {CL_MAKE_VERSION(3, 0, 0), "__opencl_c_subgroups"},
                     {CL_MAKE_VERSION(3, 0, 0), "__opencl_c_generic_address_space"},
                     {CL_MAKE_VERSION(3, 0, 0), "__opencl_c_program_scope_global_variables"},
                     {CL_MAKE_VERSION(3, 0, 0), "__opencl_c_work_group_collective_functions"});
    case CL_DEVICE_EXTENSIONS: return reply_extensions(query, gpu, false);
    case CL_DEVICE_EXTENSIONS_WITH_VERSION: return reply_extensions(query, gpu, true);
    case CL_DEVICE_IP_VERSION_INTEL: return REPLY(query, cl_uint, gpu->ip_version);
    case CL_DEVICE_ID_INTEL: return REPLY(query, cl_uint, gpu->pci_id);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_ret)
{
    if (!object_is(device, KIND_DEVICE))
        return CL_INVALID_DEVICE;
    Query query = {size, value, size_ret};
    for (size_t i = 0; i < sizeof fixed_answers / sizeof *fixed_answers; i++)
        if (fixed_answers[i].name == name)
            return reply(query, &fixed_answers[i].value, fixed_answers[i].bytes);
    const SimProduct *gpu = device->gpu;
    switch (name) {
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return REPLY(query, cl_uint, gpu->slices * gpu->cores_per_slice * gpu->eus_per_core);
    case CL_DEVICE_NUM_SLICES_INTEL: return REPLY(query, cl_uint, gpu->slices);
    case CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL: return REPLY(query, cl_uint, gpu->cores_per_slice);
    case CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL: return REPLY(query, cl_uint, gpu->eus_per_core);
    case CL_DEVICE_NUM_THREADS_PER_EU_INTEL: return REPLY(query, cl_uint, gpu->threads_per_eu);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: return REPLY(query, cl_uint, gpu->megahertz);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return REPLY(query, size_t, 1024, 1024, 1024);
    case CL_DEVICE_SUB_GROUP_SIZES_INTEL:
        return gpu->native_simd == 8 ? REPLY(query, size_t, 8, 16, 32) : REPLY(query, size_t, 16, 32);
    case CL_DEVICE_GLOBAL_MEM_SIZE: return REPLY(query, cl_ulong, device_memory_bytes(gpu));
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return REPLY(query, cl_ulong, largest_allocation(gpu, 0));
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: return REPLY(query, cl_ulong, (cl_ulong)gpu->cache_megabytes << 20);
    case CL_DEVICE_LOCAL_MEM_SIZE: return REPLY(query, cl_ulong, gpu->slm_bytes);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return REPLY(query, cl_bool, gpu->integrated);
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE: return REPLY(query, cl_uint, gpu->has_f64);
    case CL_DEVICE_DOUBLE_FP_CONFIG: return REPLY(query, cl_ulong, gpu->has_f64 ? IEEE_FLOAT : 0);
    case CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT:
        return REPLY(query, cl_ulong, gpu->has_f64 ? ATOMIC_LOAD_STORE | ATOMIC_ADD | ATOMIC_MIN_MAX : 0);
    case CL_DEVICE_COMPILER_AVAILABLE: return REPLY(query, cl_bool, compiler_is_available());
    case CL_DEVICE_LOAD_TIME_XEJIT: return REPLY(query, cl_ulong, device->load_nanoseconds);
    default: return reply_identity(query, gpu, name);
    }
}
