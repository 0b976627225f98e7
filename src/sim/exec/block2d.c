/* 2D block loads, prefetches and stores. */
#include "sim/exec/operation.h"
#include "sim/exec/rows.h"

#include <inttypes.h>

enum { MAX_ROWS = 32, MAX_ROW_BYTES = 64, SURFACE_LIMIT = 1 << 24 };

/* The part of the blocks that lies on the surface. Columns count bytes. */
typedef struct Clip {
    uint32_t first_row, rows, first_column, columns;
    uint64_t address; /* of its first byte */
} Clip;

/* The blocks side by side, as in memory. */
typedef struct Tile {
    alignas(64) uint8_t row[MAX_ROWS][MAX_ROW_BYTES];
} Tile;

static uint32_t power_of_two_above(uint32_t value)
{
    return value <= 1 ? 1 : 2u << (31 - __builtin_clz(value - 1));
}

static SimBlock2d read_header(const uint8_t *header, const SimMessage *message)
{
    return (SimBlock2d){.base = load_bits(header, 8),
                        .surface_width = load_dword(header + 8) + 1,
                        .surface_height = load_dword(header + 12) + 1,
                        .pitch = load_dword(header + 16) + 1,
                        .x = (int32_t)(load_dword(header + 20) + (uint32_t)message->offset),
                        .y = (int32_t)(load_dword(header + 24) + (uint32_t)message->offset_y),
                        .width = header[28] + 1u,
                        .height = header[29] + 1u,
                        .count = header[30] + 1u};
}

/* Intel's specifications ask for more than oneDNN's kernels give: those use narrower surfaces, and on XeHPC a
 * pitch of 8 bytes, or in a prefetch 4. An audit holds to the specifications. */
static const char *surface_problem(const SimGroup *group, const SimStep *step)
{
    const SimBlock2d *block = &step->block;
    uint32_t element_bytes = step->message.element_bytes;
    bool audit = group->launch->audit,
         prefetch = step->message.kind == SIM_MESSAGE_LOAD_2D && !step->dst_registers;
    uint32_t pitch_multiple = audit ? 16 : prefetch ? 4 : group->kernel->info.hw == SIM_XEHPC ? 8 : 16;
    if (block->base % 64)
        return "the base is no multiple of 64";
    if (block->surface_width < (audit ? 64 : 1) || block->surface_width > SURFACE_LIMIT)
        return "the width is not between 64 and 2^24 bytes";
    if (block->surface_width & ((element_bytes - 1) | 3))
        return "the width is no multiple of 4 bytes and of the element";
    if (block->surface_height < 1 || block->surface_height > SURFACE_LIMIT)
        return "the height is not between 1 and 2^24";
    if (block->pitch < block->surface_width || block->pitch > SURFACE_LIMIT)
        return "the pitch is not between the width and 2^24";
    if (block->pitch & (pitch_multiple - 1))
        return "the pitch is no multiple of 16";
    if ((uint32_t)block->x * element_bytes % 4)
        return "x is no multiple of 4 bytes";
    return NULL;
}

static const char *shape_problem(const SimBlock2d *block, const SimMessage *message)
{
    uint32_t element_bytes = message->element_bytes, row_bytes = block->width * element_bytes;
    if (message->register_bytes != element_bytes || message->addressing != SIM_ADDRESS_FLAT ||
        message->unit == SIM_UNIT_SLM)
        return "it takes d8, d16, d32 or d64 at a flat global address";
    if (row_bytes % 4 || row_bytes * block->count > MAX_ROW_BYTES)
        return "a block's width is no multiple of 4 bytes, or all together exceed 64";
    if (block->height > MAX_ROWS)
        return "a block has at most 32 rows";
    if (block->count == 3 || block->count > 4 || block->count * element_bytes > 8)
        return "the count is 1, 2 or 4: at most 2 for d32, and 1 for d64";
    if (message->kind == SIM_MESSAGE_STORE_2D &&
        (message->transposed || message->vnni || block->count > 1 || block->height > 8))
        return "a store is one plain block of at most 8 rows";
    if (message->transposed && (message->vnni || block->count > 1 || element_bytes < 4))
        return "a transposed load is one block of d32 or d64, without VNNI";
    if (message->transposed &&
        (row_bytes > 32 || (element_bytes == 8 && (block->height != 8 || block->width == 3))))
        return "a transposed block is at most 8 d32 wide, or 8 rows of 1, 2 or 4 d64";
    if (message->vnni && (element_bytes > 2 || block->width > 16 || block->height * element_bytes % 4))
        return "a VNNI block is d8 or d16, at most 16 wide, and a multiple of 4 bytes high";
    return NULL;
}

static uint32_t register_row_bytes(const SimBlock2d *block, const SimMessage *message)
{
    return power_of_two_above(message->transposed ? block->height : block->width) * message->element_bytes;
}

static uint32_t register_block_bytes(const SimBlock2d *block, const SimMessage *message)
{
    return round_up(register_row_bytes(block, message) * (message->transposed ? block->width : block->height),
                    SIM_MAX_GRF_BYTES);
}

