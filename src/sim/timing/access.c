/* From a message's addresses to cache lines, and the time for which it holds the core's L1. */
#include "sim/timing/trace.h"

enum { MAX_MESSAGE_LINES = 512, MAX_SLM_BANKS = 64 };

typedef struct LineList {
    uint32_t count;
    uint64_t lines[MAX_MESSAGE_LINES];
} LineList;

static void add_bytes(LineList *list, uint64_t address, uint64_t bytes)
{
    uint64_t first = address / LINE_BYTES,
             count = (address % LINE_BYTES + bytes + LINE_BYTES - 1) / LINE_BYTES;
    for (uint64_t line = first; line < first + count && list->count < MAX_MESSAGE_LINES; line++)
        if (list->count == 0 || list->lines[list->count - 1] != line)
            list->lines[list->count++] = line;
}

static Rectangle clip_block_2d(const SimBlock2d *block, uint32_t element_bytes)
{
    int64_t left = (int64_t)block->x * element_bytes, top = block->y;
    int64_t right = left + (int64_t)block->width * block->count * element_bytes, bottom = top + block->height;
    left = left < 0 ? 0 : left;
    top = top < 0 ? 0 : top;
    right = right > block->surface_width ? block->surface_width : right;
    bottom = bottom > block->surface_height ? block->surface_height : bottom;
    return (Rectangle){.address = block->base + (uint64_t)top * block->pitch + (uint64_t)left,
                       .bytes = (uint32_t)(right - left),
                       .rows = left < right && top < bottom ? (uint32_t)(bottom - top) : 0,
                       .pitch = block->pitch};
}

static void list_lanes(LineList *list, const SimStep *step)
{
    bool ascending = true;
    uint64_t previous = 0;
    for (uint32_t lanes = step->lanes; lanes; lanes &= lanes - 1) {
        uint64_t address = step->addresses[__builtin_ctz(lanes)];
        ascending &= address >= previous;
        previous = address;
        add_bytes(list, address, step->access_bytes);
    }
    if (!ascending) {
        uint32_t kept = 0;
        for (uint32_t i = 0; i < list->count; i++) {
            uint32_t j = 0;
            while (j < kept && list->lines[j] != list->lines[i])
                j++;
            if (j == kept)
                list->lines[kept++] = list->lines[i];
        }
        list->count = kept;
    }
}

static const SimAllocation *find_allocation(const SimLaunch *launch, uint64_t address)
{
    size_t low = 0, high = launch->allocation_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (launch->allocations[middle].address <= address)
            low = middle;
        else
            high = middle;
    }
    bool inside = high > low && address - launch->allocations[low].address < launch->allocations[low].bytes;
    return inside ? &launch->allocations[low] : NULL;
}

/* Returns MAX_BUFFERS for an address that is in no allocation. */
static uint32_t find_buffer(Trace *trace, const SimLaunch *launch, uint64_t address)
{
    for (uint32_t i = 1; i < trace->buffer_count; i++)
        if (address - trace->buffers[i].address < trace->buffers[i].bytes)
            return i;
    const SimAllocation *allocation = find_allocation(launch, address);
    if (!allocation)
        return MAX_BUFFERS;
    if (trace->buffer_count == MAX_BUFFERS)
        return 0;
    trace->buffers[trace->buffer_count] = *allocation;
    return trace->buffer_count++;
}

/* The table holds indices in line_keys, plus one. */
static uint32_t *table_slot(const Trace *trace, uint64_t key)
{
    uint32_t mask = trace->line_table_size - 1;
    for (uint32_t at = (uint32_t)(key * 0x9E3779B97F4A7C15 >> 32) & mask;; at = (at + 1) & mask) {
        uint32_t *slot = &trace->line_table[at];
        if (*slot == 0 || trace->line_keys.items[*slot - 1] == key)
            return slot;
    }
}

static bool reserve_lines(Trace *trace, uint32_t count)
{
    if (!vector_reserve(trace->lines, count) || !vector_reserve(trace->line_keys, count))
        return false;
    if (2 * (trace->line_keys.count + count) < trace->line_table_size)
        return true;
    free(trace->line_table);
    trace->line_table_size = trace->line_table_size ? 4 * trace->line_table_size : 1 << 12;
    trace->line_table = calloc(trace->line_table_size, sizeof *trace->line_table);
    for (uint32_t i = 0; trace->line_table && i < trace->line_keys.count; i++)
        *table_slot(trace, trace->line_keys.items[i]) = i + 1;
    return trace->line_table != NULL;
}

static bool append_lines(Trace *trace, const LineList *list, uint64_t origin, Access *access)
{
    if (!reserve_lines(trace, list->count))
        return false;
    access->line_count = list->count;
    for (uint32_t i = 0; i < list->count; i++) {
        uint64_t key = (list->lines[i] - origin) * MAX_BUFFERS + access->buffer;
        uint32_t *slot = table_slot(trace, key);
        if (*slot == 0) {
            trace->line_keys.items[trace->line_keys.count++] = key;
            *slot = trace->line_keys.count;
        }
        trace->lines.items[trace->lines.count++] = *slot - 1;
    }
    return true;
}

/* Lanes that want different dwords of one bank take turns. */
static double slm_cycles(const TimingParameters *parameters, const SimStep *step)
{
    uint32_t banks = (uint32_t)smaller(larger(parameters->slm_banks, 1), MAX_SLM_BANKS);
    uint64_t last_dword[MAX_SLM_BANKS] = {0};
    uint8_t uses[MAX_SLM_BANKS] = {0};
    bool atomic = step->message.kind == SIM_MESSAGE_ATOMIC;
    double turns = 0, bytes = 0;
    for (uint32_t lanes = step->lanes; lanes; lanes &= lanes - 1) {
        uint64_t dword = step->addresses[__builtin_ctz(lanes)] / 4, bank = dword % banks;
        if (atomic || uses[bank] == 0 || last_dword[bank] != dword)
            turns = larger(turns, ++uses[bank]);
        last_dword[bank] = dword;
        bytes += step->access_bytes;
    }
    return larger(turns * (atomic ? 2 : 1), bytes / parameters->slm_bytes_per_cycle);
}

