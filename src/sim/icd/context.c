#include "sim/icd/objects.h"

#include <string.h>

typedef void (*ContextCallback)(cl_context, void *);
typedef void (*ErrorCallback)(const char *, const void *, size_t, void *);

static void destroy_context(void *object)
{
    cl_context context = object;
    for (const Callback *callback = context->object.callbacks; callback; callback = callback->next)
        ((ContextCallback)callback->function)(context, callback->data);
    while (context->usm) {
        cl_mem allocation = context->usm;
        context->usm = allocation->next_usm;
        object_release(allocation);
    }
    sim_l3_destroy(context->l3);
    pthread_cond_destroy(&context->progress);
    pthread_mutex_destroy(&context->lock);
}

static cl_int copy_properties(cl_context context, const cl_context_properties *properties)
{
    size_t count = 0;
    for (; properties[count]; count += 2) {
        if (properties[count] == CL_CONTEXT_PLATFORM &&
            (cl_platform_id)properties[count + 1] != icd_platform())
            return CL_INVALID_PLATFORM;
        if ((properties[count] != CL_CONTEXT_PLATFORM && properties[count] != CL_CONTEXT_INTEROP_USER_SYNC) ||
            count > 2 || (count && properties[count] == properties[0]))
            return CL_INVALID_PROPERTY;
    }
    context->property_count = count + 1;
    memcpy(context->properties, properties, count * sizeof *properties);
    return CL_SUCCESS;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices,
                           const cl_device_id *devices, ErrorCallback notify, void *user_data,
                           cl_int *errcode_ret)
{
    if (!num_devices || !devices || (user_data && !notify))
        return with_status(NULL, CL_INVALID_VALUE, errcode_ret);
    for (cl_uint i = 0; i < num_devices; i++)
        if (!object_is(devices[i], KIND_DEVICE))
            return with_status(NULL, CL_INVALID_DEVICE, errcode_ret);
    cl_context context = object_create(sizeof *context, KIND_CONTEXT, NULL, destroy_context);
    if (!context)
        return with_status(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
    context->device = devices[0];
    pthread_mutex_init(&context->lock, NULL);
    pthread_cond_init(&context->progress, NULL);
    context->l3 = sim_l3_create();
    cl_int status = !context->l3 ? CL_OUT_OF_HOST_MEMORY
                    : properties ? copy_properties(context, properties)
                                 : CL_SUCCESS;
    if (status != CL_SUCCESS)
        object_release(context);
    return with_status(status == CL_SUCCESS ? context : NULL, status, errcode_ret);
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                   ErrorCallback notify, void *user_data, cl_int *errcode_ret)
{
    cl_device_id device;
    cl_int status = clGetDeviceIDs(NULL, type, 1, &device, NULL);
    if (status != CL_SUCCESS)
        return with_status(NULL, status, errcode_ret);
    return clCreateContext(properties, 1, &device, notify, user_data, errcode_ret);
}

cl_int clGetContextInfo(cl_context context, cl_context_info name, size_t size, void *value, size_t *size_ret)
{
    if (!object_is(context, KIND_CONTEXT))
        return CL_INVALID_CONTEXT;
    Query query = {size, value, size_ret};
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT: return REPLY(query, cl_uint, context->object.references);
    case CL_CONTEXT_NUM_DEVICES: return REPLY(query, cl_uint, 1);
    case CL_CONTEXT_DEVICES: return REPLY(query, cl_device_id, context->device);
    case CL_CONTEXT_PROPERTIES:
        return reply(query, context->properties, context->property_count * sizeof *context->properties);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clSetContextDestructorCallback(cl_context context, ContextCallback notify, void *user_data)
{
    if (!object_is(context, KIND_CONTEXT))
        return CL_INVALID_CONTEXT;
    return object_add_callback(&context->object, (void (*)(void))notify, user_data, 0);
}
