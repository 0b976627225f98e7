/* Loads, stores and atomics with an address for each lane, and the 1D block, which is their one-lane
 * transposed form. */
#include "sim/exec/operation.h"

#include <inttypes.h>
#include <stdio.h>

enum { ARGUMENT_SURFACE = 255 };
/* Intel's compiler sets this bit in SLM addresses to tell them from null, and the hardware ignores it. */
enum { SLM_POINTER_TAG = 1 << 28 };

/* The memory that a message's offsets index. Flat global memory has no window, but allocations. */
typedef struct Window {
    const char *name;
    uint64_t base, first, bytes; /* offset `first` is at host address `base` */
} Window;

typedef struct Access {
    SimThread *thread;
    SimStep *step;
    const SimMessage *message;
    const Payload *payload;
    Window window;
    uint32_t component_stride; /* in the registers */
    uint32_t alignment, block_lanes;
    uint32_t skipped_bytes; /* of a masked block, before its first enabled dword */
} Access;

#define ACCESS_FAULT(access, ...) THREAD_FAULT((access)->thread, (access)->step->instruction, __VA_ARGS__)

static bool choose_window(Access *access)
{
    const SimMessage *message = access->message;
    const SimGroup *group = access->thread->group;
    SimSpace *space = &access->step->space;
    bool flat = message->addressing == SIM_ADDRESS_FLAT,
         bound = message->addressing == SIM_ADDRESS_BINDING_TABLE;
    *space = SIM_SPACE_GLOBAL;
    if (message->unit == SIM_UNIT_SLM) {
        *space = SIM_SPACE_SLM;
        access->window = (Window){"the work-group's SLM", (uintptr_t)group->slm, 0, group->slm_bytes};
    } else if (flat && message->address_bytes == 8) {
        access->window = (Window){0};
    } else if (flat || (bound && message->surface == ARGUMENT_SURFACE)) {
        *space = SIM_SPACE_ARGUMENTS;
        access->window = (Window){"the argument block", (uintptr_t)group->arguments, ARGUMENT_BLOCK_OFFSET,
                                  group->argument_bytes};
    } else if (message->addressing == SIM_ADDRESS_SURFACE_STATE) {
        *space = SIM_SPACE_SCRATCH;
        access->window = (Window){"the thread's scratch space", (uintptr_t)access->thread->scratch, 0,
                                  group->kernel->info.scratch_bytes};
    } else if (!bound) {
        return ACCESS_FAULT(access, "unsupported message", "bindless surfaces are not simulated");
    } else if (message->surface >= group->launch->surface_count) {
        return ACCESS_FAULT(access, "out of bounds", "the binding table has no surface %u", message->surface);
    } else {
        const SimAllocation *surface = &group->launch->surfaces[message->surface];
        access->window = (Window){"the surface", surface->address, 0, surface->bytes};
    }
    return *space != SIM_SPACE_ARGUMENTS || message->kind == SIM_MESSAGE_LOAD ||
           ACCESS_FAULT(access, "out of bounds",
                        "it writes through a 32-bit address, which reaches only the arguments");
}

static unsigned atomic_operand_count(SimAtomic atomic)
{
    return atomic <= SIM_ATOMIC_LOAD ? 0 : atomic == SIM_ATOMIC_CAS || atomic == SIM_ATOMIC_FCAS ? 2 : 1;
}

static const char *shape_problem(const SimMessage *message, const SimInstruction *instruction,
                                 const SimGpu *gpu)
{
    if (instruction->exec_size > 2 * gpu->native_simd)
        return "it has more lanes than the GPU's messages take";
    if (message->register_bytes < 4)
        return "bytes and words move only as d8u32 and d16u32";
    if (message->element_bytes < 4 && (message->vector > 1 || message->transposed))
        return "only d32 and d64 come in vectors and blocks";
    if (message->transposed && instruction->exec_size != 1 && !message->legacy)
        return "a block message has one lane";
    if (!message->transposed && message->vector > 8)
        return "a scattered message has at most eight elements at each address";
    if (message->kind == SIM_MESSAGE_ATOMIC &&
        (message->vector > 1 || message->transposed || message->element_bytes == 1))
        return "an atomic takes one word, dword or qword in each lane";
    if (message->unit == SIM_UNIT_SLM &&
        (message->addressing != SIM_ADDRESS_FLAT || message->address_bytes != 4))
        return "SLM takes flat 32-bit offsets";
    return NULL;
}

static bool check_length(const Access *access, const char *what, uint32_t registers, uint32_t bytes)
{
    uint32_t grf_bytes = access->thread->group->kernel->gpu->grf_bytes;
    return registers * grf_bytes >= bytes ||
           ACCESS_FAULT(access, "message length",
                        "its %s takes %u bytes, and the descriptor gives it %u registers", what, bytes,
                        registers);
}

