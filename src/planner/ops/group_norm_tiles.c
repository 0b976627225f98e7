/* GroupNorm's choices: its tiles, how the pixels are parted, and whether a work-group takes a whole group.
 * They order the sums, so none depends on alignment. */
#include "planner/ops/group_norm.h"

enum { USUAL_ELEMENTS = 512, PLANAR_COLUMNS = 64, FEWEST_COLUMNS = 16, INTERLEAVED_CHANNELS = 32 };
enum { PAIR = 2, TEAM = 8, MOST_THREADS = 32, CORE_THREADS = 64 };
enum { RECORD_COLUMNS = 64, LONGEST_SHORT_ROW = 2 * RECORD_COLUMNS };
/* About what a core has of each cache. */
enum { L1_BYTES = 1 << 18, L3_SHARE_BYTES = 1 << 20 };

/* Costs, fitted to the timing model. A thread pays for each tile, and once for starting and ending. */
enum {
    TILE_COST = 4,
    F32_TILE_COST = 6,
    APPLYING_COST = 1,
    GROUP_COST = 2,
    PAIR_SUM_COST = 8,
    TEAM_SUM_COST = 12
};
/* Interleaved groups that share lines of memory are read by short messages, and their tiles cost more. */
enum { SHORT_MESSAGE_FACTOR = 4 };
/* A core pays for each step of a merge, and for two more launches. Fewer threads leave it waiting. */
enum { MERGING_COST = 100, MERGED_IN_A_STEP = 256, LAUNCHES_COST = 200, BUSY_THREADS = 40 };

/* A way to share out the work. */
typedef struct Share {
    FixedTile tile;
    int64_t parts, cost;
} Share;

static int covering(int64_t size, int limit)
{
    int extent = 1;
    while (extent < size && extent < limit)
        extent *= 2;
    return extent;
}

static int input_count(const Norm *norm)
{
    return norm->problem->slots[SLOT_B].memory.type ? 2 : 1;
}

static int64_t images_to_suit(const Norm *norm)
{
    return norm->schedule->attr->is_batch_invariant ? 1 : norm->sizes[AXIS_BATCH];
}

static int64_t lines_of_pixels(const Norm *norm)
{
    return norm->sizes[AXIS_DEPTH] * norm->sizes[AXIS_HEIGHT];
}

/* ---- Tiles ---- */

static TileSide *side_along(FixedTile *tile, int dim)
{
    return &tile->sides[tile->sides[COLUMNS].dim == dim ? COLUMNS : ROWS];
}

static int64_t tiles_along(const TileSide *side, int64_t size)
{
    return divide_up(size, (int64_t)side->extent * side->threads);
}

static int threads_in(const FixedTile *tile)
{
    return tile->sides[ROWS].threads * tile->sides[COLUMNS].threads;
}

static int64_t steps_over_pixels(const Norm *norm, FixedTile *tile)
{
    return lines_of_pixels(norm) * tiles_along(side_along(tile, AXIS_WIDTH), norm->sizes[AXIS_WIDTH]);
}

static int channels_in_tile(const Norm *norm, int64_t channels)
{
    return norm->is_planar ? covering(channels, USUAL_ELEMENTS / PLANAR_COLUMNS / input_count(norm))
                           : INTERLEAVED_CHANNELS;
}

/* Joining moments takes as long for any tile, so forward a larger one can be worth its registers. */
static bool may_be_large(const Norm *norm)
{
    return input_count(norm) == 1 && plain_registers(norm->schedule->target) < 256;
}

