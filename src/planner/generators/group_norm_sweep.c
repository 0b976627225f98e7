/* How GroupNorm's threads stream a tensor. The pixels of each image are cut into DIM_SPLIT parts, and the
 * members of a team take turns at a part's tiles. */
#include "planner/generators/group_norm.h"

static int pixel_side(const Sweep *sweep)
{
    return sweep->is_planar ? COLUMNS : ROWS;
}

static int step_of(const Sweep *sweep)
{
    return sweep->members * sweep->pixels;
}

static void deal_parts(Sweep *sweep)
{
    Generator *gen = sweep->gen;
    /* Only the last stage meets spatial axes that could not be merged. */
    bool has_rows = gen->desc->stage == STAGE_APPLY;
    sweep->members = tile_size(gen->desc->tg, DIM_IW);
    GridDim grid[] = {{.size = constant(sweep->members), .tile = 1},
                      {.size = size_of(gen, DIM_IC), .tile = sweep->channels},
                      {.size = size_of(gen, DIM_SPLIT), .tile = 1},
                      {.size = size_of(gen, DIM_MB), .tile = 1},
                      {.size = has_rows ? size_of(gen, DIM_IH) : constant(1), .tile = 1},
                      {.size = has_rows ? size_of(gen, DIM_ID) : constant(1), .tile = 1}};
    Branch has_channels = deal_to_threads(gen, grid, COUNT_OF(grid), NORM_THREADS);
    sweep->has_channels = has_channels.guards;
    sweep->is_meant = has_channels.is_meant;
    sweep->member = grid[0].index;
    sweep->channel = grid[1].index;
    sweep->part = grid[2].index;
    sweep->leader.member = grid[0].pair_index;
    /* Of two lone threads either may have the longer part, and none is longer than the first. */
    sweep->leader.part = gen->target->fuses_eus && sweep->members == 1 ? constant(0) : sweep->part;
    sweep->image = grid[3].index;
    sweep->site.origin[AXIS_HEIGHT] = grid[4].index;
    sweep->site.origin[AXIS_DEPTH] = grid[5].index;
    sweep->site.sides[!pixel_side(sweep)] =
        plain_side(AXIS_CHANNEL, sweep->channels, sweep->channel, grid[1].size);
}

/* Threads that are left over get parts past the last, which have no pixels. */
static void deal_whole_groups(Sweep *sweep)
{
    Generator *gen = sweep->gen;
    int threads = tile_size(gen->desc->tg, DIM_IW);
    GridDim grid[] = {{.size = constant(threads), .tile = 1, .threads = threads},
                      {.size = size_of(gen, DIM_G), .tile = 1, .threads = 1},
                      {.size = size_of(gen, DIM_MB), .tile = 1, .threads = 1}};
    spread_grid(gen, grid, COUNT_OF(grid));
    Scalar per_group = quotient(size_of(gen, DIM_IC), grid[1].size),
           tiles = quotient_up(per_group, constant(sweep->channels));
    sweep->members = 1;
    sweep->thread = grid[0].thread;
    sweep->group = sweep->site.origin[AXIS_GROUP] = grid[1].index;
    sweep->image = grid[2].index;
    sweep->part = quotient(sweep->thread, tiles);
    sweep->leader.thread = gen->target->fuses_eus ? grid[0].pair_index : sweep->thread;
    sweep->leader.part = quotient(sweep->leader.thread, tiles);
    sweep->is_meant = constant(1);
    Scalar within = scaled(modulo(sweep->thread, tiles), sweep->channels);
    sweep->channel = plus(times(sweep->group, per_group), within);
    sweep->site.sides[!pixel_side(sweep)] = plain_side(AXIS_CHANNEL, sweep->channels, within, per_group);
}

static Scalar pixels_of_part(const Sweep *sweep, Scalar part, Scalar longest)
{
    Scalar pixels = smaller(longest, minus(size_of(sweep->gen, DIM_IW), times(part, longest)));
    return is_whole(sweep->gen) ? larger(pixels, constant(0)) : pixels;
}

