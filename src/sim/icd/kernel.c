/* Kernel objects and their arguments. */
#include "sim/icd/objects.h"

#include <stdlib.h>
#include <string.h>

/* Guards the list, and changes to the memory that its kernels' arguments name. */
static pthread_mutex_t kernels_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, _cl_kernel) all_kernels;

void kernels_forget(cl_mem memory)
{
    pthread_mutex_lock(&kernels_lock);
    for (cl_kernel kernel = LIST_FIRST(&all_kernels); kernel; kernel = LIST_NEXT(kernel, link))
        for (uint32_t i = 0; kernel->states && i < kernel->code->argument_count; i++)
            if (kernel->states[i].memory == memory)
                kernel->states[i] = (ArgumentState){0};
    pthread_mutex_unlock(&kernels_lock);
}

static void destroy_kernel(void *object)
{
    cl_kernel kernel = object;
    pthread_mutex_lock(&kernels_lock);
    LIST_REMOVE(kernel, link);
    pthread_mutex_unlock(&kernels_lock);
    for (uint32_t i = 0; kernel->arguments && i < kernel->code->argument_count; i++)
        free(kernel->arguments[i].value);
    free(kernel->arguments);
    free(kernel->states);
    kernel->program->kernel_objects--;
    object_release(kernel->program);
}

static cl_kernel create_kernel(cl_program program, const ZebinKernel *code, cl_int *status)
{
    cl_kernel kernel = object_create(sizeof *kernel, KIND_KERNEL, program->object.context, destroy_kernel);
    if (!kernel)
        return with_status(NULL, CL_OUT_OF_HOST_MEMORY, status);
    kernel->program = object_retain(program);
    program->kernel_objects++;
    kernel->code = code;
    kernel->arguments = calloc(code->argument_count + 1, sizeof *kernel->arguments);
    kernel->states = calloc(code->argument_count + 1, sizeof *kernel->states);
    pthread_mutex_lock(&kernels_lock);
    LIST_INSERT_HEAD(&all_kernels, kernel, link);
    pthread_mutex_unlock(&kernels_lock);
    if (kernel->arguments && kernel->states)
        return with_status(kernel, CL_SUCCESS, status);
    object_release(kernel);
    return with_status(NULL, CL_OUT_OF_HOST_MEMORY, status);
}

static cl_kernel create_named(cl_program program, const char *name, cl_int *status)
{
    if (program->status != CL_BUILD_SUCCESS)
        return with_status(NULL, CL_INVALID_PROGRAM_EXECUTABLE, status);
    for (size_t i = 0; i < program->zebin.kernel_count; i++) {
        const ZebinKernel *code = &program->zebin.kernels[i];
        if (strcmp(code->info.name, name) != 0)
            continue;
        if (!code->unsupported)
            return create_kernel(program, code, status);
        return with_status(NULL,
                           complain(CL_INVALID_KERNEL_DEFINITION,
                                    "kernel %s needs %s, which is not simulated", name, code->unsupported),
                           status);
    }
    return with_status(NULL, CL_INVALID_KERNEL_NAME, status);
}

cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
    if (!object_is(program, KIND_PROGRAM))
        return with_status(NULL, CL_INVALID_PROGRAM, errcode_ret);
    if (!kernel_name)
        return with_status(NULL, CL_INVALID_VALUE, errcode_ret);
    uint64_t start = thread_nanoseconds();
    pthread_mutex_lock(&program->lock);
    cl_kernel kernel = create_named(program, kernel_name, errcode_ret);
    pthread_mutex_unlock(&program->lock);
    program->object.context->device->load_nanoseconds += thread_nanoseconds() - start;
    return kernel;
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint num_kernels, cl_kernel *kernels,
                                cl_uint *num_kernels_ret)
{
    size_t count = 0;
    cl_int status = clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL);
    if (status == CL_SUCCESS && kernels && num_kernels < count)
        return CL_INVALID_VALUE;
    for (size_t i = 0; status == CL_SUCCESS && kernels && i < count; i++) {
        kernels[i] = clCreateKernel(program, program->zebin.kernels[i].info.name, &status);
        for (size_t j = 0; status != CL_SUCCESS && j < i; j++)
            object_release(kernels[j]);
    }
    if (status == CL_SUCCESS && num_kernels_ret)
        *num_kernels_ret = (cl_uint)count;
    return status;
}

static cl_int store_value(PayloadArgument *argument, const void *value, size_t bytes)
{
    void *copy = realloc(argument->value, bytes);
    if (!copy)
        return CL_OUT_OF_HOST_MEMORY;
    argument->value = memcpy(copy, value, bytes);
    argument->bytes = bytes;
    return CL_SUCCESS;
}