static bool check_rules(SimThread *thread, const Payload *payload, const SimStep *step)
{
    const SimBlock2d *block = &step->block;
    const SimMessage *message = &step->message;
    const SimGroup *group = thread->group;
    if (!group->kernel->gpu->has_block_2d)
        return THREAD_FAULT(thread, step->instruction, "illegal message", "%s has no 2D messages",
                            group->kernel->gpu->name);
    const char *problem = shape_problem(block, message);
    if (problem)
        return THREAD_FAULT(thread, step->instruction, "illegal 2D block",
                            "%s (width %u, height %u, count %u)", problem, block->width, block->height,
                            block->count);
    problem = surface_problem(group, step);
    if (problem)
        return THREAD_FAULT(thread, step->instruction, "illegal 2D surface",
                            "%s (base 0x%" PRIx64 ", width %u bytes, height %u, pitch %u, x %d, y %d)",
                            problem, block->base, block->surface_width, block->surface_height, block->pitch,
                            block->x, block->y);
    uint32_t needed = register_block_bytes(block, message) * block->count / SIM_MAX_GRF_BYTES;
    bool store = message->kind == SIM_MESSAGE_STORE_2D;
    uint32_t given = store ? payload->data_registers : step->dst_registers;
    if (given == needed || (!store && (given == 0 || (needed == 31 && given == 32))))
        return true;
    return THREAD_FAULT(thread, step->instruction, "message length",
                        "its blocks take %u registers, and the descriptor gives them %u", needed, given);
}

static void clip_range(int64_t start, uint32_t length, uint32_t limit, uint32_t *skipped, uint32_t *kept)
{
    int64_t first = start < 0 ? 0 : start, end = start + length < limit ? start + length : limit;
    *skipped = first < end ? (uint32_t)(first - start) : 0;
    *kept = first < end ? (uint32_t)(end - first) : 0;
}

static Clip clip_to_surface(const SimBlock2d *block, uint32_t element_bytes)
{
    Clip clip;
    int64_t x = (int64_t)block->x * element_bytes;
    clip_range(x, block->width * block->count * element_bytes, block->surface_width, &clip.first_column,
               &clip.columns);
    clip_range(block->y, block->height, block->surface_height, &clip.first_row, &clip.rows);
    if (!clip.columns)
        clip.rows = 0;
    clip.address =
        block->base + (uint64_t)(((int64_t)block->y + clip.first_row) * block->pitch + x + clip.first_column);
    return clip;
}

static void load_blocks(uint8_t *to, const SimBlock2d *block, const SimMessage *message, const Clip *clip)
{
    uint32_t width_bytes = block->width * message->element_bytes;
    uint32_t row_bytes = register_row_bytes(block, message),
             block_bytes = register_block_bytes(block, message);
    const uint8_t *from = (const uint8_t *)clip->address;
    size_t pitch = block->pitch;
    Tile tile;
    if (!clip->rows) {
        memset(to, 0, (size_t)block_bytes * block->count);
        return;
    }
    if (clip->rows != block->height || clip->columns != width_bytes * block->count) {
        memset(&tile, 0, block->height * sizeof *tile.row);
        sim_copy_rows(&tile.row[clip->first_row][clip->first_column], sizeof *tile.row, from, pitch,
                      clip->rows, clip->columns);
        from = (const uint8_t *)&tile;
        pitch = sizeof *tile.row;
    }
    if (block_bytes != width_bytes * block->height)
        memset(to, 0, (size_t)block_bytes * block->count);
    for (uint32_t i = 0; i < block->count; i++, to += block_bytes, from += width_bytes) {
        if (message->vnni)
            sim_interleave_rows(to, row_bytes, from, pitch, block->height, block->width,
                                message->element_bytes);
        else if (!message->transposed)
            sim_copy_rows(to, row_bytes, from, pitch, block->height, width_bytes);
        else
            sim_transpose_rows(to, row_bytes, from, pitch, block->height, block->width,
                               message->element_bytes);
    }
}

bool sim_run_block_2d(SimThread *thread, const Payload *payload, bool skip_data, SimStep *step)
{
    const SimMessage *message = &step->message;
    const SimBlock2d *block = &step->block;
    step->space = SIM_SPACE_GLOBAL;
    step->block = read_header(payload->addresses, message);
    bool timing = thread->group->mode == SIM_MODE_TIMING, store = message->kind == SIM_MESSAGE_STORE_2D;
    bool moves = !skip_data && (store ? !timing : payload->dst != NULL);
    if (!check_rules(thread, payload, step))
        return false;
    if (timing && !moves)
        return true;
    Clip clip = clip_to_surface(block, message->element_bytes);
    uint64_t span = (uint64_t)(clip.rows - 1) * block->pitch + clip.columns;
    if (clip.rows && !sim_is_allocated(thread->group, clip.address, span))
        return sim_report_unallocated(thread, step, "the block", clip.address, span);
    if (moves && store) {
        uint32_t row_bytes = register_row_bytes(block, message);
        sim_copy_rows((uint8_t *)clip.address, block->pitch,
                      payload->data + clip.first_row * row_bytes + clip.first_column, row_bytes, clip.rows,
                      clip.columns);
    } else if (moves) {
        thread->group->memory_reads++;
        load_blocks(payload->dst, block, message, &clip);
    }
    return true;
}
