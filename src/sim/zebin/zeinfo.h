/* The contents of .ze_info, as written. A choice of 0 means that the key was absent. */
#ifndef XEJIT_SIM_ZEBIN_ZEINFO_H
#define XEJIT_SIM_ZEBIN_ZEINFO_H

#include "sim/zebin/schema.h"

/* Those from ZE_FIRST_UNSUPPORTED on are valid, but need what the simulator lacks. */
typedef enum ZeArgType {
    ZE_BY_VALUE = 1,
    ZE_BY_POINTER,
    ZE_BUFFER_ADDRESS,
    ZE_BUFFER_OFFSET,
    ZE_BUFFER_SIZE,
    ZE_LOCAL_SIZE,
    ZE_ENQUEUED_LOCAL_SIZE,
    ZE_GROUP_COUNT,
    ZE_GLOBAL_SIZE,
    ZE_GLOBAL_ID_OFFSET,
    ZE_WORK_DIMENSIONS,
    ZE_PRIVATE_BASE,
    ZE_CONST_BASE,
    ZE_GLOBAL_BASE,
    ZE_FIRST_UNSUPPORTED
} ZeArgType;

enum { ZE_STATELESS = 1, ZE_STATEFUL, ZE_BINDLESS, ZE_SLM };
enum { ZE_SPACE_GLOBAL = 1, ZE_SPACE_LOCAL, ZE_SPACE_CONSTANT, ZE_SPACE_IMAGE, ZE_SPACE_SAMPLER };
enum { ZE_LOCAL_ID = 1, ZE_PACKED_LOCAL_IDS };
enum { ZE_BUFFER_GLOBAL = 1, ZE_BUFFER_SCRATCH, ZE_BUFFER_SLM };
enum { ZE_USAGE_PRIVATE = 1, ZE_USAGE_SPILL, ZE_USAGE_SINGLE };

typedef struct ZeEnvironment {
    int32_t grf_count, simd_size, barrier_count, slm_size, slm_alloc_mode, private_size, spill_size;
    int32_t inline_data_payload_size, offset_to_skip_per_thread_data_load, required_sub_group_size;
    int32_t required_work_group_size[3], work_group_walk_order_dimensions[3], thread_scheduling_mode;
    bool has_dpas, has_global_atomics, require_disable_eufusion;
} ZeEnvironment;

/* -1 means absent. */
typedef struct ZePayloadArgument {
    int32_t arg_type, arg_index, offset, size, source_offset, bti_value, slm_alignment;
    int32_t addrmode, addrspace, access_type;
} ZePayloadArgument;

typedef struct ZeThreadArgument {
    int32_t arg_type, offset, size;
} ZeThreadArgument;

typedef struct ZeBinding {
    int32_t bti_value, arg_index;
} ZeBinding;

typedef struct ZeThreadBuffer {
    int32_t type, usage, size, slot;
    bool is_simt_thread;
} ZeThreadBuffer;

typedef struct ZeKernel {
    const char *name;
    ZeEnvironment execution_env;
    SchemaList payload_arguments, per_thread_payload_arguments, binding_table_indices,
        per_thread_memory_buffers;
} ZeKernel;

typedef struct ZeArgInfo {
    int32_t index;
    const char *name, *address_qualifier, *access_qualifier, *type_name, *type_qualifiers;
} ZeArgInfo;

typedef struct ZeKernelArgInfo {
    const char *name;
    SchemaList args_info;
} ZeKernelArgInfo;

typedef struct ZeInfo {
    const char *version;
    SchemaList kernels, kernels_misc_info;
} ZeInfo;

bool zeinfo_read(const char *text, size_t bytes, ZeInfo *info, ZebinPool *pool, ZebinLog *log);
bool zeinfo_check_version(const char *version, ZebinLog *log);
const char *zeinfo_arg_type_name(int32_t arg_type);

#endif
