/* The scratch that an engine's operations share. The runs on one queue take turns with one buffer, which
 * passes to another queue only once they have finished. So no queue ever waits for another. */
#ifndef XEJIT_RUNTIME_SCRATCH_H
#define XEJIT_RUNTIME_SCRATCH_H

#include <pthread.h>

#include "runtime/error.h"

typedef struct Scratch Scratch;

struct Scratch {
    Scratch *next;
    /* Only compared: OpenCL deletes a queue, and so may reuse its handle, only after its commands finish. */
    cl_command_queue queue;
    bool is_claimed; /* a thread is enqueueing a run, and it alone uses what follows */
    cl_mem buffer;
    size_t bytes;
    cl_event last_use; /* or NULL */
};

/* The most that one operation has claimed. */
typedef struct ScratchNeed ScratchNeed;

struct ScratchNeed {
    ScratchNeed *next;
    size_t bytes; /* 0 until it is in a pool's list */
};

typedef struct ScratchPool {
    cl_context context;
    pthread_mutex_t lock;
    pthread_cond_t returned;
    Scratch *scratches;
    ScratchNeed *needs;
    size_t largest_need;
} ScratchPool;

/* For every buffer of the library's own, which may exceed CL_DEVICE_MAX_MEM_ALLOC_SIZE. */
xejit_status create_buffer(cl_context context, size_t bytes, const char *purpose, cl_mem *buffer);

void init_scratch_pool(ScratchPool *pool, cl_context context);
/* Every need must have been withdrawn. */
void destroy_scratch_pool(ScratchPool *pool);
/* Commands that are enqueued on `queue` from now until return_scratch have the buffer to themselves. */
xejit_status claim_scratch(ScratchPool *pool, ScratchNeed *need, cl_command_queue queue, size_t bytes,
                           Scratch **scratch);
/* `last_use` is the event of the last of those commands, or NULL if there was none. */
void return_scratch(ScratchPool *pool, Scratch *scratch, cl_event last_use);
/* Frees the buffers that are larger than any other operation needs. */
void withdraw_scratch_need(ScratchPool *pool, ScratchNeed *need);

#endif
