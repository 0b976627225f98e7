/* GroupNorm's first kernel: sums for each channel of each part, first in a thread and then in its team. */
#include "planner/generators/group_norm.h"
#include "planner/generators/group_sum.h"

#include <float.h>

/* `count` sums, each of `rows` runs. A planar tile has a row for each channel, and any other takes them in
 * turn.
 */
typedef struct Sums {
    int count, rows;
    Operand data;
} Sums;

static Sums new_sums(const Sweep *sweep, int count)
{
    Program *program = sweep->gen->program;
    Sums sums = {.count = count, .rows = sweep->is_planar ? sweep->channels : 2};
    sums.data = new_vector(program, TYPE_F, count * sums.rows * RUN);
    emit_zero(program, sums.data, count * sums.rows * RUN * 4);
    return sums;
}

/* Adds `values` to one of the sums, times `weights` unless those are null. */
static void accumulate(Program *program, const Sums *sums, int which, int first_run, Operand values,
                       Operand weights)
{
    for (int i = 0; i < RUNS_AT_ONCE; i++) {
        Operand sum = run_of(sums->data, which * sums->rows + (first_run + i) % sums->rows);
        if (weights.file == FILE_NULL)
            emit2(program, OP_ADD, RUN, sum, sum, run_of(values, i));
        else
            emit_mad(program, RUN, sum, sum, run_of(values, i), run_of(weights, i));
    }
}

