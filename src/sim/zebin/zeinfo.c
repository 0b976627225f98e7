#include "sim/zebin/zeinfo.h"

#include <string.h>

/* clang-format off */
#define FIELD(type, name, of_kind) {.key = #name, .kind = SCHEMA_##of_kind, .offset = offsetof(type, name)}
#define NESTED(type, name, of_kind, of_record) \
    {.key = #name, .kind = SCHEMA_##of_kind, .offset = offsetof(type, name), .record = &(of_record)}
#define CHOICE(type, name, of_words) \
    {.key = #name, .kind = SCHEMA_CHOICE, .offset = offsetof(type, name), .words = (of_words)}
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define IGNORED(name) {.key = #name}
#define FIELDS(...) ((const SchemaField[]){__VA_ARGS__, {0}})

/* In the order of ZeArgType. */
static const char *const arg_types[] = {
    "arg_byvalue", "arg_bypointer", "buffer_address", "buffer_offset", "buffer_size", "local_size",
    "enqueued_local_size", "group_count", "global_size", "global_id_offset", "work_dimensions",
    "private_base_stateless", "const_base", "global_base",
    "printf_buffer", "assert_buffer", "implicit_arg_buffer", "sync_buffer", "rt_global_buffer",
    "indirect_data_pointer", "scratch_pointer", "region_group_dimension", "inline_sampler", "image_width",
    "image_height", "image_depth", "image_channel_data_type", "image_channel_order", "image_array_size",
    "image_num_samples", "image_num_mip_levels", "sampler_snap_wa", "sampler_normalized", "sampler_address",
    NULL};

static const SchemaRecord environment = {
    .fields = FIELDS(
        FIELD(ZeEnvironment, grf_count, INTEGER),
        FIELD(ZeEnvironment, simd_size, INTEGER),
        FIELD(ZeEnvironment, barrier_count, INTEGER),
        FIELD(ZeEnvironment, slm_size, INTEGER),
        FIELD(ZeEnvironment, slm_alloc_mode, INTEGER),
        FIELD(ZeEnvironment, private_size, INTEGER),
        FIELD(ZeEnvironment, spill_size, INTEGER),
        FIELD(ZeEnvironment, inline_data_payload_size, INTEGER),
        FIELD(ZeEnvironment, offset_to_skip_per_thread_data_load, INTEGER),
        FIELD(ZeEnvironment, required_sub_group_size, INTEGER),
        FIELD(ZeEnvironment, required_work_group_size, TRIPLE),
        FIELD(ZeEnvironment, work_group_walk_order_dimensions, TRIPLE),
        FIELD(ZeEnvironment, has_dpas, BOOLEAN),
        FIELD(ZeEnvironment, has_global_atomics, BOOLEAN),
        FIELD(ZeEnvironment, require_disable_eufusion, BOOLEAN),
        CHOICE(ZeEnvironment, thread_scheduling_mode, WORDS("age_based", "round_robin", "round_robin_stall")),
        IGNORED(has_4gb_buffers), IGNORED(has_no_stateless_write), IGNORED(disable_mid_thread_preemption),
        IGNORED(subgroup_independent_forward_progress), IGNORED(eu_thread_count), IGNORED(has_stack_calls),
        IGNORED(indirect_stateless_count), IGNORED(has_fence_for_image_access), IGNORED(has_rtcalls),
        IGNORED(has_multi_scratch_spaces), IGNORED(hw_preemption_mode), IGNORED(offset_to_skip_set_ffid_gp),
        IGNORED(has_sample), IGNORED(actual_kernel_start_offset),
        IGNORED(require_iab), IGNORED(has_lsc_stores_with_non_default_l1_cache_controls),
        IGNORED(has_printf_calls), IGNORED(has_indirect_calls), IGNORED(require_assert_buffer),
        IGNORED(require_sync_buffer), IGNORED(has_bindless_image_read))};

static const SchemaRecord payload_argument = {
    .bytes = sizeof(ZePayloadArgument),
    .defaults = &(const ZePayloadArgument){
        .arg_index = -1, .offset = -1, .source_offset = -1, .bti_value = -1, .slm_alignment = 16},
    .fields = FIELDS(
        CHOICE(ZePayloadArgument, arg_type, arg_types),
        FIELD(ZePayloadArgument, offset, INTEGER),
        FIELD(ZePayloadArgument, size, INTEGER),
        FIELD(ZePayloadArgument, arg_index, INTEGER),
        CHOICE(ZePayloadArgument, addrmode, WORDS("stateless", "stateful", "bindless", "slm")),
        CHOICE(ZePayloadArgument, addrspace, WORDS("global", "local", "constant", "image", "sampler")),
        CHOICE(ZePayloadArgument, access_type, WORDS("readonly", "writeonly", "readwrite")),
        FIELD(ZePayloadArgument, source_offset, INTEGER),
        FIELD(ZePayloadArgument, bti_value, INTEGER),
        FIELD(ZePayloadArgument, slm_alignment, INTEGER),
        IGNORED(is_ptr), IGNORED(is_pipe), IGNORED(image_type), IGNORED(image_transformable),
        IGNORED(sampler_index), IGNORED(sampler_type), IGNORED(sampler_desc_addrmode),
        IGNORED(sampler_desc_filtermode), IGNORED(sampler_desc_normalized))};

static const SchemaRecord thread_argument = {
    .bytes = sizeof(ZeThreadArgument),
    .fields = FIELDS(
        CHOICE(ZeThreadArgument, arg_type, WORDS("local_id", "packed_local_ids")),
        FIELD(ZeThreadArgument, offset, INTEGER),
        FIELD(ZeThreadArgument, size, INTEGER))};

static const SchemaRecord binding = {
    .bytes = sizeof(ZeBinding),
    .fields = FIELDS(FIELD(ZeBinding, bti_value, INTEGER), FIELD(ZeBinding, arg_index, INTEGER))};

static const SchemaRecord thread_buffer = {
    .bytes = sizeof(ZeThreadBuffer),
    .fields = FIELDS(
        CHOICE(ZeThreadBuffer, type, WORDS("global", "scratch", "slm")),
        CHOICE(ZeThreadBuffer, usage, WORDS("private_space", "spill_fill_space", "single_space")),
        FIELD(ZeThreadBuffer, size, INTEGER),
        FIELD(ZeThreadBuffer, slot, INTEGER),
        FIELD(ZeThreadBuffer, is_simt_thread, BOOLEAN))};

static const SchemaRecord kernel = {
    .bytes = sizeof(ZeKernel),
    .fields = FIELDS(
        FIELD(ZeKernel, name, STRING),
        NESTED(ZeKernel, execution_env, RECORD, environment),
        NESTED(ZeKernel, payload_arguments, LIST, payload_argument),
        NESTED(ZeKernel, per_thread_payload_arguments, LIST, thread_argument),
        NESTED(ZeKernel, binding_table_indices, LIST, binding),
        NESTED(ZeKernel, per_thread_memory_buffers, LIST, thread_buffer),
        IGNORED(user_attributes), IGNORED(debug_env), IGNORED(experimental_properties),
        IGNORED(inline_samplers))};

static const SchemaRecord arg_info = {
    .bytes = sizeof(ZeArgInfo),
    .defaults = &(const ZeArgInfo){-1, "", "", "", "", ""},
    .fields = FIELDS(
        FIELD(ZeArgInfo, index, INTEGER),
        FIELD(ZeArgInfo, name, STRING),
        FIELD(ZeArgInfo, address_qualifier, STRING),
        FIELD(ZeArgInfo, access_qualifier, STRING),
        FIELD(ZeArgInfo, type_name, STRING),
        FIELD(ZeArgInfo, type_qualifiers, STRING))};

static const SchemaRecord kernel_arg_info = {
    .bytes = sizeof(ZeKernelArgInfo),
    .defaults = &(const ZeKernelArgInfo){.name = ""},
    .fields = FIELDS(FIELD(ZeKernelArgInfo, name, STRING), NESTED(ZeKernelArgInfo, args_info, LIST, arg_info))};

static const SchemaRecord top_level = {
    .fields = FIELDS(
        FIELD(ZeInfo, version, STRING),
        NESTED(ZeInfo, kernels, LIST, kernel),
        NESTED(ZeInfo, kernels_misc_info, LIST, kernel_arg_info),
        IGNORED(functions), IGNORED(global_host_access_table), IGNORED(required_libs),
        IGNORED(l1_cache_policy), IGNORED(kernels_cost_info))};
/* clang-format on */

const char *zeinfo_arg_type_name(int32_t arg_type)
{
    return arg_types[arg_type - 1];
}

bool zeinfo_check_version(const char *version, ZebinLog *log)
{
    if (!version)
        return zebin_refuse(log, ".ze_info has no version");
    if (strncmp(version, "1.", 2) != 0 || !version[2] || version[2 + strspn(version + 2, "0123456789")])
        return zebin_refuse(log, ".ze_info has version %.40s; expected 1.MINOR", version);
    return true;
}

bool zeinfo_read(const char *text, size_t bytes, ZeInfo *info, ZebinPool *pool, ZebinLog *log)
{
    *info = (ZeInfo){0};
    return schema_read(text, strnlen(text, bytes), &top_level, info, pool, log) &&
           zeinfo_check_version(info->version, log);
}
