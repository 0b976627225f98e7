/* Releasing a kernel only after its launches have finished, since Intel's OpenCL over Level Zero does not
 * retain a kernel that it has enqueued. An event for each launch would slow every run. So an engine only
 * remembers its queues, and puts a marker on each when a kernel goes. Nothing here waits for the device. */
#ifndef XEJIT_RUNTIME_RETIREMENT_H
#define XEJIT_RUNTIME_RETIREMENT_H

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/error.h"

enum { REMEMBERED_QUEUES = 16 };

/* The launches that were enqueued between the retirements of two kernels. */
typedef struct Epoch Epoch;

typedef struct Retirement {
    _Atomic(cl_command_queue) queues[REMEMBERED_QUEUES]; /* retained; each may be NULL */
    pthread_mutex_t lock;                                /* for changing them, and for what follows */
    unsigned next_place;
    Epoch *epoch;
} Retirement;

/* NULL where there is no memory. One that was never passed on is given to free. */
Epoch *new_epoch(void);
void init_retirement(Retirement *retirement, Epoch *first);
/* Every kernel must have been retired. */
void destroy_retirement(Retirement *retirement);
/* Call this after enqueueing launches, and before their kernels can be retired. */
void remember_queue(Retirement *retirement, cl_command_queue queue);
/* Releases `kernel` once every launch so far has finished. The caller brings `next`, so this cannot fail. */
void retire_kernel(Retirement *retirement, cl_kernel kernel, Epoch *next);

#endif