Sweep plan_sweep(Generator *gen)
{
    Sweep sweep = {.gen = gen,
                   .channels = tile_size(gen->desc->iter, DIM_IC),
                   .pixels = tile_size(gen->desc->iter, DIM_IW)};
    sweep.is_planar = sweep.channels == PLANAR_CHANNELS;
    sweep.lanes = max_int(sweep.channels, gen->target->simd);
    Scalar pixels = size_of(gen, DIM_IW), parts = size_of(gen, DIM_SPLIT), images = size_of(gen, DIM_MB);
    require_32_bits(gen, pixels, "pixels in a channel");
    require_32_bits(gen, times(size_of(gen, DIM_IC), images), "channels in a batch");
    if (has_slot(gen, SLOT_CHANNEL_PARTS) || has_slot(gen, SLOT_GROUP_PARTS))
        require_32_bits(gen, scaled(times(images, parts), 4 * MOMENT_FIELDS * sweep.channels),
                        "bytes of sums for a tile of channels");
    (is_whole(gen) ? deal_whole_groups : deal_parts)(&sweep);

    Scalar step = constant(step_of(&sweep)), rounds = quotient_up(pixels, times(parts, step));
    Scalar longest = times(rounds, step), leader_skips = scaled(sweep.leader.member, sweep.pixels);
    sweep.part_start = times(sweep.part, longest);
    sweep.part_pixels = pixels_of_part(&sweep, sweep.part, longest);
    sweep.first_pixel = plus(sweep.part_start, scaled(sweep.member, sweep.pixels));
    sweep.trips = quotient_up(minus(pixels_of_part(&sweep, sweep.leader.part, longest), leader_skips), step);
    if (sweep.members > 1 || is_whole(gen))
        add_guard(&sweep.has_pixels, plus(times(sweep.leader.part, longest), leader_skips), pixels);
    sweep.walk = new_walk(gen, &rounds, 1, constant(0));
    sweep.pixel = plus(sweep.first_pixel, times(sweep.walk->at[0], step));

    sweep.site.origin[AXIS_BATCH] = sweep.image;
    sweep.site.sides[pixel_side(&sweep)] = plain_side(AXIS_WIDTH, sweep.pixels, sweep.pixel, pixels);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        if (has_slot(gen, slot))
            choose_access(gen, slot, &sweep.site, BY_2D | BY_BLOCKS | BY_LANES);
    return sweep;
}

/* Of the thread's tile number `trip`, if it has one; NULL where this input is not prefetched. */
static Access *open_tile_prefetch(const Sweep *sweep, Walk *walk, int slot, Scalar trip)
{
    Generator *gen = sweep->gen;
    if (!gen->desc->prefetch_distance || !has_slot(gen, slot) || gen->key->slots[slot].access != ACCESS_2D)
        return NULL;
    Site site = sweep->site;
    site.sides[pixel_side(sweep)].index = plus(sweep->first_pixel, scaled(trip, step_of(sweep)));
    Access *prefetch = open_prefetch(gen, walk, slot, &site, constant(0), 1);
    add_guard(&prefetch->guards, trip, sweep->trips);
    prepare_value(gen, walk, trip);
    prepare_value(gen, walk, sweep->trips);
    return prefetch;
}

/* The first tiles travel while the thread gathers its channels' values. */
static void prefetch_first_tiles(const Sweep *sweep)
{
    for (int trip = 0; trip < sweep->gen->desc->prefetch_distance; trip++) {
        for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
            const Access *prefetch = open_tile_prefetch(sweep, NULL, slot, constant(trip));
            if (prefetch)
                run_prefetch(prefetch);
        }
    }
}

void begin_channels(Sweep *sweep)
{
    Generator *gen = sweep->gen;
    Program *program = gen->program;
    int count = sweep->lanes;
    begin_guarded(gen, &sweep->has_channels);
    prefetch_first_tiles(sweep);
    sweep->lane_indices = with_type(emit_lane_indices(program, count), TYPE_W);
    sweep->channel_steps = new_vector(program, TYPE_D, count);
    const Side *side = &sweep->site.sides[!pixel_side(sweep)];
    Scalar last = offset_by(minus(side->count, side->index), -1);
    emit_min(program, count, sweep->channel_steps, sweep->lane_indices,
             value_of(gen, smaller(last, constant(sweep->channels - 1))));
    if (is_forward(gen) && gen->desc->stage == STAGE_SUMS)
        return;
    sweep->channel_bytes = new_vector(program, TYPE_D, count);
    emit2(program, OP_SHL, count, sweep->channel_bytes, sweep->channel_steps, int_immediate(2));
    if (is_forward(gen) && is_whole(gen))
        return;

    Scalar per_group = quotient(size_of(gen, DIM_IC), size_of(gen, DIM_G));
    Operand groups = sweep->group_bytes = new_vector(program, TYPE_UD, count);
    emit_mad(program, count, with_type(groups, TYPE_D), value_of(gen, scaled(sweep->channel, 2)),
             sweep->channel_steps, int_immediate(2));
    emit_multiply_high(program, count, groups, groups,
                       with_type(value_of(gen, division_multiplier(per_group)), TYPE_UD));
    emit2(program, OP_SHR, count, groups, groups, value_of(gen, division_shift(per_group)));
    emit2(program, OP_SHL, count, groups, groups, int_immediate(2));
}

