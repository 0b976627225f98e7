/* What all objects share: identity, references, callbacks, and answers to queries. */
#include "sim/icd/objects.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void *object_create(size_t bytes, ObjectKind kind, cl_context context, void (*destroy)(void *))
{
    Object *object = calloc(1, bytes);
    if (!object)
        return NULL;
    object->dispatch = &icd_dispatch;
    object->kind = kind;
    object->references = 1;
    object->destroy = destroy;
    object->context = object_retain(context);
    return object;
}

void *object_retain(void *object)
{
    Object *header = object;
    if (header && header->destroy)
        header->references++;
    return object;
}

void object_release(void *object)
{
    Object *header = object;
    if (!header || !header->destroy || --header->references)
        return;
    header->destroy(object);
    for (Callback *callback = header->callbacks, *next; callback; callback = next) {
        next = callback->next;
        free(callback);
    }
    cl_context context = header->context;
    free(object);
    object_release(context);
}

cl_int object_add_callback(Object *object, void (*function)(void), void *data, cl_int status)
{
    if (!function)
        return CL_INVALID_VALUE;
    Callback *callback = malloc(sizeof *callback);
    if (!callback)
        return CL_OUT_OF_HOST_MEMORY;
    *callback = (Callback){object->callbacks, function, data, status};
    while (!atomic_compare_exchange_weak(&object->callbacks, &callback->next, callback))
        continue;
    return CL_SUCCESS;
}

#define DEFINE_REFERENCE_CALLS(Name, type, kind, invalid) \
    cl_int clRetain##Name(type object)                    \
    {                                                     \
        if (!object_is(object, kind))                     \
            return invalid;                               \
        object_retain(object);                            \
        return CL_SUCCESS;                                \
    }                                                     \
    cl_int clRelease##Name(type object)                   \
    {                                                     \
        if (!object_is(object, kind))                     \
            return invalid;                               \
        object_release(object);                           \
        return CL_SUCCESS;                                \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
DEFINE_REFERENCE_CALLS(Device, cl_device_id, KIND_DEVICE, CL_INVALID_DEVICE)
DEFINE_REFERENCE_CALLS(Context, cl_context, KIND_CONTEXT, CL_INVALID_CONTEXT)
DEFINE_REFERENCE_CALLS(CommandQueue, cl_command_queue, KIND_QUEUE, CL_INVALID_COMMAND_QUEUE)
DEFINE_REFERENCE_CALLS(MemObject, cl_mem, KIND_BUFFER, CL_INVALID_MEM_OBJECT)
DEFINE_REFERENCE_CALLS(Program, cl_program, KIND_PROGRAM, CL_INVALID_PROGRAM)
DEFINE_REFERENCE_CALLS(Kernel, cl_kernel, KIND_KERNEL, CL_INVALID_KERNEL)
DEFINE_REFERENCE_CALLS(Event, cl_event, KIND_EVENT, CL_INVALID_EVENT)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void *with_status(void *result, cl_int status, cl_int *out)
{
    if (out)
        *out = status;
    return result;
}

cl_int reply(Query query, const void *value, size_t bytes)
{
    if (query.value && query.capacity < bytes)
        return CL_INVALID_VALUE;
    if (query.value && bytes)
        memcpy(query.value, value, bytes);
    if (query.bytes)
        *query.bytes = bytes;
    return CL_SUCCESS;
}

cl_int reply_string(Query query, const char *text)
{
    return text ? reply(query, text, strlen(text) + 1) : reply(query, "", 1);
}

cl_int complain(cl_int status, const char *format, ...)
{
    char text[sizeof(SimReport) + 256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t length = strlen(text);
    fprintf(stderr, "xejit-sim: %s%s", text, length && text[length - 1] == '\n' ? "" : "\n");
    return status;
}

uint64_t thread_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}