/* Of one thread. */
static FixedTile tile_of_pixels(const Norm *norm, int channels, bool is_large)
{
    FixedTile tile = {.kept = 1 << AXIS_BATCH | 1 << AXIS_GROUP | 1 << AXIS_CHANNEL | 1 << AXIS_WIDTH,
                      .part_dim = NO_DIM,
                      .streamed = PIXEL_DIMS,
                      .takes_large_registers = is_large};
    int pixels = (USUAL_ELEMENTS << is_large) / input_count(norm) / channels;
    if (norm->is_planar)
        pixels = max_int(covering(norm->sizes[AXIS_WIDTH], pixels), FEWEST_COLUMNS);
    tile.sides[norm->is_planar ? ROWS : COLUMNS] = (TileSide){AXIS_CHANNEL, channels, 1};
    tile.sides[norm->is_planar ? COLUMNS : ROWS] = (TileSide){AXIS_WIDTH, pixels, 1};
    return tile;
}

static int groups_in_wave(const FixedTile *tile)
{
    return (CORE_THREADS >> tile->takes_large_registers) / threads_in(tile);
}

/* The busiest core's. Its work-groups run in waves. */
static int64_t cost_of(const Norm *norm, const FixedTile *tile, int64_t work_groups, int64_t steps,
                       int overhead)
{
    int threads = threads_in(tile), wave = groups_in_wave(tile);
    int64_t on_core = divide_up(work_groups, norm->schedule->cores), rest = on_core % wave;
    int64_t slots = (on_core - rest) * threads + (rest ? max_int64(rest * threads, BUSY_THREADS) : 0);
    int tile_cost = element_bytes(norm->problem->slots[SLOT_A].memory.type) < 4 ? TILE_COST : F32_TILE_COST;
    return slots * (steps * (tile->takes_large_registers ? tile_cost * 9 / 4 : tile_cost) + overhead);
}

static NormGraph new_norm_graph(const Norm *norm, int rank, const int64_t *sizes, Dims reduced,
                                FixedTile tile)
{
    Fused *fused = new_fused(norm->schedule->job, rank, sizes, reduced);
    FixedTile *fixed = JOB_NEW(norm->schedule->job, FixedTile, 1);
    *fixed = tile;
    fixed->needs_no_masks = true;
    fused->fixed = fixed;
    fused->retries = norm->retries;
    return (NormGraph){norm, fused, fused->graph, .is_grouped = tile.held != 0};
}

/* ---- Whole groups ---- */

/* Its threads cover the group's channels, and leave an eighth of their rows idle at most. */
static FixedTile tile_of_group(const Norm *norm, bool is_large)
{
    int64_t channels = norm->sizes[AXIS_CHANNEL] / norm->groups;
    int extent = channels_in_tile(norm, channels);
    while (norm->is_planar && extent > 1 && 8 * round_up(channels, extent) > 9 * channels &&
           2 * divide_up(channels, extent) <= MOST_THREADS)
        extent /= 2;
    FixedTile tile = tile_of_pixels(norm, extent, is_large);
    tile.held = 1 << AXIS_CHANNEL;
    tile.always_loops = !norm->is_planar;
    side_along(&tile, AXIS_CHANNEL)->threads = (int)divide_up(channels, extent);
    return tile;
}

static int64_t bytes_in_pixel(const Norm *norm)
{
    return norm->sizes[AXIS_CHANNEL] / norm->groups * element_bytes(norm->problem->slots[SLOT_A].memory.type);
}

static int64_t bytes_in_group(const Norm *norm)
{
    return bytes_in_pixel(norm) * input_count(norm) * lines_of_pixels(norm) * norm->sizes[AXIS_WIDTH];
}

/* Whether a group shares no lines of memory with its neighbours. */
static bool takes_whole_lines(const Norm *norm)
{
    return norm->is_planar || bytes_in_pixel(norm) % FULL_ALIGNMENT == 0;
}

/* Xe2 deals memory out to three sets of channels, 2 KiB at a time. Threads that lie whole rounds apart, in
 * rows that do too, all wait for one set. */
