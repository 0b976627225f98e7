/* The sum of an activation tensor over its batch and space, for each channel. A work-group's threads share
 * one part of the pixels, and add up their results through SLM. */
#include "planner/generators/generators.h"
#include "planner/generators/group_sum.h"
#include "planner/generators/nest.h"
#include "planner/generators/pairs.h"

enum { PANEL = 16, ROWS_OF_SUMS = 4, MAX_TILE_ELEMENTS = 512, MAX_THREADS = 32 };

static void check_descriptor(Generator *gen)
{
    const Descriptor *desc = gen->desc;
    int channels = tile_size(desc->iter, DIM_OC), pixels = tile_size(desc->iter, DIM_OW);
    bool is_valid = desc->prop == XEJIT_BACKWARD_WEIGHTS && desc->stage == STAGE_BIAS_GRADIENT &&
                    desc->dst.type && desc->wei.type && is_power_of_two(channels * pixels) &&
                    tile_product(desc->iter) <= MAX_TILE_ELEMENTS && tile_product(desc->tg) <= MAX_THREADS;
    if (is_valid && innermost_axis(desc, &conv_nests[desc->prop], SLOT_B) == AXIS_CHANNEL)
        is_valid = channels >= PANEL && pixels >= ROWS_OF_SUMS;
    else
        is_valid &= channels <= PANEL && pixels >= PANEL;
    if (!is_valid)
        job_fail(gen->job, XEJIT_INVALID_ARGUMENT,
                 "a convolution's only other stage is the bias gradient, as in 'prop=bwd_w stage=1 "
                 "dst=axb:bf16 wei=a:f32 iter=oc32ow16 tg=ow16', or with dst=abx and iter=oc16ow32");
}

/* Adds each tile of this thread's share into `sums`, which has as many rows or fewer, or one panel. */
static void accumulate(Generator *gen, Walk *walk, const Site *site, Scalar iterations, const Tile *sums)
{
    Layout layout = plain_layout(TYPE_F, site->sides[ROWS].size, site->sides[COLUMNS].size, PANEL);
    start_walk(walk);
    Access *load = open_load(gen, walk, SLOT_B, site, layout);
    Operand remaining = new_scalar(gen->program, TYPE_D);
    emit_mov(gen->program, 1, remaining, value_of(gen, iterations));
    begin_loop(gen);
    refresh_fields(walk);
    Tile tile = load_or_zero(load);
    int rows = min_int(layout.rows, sums->layout.rows);
    for (int row = 0; row < layout.rows; row += rows) {
        for (int column = 0; column < layout.columns; column += PANEL) {
            Operand sum = tile_at(sums, 0, column % sums->layout.columns);
            emit2(gen->program, OP_ADD, rows * PANEL, sum, sum, tile_at(&tile, row, column));
        }
    }
    advance_walk(walk);
    end_loop(gen, remaining);
}

static Tile sum_of_rows(Generator *gen, const Tile *tile)
{
    Tile total = new_tile(gen, plain_layout(TYPE_F, 1, tile->layout.columns, PANEL), BANK_ANY);
    for (int rows = tile->layout.rows / 2; rows; rows /= 2)
        for (int column = 0; column < tile->layout.columns; column += PANEL)
            emit2(gen->program, OP_ADD, rows * PANEL, tile_at(rows > 1 ? tile : &total, 0, column),
                  tile_at(tile, 0, column), tile_at(tile, rows, column));
    return total;
}

void generate_bias_gradient(Generator *gen)
{
    check_descriptor(gen);
    const Descriptor *desc = gen->desc;
    int channels = tile_size(desc->iter, DIM_OC), pixels = tile_size(desc->iter, DIM_OW);
    int members = tile_product(desc->tg);
    Scalar parts = size_of(gen, DIM_SPLIT);
    GridDim grid[] = {{.size = size_of(gen, DIM_OC), .tile = channels, .threads = 1},
                      {.size = scaled(parts, members), .tile = 1, .threads = members}};
    spread_grid(gen, grid, COUNT_OF(grid));

    /* A fused pair takes one walk, over tiles that lie side by side. */
    int pair = gen->target->fuses_eus && members % 2 == 0 ? 2 : 1;
    Scalar trips[] = {quotient_up(size_of(gen, DIM_OW), constant(pair * pixels)), size_of(gen, DIM_OH),
                      size_of(gen, DIM_OD), size_of(gen, DIM_MB)};
    Scalar total = times(times(trips[0], trips[1]), times(trips[2], trips[3]));
    require_32_bits(gen, total, "tiles of pixels");
    Scalar share = quotient_up(total, scaled(parts, members / pair));
    Scalar first = times(quotient(grid[1].pair_index, constant(pair)), share);
    Walk *walk = new_walk(gen, trips, COUNT_OF(trips), first);

    int channel_side = innermost_axis(desc, &conv_nests[desc->prop], SLOT_B) == AXIS_CHANNEL ? COLUMNS : ROWS;
    Site input = {
        .origin = {[AXIS_BATCH] = walk->at[3], [AXIS_DEPTH] = walk->at[2], [AXIS_HEIGHT] = walk->at[1]}};
    input.sides[channel_side] = plain_side(AXIS_CHANNEL, channels, grid[0].index, grid[0].size);
    Scalar pixel =
        plus(scaled(walk->at[0], pair * pixels), scaled(modulo(grid[1].thread, constant(pair)), pixels));
    input.sides[!channel_side] = plain_side(AXIS_WIDTH, pixels, pixel, size_of(gen, DIM_OW));
    Site output = {.sides = {plain_side(AXIS_WIDTH, 1, quotient(grid[1].index, constant(members)), parts),
                             plain_side(AXIS_CHANNEL, channels, grid[0].index, grid[0].size)}};
    choose_access(gen, SLOT_B, &input, BY_2D | BY_BLOCKS | BY_LANES);
    choose_access(gen, SLOT_C, &output, BY_LANES);
    if (is_planning(gen))
        return;

    Layout layout = channel_side == COLUMNS ? plain_layout(TYPE_F, ROWS_OF_SUMS, channels, PANEL)
                                            : plain_layout(TYPE_F, PANEL, PANEL, PANEL);
    Tile sums = new_tile(gen, layout, BANK_ANY);
    emit_zero(gen->program, sums.data, tile_bytes(&sums));
    Guards has_work = {.count = 1, .items = {{first, total}}};
    begin_guarded(gen, &has_work);
    accumulate(gen, walk, &input, smaller(share, minus(total, first)), &sums);
    end_guarded(gen, &has_work);
    if (channel_side == ROWS)
        sums = transposed_tile(gen, &sums);
    Tile result = sum_of_rows(gen, &sums);

    Team team = {.member = grid[1].thread, .teams = 1, .members = members};
    publish_to_team(gen, &team, &result);
    Branch is_first =
        branch_below(gen, team.member, modulo(grid[1].pair_index, constant(members)), constant(1));
    begin_guarded(gen, &is_first.guards);
    team.member = constant(0);
    result = sum_of_team(gen, &team, &result);
    output.sides[ROWS].count = times(parts, is_first.is_meant);
    store_tile(gen, SLOT_C, &output, &result);
    end_guarded(gen, &is_first.guards);
}
