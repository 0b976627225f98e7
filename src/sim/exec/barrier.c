#include "sim/exec/operation.h"

enum { BARRIER_COUNT = 32, PRODUCER_ONLY = 1, CONSUMER_ONLY = 2 };

static void complete(SimGroup *group, unsigned id)
{
    group->barriers[id] = (SimBarrier){0};
    group->barriers_completed++;
    for (uint32_t i = 0; i < group->thread_count; i++)
        group->threads[i].barriers_pending &= ~(1u << id);
}

bool sim_signal_barrier(SimThread *thread, const uint8_t *payload, SimStep *step)
{
    SimGroup *group = thread->group;
    unsigned id = payload[8], role = payload[9] >> 6, producers = payload[10], consumers = payload[11];
    /* From Xe2 on, bit 0 lets ended threads drop out of the count. Relying on that is reported all the same.
     */
    unsigned reserved = group->kernel->info.hw == SIM_XE2 || group->kernel->info.hw == SIM_XE3 ? 0x3E : 0x3F;
    if (id >= BARRIER_COUNT || payload[9] & reserved || role > CONSUMER_ONLY)
        return THREAD_FAULT(thread, step->instruction, "barrier payload",
                            "bytes 8 and 9 are 0x%02X and 0x%02X, which name no barrier and role", id,
                            payload[9]);
    if (!producers || !consumers || producers > group->thread_count || consumers > group->thread_count)
        return THREAD_FAULT(thread, step->instruction, "barrier mismatch",
                            "it expects %u producers and %u consumers in a work-group of %u threads",
                            producers, consumers, group->thread_count);
    SimBarrier *barrier = &group->barriers[id];
    if (barrier->expected_producers &&
        (barrier->expected_producers != producers || barrier->expected_consumers != consumers))
        return THREAD_FAULT(thread, step->instruction, "barrier mismatch",
                            "it expects %u producers and %u consumers, and another thread %u and %u",
                            producers, consumers, barrier->expected_producers, barrier->expected_consumers);
    if (thread->barriers_pending >> id & 1)
        return THREAD_FAULT(thread, step->instruction, "barrier mismatch",
                            "the thread signals barrier %u again before it is complete", id);
    step->barrier = (uint8_t)id;
    barrier->expected_producers = producers;
    barrier->expected_consumers = consumers;
    barrier->producers += role != CONSUMER_ONLY;
    if (role != PRODUCER_ONLY) {
        barrier->consumers++;
        thread->barriers_pending |= 1u << id;
        thread->barriers_signalled |= 1u << id;
    }
    if (barrier->producers >= producers && barrier->consumers >= consumers)
        complete(group, id);
    return true;
}

SimStatus sim_await_barrier(SimThread *thread, const SimOperation *operation, SimStep *step)
{
    const SimOperand *source = &operation->instruction->src[0];
    uint64_t id = source->file == SIM_FILE_IMMEDIATE ? source->immediate
                  : source->file == SIM_FILE_NULL    ? 0
                                                     : thread->registers[operation->at[1]];
    step->barrier = (uint8_t)(id % BARRIER_COUNT);
    uint32_t bit = 1u << step->barrier;
    if (!(thread->barriers_signalled & bit)) {
        THREAD_FAULT(thread, step->instruction, "barrier mismatch",
                     "the thread waits at barrier %u, which it has not signalled", step->barrier);
        return SIM_FAULTED;
    }
    if (thread->barriers_pending & bit)
        return SIM_BLOCKED;
    thread->barriers_signalled &= ~bit;
    return SIM_RAN;
}