cl_kernel clCloneKernel(cl_kernel source_kernel, cl_int *errcode_ret)
{
    if (!object_is(source_kernel, KIND_KERNEL))
        return with_status(NULL, CL_INVALID_KERNEL, errcode_ret);
    cl_kernel kernel = create_kernel(source_kernel->program, source_kernel->code, errcode_ret);
    if (!kernel)
        return NULL;
    kernel->reaches_all_usm = source_kernel->reaches_all_usm;
    pthread_mutex_lock(&kernels_lock);
    memcpy(kernel->states, source_kernel->states, kernel->code->argument_count * sizeof *kernel->states);
    pthread_mutex_unlock(&kernels_lock);
    for (uint32_t i = 0; i < kernel->code->argument_count; i++) {
        const PayloadArgument *from = &source_kernel->arguments[i];
        kernel->arguments[i] = *from;
        kernel->arguments[i].value = NULL;
        if (from->value && store_value(&kernel->arguments[i], from->value, from->bytes) != CL_SUCCESS) {
            object_release(kernel);
            return with_status(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
        }
    }
    return kernel;
}

cl_int kernel_set_pointer(cl_kernel kernel, cl_uint index, cl_mem memory, const void *address)
{
    if (index >= kernel->code->argument_count)
        return CL_INVALID_ARG_INDEX;
    ZebinArgumentKind kind = kernel->code->arguments[index].kind;
    if (kind != ZEBIN_ARG_POINTER && kind != ZEBIN_ARG_UNUSED)
        return CL_INVALID_ARG_VALUE;
    pthread_mutex_lock(&kernels_lock);
    kernel->states[index] = (ArgumentState){true, memory};
    pthread_mutex_unlock(&kernels_lock);
    kernel->arguments[index].address = (uintptr_t)address;
    kernel->arguments[index].allocation =
        memory ? (SimAllocation){(uintptr_t)memory->data, memory->bytes} : (SimAllocation){0};
    return CL_SUCCESS;
}

static cl_int set_buffer(cl_kernel kernel, cl_uint index, size_t bytes, const cl_mem *value)
{
    if (bytes != sizeof(cl_mem))
        return CL_INVALID_ARG_SIZE;
    cl_mem buffer = value ? *value : NULL;
    if (buffer && (!object_is(buffer, KIND_BUFFER) || buffer->object.context != kernel->object.context))
        return CL_INVALID_MEM_OBJECT;
    return kernel_set_pointer(kernel, index, buffer, buffer ? buffer->data : NULL);
}

/* A type's name ends in ";SIZE". Without one, the spans tell the size, give or take their rounding to dwords.
 */
static bool is_value_size(const ZebinArgument *declared, size_t bytes)
{
    const char *size = declared->info ? strrchr(declared->info->type_name, ';') : NULL;
    if (!bytes || bytes > ZEBIN_MAX_CROSS_THREAD_BYTES)
        return false;
    return size ? bytes == strtoull(size + 1, NULL, 10) : bytes + 3 >= declared->value_bytes;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size, const void *arg_value)
{
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    if (arg_index >= kernel->code->argument_count)
        return CL_INVALID_ARG_INDEX;
    const ZebinArgument *declared = &kernel->code->arguments[arg_index];
    cl_int status = CL_SUCCESS;
    switch (declared->kind) {
    case ZEBIN_ARG_POINTER: return set_buffer(kernel, arg_index, arg_size, arg_value);
    case ZEBIN_ARG_VALUE:
        if (!arg_value)
            return CL_INVALID_ARG_VALUE;
        if (!is_value_size(declared, arg_size))
            return CL_INVALID_ARG_SIZE;
        status = store_value(&kernel->arguments[arg_index], arg_value, arg_size);
        break;
    case ZEBIN_ARG_LOCAL:
        if (arg_value)
            return CL_INVALID_ARG_VALUE;
        if (arg_size > UINT32_MAX) /* Intel's driver takes 0, and oneDNN passes it */
            return CL_INVALID_ARG_SIZE;
        kernel->arguments[arg_index].bytes = arg_size;
        break;
    case ZEBIN_ARG_UNUSED: break;
    }
    kernel->states[arg_index].is_set |= status == CL_SUCCESS;
    return status;
}

cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void *value)
{
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    switch (name) {
    case CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL:
    case CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL:
    case CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL:
        if (!value || size != sizeof(cl_bool))
            return CL_INVALID_VALUE;
        kernel->reaches_all_usm |= *(const cl_bool *)value != CL_FALSE;
        return CL_SUCCESS;
    case CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL: kernel->reaches_all_usm |= size != 0; return CL_SUCCESS;
    default: return CL_INVALID_VALUE;
    }
}
