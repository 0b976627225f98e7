/* The dispatch table, and refusals for the optional features that the device says it lacks. */
#include "sim/icd/objects.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
 */

#define ANSWER(name, status, ...) \
    cl_int name(__VA_ARGS__)      \
    {                             \
        return status;            \
    }
#define REFUSE(name, ...) ANSWER(name, complain(CL_INVALID_OPERATION, #name " is not simulated"), __VA_ARGS__)
#define REFUSE_CREATION(type, name, ...)                                                             \
    type name(__VA_ARGS__, cl_int *status)                                                           \
    {                                                                                                \
        return with_status(NULL, complain(CL_INVALID_OPERATION, #name " is not simulated"), status); \
    }
#define WAITS cl_uint wait_count, const cl_event *waits, cl_event *event
#define QUERY size_t capacity, void *value, size_t *bytes

/* clang-format off */
REFUSE(clSetCommandQueueProperty, cl_command_queue queue, cl_command_queue_properties properties, cl_bool
    enable, cl_command_queue_properties *old_properties)
REFUSE_CREATION(cl_mem, clCreateImage2D, cl_context context, cl_mem_flags flags, const cl_image_format
    *image_format, size_t image_width, size_t image_height, size_t image_row_pitch, void *host_ptr)
REFUSE_CREATION(cl_mem, clCreateImage3D, cl_context context, cl_mem_flags flags, const cl_image_format
    *image_format, size_t image_width, size_t image_height, size_t image_depth, size_t image_row_pitch, size_t
    image_slice_pitch, void *host_ptr)
REFUSE(clGetImageInfo, cl_mem image, cl_image_info param_name, QUERY)
REFUSE_CREATION(cl_sampler, clCreateSampler, cl_context context, cl_bool normalized_coords, cl_addressing_mode
    addressing_mode, cl_filter_mode filter_mode)
REFUSE(clRetainSampler, cl_sampler sampler)
REFUSE(clReleaseSampler, cl_sampler sampler)
REFUSE(clGetSamplerInfo, cl_sampler sampler, cl_sampler_info param_name, QUERY)
ANSWER(clUnloadCompiler, CL_SUCCESS, void)
REFUSE(clEnqueueReadImage, cl_command_queue queue, cl_mem image, cl_bool blocking_read, const size_t *origin,
    const size_t *region, size_t row_pitch, size_t slice_pitch, void *ptr, WAITS)
REFUSE(clEnqueueWriteImage, cl_command_queue queue, cl_mem image, cl_bool blocking_write, const size_t
    *origin, const size_t *region, size_t input_row_pitch, size_t input_slice_pitch, const void *ptr, WAITS)
REFUSE(clEnqueueCopyImage, cl_command_queue queue, cl_mem src_image, cl_mem dst_image, const size_t
    *src_origin, const size_t *dst_origin, const size_t *region, WAITS)
REFUSE(clEnqueueCopyImageToBuffer, cl_command_queue queue, cl_mem src_image, cl_mem dst_buffer, const size_t
    *src_origin, const size_t *region, size_t dst_offset, WAITS)
REFUSE(clEnqueueCopyBufferToImage, cl_command_queue queue, cl_mem src_buffer, cl_mem dst_image, size_t
    src_offset, const size_t *dst_origin, const size_t *region, WAITS)
REFUSE_CREATION(void *, clEnqueueMapImage, cl_command_queue queue, cl_mem image, cl_bool blocking_map,
    cl_map_flags map_flags, const size_t *origin, const size_t *region, size_t *image_row_pitch, size_t
    *image_slice_pitch, WAITS)
REFUSE(clEnqueueNativeKernel, cl_command_queue queue, void (*user_func)(void *), void *args, size_t cb_args,
    cl_uint num_mem_objects, const cl_mem *mem_list, const void **args_mem_loc, WAITS)
ANSWER(clCreateSubDevices, CL_INVALID_VALUE, cl_device_id in_device, const cl_device_partition_property
    *properties, cl_uint num_devices, cl_device_id *out_devices, cl_uint *num_devices_ret)
REFUSE_CREATION(cl_mem, clCreateImage, cl_context context, cl_mem_flags flags, const cl_image_format
    *image_format, const cl_image_desc *image_desc, void *host_ptr)
REFUSE_CREATION(cl_program, clCreateProgramWithBuiltInKernels, cl_context context, cl_uint num_devices, const
    cl_device_id *device_list, const char *kernel_names)
REFUSE(clCompileProgram, cl_program program, cl_uint num_devices, const cl_device_id *device_list, const char
    *options, cl_uint num_input_headers, const cl_program *input_headers, const char **header_include_names,
    void (*pfn_notify)(cl_program program, void *user_data), void *user_data)
REFUSE_CREATION(cl_program, clLinkProgram, cl_context context, cl_uint num_devices, const cl_device_id
    *device_list, const char *options, cl_uint num_input_programs, const cl_program *input_programs, void
    (*pfn_notify)(cl_program program, void *user_data), void *user_data)
ANSWER(clUnloadPlatformCompiler, CL_SUCCESS, cl_platform_id platform)
REFUSE(clEnqueueFillImage, cl_command_queue queue, cl_mem image, const void *fill_color, const size_t *origin,
    const size_t *region, WAITS)
REFUSE_CREATION(cl_mem, clCreatePipe, cl_context context, cl_mem_flags flags, cl_uint pipe_packet_size,
    cl_uint pipe_max_packets, const cl_pipe_properties *properties)
REFUSE(clGetPipeInfo, cl_mem pipe, cl_pipe_info param_name, QUERY)
REFUSE(clEnqueueSVMFree, cl_command_queue queue, cl_uint num_svm_pointers, void *svm_pointers[], void
    (*pfn_free_func)(cl_command_queue queue, cl_uint num_svm_pointers, void *svm_pointers[], void *user_data),
    void *user_data, WAITS)
REFUSE(clEnqueueSVMMemcpy, cl_command_queue queue, cl_bool blocking_copy, void *dst_ptr, const void *src_ptr,
    size_t size, WAITS)
REFUSE(clEnqueueSVMMemFill, cl_command_queue queue, void *svm_ptr, const void *pattern, size_t pattern_size,
    size_t size, WAITS)
REFUSE(clEnqueueSVMMap, cl_command_queue queue, cl_bool blocking_map, cl_map_flags flags, void *svm_ptr,
    size_t size, WAITS)
REFUSE(clEnqueueSVMUnmap, cl_command_queue queue, void *svm_ptr, WAITS)
REFUSE_CREATION(cl_sampler, clCreateSamplerWithProperties, cl_context context, const cl_sampler_properties
    *sampler_properties)
REFUSE(clSetKernelArgSVMPointer, cl_kernel kernel, cl_uint arg_index, const void *arg_value)
REFUSE_CREATION(cl_program, clCreateProgramWithIL, cl_context context, const void *il, size_t length)
REFUSE(clEnqueueSVMMigrateMem, cl_command_queue queue, cl_uint num_svm_pointers, const void **svm_pointers,
    const size_t *sizes, cl_mem_migration_flags flags, WAITS)
REFUSE(clGetDeviceAndHostTimer, cl_device_id device, cl_ulong *device_timestamp, cl_ulong *host_timestamp)
REFUSE(clGetHostTimer, cl_device_id device, cl_ulong *host_timestamp)
REFUSE(clSetDefaultDeviceCommandQueue, cl_context context, cl_device_id device, cl_command_queue queue)
REFUSE(clSetProgramReleaseCallback, cl_program program, void (*pfn_notify)(cl_program program, void
    *user_data), void *user_data)
REFUSE(clSetProgramSpecializationConstant, cl_program program, cl_uint spec_id, size_t spec_size, const void
    *spec_value)
REFUSE_CREATION(cl_mem, clCreateImageWithProperties, cl_context context, const cl_mem_properties *properties,
    cl_mem_flags flags, const cl_image_format *image_format, const cl_image_desc *image_desc, void *host_ptr)
/* clang-format on */

cl_int clGetSupportedImageFormats(cl_context context, cl_mem_flags flags, cl_mem_object_type image_type,
                                  cl_uint num_entries, cl_image_format *image_formats,
                                  cl_uint *num_image_formats)
{
    if (num_image_formats)
        *num_image_formats = 0;
    return CL_SUCCESS;
}

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    return NULL;
}

void clSVMFree(cl_context context, void *svm_pointer)
{
}
/* NOLINTEND(misc-unused-parameters,bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
 */

#define ENTRY(name) .cl##name = cl##name

/* clang-format off */
const cl_icd_dispatch icd_dispatch = {
    ENTRY(GetPlatformIDs), ENTRY(GetPlatformInfo), ENTRY(GetDeviceIDs), ENTRY(GetDeviceInfo),
    ENTRY(CreateContext), ENTRY(CreateContextFromType), ENTRY(RetainContext), ENTRY(ReleaseContext),
    ENTRY(GetContextInfo), ENTRY(CreateCommandQueue), ENTRY(RetainCommandQueue), ENTRY(ReleaseCommandQueue),
    ENTRY(GetCommandQueueInfo), ENTRY(CreateBuffer), ENTRY(RetainMemObject), ENTRY(ReleaseMemObject),
    ENTRY(GetMemObjectInfo), ENTRY(CreateProgramWithSource), ENTRY(CreateProgramWithBinary),
    ENTRY(RetainProgram), ENTRY(ReleaseProgram), ENTRY(BuildProgram), ENTRY(GetProgramInfo),
    ENTRY(GetProgramBuildInfo), ENTRY(CreateKernel), ENTRY(CreateKernelsInProgram), ENTRY(RetainKernel),
    ENTRY(ReleaseKernel), ENTRY(SetKernelArg), ENTRY(GetKernelInfo), ENTRY(GetKernelWorkGroupInfo),
    ENTRY(WaitForEvents), ENTRY(GetEventInfo), ENTRY(RetainEvent), ENTRY(ReleaseEvent),
    ENTRY(GetEventProfilingInfo), ENTRY(Flush), ENTRY(Finish), ENTRY(EnqueueReadBuffer),
    ENTRY(EnqueueWriteBuffer), ENTRY(EnqueueCopyBuffer), ENTRY(EnqueueMapBuffer),
    ENTRY(EnqueueUnmapMemObject), ENTRY(EnqueueNDRangeKernel), ENTRY(EnqueueTask), ENTRY(EnqueueMarker),
    ENTRY(EnqueueWaitForEvents), ENTRY(EnqueueBarrier), ENTRY(GetExtensionFunctionAddress),
    ENTRY(SetEventCallback), ENTRY(CreateSubBuffer), ENTRY(SetMemObjectDestructorCallback),
    ENTRY(CreateUserEvent), ENTRY(SetUserEventStatus), ENTRY(EnqueueReadBufferRect),
    ENTRY(EnqueueWriteBufferRect), ENTRY(EnqueueCopyBufferRect), ENTRY(RetainDevice), ENTRY(ReleaseDevice),
    ENTRY(GetKernelArgInfo), ENTRY(EnqueueFillBuffer), ENTRY(EnqueueMigrateMemObjects),
    ENTRY(EnqueueMarkerWithWaitList), ENTRY(EnqueueBarrierWithWaitList),
    ENTRY(GetExtensionFunctionAddressForPlatform), ENTRY(CreateCommandQueueWithProperties),
    ENTRY(SetKernelExecInfo), ENTRY(CloneKernel), ENTRY(GetKernelSubGroupInfo),
    ENTRY(CreateBufferWithProperties), ENTRY(SetContextDestructorCallback),
    .clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo,

    ENTRY(SetCommandQueueProperty), ENTRY(CreateImage2D), ENTRY(CreateImage3D),
    ENTRY(GetSupportedImageFormats), ENTRY(GetImageInfo), ENTRY(CreateSampler), ENTRY(RetainSampler),
    ENTRY(ReleaseSampler), ENTRY(GetSamplerInfo), ENTRY(UnloadCompiler), ENTRY(EnqueueReadImage),
    ENTRY(EnqueueWriteImage), ENTRY(EnqueueCopyImage), ENTRY(EnqueueCopyImageToBuffer),
    ENTRY(EnqueueCopyBufferToImage), ENTRY(EnqueueMapImage), ENTRY(EnqueueNativeKernel),
    ENTRY(CreateSubDevices), ENTRY(CreateImage), ENTRY(CreateProgramWithBuiltInKernels),
    ENTRY(CompileProgram), ENTRY(LinkProgram), ENTRY(UnloadPlatformCompiler), ENTRY(EnqueueFillImage),
    ENTRY(CreatePipe), ENTRY(GetPipeInfo), ENTRY(SVMAlloc), ENTRY(SVMFree), ENTRY(EnqueueSVMFree),
    ENTRY(EnqueueSVMMemcpy), ENTRY(EnqueueSVMMemFill), ENTRY(EnqueueSVMMap), ENTRY(EnqueueSVMUnmap),
    ENTRY(CreateSamplerWithProperties), ENTRY(SetKernelArgSVMPointer), ENTRY(CreateProgramWithIL),
    ENTRY(EnqueueSVMMigrateMem), ENTRY(GetDeviceAndHostTimer), ENTRY(GetHostTimer),
    ENTRY(SetDefaultDeviceCommandQueue), ENTRY(SetProgramReleaseCallback),
    ENTRY(SetProgramSpecializationConstant), ENTRY(CreateImageWithProperties),
};
/* clang-format on */
