/* Runs commands. There is no driver thread: a command runs in the call that makes it ready, which is its own
 * enqueue unless it waits on a user event or on another thread's command. */
#include "sim/icd/objects.h"

#include <math.h>
#include <stdlib.h>

typedef void (*EventCallback)(cl_event, cl_int, void *);

static void drop_work(cl_event event)
{
    if (event->task.discard)
        event->task.discard(event->task.work);
    event->task = (Task){0};
    for (cl_uint i = 0; i < event->wait_count; i++)
        object_release(event->waits[i]);
    free(event->waits);
    event->waits = NULL;
    event->wait_count = 0;
}

static void destroy_command(void *object)
{
    cl_event event = object;
    drop_work(event);
    object_release(event->queue);
}

/* Only for a finished event, whose status no longer changes. */
void call_event_callbacks(cl_event event)
{
    for (Callback *callback = atomic_exchange(&event->object.callbacks, NULL), *next; callback;
         callback = next) {
        next = callback->next;
        ((EventCallback)callback->function)(event, event->status < 0 ? event->status : callback->status,
                                            callback->data);
        free(callback);
    }
}

void finish_event(cl_event event, cl_int status)
{
    cl_context context = event->object.context;
    cl_command_queue queue = event->queue;
    pthread_mutex_lock(&context->lock);
    event->status = status;
    if (queue) {
        queue->finished++;
        queue->clock = event->end;
        if (status < 0 && queue->unreported_error == CL_SUCCESS)
            queue->unreported_error = status;
    }
    pthread_cond_broadcast(&context->progress);
    pthread_mutex_unlock(&context->lock);
    call_event_callbacks(event);
}

cl_int wait_for_event(cl_event event)
{
    cl_context context = event->object.context;
    pthread_mutex_lock(&context->lock);
    while (event->status > CL_COMPLETE)
        pthread_cond_wait(&context->progress, &context->lock);
    pthread_mutex_unlock(&context->lock);
    return event->status;
}

static bool is_ready(cl_event event)
{
    for (cl_uint i = 0; i < event->wait_count; i++)
        if (event->waits[i]->status > CL_COMPLETE)
            return false;
    return event->ticket == event->queue->finished;
}

static cl_event take_ready(cl_context context)
{
    pthread_mutex_lock(&context->lock);
    cl_event *link = &context->pending;
    while (*link && !is_ready(*link))
        link = &(*link)->next_pending;
    cl_event event = *link;
    if (event) {
        *link = event->next_pending;
        event->status = CL_RUNNING;
        event->start = event->queue->clock;
    }
    pthread_mutex_unlock(&context->lock);
    return event;
}

static void run_command(cl_event event)
{
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < event->wait_count; i++) {
        if (event->waits[i]->status < 0)
            status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        if (event->waits[i]->end > event->start)
            event->start = event->waits[i]->end;
    }
    double nanoseconds = 0;
    if (status == CL_SUCCESS && event->task.run)
        status = event->task.run(event->task.work, event->queue, &nanoseconds);
    event->end = event->start + (cl_ulong)ceil(nanoseconds);
    drop_work(event);
    finish_event(event, status);
}

void run_ready_commands(cl_context context)
{
    /* A callback may release the application's last reference. */
    object_retain(context);
    for (cl_event event; (event = take_ready(context));) {
        run_command(event);
        object_release(event);
    }
    object_release(context);
}

static cl_int check_submission(const Submission *submission)
{
    if (!object_is(submission->queue, KIND_QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    if (!submission->wait_count != !submission->waits)
        return CL_INVALID_EVENT_WAIT_LIST;
    for (cl_uint i = 0; i < submission->wait_count; i++) {
        if (!object_is(submission->waits[i], KIND_EVENT))
            return CL_INVALID_EVENT_WAIT_LIST;
        if (submission->waits[i]->object.context != submission->queue->object.context)
            return CL_INVALID_CONTEXT;
    }
    return CL_SUCCESS;
}

static cl_event create_command(const Submission *submission)
{
    cl_event event =
        object_create(sizeof *event, KIND_EVENT, submission->queue->object.context, destroy_command);
    if (!event)
        return NULL;
    event->queue = object_retain(submission->queue);
    event->type = submission->type;
    event->status = CL_SUBMITTED;
    event->waits = calloc(submission->wait_count + 1, sizeof(cl_event));
    if (!event->waits) {
        object_release(event);
        return NULL;
    }
    for (; event->wait_count < submission->wait_count; event->wait_count++)
        event->waits[event->wait_count] = object_retain(submission->waits[event->wait_count]);
    return event;
}

static void append(cl_event event)
{
    cl_context context = event->object.context;
    pthread_mutex_lock(&context->lock);
    event->ticket = event->queue->submitted++;
    event->queued = event->queue->clock;
    cl_event *link = &context->pending;
    while (*link)
        link = &(*link)->next_pending;
    *link = object_retain(event);
    pthread_mutex_unlock(&context->lock);
}

/* A failure that the enqueue itself returns is not reported again by clFinish. */
static cl_int claim_failure(cl_event event, bool blocking)
{
    cl_context context = event->object.context;
    pthread_mutex_lock(&context->lock);
    cl_int status = event->status;
    if (status > CL_COMPLETE || (status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && !blocking))
        status = CL_SUCCESS;
    if (event->queue->unreported_error == status)
        event->queue->unreported_error = CL_SUCCESS;
    pthread_mutex_unlock(&context->lock);
    return status;
}

cl_int submit(Submission submission, Task task)
{
    cl_int status = check_submission(&submission);
    cl_event event = status == CL_SUCCESS ? create_command(&submission) : NULL;
    if (!event) {
        if (task.discard)
            task.discard(task.work);
        return status == CL_SUCCESS ? CL_OUT_OF_HOST_MEMORY : status;
    }
    event->task = task;
    append(event);
    run_ready_commands(event->object.context);
    if (submission.blocking)
        wait_for_event(event);
    status = claim_failure(event, submission.blocking);
    if (status == CL_SUCCESS && submission.event)
        *submission.event = event;
    else
        object_release(event);
    return status;
}