static bool check_shape(Access *access)
{
    const SimMessage *message = access->message;
    const SimGpu *gpu = access->thread->group->kernel->gpu;
    const char *problem = shape_problem(message, access->step->instruction, gpu);
    if (problem)
        return ACCESS_FAULT(access, "illegal message", "%s", problem);
    uint32_t lanes = message->transposed ? 1 : access->step->instruction->exec_size;
    uint32_t width = message->transposed || lanes > gpu->native_simd ? lanes : gpu->native_simd;
    /* Intel's generators all give a narrow LSC message the payloads of the native width. */
    if (!message->legacy)
        lanes = width;
    uint32_t lane_bytes = lanes * message->register_bytes;
    access->component_stride = width * message->register_bytes;
    uint32_t sent = message->kind == SIM_MESSAGE_STORE    ? message->vector
                    : message->kind == SIM_MESSAGE_ATOMIC ? atomic_operand_count(message->atomic)
                                                          : 0;
    uint32_t data_bytes = (message->vector - 1u) * access->component_stride + lane_bytes;
    /* oneDNN's GEMM loads blocks of 512 bytes on XeHPG too, where they are 16 registers. */
    bool loads_block = message->transposed && message->kind == SIM_MESSAGE_LOAD;
    if (!loads_block && data_bytes > 8u * gpu->grf_bytes)
        return ACCESS_FAULT(access, "illegal message", "it moves more than eight registers");
    return check_length(access, "address payload", access->payload->address_registers,
                        lanes * message->address_bytes) &&
           (!access->payload->dst ||
            check_length(access, "result", access->step->dst_registers, data_bytes)) &&
           (!sent || check_length(access, "data", access->payload->data_registers,
                                  (sent - 1) * access->component_stride + lane_bytes));
}

static bool in_bounds(const Access *access, uint64_t address, uint64_t bytes)
{
    const Window *window = &access->window;
    if (!window->name)
        return sim_is_allocated(access->thread->group, address, bytes);
    return bytes <= window->bytes && address - window->first <= window->bytes - bytes;
}

static bool check_each_lane(const Access *access)
{
    const SimStep *step = access->step;
    FOR_EACH_LANE(lane, step->lanes)
    {
        uint64_t address = step->addresses[lane];
        if (address % access->alignment)
            return ACCESS_FAULT(access, "misaligned access",
                                "lane %u's address 0x%" PRIx64 " is no multiple of %u", lane, address,
                                access->alignment);
        if (in_bounds(access, address, step->access_bytes))
            continue;
        if (access->window.name)
            return ACCESS_FAULT(access, "out of bounds",
                                "lane %u touches %u bytes at offset %" PRId64 " of %s, which has %" PRIu64,
                                lane, step->access_bytes, (int64_t)(address - access->window.first),
                                access->window.name, access->window.bytes);
        char who[16];
        snprintf(who, sizeof who, "lane %u", lane);
        return sim_report_unallocated(access->thread, step, who, address, step->access_bytes);
    }
    return true;
}

/* Lanes nearly always share one buffer, so their span is tried first. */
static bool read_addresses(const Access *access, bool check)
{
    const SimMessage *message = access->message;
    SimStep *step = access->step;
    const uint8_t *from = access->payload->addresses + message->address_at;
    uint64_t lowest = UINT64_MAX, highest = 0, all_bits = 0;
    uint64_t offset = (uint64_t)(int64_t)message->offset + access->skipped_bytes;
    bool wide = message->address_bytes == 8;
    uint32_t kept = !message->address_bytes        ? 0
                    : step->space == SIM_SPACE_SLM ? ~(uint32_t)SLM_POINTER_TAG
                                                   : UINT32_MAX;
    FOR_EACH_LANE(lane, step->lanes)
    {
        uint64_t address =
            wide ? load_bits(from + 8 * lane, 8) + offset
                 : (uint32_t)(((load_dword(from + 4 * lane) << message->address_shift) & kept) + offset);
        step->addresses[lane] = address;
        lowest = address < lowest ? address : lowest;
        highest = address > highest ? address : highest;
        all_bits |= address;
    }
    if (!check || !step->lanes)
        return true;
    return (!(all_bits & (access->alignment - 1)) && highest < UINT64_MAX / 2 &&
            in_bounds(access, lowest, highest - lowest + step->access_bytes)) ||
           check_each_lane(access);
}

static inline void move_component(const Access *access, uint64_t memory_offset, uint32_t register_offset,
                                  unsigned element_bytes)
{
    const uint64_t *addresses = access->step->addresses;
    unsigned register_bytes = element_bytes < 4 ? 4 : element_bytes;
    if (access->message->kind == SIM_MESSAGE_LOAD) {
        uint8_t *to = access->payload->dst + register_offset;
        FOR_EACH_LANE(lane, access->step->lanes)
        store_bits(to + lane * register_bytes, register_bytes,
                   load_bits((uint8_t *)(addresses[lane] + memory_offset), element_bytes));
    } else {
        const uint8_t *from = access->payload->data + register_offset;
        FOR_EACH_LANE(lane, access->step->lanes)
        store_bits((uint8_t *)(addresses[lane] + memory_offset), element_bytes,
                   load_bits(from + lane * register_bytes, element_bytes));
    }
}

