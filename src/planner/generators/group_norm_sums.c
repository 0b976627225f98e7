/* GroupNorm's first kernel: two sums for each channel of each part, first in a thread and then in its team.
 */
#include "planner/generators/group_norm.h"
#include "planner/generators/group_sum.h"

/* Both sums, each of `rows` runs. A planar tile has a row for each channel, and any other takes them in turn.
 */
typedef struct Sums {
    int rows;
    Operand data;
} Sums;

static Sums new_sums(const Sweep *sweep)
{
    Program *program = sweep->gen->program;
    Sums sums = {.rows = sweep->is_planar ? sweep->channels : 2};
    sums.data = new_vector(program, TYPE_F, 2 * sums.rows * RUN);
    emit_zero(program, sums.data, 2 * sums.rows * RUN * 4);
    return sums;
}

/* Adds `weights` to the first sum, and `weights` times `values` to the second. */
static void accumulate(Program *program, const Sums *sums, int first_run, Operand weights, Operand values)
{
    for (int i = 0; i < RUNS_AT_ONCE; i++) {
        Operand plain = run_of(sums->data, (first_run + i) % sums->rows),
                weighted = run_of(plain, sums->rows);
        emit2(program, OP_ADD, RUN, plain, plain, run_of(weights, i));
        emit_mad(program, RUN, weighted, weighted, run_of(weights, i), run_of(values, i));
    }
}

/* The thread's two sums for each channel, one vector after the other. */
static Tile fold(const Sweep *sweep, const Sums *sums)
{
    Generator *gen = sweep->gen;
    Tile folded = new_tile(gen, plain_layout(TYPE_F, 1, 2 * sweep->channels, 2 * sweep->channels), BANK_ANY);
    if (sweep->is_planar)
        folded.data = sum_neighbours(gen, sums->data, 2 * sums->rows * RUN, RUN);
    for (int i = 0; i < 2 && !sweep->is_planar; i++)
        emit2(gen->program, OP_ADD, RUN, run_of(folded.data, i), run_of(sums->data, 2 * i),
              run_of(sums->data, 2 * i + 1));
    return folded;
}

static Operand begin_totals(Sweep *sweep, const Sums *sums, Guards *is_first)
{
    Generator *gen = sweep->gen;
    Tile folded = fold(sweep, sums);
    if (sweep->members == 1)
        return folded.data;
    Team team = {.member = sweep->member, .teams = 1, .members = sweep->members};
    publish_to_team(gen, &team, &folded);
    Branch first = branch_below(gen, team.member, sweep->leader.member, constant(1));
    *is_first = first.guards;
    sweep->is_meant = times(sweep->is_meant, first.is_meant);
    begin_guarded(gen, is_first);
    team.member = constant(0);
    return sum_of_team(gen, &team, &folded).data;
}

/* Each channel's record lies `stride` records after the last one's. */
static void store_parts(const Sweep *sweep, int slot, int field_count, Scalar first, Scalar stride,
                        Operand fields, Scalar is_meant)
{
    Generator *gen = sweep->gen;
    Records records = {slot, field_count, first, new_vector(gen->program, TYPE_D, sweep->lanes)};
    emit2(gen->program, OP_MUL, sweep->lanes, records.bytes, value_of(gen, scaled(stride, 4 * field_count)),
          sweep->lane_indices);
    scatter_records(gen, where_meant(gen, existing_channels(sweep), is_meant), &records, fields);
}

/* Moments are taken about a value near the mean, so that their difference cancels few digits. The median of
 * three of the part's elements costs one round trip, ignores an outlier, and is exact for a constant channel.
 */
