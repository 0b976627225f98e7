/* Programs. A binary is examined when it is built, so that a refusal comes with a build log. */
#include "sim/icd/objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void unload(cl_program program)
{
    for (size_t i = 0; program->cores && i < program->zebin.kernel_count; i++)
        if (program->cores[i])
            sim_kernel_destroy(program->cores[i]);
    free(program->cores);
    free(program->options);
    free(program->log);
    program->cores = NULL;
    program->options = program->log = NULL;
    zebin_free(&program->zebin);
}

static void destroy_program(void *object)
{
    cl_program program = object;
    unload(program);
    free(program->source);
    free(program->binary);
    pthread_mutex_destroy(&program->lock);
}

/* Takes `source` or `binary`, whichever it is given. Neither means that memory ran out. */
static cl_program create_program(cl_context context, char *source, uint8_t *binary, size_t bytes,
                                 cl_int *status)
{
    cl_program program =
        source || binary ? object_create(sizeof *program, KIND_PROGRAM, context, destroy_program) : NULL;
    if (!program) {
        free(source);
        free(binary);
        return with_status(NULL, CL_OUT_OF_HOST_MEMORY, status);
    }
    pthread_mutex_init(&program->lock, NULL);
    program->status = CL_BUILD_NONE;
    program->source = source;
    program->binary = binary;
    program->binary_bytes = bytes;
    return with_status(program, CL_SUCCESS, status);
}

static size_t piece_length(const char **strings, const size_t *lengths, cl_uint i)
{
    return lengths && lengths[i] ? strnlen(strings[i], lengths[i]) : strlen(strings[i]);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret)
{
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, errcode_ret);
    if (!count || !strings)
        return with_status(NULL, CL_INVALID_VALUE, errcode_ret);
    size_t total = 0;
    for (cl_uint i = 0; i < count; i++) {
        if (!strings[i])
            return with_status(NULL, CL_INVALID_VALUE, errcode_ret);
        total += piece_length(strings, lengths, i);
    }
    char *source = calloc(total + 1, 1), *end = source;
    for (cl_uint i = 0; source && i < count; i++)
        end = mempcpy(end, strings[i], piece_length(strings, lengths, i));
    return create_program(context, source, NULL, 0, errcode_ret);
}

/* With this setting at 0, Intel's driver recompiles every program, on any GPU, and refuses at once a binary
 * that has no IR. */
static cl_int check_recompilation(cl_context context, const uint8_t *binary, size_t bytes)
{
    const char *workaround = getenv("ONEAPI_PVC_SEND_WAR_WA");
    if (!workaround || strtoll(workaround, NULL, 10) != 0)
        return CL_SUCCESS;
    Zebin zebin = {0};
    ZebinLog log;
    bool lacks_ir = zebin_load(&zebin, binary, bytes, context->device->gpu, &log) && !zebin.has_ir;
    zebin_free(&zebin);
    return lacks_ir ? complain(CL_INVALID_BINARY,
                               "with ONEAPI_PVC_SEND_WAR_WA=0, Intel's driver refuses a binary without IR")
                    : CL_SUCCESS;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices, const cl_device_id *device_list,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *binary_status, cl_int *errcode_ret)
{
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, errcode_ret);
    if (num_devices != 1 || !device_list || !lengths || !binaries)
        return with_status(NULL, CL_INVALID_VALUE, errcode_ret);
    if (*device_list != context->device)
        return with_status(NULL, CL_INVALID_DEVICE, errcode_ret);
    cl_int status =
        *lengths && *binaries ? check_recompilation(context, *binaries, *lengths) : CL_INVALID_VALUE;
    if (binary_status)
        *binary_status = status;
    if (status != CL_SUCCESS)
        return with_status(NULL, status, errcode_ret);
    uint64_t start = thread_nanoseconds();
    uint8_t *binary = malloc(*lengths);
    if (binary)
        memcpy(binary, *binaries, *lengths);
    cl_program program = create_program(context, NULL, binary, *lengths, errcode_ret);
    context->device->load_nanoseconds += thread_nanoseconds() - start;
    return program;
}

static cl_int load(cl_program program)
{
    ZebinLog log;
    if (!zebin_load(&program->zebin, program->binary, program->binary_bytes,
                    program->object.context->device->gpu, &log)) {
        free(program->log);
        program->log = strdup(log.text);
        /* Few applications show the log. */
        return complain(program->source ? CL_BUILD_PROGRAM_FAILURE : CL_INVALID_BINARY, "binary refused: %s",
                        log.text);
    }
    program->cores = calloc(program->zebin.kernel_count + 1, sizeof(SimKernel *));
    if (!program->cores)
        return CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; i < program->zebin.kernel_count; i++) {
        program->cores[i] = sim_kernel_create(&program->zebin.kernels[i].info);
        if (!program->cores[i])
            return CL_OUT_OF_HOST_MEMORY;
    }
    return CL_SUCCESS;
}