void end_channels(Sweep *sweep)
{
    end_guarded(sweep->gen, &sweep->has_channels);
}

void open_tiles(Sweep *sweep)
{
    Generator *gen = sweep->gen;
    const Side *sides = sweep->site.sides;
    begin_scope(gen);
    start_walk(sweep->walk);
    Scalar ahead = offset_by(sweep->walk->at[0], gen->desc->prefetch_distance);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        if (!has_slot(gen, slot))
            continue;
        Layout layout = plain_layout(type_of(gen, slot), sides[ROWS].size, sides[COLUMNS].size, RUN);
        sweep->loads[slot] = open_load(gen, sweep->walk, slot, &sweep->site, layout);
        sweep->prefetches[slot] = open_tile_prefetch(sweep, sweep->walk, slot, ahead);
    }
    prepare_value(gen, sweep->walk, sweep->pixel);
    sweep->remaining = new_scalar(gen->program, TYPE_D);
    set_to_value(gen, sweep->remaining, sweep->trips);
}

void begin_tiles(Sweep *sweep, Tile tiles[2])
{
    Generator *gen = sweep->gen;
    begin_guarded(gen, &sweep->has_pixels);
    begin_loop(gen);
    refresh_fields(sweep->walk);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        if (sweep->loads[slot])
            tiles[slot] = send_load(sweep->loads[slot], BANK_ANY);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        if (sweep->prefetches[slot])
            run_prefetch(sweep->prefetches[slot]);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        if (sweep->loads[slot])
            tiles[slot] = finish_load(sweep->loads[slot], &tiles[slot], BANK_ANY);
}

void end_tiles(Sweep *sweep)
{
    advance_walk(sweep->walk);
    end_loop(sweep->gen, sweep->remaining);
    end_guarded(sweep->gen, &sweep->has_pixels);
    /* The walk can now be taken again. */
    end_scope(sweep->gen);
    sweep->walk->cursors = sweep->walk->derived = NULL;
}

Mode existing_channels(const Sweep *sweep)
{
    emit_compare(sweep->gen->program, sweep->lanes, 0, sweep->channel_steps, CONDITION_EQ,
                 sweep->lane_indices);
    return lanes_where(sweep->lanes, 0);
}

Operand channel_values(const Sweep *sweep, int slot, float otherwise)
{
    Generator *gen = sweep->gen;
    if (has_slot(gen, slot))
        return gather_records(gen, lanes(sweep->lanes),
                              &(Records){slot, 1, sweep->channel, sweep->channel_bytes});
    Operand values = new_vector(gen->program, TYPE_F, sweep->lanes);
    emit_mov(gen->program, sweep->lanes, values, float_immediate(otherwise));
    return values;
}

Operand group_values(const Sweep *sweep, int slot, int fields)
{
    Generator *gen = sweep->gen;
    Records records = {slot, fields, times(sweep->image, size_of(gen, DIM_G)), sweep->group_bytes};
    if (fields > 1) {
        records.bytes = new_vector(gen->program, TYPE_UD, sweep->lanes);
        emit2(gen->program, OP_MUL, sweep->lanes, records.bytes, sweep->group_bytes, int_immediate(fields));
    }
    return gather_records(gen, lanes(sweep->lanes), &records);
}

Operand float_runs(Generator *gen, const Tile *tile, int run)
{
    if (tile->layout.type == TYPE_F)
        return run_of(tile->data, run);
    Operand floats = new_vector(gen->program, TYPE_F, RUNS_AT_ONCE * RUN);
    convert_elements(gen->program, RUNS_AT_ONCE * RUN, floats, run_of(tile->data, run));
    return floats;
}