static Operand find_pivots(const Sweep *sweep)
{
    Generator *gen = sweep->gen;
    Program *program = gen->program;
    int count = sweep->lanes;
    const Memory *memory = &gen->problem->slots[SLOT_A].memory;
    bool is_wide = gen->key->wide_offsets;
    Records records = {SLOT_A, 1, .bytes = new_vector(program, is_wide ? TYPE_Q : TYPE_D, count)};
    emit2(program, OP_MUL, count, records.bytes,
          (is_wide ? wide_value_of : value_of)(gen, stride_of(gen, SLOT_A, AXIS_CHANNEL)),
          with_stride(with_type(sweep->channel_steps, TYPE_W), 2));
    Scalar first =
        is_whole(gen) ? smaller(sweep->part_start, offset_by(size_of(gen, DIM_IW), -1)) : sweep->part_start;
    Scalar start = plus(offset_of(gen, sweep->image, parameter(gen, &memory->strides[AXIS_BATCH])),
                        offset_of(gen, sweep->site.sides[sweep->is_planar ? ROWS : COLUMNS].index,
                                  parameter(gen, &memory->strides[AXIS_CHANNEL])));
    start = plus(start, offset_of(gen, sweep->group, parameter(gen, &memory->strides[AXIS_GROUP])));
    /* Sevenths keep clear of the edges of images, where outliers gather. */
    Scalar seventh = quotient(sweep->part_pixels, constant(7));
    Operand samples[3];
    for (int i = 0; i < 3; i++) {
        Scalar pixel = plus(first, scaled(seventh, 2 * i + 1));
        records.first = plus(start, offset_of(gen, pixel, parameter(gen, &memory->strides[AXIS_WIDTH])));
        samples[i] = gather_records(gen, lanes(count), &records);
    }
    for (int i = 0; i < 3; i++) {
        Operand floats = new_vector(program, TYPE_F, count);
        convert_elements(program, count, floats, samples[i]);
        samples[i] = floats;
    }
    Operand pivots = new_vector(program, TYPE_F, count);
    emit_min(program, count, pivots, samples[0], samples[1]);
    emit_max(program, count, samples[0], samples[0], samples[1]);
    emit_min(program, count, samples[0], samples[0], samples[2]);
    emit_max(program, count, pivots, pivots, samples[0]);
    return pivots;
}

/* 1 for each of the tile's pixels that exists, and 0 for the rest. */
static Operand pixel_weights(const Sweep *sweep, Operand positions)
{
    Generator *gen = sweep->gen;
    Program *program = gen->program;
    Operand left = new_scalar(program, TYPE_F), weights = new_vector(program, TYPE_F, sweep->pixels);
    emit_mov(program, 1, left, value_of(gen, minus(size_of(gen, DIM_IW), sweep->pixel)));
    emit(program, OP_ADD, (Mode){.lanes = (uint16_t)sweep->pixels, .saturate = true}, weights,
         negated(positions), left, no_operand);
    return weights;
}

Operand begin_moments(Sweep *sweep, Guards *is_first)
{
    Generator *gen = sweep->gen;
    Program *program = gen->program;
    Operand pivots = find_pivots(sweep), positions = new_vector(program, TYPE_F, sweep->pixels);
    emit_mov(program, sweep->pixels, positions, emit_lane_indices(program, sweep->pixels));
    Sums sums = new_sums(sweep);
    prepare_value(gen, NULL, size_of(gen, DIM_IW));

    Tile tiles[2];
    begin_tiles(sweep, tiles);
    Operand weights = pixel_weights(sweep, positions);
    for (int run = 0; run < run_count(sweep); run += RUNS_AT_ONCE) {
        Operand x = float_runs(gen, &tiles[SLOT_A], run);
        for (int i = 0; i < RUNS_AT_ONCE; i++)
            emit_mad(program, RUN, run_of(x, i), run_of(x, i), negated(by_channel(sweep, pivots, run + i)),
                     by_pixel(sweep, weights, run + i));
        accumulate(program, &sums, run, x, x);
    }
    end_tiles(sweep);

    Operand totals = begin_totals(sweep, &sums, is_first);
    int count = sweep->channels;
    Operand pixels = new_vector(program, TYPE_F, MOMENT_FIELDS * sweep->lanes);
    Operand means = at_lane(pixels, sweep->lanes), squares = at_lane(means, sweep->lanes);
    emit_mov(program, count, pixels, value_of(gen, sweep->part_pixels));
    emit_max(program, count, means, pixels, float_immediate(1));
    emit1(program, OP_INV, count, means, means);
    emit2(program, OP_MUL, count, means, means, totals);
    emit_mad(program, count, squares, at_lane(totals, count), negated(means), totals);
    emit2(program, OP_ADD, count, means, means, pivots);
    return pixels;
}