static bool crowds_a_channel(const Norm *norm, const FixedTile *tile)
{
    enum { ROUND_BYTES = 3 * 2048 };
    const Memory *src = &norm->problem->slots[SLOT_A].memory;
    const TileSide *pixels = &tile->sides[COLUMNS];
    int64_t apart = tiles_along(pixels, norm->sizes[AXIS_WIDTH]) * pixels->extent;
    return norm->schedule->target->hw == HW_XE2 &&
           norm->sizes[AXIS_WIDTH] * element_bytes(src->type) % ROUND_BYTES == 0 &&
           apart * element_bytes(src->type) % ROUND_BYTES == 0;
}

/* Interleaved groups seldom come here, so they get few kernels, and only one where a tail rules out blocks.
 */
static bool suits_group(const Norm *norm, const FixedTile *tile)
{
    const Target *target = norm->schedule->target;
    if (norm->is_planar)
        return !(target->fuses_eus && threads_in(tile) % PAIR) && !crowds_a_channel(norm, tile);
    if (!target->has_block_2d && norm->sizes[AXIS_CHANNEL] / norm->groups % INTERLEAVED_CHANNELS)
        return threads_in(tile) == TEAM && tile->sides[ROWS].threads == TEAM;
    return threads_in(tile) == TEAM || (tile->sides[ROWS].threads == MOST_THREADS && takes_whole_lines(norm));
}

/* In eighths: the second pass is slower where the groups under way on a core have left its L1. */
static int cost_of_rereading(const Norm *norm, const FixedTile *tile)
{
    int64_t on_core = divide_up(images_to_suit(norm) * norm->groups, norm->schedule->cores);
    int64_t under_way = min_int64(on_core, groups_in_wave(tile)) * bytes_in_group(norm);
    return under_way > L1_BYTES ? 9 : 8;
}

/* The cost is INT64_MAX where a group is too large. */
static Share share_out_groups(const Norm *norm)
{
    int factor = takes_whole_lines(norm) ? 1 : SHORT_MESSAGE_FACTOR;
    Share best = {.cost = INT64_MAX};
    for (int is_large = 0; is_large <= (norm->is_planar && may_be_large(norm) &&
                                        element_bytes(norm->problem->slots[SLOT_A].memory.type) <= 2) &&
                           bytes_in_group(norm) <= L3_SHARE_BYTES;
         is_large++) {
        FixedTile tile = tile_of_group(norm, is_large);
        for (; threads_in(&tile) <= MOST_THREADS; side_along(&tile, AXIS_WIDTH)->threads++) {
            if (!suits_group(norm, &tile))
                continue;
            int64_t cost = cost_of(norm, &tile, images_to_suit(norm) * norm->groups,
                                   steps_over_pixels(norm, &tile) * factor, GROUP_COST) *
                           cost_of_rereading(norm, &tile) / 8;
            if (cost < best.cost)
                best = (Share){tile, 1, cost};
        }
    }
    return best;
}

NormGraph graph_over_groups(const Norm *norm)
{
    int64_t sizes[AXES];
    memcpy(sizes, norm->sizes, sizeof sizes);
    sizes[AXIS_GROUP] = norm->groups;
    sizes[AXIS_CHANNEL] /= norm->groups;
    NormGraph g =
        new_norm_graph(norm, AXES, sizes, 1 << AXIS_CHANNEL | PIXEL_DIMS, share_out_groups(norm).tile);
    g.group = build_index(g.graph, AXIS_GROUP);
    return g;
}

/* ---- Parts ---- */

/* Each is stored alone, and then its group's are merged. */
static int64_t cost_of_records(const Norm *norm, int64_t parts)
{
    int64_t in_image = parts * norm->sizes[AXIS_CHANNEL], in_group = in_image / norm->groups;
    int64_t merging = in_group <= RECORD_COLUMNS ? 0
                      : in_group <= LONGEST_SHORT_ROW
                          ? MERGING_COST / 2
                          : MERGING_COST * (1 + divide_up(in_group, MERGED_IN_A_STEP));
    return images_to_suit(norm) * in_image / norm->schedule->cores + merging;
}

