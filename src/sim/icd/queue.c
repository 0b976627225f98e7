/* Queues. One that allows any order still keeps the order of submission. */
#include "sim/icd/objects.h"

#include <errno.h>
#include <stdlib.h>

static void destroy_queue(void *object)
{
    (void)object;
}

static bool read_variable(const char *name, uint64_t *value)
{
    const char *text = getenv(name);
    char *end = NULL;
    errno = 0;
    *value = text ? strtoull(text, &end, 10) : 0;
    if (!text || (!*end && !errno && *text != '-'))
        return true;
    complain(CL_INVALID_VALUE, "%s is '%s'; expected a whole number, 0 for off", name, text);
    return false;
}

static cl_int configure(cl_command_queue queue, const cl_queue_properties *properties)
{
    uint64_t timing_only, strict, audit, every_group, seed, launches;
    if (!read_variable("XEJIT_SIM_TIMING_ONLY", &timing_only) ||
        !read_variable("XEJIT_SIM_STRICT", &strict) || !read_variable("XEJIT_SIM_SHUFFLE", &seed) ||
        !read_variable("XEJIT_SIM_AUDIT", &audit) || !read_variable("XEJIT_SIM_CHECK_ALL", &every_group) ||
        !read_variable("XEJIT_SIM_LAUNCHES", &launches))
        return CL_INVALID_VALUE;
    size_t count = 0;
    for (; properties && properties[count]; count += 2) {
        cl_queue_properties value = properties[count + 1];
        for (size_t i = 0; i < count; i += 2)
            if (properties[i] == properties[count])
                return CL_INVALID_VALUE;
        switch (properties[count]) {
        case CL_QUEUE_PROPERTIES: queue->flags = value; break;
        case CL_QUEUE_TIMING_ONLY_XEJIT: timing_only = value; break;
        case CL_QUEUE_STRICT_XEJIT: strict = value; break;
        case CL_QUEUE_SHUFFLE_SEED_XEJIT: seed = value; break;
        default: return CL_INVALID_VALUE;
        }
        queue->properties[count] = properties[count];
        queue->properties[count + 1] = value;
    }
    queue->property_count = properties ? count + 1 : 0;
    queue->options = (QueueOptions){.timing_only = timing_only,
                                    .strict = strict,
                                    .audit = audit,
                                    .check_every_group = every_group,
                                    .lists_launches = launches,
                                    .shuffle_seed = seed};
    if (queue->flags & ~(cl_ulong)(CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        return CL_INVALID_QUEUE_PROPERTIES;
    return CL_SUCCESS;
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *properties,
                                                    cl_int *errcode_ret)
{
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, errcode_ret);
    if (device != context->device)
        return with_status(NULL, CL_INVALID_DEVICE, errcode_ret);
    cl_command_queue queue = object_create(sizeof *queue, KIND_QUEUE, context, destroy_queue);
    cl_int status = queue ? configure(queue, properties) : CL_OUT_OF_HOST_MEMORY;
    if (status != CL_SUCCESS)
        object_release(queue);
    return with_status(status == CL_SUCCESS ? queue : NULL, status, errcode_ret);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *errcode_ret)
{
    cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, properties, 0};
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, list, errcode_ret);
    if (queue)
        queue->property_count = 0;
    return queue;
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t size, void *value,
                             size_t *size_ret)
{
    if (!object_is(queue, KIND_QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    Query query = {size, value, size_ret};
    switch (name) {
    case CL_QUEUE_CONTEXT: return REPLY(query, cl_context, queue->object.context);
    case CL_QUEUE_DEVICE: return REPLY(query, cl_device_id, queue->object.context->device);
    case CL_QUEUE_REFERENCE_COUNT: return REPLY(query, cl_uint, queue->object.references);
    case CL_QUEUE_PROPERTIES: return REPLY(query, cl_command_queue_properties, queue->flags);
    case CL_QUEUE_PROPERTIES_ARRAY:
        return reply(query, queue->properties, queue->property_count * sizeof *queue->properties);
    case CL_QUEUE_DEVICE_DEFAULT: return REPLY(query, cl_command_queue, NULL);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clFlush(cl_command_queue queue)
{
    return object_is(queue, KIND_QUEUE) ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE;
}

cl_int clFinish(cl_command_queue queue)
{
    if (!object_is(queue, KIND_QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    cl_context context = queue->object.context;
    pthread_mutex_lock(&context->lock);
    for (uint64_t last = queue->submitted; queue->finished < last;)
        pthread_cond_wait(&context->progress, &context->lock);
    cl_int status = queue->unreported_error;
    queue->unreported_error = CL_SUCCESS;
    pthread_mutex_unlock(&context->lock);
    return status;
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint num_events, const cl_event *wait_list,
                                   cl_event *event)
{
    return submit((Submission){queue, CL_COMMAND_MARKER, CL_FALSE, num_events, wait_list, event}, (Task){0});
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint num_events, const cl_event *wait_list,
                                    cl_event *event)
{
    return submit((Submission){queue, CL_COMMAND_BARRIER, CL_FALSE, num_events, wait_list, event}, (Task){0});
}

cl_int clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
    return event ? clEnqueueMarkerWithWaitList(queue, 0, NULL, event) : CL_INVALID_VALUE;
}

cl_int clEnqueueBarrier(cl_command_queue queue)
{
    return clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL);
}

cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint num_events, const cl_event *event_list)
{
    return clEnqueueBarrierWithWaitList(queue, num_events, event_list, NULL);
}
