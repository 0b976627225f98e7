/* A decoded kernel, with its checks and timing tables, takes some fifty times the room of its code, and
 * applications keep kernels for long. So only the latest to be launched stay decoded. */
#include "sim/exec/machine.h"

static struct {
    pthread_mutex_t lock; /* also guards each kernel's SimRecency */
    SimKernel *oldest, *newest;
    uint64_t instructions;
} idle = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void leave_idle(SimKernel *kernel)
{
    SimRecency *recency = &kernel->recency;
    if (!recency->older && idle.oldest != kernel)
        return;
    *(recency->older ? &recency->older->recency.newer : &idle.oldest) = recency->newer;
    *(recency->newer ? &recency->newer->recency.older : &idle.newest) = recency->older;
    recency->older = recency->newer = NULL;
    idle.instructions -= kernel->instruction_count;
}

void sim_kernel_hold(SimKernel *kernel)
{
    pthread_mutex_lock(&idle.lock);
    kernel->recency.holders++;
    leave_idle(kernel);
    pthread_mutex_unlock(&idle.lock);
}

void sim_kernel_release(SimKernel *kernel)
{
    pthread_mutex_lock(&idle.lock);
    if (--kernel->recency.holders == 0) {
        kernel->recency.older = idle.newest;
        *(idle.newest ? &idle.newest->recency.newer : &idle.oldest) = kernel;
        idle.newest = kernel;
        idle.instructions += kernel->instruction_count;
    }
    while (idle.instructions > SIM_IDLE_INSTRUCTIONS && idle.oldest != idle.newest) {
        SimKernel *oldest = idle.oldest;
        leave_idle(oldest);
        sim_kernel_forget(oldest);
    }
    pthread_mutex_unlock(&idle.lock);
}
