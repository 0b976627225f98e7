#include "runtime/scratch.h"

#include <stdlib.h>

/* Without it, Intel's driver gives XeHPG no buffer of over 4 GiB, or of over half its memory. */
enum { MEM_ALLOW_UNRESTRICTED_SIZE_INTEL = 1 << 23 };

xejit_status create_buffer(cl_context context, size_t bytes, const char *purpose, cl_mem *buffer)
{
    cl_int error;
    *buffer =
        clCreateBuffer(context, CL_MEM_READ_WRITE | MEM_ALLOW_UNRESTRICTED_SIZE_INTEL, bytes, NULL, &error);
    if (error == CL_SUCCESS)
        return XEJIT_SUCCESS;
    *buffer = NULL;
    return report(error == CL_INVALID_BUFFER_SIZE ? XEJIT_OUT_OF_MEMORY : status_of_opencl(error),
                  "clCreateBuffer, for %zu bytes of %s, failed with OpenCL error %d", bytes, purpose, error);
}

void init_scratch_pool(ScratchPool *pool, cl_context context)
{
    *pool = (ScratchPool){.context = context};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->returned, NULL);
}

void destroy_scratch_pool(ScratchPool *pool)
{
    pthread_mutex_destroy(&pool->lock);
    pthread_cond_destroy(&pool->returned);
}

static bool is_idle(const Scratch *scratch)
{
    cl_int state = CL_QUEUED;
    if (!scratch->last_use)
        return true;
    clGetEventInfo(scratch->last_use, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state <= CL_COMPLETE;
}

static void CL_CALLBACK release_buffer(cl_event last_use, cl_int state, void *buffer)
{
    (void)state;
    clReleaseMemObject(buffer);
    if (last_use)
        clReleaseEvent(last_use);
}

/* Intel's OpenCL over Level Zero blocks while it frees a buffer that is in use, and a run must not wait. */
static void drop_buffer(Scratch *scratch)
{
    if (scratch->buffer &&
        (is_idle(scratch) ||
         clSetEventCallback(scratch->last_use, CL_COMPLETE, release_buffer, scratch->buffer) != CL_SUCCESS))
        release_buffer(scratch->last_use, CL_COMPLETE, scratch->buffer);
    scratch->buffer = NULL;
    scratch->bytes = 0;
    scratch->last_use = NULL;
}

static void drop_unneeded(ScratchPool *pool)
{
    for (Scratch **link = &pool->scratches, *scratch; (scratch = *link);) {
        if (scratch->is_claimed || (scratch->buffer && scratch->bytes <= pool->largest_need)) {
            link = &scratch->next;
            continue;
        }
        *link = scratch->next;
        drop_buffer(scratch);
        free(scratch);
    }
}

static void record_need(ScratchPool *pool, ScratchNeed *need, size_t bytes)
{
    if (!need->bytes) {
        need->next = pool->needs;
        pool->needs = need;
    }
    need->bytes = bytes > need->bytes ? bytes : need->bytes;
    pool->largest_need = bytes > pool->largest_need ? bytes : pool->largest_need;
}

static Scratch *scratch_of_queue(const ScratchPool *pool, cl_command_queue queue)
{
    Scratch *scratch = pool->scratches;
    while (scratch && scratch->queue != queue)
        scratch = scratch->next;
    return scratch;
}

/* The largest idle one, or else a new one with no buffer. */
static Scratch *spare_scratch(ScratchPool *pool)
{
    Scratch *spare = NULL;
    for (Scratch *scratch = pool->scratches; scratch; scratch = scratch->next)
        if (!scratch->is_claimed && (!spare || scratch->bytes > spare->bytes) && is_idle(scratch))
            spare = scratch;
    if (!spare && (spare = calloc(1, sizeof *spare))) {
        spare->next = pool->scratches;
        pool->scratches = spare;
    }
    return spare;
}

static xejit_status follow_last_use(const Scratch *scratch, cl_command_queue queue)
{
    cl_command_queue_properties properties = 0;
    cl_int error = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (error != CL_SUCCESS)
        return report_opencl(error, "clGetCommandQueueInfo");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE && !is_idle(scratch))
        error = clEnqueueBarrierWithWaitList(queue, 1, &scratch->last_use, NULL);
    return error == CL_SUCCESS ? XEJIT_SUCCESS : report_opencl(error, "clEnqueueBarrierWithWaitList");
}

static xejit_status grow(const ScratchPool *pool, Scratch *scratch, size_t bytes)
{
    drop_buffer(scratch);
    xejit_status status = create_buffer(pool->context, bytes, "scratch", &scratch->buffer);
    scratch->bytes = scratch->buffer ? bytes : 0;
    return status;
}

xejit_status claim_scratch(ScratchPool *pool, ScratchNeed *need, cl_command_queue queue, size_t bytes,
                           Scratch **scratch)
{
    pthread_mutex_lock(&pool->lock);
    record_need(pool, need, bytes);
    Scratch *found;
    while ((found = scratch_of_queue(pool, queue)) && found->is_claimed)
        pthread_cond_wait(&pool->returned, &pool->lock);
    found = found ? found : spare_scratch(pool);
    if (found) {
        found->queue = queue;
        found->is_claimed = true;
    }
    pthread_mutex_unlock(&pool->lock);
    if (!found)
        return report(XEJIT_OUT_OF_MEMORY, "no host memory for scratch");
    xejit_status status = found->bytes < bytes ? grow(pool, found, bytes) : follow_last_use(found, queue);
    if (status == XEJIT_SUCCESS)
        *scratch = found;
    else
        return_scratch(pool, found, NULL);
    return status;
}

void return_scratch(ScratchPool *pool, Scratch *scratch, cl_event last_use)
{
    if (last_use) {
        clRetainEvent(last_use);
        if (scratch->last_use)
            clReleaseEvent(scratch->last_use);
        scratch->last_use = last_use;
    }
    pthread_mutex_lock(&pool->lock);
    scratch->is_claimed = false;
    drop_unneeded(pool);
    pthread_cond_broadcast(&pool->returned);
    pthread_mutex_unlock(&pool->lock);
}

void withdraw_scratch_need(ScratchPool *pool, ScratchNeed *need)
{
    if (!need->bytes)
        return;
    pthread_mutex_lock(&pool->lock);
    ScratchNeed **link = &pool->needs;
    while (*link != need)
        link = &(*link)->next;
    *link = need->next;
    pool->largest_need = 0;
    for (const ScratchNeed *other = pool->needs; other; other = other->next)
        pool->largest_need = other->bytes > pool->largest_need ? other->bytes : pool->largest_need;
    drop_unneeded(pool);
    pthread_mutex_unlock(&pool->lock);
}