static double l1_cycles(const TimingParameters *parameters, const SimStep *step, const Access *access)
{
    const SimMessage *message = &step->message;
    double lines = access->line_count, each = parameters->line_cycles, addresses = 0;
    if (is_2d(message)) {
        lines = larger(lines, step->block.height); /* a row outside the surface still takes its turn */
        each = message->transposed ? parameters->transpose_line_cycles : parameters->block_2d_line_cycles;
    } else if (!message->transposed) {
        /* Bytes and words are slower than dwords, the more so the more of them make a dword. */
        double narrow =
            access->kind == ACCESS_STORE ? parameters->narrow_store_cost : parameters->narrow_load_cost;
        double others = larger(4.0 / message->element_bytes - 1, 0);
        addresses = step->instruction->exec_size * parameters->lane_cycles * (1 + narrow * others);
    }
    if (access->kind == ACCESS_STORE || access->kind == ACCESS_ATOMIC)
        each = parameters->store_line_cycles;
    return larger(lines * each, addresses);
}

static AccessKind access_kind(const SimStep *step)
{
    if (step->message.unit == SIM_UNIT_SLM)
        return ACCESS_SLM;
    switch (step->message.kind) {
    case SIM_MESSAGE_STORE:
    case SIM_MESSAGE_STORE_2D: return ACCESS_STORE;
    case SIM_MESSAGE_ATOMIC: return ACCESS_ATOMIC;
    default: return step->message.dst_registers ? ACCESS_LOAD : ACCESS_PREFETCH;
    }
}

/* Sets the access's buffer, and the line from which its lines are counted. False for an address in no buffer.
 */
static bool place_access(Trace *trace, const SimThread *thread, const SimStep *step, uint64_t address,
                         Access *access, uint64_t *origin)
{
    *origin = 0;
    if (step->space == SIM_SPACE_SCRATCH) /* each thread has its own */
        *origin = -((uint64_t)(trace->threads.count + thread->index + 1) << 24);
    if (step->space != SIM_SPACE_GLOBAL)
        return true;
    uint32_t index = find_buffer(trace, thread->group->launch, address);
    if (index == MAX_BUFFERS)
        return false;
    access->buffer = (uint8_t)index;
    *origin = trace->buffers[index].address / LINE_BYTES;
    return true;
}

static bool trace_lanes(Trace *trace, const SimThread *thread, const SimStep *step, Access *access)
{
    LineList list;
    uint64_t origin;
    if (!place_access(trace, thread, step, step->addresses[__builtin_ctz(step->lanes)], access, &origin))
        return true; /* a prefetch past the end */
    list.count = 0;
    list_lanes(&list, step);
    return append_lines(trace, &list, origin, access);
}

static bool trace_block_2d(Trace *trace, const SimThread *thread, const SimStep *step, Access *access)
{
    Rectangle part = clip_block_2d(&step->block, step->message.element_bytes);
    uint64_t origin;
    if (part.rows == 0 || !place_access(trace, thread, step, part.address, access, &origin))
        return true;
    KnownRectangle *known =
        &trace->known[((part.address + part.rows) * 0x9E3779B97F4A7C15 >> 32) % KNOWN_RECTANGLES];
    const Rectangle *last = &known->rectangle;
    if (known->generation == trace->generation && last->address == part.address &&
        last->bytes == part.bytes && last->rows == part.rows && last->pitch == part.pitch) {
        access->first_line = known->first_line;
        access->line_count = known->line_count;
        return true;
    }
    LineList list;
    list.count = 0;
    for (uint64_t row = 0; row < part.rows; row++)
        add_bytes(&list, part.address + row * part.pitch, part.bytes);
    *known = (KnownRectangle){part, access->first_line, list.count, trace->generation};
    return append_lines(trace, &list, origin, access);
}

bool trace_access(Trace *trace, const TimedKernel *timed, const SimThread *thread, const SimStep *step)
{
    const TimingParameters *parameters = &timed->parameters;
    if (!vector_reserve(trace->accesses, 1))
        return false;
    Access *access = &trace->accesses.items[trace->accesses.count++];
    *access = (Access){.first_line = trace->lines.count,
                       .kind = (uint8_t)access_kind(step),
                       .bypasses_l1 = step->message.l1 == SIM_CACHE_UNCACHED};
    if (step->lanes == 0)
        return true; /* it never leaves the EU */
    if (access->kind != ACCESS_SLM &&
        !(is_2d(&step->message) ? trace_block_2d : trace_lanes)(trace, thread, step, access))
        return false;
    double cycles =
        access->kind == ACCESS_SLM ? slm_cycles(parameters, step) : l1_cycles(parameters, step, access);
    access->cycles = (float)larger(cycles, parameters->message_cycles);
    access->returned_registers = (uint8_t)step->dst_registers;
    return true;
}

void trace_clear(Trace *trace)
{
    trace->threads.count = trace->steps.count = trace->accesses.count = 0;
    trace->lines.count = trace->line_keys.count = 0;
    trace->generation++;
    if (trace->line_table)
        memset(trace->line_table, 0, trace->line_table_size * sizeof *trace->line_table);
}

void trace_free(Trace *trace)
{
    free(trace->threads.items);
    free(trace->steps.items);
    free(trace->accesses.items);
    free(trace->lines.items);
    free(trace->line_keys.items);
    free(trace->line_table);
}
