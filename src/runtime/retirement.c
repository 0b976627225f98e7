#include "runtime/retirement.h"

#include <stdlib.h>

/* Unfinished markers hold an epoch, as does the epoch before it, and the engine while it is the latest. */
struct Epoch {
    atomic_int holders;
    cl_kernel kernel; /* whose retirement ended it */
    Epoch *next;
};

Epoch *new_epoch(void)
{
    Epoch *epoch = calloc(1, sizeof *epoch);
    if (epoch)
        atomic_init(&epoch->holders, 1);
    return epoch;
}

static void release_epoch(Epoch *epoch)
{
    while (epoch && atomic_fetch_sub(&epoch->holders, 1) == 1) {
        Epoch *next = epoch->next;
        if (epoch->kernel)
            clReleaseKernel(epoch->kernel);
        free(epoch);
        epoch = next;
    }
}

static void CL_CALLBACK finish_marker(cl_event marker, cl_int state, void *epoch)
{
    (void)state;
    release_epoch(epoch);
    clReleaseEvent(marker);
}

/* The old queue leaves its place before it gets its marker, so the marker follows the launches of any thread
 * that still saw it there. Releasing the queue flushes it. */
static void replace_queue(Retirement *retirement, unsigned place, cl_command_queue queue)
{
    cl_command_queue old = atomic_exchange(&retirement->queues[place], queue);
    if (!old)
        return;
    cl_event marker;
    atomic_fetch_add(&retirement->epoch->holders, 1);
    bool is_marked = clEnqueueMarkerWithWaitList(old, 0, NULL, &marker) == CL_SUCCESS;
    if (!is_marked ||
        clSetEventCallback(marker, CL_COMPLETE, finish_marker, retirement->epoch) != CL_SUCCESS) {
        /* The driver is out of resources, and only waiting is safe. */
        clFinish(old);
        atomic_fetch_sub(&retirement->epoch->holders, 1);
        if (is_marked)
            clReleaseEvent(marker);
    }
    clReleaseCommandQueue(old);
}

void init_retirement(Retirement *retirement, Epoch *first)
{
    *retirement = (Retirement){.epoch = first};
    pthread_mutex_init(&retirement->lock, NULL);
}

void destroy_retirement(Retirement *retirement)
{
    release_epoch(retirement->epoch);
    pthread_mutex_destroy(&retirement->lock);
}

static bool remembers(Retirement *retirement, cl_command_queue queue)
{
    for (int place = 0; place < REMEMBERED_QUEUES; place++)
        if (atomic_load(&retirement->queues[place]) == queue)
            return true;
    return false;
}

void remember_queue(Retirement *retirement, cl_command_queue queue)
{
    if (remembers(retirement, queue))
        return;
    pthread_mutex_lock(&retirement->lock);
    if (!remembers(retirement, queue)) {
        clRetainCommandQueue(queue);
        replace_queue(retirement, retirement->next_place++ % REMEMBERED_QUEUES, queue);
    }
    pthread_mutex_unlock(&retirement->lock);
}

void retire_kernel(Retirement *retirement, cl_kernel kernel, Epoch *next)
{
    pthread_mutex_lock(&retirement->lock);
    for (unsigned place = 0; place < REMEMBERED_QUEUES; place++)
        replace_queue(retirement, place, NULL);
    retirement->next_place = 0;
    Epoch *ended = retirement->epoch;
    ended->kernel = kernel;
    ended->next = retirement->epoch = next;
    atomic_fetch_add(&next->holders, 1);
    pthread_mutex_unlock(&retirement->lock);
    release_epoch(ended);
}
