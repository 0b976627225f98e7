/* The rows of a depthwise patch in registers, loaded ahead of their use. */
#include "planner/generators/depthwise.h"

/* For arguments, scalars and headers. */
enum { RESERVED_REGISTERS = 24, MESSAGE_ROW_BYTES = 64 };

int registers_for(const Patch *patch, int rows, Type type)
{
    return (int)divide_up((int64_t)rows * patch->groups * type_bytes(type), patch->gen->target->grf_bytes);
}

Tile new_patch_tile(const Patch *patch, int rows, Type type, Bank bank)
{
    return new_tile(patch->gen, plain_layout(type, rows, patch->groups, patch->panel), bank);
}

RowStream new_row_stream(const Patch *patch, int slot, Site (*locate)(const Patch *, Scalar), int count,
                         int width, Type type)
{
    Job *job = patch->gen->job;
    return (RowStream){.patch = patch,
                       .locate = locate,
                       .slot = slot,
                       .count = count,
                       .width = width,
                       .type = type,
                       .loads = JOB_NEW(job, Access *, count),
                       .tiles = JOB_NEW(job, Tile, count),
                       .ahead = count};
}

static bool is_scattered(const RowStream *stream)
{
    return stream->patch->gen->key->slots[stream->slot].access == ACCESS_LANES;
}

/* Blocks arrive as they lie in memory. Scattered lanes must be unpacked at once, which converts for nothing.
 */
static Layout arriving_layout(const RowStream *stream)
{
    const Patch *patch = stream->patch;
    if (is_scattered(stream))
        return plain_layout(stream->type, stream->width, patch->groups, patch->panel);
    Type type = type_of(patch->gen, stream->slot);
    bool is_2d = patch->gen->key->slots[stream->slot].access == ACCESS_2D;
    return plain_layout(type, stream->width, patch->groups,
                        is_2d ? min_int(patch->panel, MESSAGE_ROW_BYTES / type_bytes(type)) : patch->groups);
}

static void open_row(RowStream *stream, Walk *walk, int row)
{
    Site site = stream->locate(stream->patch, constant(row));
    stream->loads[row] = open_load(stream->patch->gen, walk, stream->slot, &site, arriving_layout(stream));
}

static Guard *find_guard(Guards *guards, const Guard *wanted)
{
    for (Guard *guard = guards->items; guard < guards->items + guards->count; guard++)
        if (memcmp(guard, wanted, sizeof *wanted) == 0)
            return guard;
    return NULL;
}

void open_row_stream(RowStream *stream, Walk *walk, Guards *shared)
{
    for (int row = 0; row < stream->count; row++)
        open_row(stream, walk, row);
    Guards candidates = stream->loads[0]->guards;
    for (const Guard *guard = candidates.items; guard < candidates.items + candidates.count; guard++) {
        bool is_shared = true;
        for (int row = 0; row < stream->count; row++)
            is_shared &= find_guard(&stream->loads[row]->guards, guard) != NULL;
        if (!is_shared)
            continue;
        add_guard(shared, guard->at, guard->extent);
        for (int row = 0; row < stream->count; row++) {
            Guards *guards = &stream->loads[row]->guards;
            Guard *own = find_guard(guards, guard);
            *own = guards->items[--guards->count];
        }
    }
}

void limit_row_stream(RowStream *stream, int busy)
{
    const Patch *patch = stream->patch;
    int room = patch->gen->desc->regs - RESERVED_REGISTERS - busy -
               registers_for(patch, stream->width, stream->type);
    int row = registers_for(patch, stream->width, arriving_layout(stream).type);
    stream->ahead = is_scattered(stream) ? 1 : max_int(room / row, 1);
}

void start_rows(RowStream *stream, int row)
{
    for (; stream->started < min_int(row + stream->ahead, stream->count); stream->started++) {
        if (!stream->loads[stream->started])
            open_row(stream, NULL, stream->started);
        stream->tiles[stream->started] = load_or_zero(stream->loads[stream->started]);
    }
}

Tile take_row(RowStream *stream, int row, Bank bank)
{
    const Patch *patch = stream->patch;
    start_rows(stream, row);
    Tile tile = stream->tiles[row];
    if (same_layout(tile.layout, plain_layout(stream->type, stream->width, patch->groups, patch->panel)))
        return tile;
    tile = new_patch_tile(patch, stream->width, stream->type, bank);
    copy_tile(patch->gen, &tile, &stream->tiles[row]);
    start_rows(stream, row + 1);
    return tile;
}
