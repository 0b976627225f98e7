#include "sim/icd/objects.h"

static void destroy_user_event(void *object)
{
    (void)object;
}

static cl_int current_status(cl_event event)
{
    pthread_mutex_lock(&event->object.context->lock);
    cl_int status = event->status;
    pthread_mutex_unlock(&event->object.context->lock);
    return status;
}

cl_event clCreateUserEvent(cl_context context, cl_int *errcode_ret)
{
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, errcode_ret);
    cl_event event = object_create(sizeof *event, KIND_EVENT, context, destroy_user_event);
    if (!event)
        return with_status(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
    event->type = CL_COMMAND_USER;
    event->status = CL_SUBMITTED;
    return with_status(event, CL_SUCCESS, errcode_ret);
}

cl_int clSetUserEventStatus(cl_event event, cl_int execution_status)
{
    if (!object_is(event, KIND_EVENT) || event->queue)
        return CL_INVALID_EVENT;
    if (execution_status > CL_COMPLETE)
        return CL_INVALID_VALUE;
    if (current_status(event) <= CL_COMPLETE)
        return CL_INVALID_OPERATION;
    object_retain(event);
    finish_event(event, execution_status);
    run_ready_commands(event->object.context);
    object_release(event);
    return CL_SUCCESS;
}

cl_int clSetEventCallback(cl_event event, cl_int type, void (*notify)(cl_event, cl_int, void *),
                          void *user_data)
{
    if (!object_is(event, KIND_EVENT))
        return CL_INVALID_EVENT;
    if (!notify || (type != CL_SUBMITTED && type != CL_RUNNING && type != CL_COMPLETE))
        return CL_INVALID_VALUE;
    if (type == CL_SUBMITTED) {
        notify(event, type, user_data);
        return CL_SUCCESS;
    }
    object_retain(event);
    cl_int status = object_add_callback(&event->object, (void (*)(void))notify, user_data, type);
    if (current_status(event) <= CL_COMPLETE)
        call_event_callbacks(event);
    object_release(event);
    return status;
}

cl_int clWaitForEvents(cl_uint num_events, const cl_event *event_list)
{
    if (!num_events || !event_list)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < num_events; i++) {
        if (!object_is(event_list[i], KIND_EVENT))
            return CL_INVALID_EVENT;
        if (event_list[i]->object.context != event_list[0]->object.context)
            return CL_INVALID_CONTEXT;
    }
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < num_events; i++)
        if (wait_for_event(event_list[i]) < 0)
            status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    return status;
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void *value, size_t *size_ret)
{
    if (!object_is(event, KIND_EVENT))
        return CL_INVALID_EVENT;
    Query query = {size, value, size_ret};
    switch (name) {
    case CL_EVENT_COMMAND_QUEUE: return REPLY(query, cl_command_queue, event->queue);
    case CL_EVENT_CONTEXT: return REPLY(query, cl_context, event->object.context);
    case CL_EVENT_COMMAND_TYPE: return REPLY(query, cl_command_type, event->type);
    case CL_EVENT_COMMAND_EXECUTION_STATUS: return REPLY(query, cl_int, current_status(event));
    case CL_EVENT_REFERENCE_COUNT: return REPLY(query, cl_uint, event->object.references);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t size, void *value,
                               size_t *size_ret)
{
    if (!object_is(event, KIND_EVENT))
        return CL_INVALID_EVENT;
    if (!event->queue || !(event->queue->flags & CL_QUEUE_PROFILING_ENABLE) ||
        current_status(event) != CL_COMPLETE)
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    Query query = {size, value, size_ret};
    switch (name) {
    case CL_PROFILING_COMMAND_QUEUED:
    case CL_PROFILING_COMMAND_SUBMIT: return REPLY(query, cl_ulong, event->queued);
    case CL_PROFILING_COMMAND_START: return REPLY(query, cl_ulong, event->start);
    case CL_PROFILING_COMMAND_END:
    case CL_PROFILING_COMMAND_COMPLETE: return REPLY(query, cl_ulong, event->end);
    default: return CL_INVALID_VALUE;
    }
}