static void move_lanes(const Access *access, uint64_t base)
{
    const SimMessage *message = access->message;
    uint32_t register_offset = 0;
    FOR_EACH_LANE(component, message->component_mask ? message->component_mask : first_lanes(message->vector))
    {
        uint64_t memory_offset = base + component * message->element_bytes;
        switch (message->element_bytes) { /* a constant size makes each move one instruction */
        case 1: move_component(access, memory_offset, register_offset, 1); break;
        case 2: move_component(access, memory_offset, register_offset, 2); break;
        case 4: move_component(access, memory_offset, register_offset, 4); break;
        default: move_component(access, memory_offset, register_offset, 8); break;
        }
        register_offset += access->component_stride;
    }
}

/* A legacy block moves only the enabled lanes' dwords, and a longer one takes the lanes round again. */
static bool is_masked_block(const Access *access)
{
    return access->message->transposed && access->block_lanes &&
           access->block_lanes != first_lanes(access->step->instruction->exec_size);
}

static bool moves_dword(const Access *access, size_t dword)
{
    return access->block_lanes >> dword % access->step->instruction->exec_size & 1;
}

/* oneDNN masks the ends of blocks that overhang a tensor, so only what lies between them is accessed. */
static void trim_masked_block(Access *access)
{
    uint32_t first = 0, end = access->message->vector;
    while (first < end && !moves_dword(access, first))
        first++;
    while (end > first && !moves_dword(access, end - 1))
        end--;
    access->skipped_bytes = 4 * first;
    access->step->access_bytes = 4 * (end - first);
    access->step->lanes = end > first;
}

static void move_block(const Access *access, uint64_t base)
{
    uint8_t *memory = (uint8_t *)(base + access->step->addresses[0] - access->skipped_bytes);
    bool load = access->message->kind == SIM_MESSAGE_LOAD;
    uint8_t *to = load ? access->payload->dst : memory;
    const uint8_t *from = load ? memory : access->payload->data;
    if (!is_masked_block(access)) {
        memcpy(to, from, access->step->access_bytes);
        return;
    }
    for (size_t dword = 0; dword < access->message->vector; dword++)
        if (moves_dword(access, dword))
            memcpy(to + 4 * dword, from + 4 * dword, 4);
}

/* Intel's compiler and oneDNN both move single elements at any address. */
static uint32_t required_alignment(const SimMessage *message, const SimLaunch *launch)
{
    bool single = message->vector == 1 && !message->transposed && message->kind != SIM_MESSAGE_ATOMIC;
    return single && !launch->audit ? 1 : message->element_bytes;
}

static void update_lanes(const Access *access, uint64_t base, bool read_only)
{
    const SimMessage *message = access->message;
    unsigned bytes = message->element_bytes, operands = atomic_operand_count(message->atomic);
    FOR_EACH_LANE(lane, access->step->lanes)
    {
        uint8_t *memory = (uint8_t *)(base + access->step->addresses[lane]);
        const uint8_t *data = access->payload->data + lane * message->register_bytes;
        uint64_t old =
            read_only
                ? load_bits(memory, bytes)
                : sim_apply_atomic(memory, message->atomic, bytes, operands ? load_bits(data, bytes) : 0,
                                   operands == 2 ? load_bits(data + access->component_stride, bytes) : 0);
        if (access->payload->dst)
            store_bits(access->payload->dst + lane * message->register_bytes, message->register_bytes, old);
    }
}

bool sim_run_scattered(SimThread *thread, const Payload *payload, bool skip_data, SimStep *step)
{
    const SimMessage *message = &step->message;
    Access access = {.thread = thread, .step = step, .message = message, .payload = payload};
    if (!check_shape(&access) || !choose_window(&access))
        return false;
    access.alignment = required_alignment(message, thread->group->launch);
    access.block_lanes = step->lanes;
    if (message->transposed)
        step->lanes = step->lanes != 0;
    uint32_t elements =
        message->component_mask ? 32 - (uint32_t)__builtin_clz(message->component_mask) : message->vector;
    step->access_bytes = elements * message->element_bytes;
    if (is_masked_block(&access) && step->space != SIM_SPACE_SCRATCH)
        trim_masked_block(&access);
    bool timing = thread->group->mode == SIM_MODE_TIMING,
         read_only = timing && step->space == SIM_SPACE_GLOBAL;
    bool reads = payload->dst && message->kind != SIM_MESSAGE_STORE;
    bool moves = step->lanes && !skip_data && (reads || (message->kind != SIM_MESSAGE_LOAD && !read_only));
    if (!read_addresses(&access, moves || !timing))
        return false;
    uint64_t base = access.window.base - access.window.first;
    thread->group->memory_reads += reads;
    if (moves && message->kind == SIM_MESSAGE_ATOMIC)
        update_lanes(&access, base, read_only);
    else if (moves)
        (message->transposed ? move_block : move_lanes)(&access, base);
    if (access.window.name && step->space == SIM_SPACE_GLOBAL)
        FOR_EACH_LANE(lane, step->lanes)
    step->addresses[lane] += base;
    return true;
}
