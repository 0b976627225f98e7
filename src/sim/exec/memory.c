/* Bounds of global memory, and atomic updates. */
#include "sim/exec/floats.h"
#include "sim/exec/operation.h"

#include <inttypes.h>
#include <math.h>

static bool contains(const SimAllocation *allocation, uint64_t address, uint64_t bytes)
{
    return bytes <= allocation->bytes && address - allocation->address <= allocation->bytes - bytes;
}

static size_t count_starting_up_to(const SimLaunch *launch, uint64_t address)
{
    size_t low = 0, high = launch->allocation_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (launch->allocations[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool sim_is_allocated(SimGroup *group, uint64_t address, uint64_t bytes)
{
    enum { RECENT = sizeof group->recent / sizeof *group->recent };
    for (unsigned i = 0; i < RECENT; i++)
        if (contains(&group->recent[i], address, bytes))
            return true;
    /* Sub-buffers overlap, so the nearest start need not be the one. */
    for (size_t i = count_starting_up_to(group->launch, address); i-- > 0;) {
        if (contains(&group->launch->allocations[i], address, bytes)) {
            memmove(group->recent + 1, group->recent, (RECENT - 1) * sizeof *group->recent);
            group->recent[0] = group->launch->allocations[i];
            return true;
        }
    }
    return false;
}

bool sim_report_unallocated(SimThread *thread, const SimStep *step, const char *who, uint64_t address,
                            uint64_t bytes)
{
    const SimLaunch *launch = thread->group->launch;
    SimMessageKind kind = step->message.kind;
    const char *verb = kind != SIM_MESSAGE_LOAD && kind != SIM_MESSAGE_LOAD_2D ? "writes"
                       : step->dst_registers                                   ? "reads"
                                                                               : "prefetches";
    if (!launch->allocation_count)
        return THREAD_FAULT(thread, step->instruction, "out of bounds",
                            "%s %s %" PRIu64 " bytes at 0x%" PRIx64 ", and the launch has no buffers", who,
                            verb, bytes, address);
    size_t above = count_starting_up_to(launch, address);
    const SimAllocation *nearest = &launch->allocations[above ? above - 1 : 0];
    if (above && above < launch->allocation_count && address > nearest->address + nearest->bytes &&
        nearest[1].address - address < address - nearest->address - nearest->bytes)
        nearest++;
    return THREAD_FAULT(thread, step->instruction, "out of bounds",
                        "%s %s %" PRIu64 " bytes at 0x%" PRIx64 ", which is offset %" PRId64
                        " of the nearest buffer, of %" PRIu64 " bytes",
                        who, verb, bytes, address, (int64_t)(address - nearest->address), nearest->bytes);
}

static uint64_t float_update(SimAtomic atomic, unsigned bytes, uint64_t old, uint64_t first, uint64_t second)
{
    SimType type = bytes == 2 ? SIM_TYPE_HF : bytes == 4 ? SIM_TYPE_F : SIM_TYPE_DF;
    double a = sim_float_value(old, type), b = sim_float_value(first, type);
    if (atomic == SIM_ATOMIC_FCAS)
        return a == b ? second : old;
    double result = atomic == SIM_ATOMIC_FADD   ? a + b
                    : atomic == SIM_ATOMIC_FSUB ? a - b
                    : atomic == SIM_ATOMIC_FMIN ? fmin(a, b)
                                                : fmax(a, b);
    return sim_float_bits(result, type, ROUND_NEAREST_EVEN);
}

static uint64_t update(SimAtomic atomic, unsigned bytes, uint64_t old, uint64_t first, uint64_t second)
{
    bool signed_less = extend_bits(first, 8 * bytes, true) < extend_bits(old, 8 * bytes, true);
    switch (atomic) {
    case SIM_ATOMIC_INC: return old + 1;
    case SIM_ATOMIC_DEC: return old - 1;
    case SIM_ATOMIC_LOAD: return old;
    case SIM_ATOMIC_STORE: return first;
    case SIM_ATOMIC_ADD: return old + first;
    case SIM_ATOMIC_SUB: return old - first;
    case SIM_ATOMIC_SMIN: return signed_less ? first : old;
    case SIM_ATOMIC_SMAX: return signed_less ? old : first;
    case SIM_ATOMIC_UMIN: return first < old ? first : old;
    case SIM_ATOMIC_UMAX: return first < old ? old : first;
    case SIM_ATOMIC_CAS: return old == first ? second : old;
    case SIM_ATOMIC_AND: return old & first;
    case SIM_ATOMIC_OR: return old | first;
    case SIM_ATOMIC_XOR: return old ^ first;
    default: return float_update(atomic, bytes, old, first, second);
    }
}

static bool exchange_if_equal(void *memory, unsigned bytes, uint64_t expected, uint64_t value)
{
    switch (bytes) {
    case 2: return __sync_bool_compare_and_swap((uint16_t *)memory, (uint16_t)expected, (uint16_t)value);
    case 4: return __sync_bool_compare_and_swap((uint32_t *)memory, (uint32_t)expected, (uint32_t)value);
    default: return __sync_bool_compare_and_swap((uint64_t *)memory, expected, value);
    }
}

uint64_t sim_apply_atomic(uint8_t *memory, SimAtomic atomic, unsigned bytes, uint64_t first, uint64_t second)
{
    for (;;) {
        uint64_t old = load_bits(memory, bytes);
        if (exchange_if_equal(memory, bytes, old, update(atomic, bytes, old, first, second)))
            return old;
    }
}