static cl_int build(cl_program program, const char *options)
{
    cl_device_id device = program->object.context->device;
    unload(program);
    program->options = strdup(options ? options : "");
    cl_int status = program->options ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    if (status == CL_SUCCESS && program->source)
        status = compile_source(program);
    uint64_t start = thread_nanoseconds();
    if (status == CL_SUCCESS)
        status = load(program);
    device->load_nanoseconds += thread_nanoseconds() - start;
    program->status = status == CL_SUCCESS ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
    return status;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void (*notify)(cl_program, void *), void *user_data)
{
    if (!object_is(program, KIND_PROGRAM))
        return CL_INVALID_PROGRAM;
    if (!num_devices != !device_list || (user_data && !notify))
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < num_devices; i++)
        if (device_list[i] != program->object.context->device)
            return CL_INVALID_DEVICE;
    pthread_mutex_lock(&program->lock);
    cl_int status = program->kernel_objects ? CL_INVALID_OPERATION : build(program, options);
    pthread_mutex_unlock(&program->lock);
    if (notify)
        notify(program, user_data);
    return status;
}

static cl_int reply_kernel_names(Query query, const Zebin *zebin)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; i < zebin->kernel_count; i++)
        fprintf(stream, "%s%s", i ? ";" : "", zebin->kernels[i].info.name);
    cl_int status = fclose(stream) == 0 ? reply_string(query, text) : CL_OUT_OF_HOST_MEMORY;
    free(text);
    return status;
}

/* The application passes an array of pointers to its own storage. */
static cl_int reply_binaries(Query query, cl_program program)
{
    uint8_t **destinations = query.value;
    if (destinations && query.capacity < sizeof *destinations)
        return CL_INVALID_VALUE;
    if (destinations && *destinations && program->binary)
        memcpy(*destinations, program->binary, program->binary_bytes);
    return reply((Query){.bytes = query.bytes}, NULL, sizeof *destinations);
}

static cl_int describe_program(Query query, cl_program program, cl_program_info name)
{
    bool built = program->status == CL_BUILD_SUCCESS;
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT: return REPLY(query, cl_uint, program->object.references);
    case CL_PROGRAM_CONTEXT: return REPLY(query, cl_context, program->object.context);
    case CL_PROGRAM_NUM_DEVICES: return REPLY(query, cl_uint, 1);
    case CL_PROGRAM_DEVICES: return REPLY(query, cl_device_id, program->object.context->device);
    case CL_PROGRAM_SOURCE: return reply_string(query, program->source);
    case CL_PROGRAM_IL: return reply(query, NULL, 0);
    case CL_PROGRAM_BINARY_SIZES: return REPLY(query, size_t, program->binary_bytes);
    case CL_PROGRAM_BINARIES: return reply_binaries(query, program);
    case CL_PROGRAM_NUM_KERNELS:
        return built ? REPLY(query, size_t, program->zebin.kernel_count) : CL_INVALID_PROGRAM_EXECUTABLE;
    case CL_PROGRAM_KERNEL_NAMES:
        return built ? reply_kernel_names(query, &program->zebin) : CL_INVALID_PROGRAM_EXECUTABLE;
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: return REPLY(query, cl_bool, CL_FALSE);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t size, void *value, size_t *size_ret)
{
    if (!object_is(program, KIND_PROGRAM))
        return CL_INVALID_PROGRAM;
    pthread_mutex_lock(&program->lock);
    cl_int status = describe_program((Query){size, value, size_ret}, program, name);
    pthread_mutex_unlock(&program->lock);
    return status;
}

static cl_int describe_build(Query query, cl_program program, cl_program_build_info name)
{
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS: return REPLY(query, cl_build_status, program->status);
    case CL_PROGRAM_BUILD_OPTIONS: return reply_string(query, program->options);
    case CL_PROGRAM_BUILD_LOG: return reply_string(query, program->log);
    case CL_PROGRAM_BINARY_TYPE:
        return REPLY(query, cl_program_binary_type,
                     program->binary ? CL_PROGRAM_BINARY_TYPE_EXECUTABLE : CL_PROGRAM_BINARY_TYPE_NONE);
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
        return REPLY(query, size_t, program->zebin.globals.bytes);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name, size_t size,
                             void *value, size_t *size_ret)
{
    if (!object_is(program, KIND_PROGRAM))
        return CL_INVALID_PROGRAM;
    if (device != program->object.context->device)
        return CL_INVALID_DEVICE;
    pthread_mutex_lock(&program->lock);
    cl_int status = describe_build((Query){size, value, size_ret}, program, name);
    pthread_mutex_unlock(&program->lock);
    return status;
}