/* The thread's sums for each channel, one vector after the other. */
static Tile fold(const Sweep *sweep, const Sums *sums)
{
    Generator *gen = sweep->gen;
    int count = sums->count * sweep->channels;
    Tile folded = new_tile(gen, plain_layout(TYPE_F, 1, count, count), BANK_ANY);
    if (sweep->is_planar)
        folded.data = sum_neighbours(gen, sums->data, count * RUN, RUN);
    for (int i = 0; i < sums->count && !sweep->is_planar; i++)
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

Scalar first_element(const Sweep *sweep)
{
    Generator *gen = sweep->gen;
    const int64_t *strides = gen->problem->slots[SLOT_A].memory.strides;
    return plus(offset_of(gen, sweep->image, parameter(gen, &strides[AXIS_BATCH])),
                offset_of(gen, sweep->group, parameter(gen, &strides[AXIS_GROUP])));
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
    Scalar start =
        plus(first_element(sweep), offset_of(gen, sweep->site.sides[sweep->is_planar ? ROWS : COLUMNS].index,
                                             parameter(gen, &memory->strides[AXIS_CHANNEL])));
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

/* Distances are multiplied by a power of two before they are squared. Where no one factor suits all that must
 * be right, there are two sums: the first serves unless it overflows, and the second then has every digit. */
typedef struct Squares {
    int count;
    float factors[2];
} Squares;

static Squares squares_of(const Generator *gen)
{
    static const Squares by_variant[] = {[NORM_SAVED_VARIANCE] = {2, {1, 0x1p-32F}},
                                         [NORM_HIDDEN_VARIANCE] = {1, {0x1p-32F}},
                                         [NORM_TINY_EPSILON] = {2, {0x1p63F, 0x1p-32F}}};
    Type type = type_of(gen, SLOT_A);
    return type == TYPE_F || type == TYPE_BF ? by_variant[gen->key->variant] : (Squares){1, {1}};
}

static Operand multiplied(Program *program, int count, Operand values, float factor)
{
    if (factor == 1)
        return values;
    Operand products = new_vector(program, TYPE_F, count);
    emit2(program, OP_MUL, count, products, values, float_immediate(factor));
    return products;
}

static void accumulate_squares(Generator *gen, const Sums *sums, int run, Operand distances)
{
    Squares squares = squares_of(gen);
    for (int i = 0; i < squares.count; i++) {
        Operand roots = multiplied(gen->program, RUNS_AT_ONCE * RUN, distances, squares.factors[i]);
        accumulate(gen->program, sums, 1 + i, run, roots, roots);
    }
}

/* From the sum of squares that has this factor. */
static Operand deviations_of(Program *program, int count, Operand squares, float factor, Operand shares,
                             Operand offsets)
{
    Operand result = new_vector(program, TYPE_F, count), errors = multiplied(program, count, offsets, factor);
    emit2(program, OP_MUL, count, result, shares, squares);
    emit_mad(program, count, result, result, negated(errors), errors);
    emit1(program, OP_SQRT, count, result, absolute(result));
    return multiplied(program, count, result, 1 / factor);
}

static Operand moments_of(const Sweep *sweep, Operand pivots, Operand totals)
{
    Generator *gen = sweep->gen;
    Program *program = gen->program;
    int count = sweep->channels;
    Operand moments = new_vector(program, TYPE_F, MOMENT_FIELDS * sweep->lanes);
    Operand pixels = at_lane(moments, MOMENT_COUNT * sweep->lanes);
    Operand offsets = at_lane(moments, MOMENT_OFFSET * sweep->lanes);
    Operand deviations = at_lane(moments, MOMENT_DEVIATION * sweep->lanes);
    Operand shares = new_vector(program, TYPE_F, count);
    emit_mov(program, count, pixels, value_of(gen, sweep->part_pixels));
    emit_mov(program, count, at_lane(moments, MOMENT_PIVOT * sweep->lanes), pivots);
    emit_max(program, count, shares, pixels, float_immediate(1));
    emit1(program, OP_INV, count, shares, shares);
    emit2(program, OP_MUL, count, offsets, shares, totals);
    Squares squares = squares_of(gen);
    if (squares.count > 1)
        emit_compare(program, count, 0, at_lane(totals, count), CONDITION_GT, float_immediate(FLT_MAX));
    for (int i = 0; i < squares.count; i++)
        emit(program, OP_MOV, i ? lanes_where(count, 0) : lanes(count), deviations,
             deviations_of(program, count, at_lane(totals, (1 + i) * count), squares.factors[i], shares,
                           offsets),
             no_operand, no_operand);
    return moments;
}

Operand begin_moments(Sweep *sweep, Guards *is_first)
{
    Generator *gen = sweep->gen;
    Program *program = gen->program;
    Operand pivots = find_pivots(sweep), positions = new_vector(program, TYPE_F, sweep->pixels);
    emit_mov(program, sweep->pixels, positions, emit_lane_indices(program, sweep->pixels));
    Sums sums = new_sums(sweep, 1 + squares_of(gen).count);
    prepare_value(gen, NULL, size_of(gen, DIM_IW));
    open_tiles(sweep);

    Tile tiles[2];
    begin_tiles(sweep, tiles);
    Operand weights = pixel_weights(sweep, positions);
    for (int run = 0; run < run_count(sweep); run += RUNS_AT_ONCE) {
        Operand x = float_runs(gen, &tiles[SLOT_A], run);
        for (int i = 0; i < RUNS_AT_ONCE; i++)
            emit_mad(program, RUN, run_of(x, i), run_of(x, i), negated(by_channel(sweep, pivots, run + i)),
                     by_pixel(sweep, weights, run + i));
        accumulate(program, &sums, 0, run, x, no_operand);
        accumulate_squares(gen, &sums, run, x);
    }
    end_tiles(sweep);
    return moments_of(sweep, pivots, begin_totals(sweep, &sums, is_first));
}

/* Past the tensor's end dy loads as 0, so the tail needs no mask. */
Operand begin_gradient_sums(Sweep *sweep, NormInputs *inputs, Guards *is_first)
{
    Generator *gen = sweep->gen;
    Program *program = gen->program;
    Sums sums = new_sums(sweep, GRADIENT_FIELDS);
    open_tiles(sweep);
    derive_normaliser(sweep, inputs);

    Tile tiles[2];
    begin_tiles(sweep, tiles);
    for (int run = 0; run < run_count(sweep); run += RUNS_AT_ONCE) {
        Operand x = float_runs(gen, &tiles[SLOT_A], run), dy = float_runs(gen, &tiles[SLOT_B], run);
        for (int i = 0; i < RUNS_AT_ONCE; i++)
            centre_run(sweep, &inputs->normaliser, run + i, run_of(x, i), run_of(x, i));
        accumulate(program, &sums, 0, run, dy, no_operand);
        accumulate(program, &sums, 1, run, dy, x);
    }
    end_tiles(sweep);

    Operand totals = begin_totals(sweep, &sums, is_first);
    int count = sweep->channels;
    Operand fields = new_vector(program, TYPE_F, GRADIENT_FIELDS * sweep->lanes);
    emit_mov(program, count, fields, totals);
    emit2(program, OP_MUL, count, at_lane(fields, sweep->lanes), at_lane(totals, count),
          inputs->normaliser.slope);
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
              inputs->scale);
    return weighted;
}

void generate_norm_sums(Generator *gen)
{
    Sweep sweep = plan_sweep(gen);
    if (is_planning(gen))
        return;
    begin_channels(&sweep);
    Guards is_first = {0};
    NormInputs inputs = is_forward(gen) ? (NormInputs){0} : load_norm_inputs(&sweep);
    Operand fields =
        is_forward(gen) ? begin_moments(&sweep, &is_first) : begin_gradient_sums(&sweep, &inputs, &is_first);
    Scalar parts = size_of(gen, DIM_SPLIT),
           channel = plus(times(sweep.image, size_of(gen, DIM_IC)), sweep.channel);
    if (has_slot(gen, SLOT_GROUP_PARTS))
        store_parts(&sweep, SLOT_GROUP_PARTS, is_forward(gen) ? MOMENT_FIELDS : GRADIENT_FIELDS,
                    plus(offset_of(gen, channel, parts), sweep.part), parts, fields, sweep.is_meant);
    end_guarded(gen, &is_first);
    end_channels(&sweep);
}