/* A work-group that sums is a pair of threads with channels of their own, or a team that shares out the
 * pixels. Any other is a pair that does that. */
static Share share_out_pixels(const Norm *norm, bool sums)
{
    int64_t channels = norm->sizes[AXIS_CHANNEL];
    Share best = {.cost = INT64_MAX};
    for (int is_team = 0; is_team <= sums; is_team++) {
        FixedTile tile = tile_of_pixels(norm, channels_in_tile(norm, channels), sums && may_be_large(norm));
        tile.part_dim = PART_DIM;
        tile.always_loops = true;
        side_along(&tile, is_team || !sums ? AXIS_WIDTH : AXIS_CHANNEL)->threads = is_team ? TEAM : PAIR;
        int64_t lines = images_to_suit(norm) * tiles_along(side_along(&tile, AXIS_CHANNEL), channels);
        int64_t steps = steps_over_pixels(norm, &tile), room = 0;
        int overhead = !sums ? APPLYING_COST : is_team ? TEAM_SUM_COST : PAIR_SUM_COST;
        for (int64_t on_core = TEAM; on_core <= 4 * (int64_t)CORE_THREADS && room < steps; on_core += TEAM) {
            room = max_int64(on_core / threads_in(&tile) * norm->schedule->cores / lines, 1);
            int64_t run = divide_up(steps, room), parts = divide_up(steps, run);
            int64_t cost = cost_of(norm, &tile, lines * parts, run, overhead) +
                           (sums ? cost_of_records(norm, parts) : 0);
            if (cost < best.cost)
                best = (Share){tile, parts, cost};
        }
    }
    return best;
}

NormGraph graph_over_parts(const Norm *norm, bool sums)
{
    Share share = share_out_pixels(norm, sums);
    int64_t sizes[AXES];
    memcpy(sizes, norm->sizes, sizeof sizes);
    sizes[PART_DIM] = share.parts;
    NormGraph g = new_norm_graph(norm, AXES, sizes, PIXEL_DIMS, share.tile);
    Value channels = add_fused_parameter(g.fused, XEJIT_S32, sizes[AXIS_CHANNEL] / norm->groups);
    g.group = build_binary(g.graph, PRIMITIVE_DIVIDE_INDEX, build_index(g.graph, AXIS_CHANNEL), channels);
    return g;
}

/* A thread takes a short row, and a work-group a long one. */
NormGraph graph_over_records(const Norm *norm, int64_t rows, int64_t length, int64_t usual_length)
{
    bool is_long = usual_length > LONGEST_SHORT_ROW;
    FixedTile tile = {{{ROW_DIM, 1, is_long ? 1 : PAIR},
                       {RECORD_DIM, RECORD_COLUMNS,
                        !is_long                                        ? 1
                        : usual_length > (int64_t)TEAM * RECORD_COLUMNS ? MOST_THREADS
                                                                        : TEAM}},
                      .kept = 1 << ROW_DIM | 1 << RECORD_DIM,
                      .part_dim = NO_DIM,
                      .always_loops = norm->schedule->attr->is_batch_invariant};
    if (!is_long && usual_length > RECORD_COLUMNS)
        tile.sides[COLUMNS].extent = LONGEST_SHORT_ROW;
    return new_norm_graph(norm, 2, (int64_t[]){rows, length}, 1 << RECORD_DIM, tile);
}

/* Parts are read twice from L3, or from memory where the batch overflows that. */
bool prefers_whole_groups(const Norm *norm)
{
    double on_core = (double)(images_to_suit(norm) * norm->groups) / norm->schedule->cores;
    bool overflows = takes_whole_lines(norm) && on_core * (double)bytes_in_group(norm) > L3_SHARE_BYTES;
    int64_t of_parts = share_out_pixels(norm, true).cost * (overflows ? 10 : 5) / 4;
    return share_out_groups(norm).cost < of_parts + (int64_t)LAUNCHES_COST * input_count(norm);
}
