/* Queries about kernels. */
#include "sim/icd/objects.h"

#include <stdio.h>
#include <string.h>

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info name, size_t size, void *value, size_t *size_ret)
{
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    Query query = {size, value, size_ret};
    switch (name) {
    case CL_KERNEL_FUNCTION_NAME: return reply_string(query, kernel->code->info.name);
    case CL_KERNEL_NUM_ARGS: return REPLY(query, cl_uint, kernel->code->argument_count);
    case CL_KERNEL_REFERENCE_COUNT: return REPLY(query, cl_uint, kernel->object.references);
    case CL_KERNEL_CONTEXT: return REPLY(query, cl_context, kernel->object.context);
    case CL_KERNEL_PROGRAM: return REPLY(query, cl_program, kernel->program);
    case CL_KERNEL_ATTRIBUTES: return reply_string(query, "");
    case 0x407D: /* Intel's CL_KERNEL_BINARY_PROGRAM_INTEL: the machine code */
        return reply(query, kernel->code->info.code, kernel->code->info.code_bytes);
    default: return CL_INVALID_VALUE;
    }
}

static cl_uint address_qualifier(const char *text)
{
    return strstr(text, "global")     ? CL_KERNEL_ARG_ADDRESS_GLOBAL
           : strstr(text, "local")    ? CL_KERNEL_ARG_ADDRESS_LOCAL
           : strstr(text, "constant") ? CL_KERNEL_ARG_ADDRESS_CONSTANT
                                      : CL_KERNEL_ARG_ADDRESS_PRIVATE;
}

static cl_ulong type_qualifiers(const char *text)
{
    return (strstr(text, "const") ? CL_KERNEL_ARG_TYPE_CONST : 0u) |
           (strstr(text, "restrict") ? CL_KERNEL_ARG_TYPE_RESTRICT : 0u) |
           (strstr(text, "volatile") ? CL_KERNEL_ARG_TYPE_VOLATILE : 0u);
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint arg_indx, cl_kernel_arg_info name, size_t size,
                          void *value, size_t *size_ret)
{
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    if (arg_indx >= kernel->code->argument_count)
        return CL_INVALID_ARG_INDEX;
    const ZeArgInfo *info = kernel->code->arguments[arg_indx].info;
    if (!info)
        return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    Query query = {size, value, size_ret};
    char type[256];
    switch (name) {
    case CL_KERNEL_ARG_NAME: return reply_string(query, info->name);
    case CL_KERNEL_ARG_TYPE_NAME:
        snprintf(type, sizeof type, "%.*s", (int)strcspn(info->type_name, ";"), info->type_name);
        return reply_string(query, type);
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
        return REPLY(query, cl_uint, address_qualifier(info->address_qualifier));
    case CL_KERNEL_ARG_ACCESS_QUALIFIER: return REPLY(query, cl_uint, CL_KERNEL_ARG_ACCESS_NONE);
    case CL_KERNEL_ARG_TYPE_QUALIFIER: return REPLY(query, cl_ulong, type_qualifiers(info->type_qualifiers));
    default: return CL_INVALID_VALUE;
    }
}

static cl_int check_kernel_on_device(cl_kernel kernel, cl_device_id device)
{
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    return !device || device == kernel->object.context->device ? CL_SUCCESS : CL_INVALID_DEVICE;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                                size_t size, void *value, size_t *size_ret)
{
    cl_int status = check_kernel_on_device(kernel, device);
    if (status != CL_SUCCESS)
        return status;
    Query query = {size, value, size_ret};
    const ZebinKernel *code = kernel->code;
    const int32_t *required = code->declared->execution_env.required_work_group_size;
    switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE:
        return REPLY(query, size_t, payload_max_group_size(kernel->program->zebin.gpu, code));
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
        return REPLY(query, size_t, (size_t)required[0], (size_t)required[1], (size_t)required[2]);
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return REPLY(query, size_t, code->info.simd_size);
    case CL_KERNEL_LOCAL_MEM_SIZE: return REPLY(query, cl_ulong, payload_slm_bytes(code, kernel->arguments));
    case CL_KERNEL_PRIVATE_MEM_SIZE: return REPLY(query, cl_ulong, code->private_bytes);
    case CL_KERNEL_SPILL_MEM_SIZE_INTEL: return REPLY(query, cl_ulong, code->info.scratch_bytes);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetKernelSubGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info name,
                               size_t input_value_size, const void *input_value, size_t size, void *value,
                               size_t *size_ret)
{
    cl_int status = check_kernel_on_device(kernel, device);
    if (status != CL_SUCCESS)
        return status;
    Query query = {size, value, size_ret};
    size_t simd = kernel->code->info.simd_size, product = 1;
    size_t max_count = payload_max_group_size(kernel->program->zebin.gpu, kernel->code) / simd;
    size_t inputs = input_value ? input_value_size / sizeof(size_t) : 0;
    for (size_t i = 0; i < inputs; i++)
        product *= ((const size_t *)input_value)[i];
    size_t local_size[3] = {0};
    switch (name) {
    case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
        return inputs ? REPLY(query, size_t, simd) : CL_INVALID_VALUE;
    case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE:
        return inputs ? REPLY(query, size_t, (product + simd - 1) / simd) : CL_INVALID_VALUE;
    case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
        if (product <= max_count)
            memcpy(local_size, (size_t[]){product * simd, 1, 1}, sizeof local_size);
        return inputs ? reply(query, local_size, size && size < sizeof local_size ? size : sizeof local_size)
                      : CL_INVALID_VALUE;
    case CL_KERNEL_MAX_NUM_SUB_GROUPS: return REPLY(query, size_t, max_count);
    case CL_KERNEL_COMPILE_NUM_SUB_GROUPS: return REPLY(query, size_t, 0);
    case CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL:
        return REPLY(query, size_t, (size_t)kernel->code->declared->execution_env.required_sub_group_size);
    default: return CL_INVALID_VALUE;
    }
}