/* Past the tensor's end dy loads as 0, so the tail needs no mask. */
Operand begin_gradient_sums(Sweep *sweep, Guards *is_first)
{
    Generator *gen = sweep->gen;
    Program *program = gen->program;
    Operand means = group_values(sweep, SLOT_MEAN, 1), reciprocals = group_values(sweep, SLOT_VARIANCE, 1);
    Operand scales = channel_values(sweep, SLOT_SCALE, 1);
    Sums sums = new_sums(sweep);

    Tile tiles[2];
    begin_tiles(sweep, tiles);
    for (int run = 0; run < run_count(sweep); run += RUNS_AT_ONCE) {
        Operand x = float_runs(gen, &tiles[SLOT_A], run), dy = float_runs(gen, &tiles[SLOT_B], run);
        for (int i = 0; i < RUNS_AT_ONCE; i++)
            emit2(program, OP_ADD, RUN, run_of(x, i), run_of(x, i),
                  negated(by_channel(sweep, means, run + i)));
        accumulate(program, &sums, run, dy, x);
    }
    end_tiles(sweep);

    Operand totals = begin_totals(sweep, &sums, is_first);
    int count = sweep->channels;
    Operand fields = new_vector(program, TYPE_F, GRADIENT_FIELDS * sweep->lanes);
    invert_deviations(sweep, reciprocals);
    emit_mov(program, count, fields, totals);
    emit2(program, OP_MUL, count, at_lane(fields, sweep->lanes), at_lane(totals, count), reciprocals);
    if (has_slot(gen, SLOT_CHANNEL_PARTS)) {
        Scalar parts = size_of(gen, DIM_SPLIT), stride = times(size_of(gen, DIM_MB), parts);
        Scalar first =
            plus(offset_of(gen, sweep->channel, stride), plus(times(sweep->image, parts), sweep->part));
        Branch has_part = is_whole(gen) ? branch_below(gen, sweep->part, sweep->leader.part, parts)
                                        : (Branch){.is_meant = sweep->is_meant};
        begin_guarded(gen, &has_part.guards);
        store_parts(sweep, SLOT_CHANNEL_PARTS, GRADIENT_FIELDS, first, stride, fields, has_part.is_meant);
        end_guarded(gen, &has_part.guards);
    }
    Operand weighted = new_vector(program, TYPE_F, GRADIENT_FIELDS * sweep->lanes);
    for (int i = 0; i < GRADIENT_FIELDS; i++)
        emit2(program, OP_MUL, count, at_lane(weighted, i * sweep->lanes), at_lane(fields, i * sweep->lanes),
              scales);
    return weighted;
}

void generate_norm_sums(Generator *gen)
{
    Sweep sweep = plan_sweep(gen);
    if (is_planning(gen))
        return;
    begin_channels(&sweep);
    Guards is_first = {0};
    Operand fields = (is_forward(gen) ? begin_moments : begin_gradient_sums)(&sweep, &is_first);
    Scalar parts = size_of(gen, DIM_SPLIT),
           channel = plus(times(sweep.image, size_of(gen, DIM_IC)), sweep.channel);
    if (has_slot(gen, SLOT_GROUP_PARTS))
        store_parts(&sweep, SLOT_GROUP_PARTS, is_forward(gen) ? MOMENT_FIELDS : GRADIENT_FIELDS,
                    plus(offset_of(gen, channel, parts), sweep.part), parts, fields, sweep.is_meant);
    end_guarded(gen, &is_first);
    end_channels(&sweep);
}
