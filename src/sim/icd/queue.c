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
    QueueOptions *options = &queue->options;
    const struct {
        uint64_t *value;
        const char *variable;
        cl_queue_properties property;
    } settings[] = {
        {&queue->flags, NULL, CL_QUEUE_PROPERTIES},
        {&options->timing_only, "XEJIT_SIM_TIMING_ONLY", CL_QUEUE_TIMING_ONLY_XEJIT},
        {&options->strict, "XEJIT_SIM_STRICT", CL_QUEUE_STRICT_XEJIT},
        {&options->shuffle_seed, "XEJIT_SIM_SHUFFLE", CL_QUEUE_SHUFFLE_SEED_XEJIT},
        {&options->audit, "XEJIT_SIM_AUDIT", 0},
        {&options->check_every_group, "XEJIT_SIM_CHECK_ALL", 0},
        {&options->loop_limit, "XEJIT_SIM_LOOP_LIMIT", 0},
        {&options->lists_launches, "XEJIT_SIM_LAUNCHES", 0},
        {&options->whole_pages, "XEJIT_SIM_WHOLE_PAGES", 0},
    };
    size_t setting_count = sizeof settings / sizeof *settings, count = 0;
    for (size_t i = 0; i < setting_count; i++)
        if (settings[i].variable && !read_variable(settings[i].variable, settings[i].value))
            return CL_INVALID_VALUE;
    for (uint32_t seen = 0; properties && properties[count]; count += 2) {
        size_t i = 0;
        while (i < setting_count && settings[i].property != properties[count])
            i++;
        if (i == setting_count || seen >> i & 1)
            return CL_INVALID_VALUE;
        seen |= 1u << i;
        queue->properties[count] = properties[count];
        queue->properties[count + 1] = *settings[i].value = properties[count + 1];
    }
    queue->property_count = properties ? count + 1 : 0;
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
