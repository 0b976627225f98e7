/* What convolution is: three loop nests over the same three tensors. */
#include "planner/generators/nest.h"

static Scalar tap_spacing(Generator *gen, int spatial)
{
    return offset_by(size_of(gen, DIM_DD + spatial), 1);
}

/* Backward data: the taps that reach one input position are this far apart. */
static Scalar tap_step(Generator *gen, int spatial)
{
    Scalar stride = size_of(gen, DIM_SD + spatial);
    if (is_constant(stride, 1) || is_constant(size_of(gen, DIM_DD + spatial), 0))
        return stride;
    return parameter(gen, &gen->problem->tap_steps[spatial]);
}

/* A result that is shorter than the stride has a phase for each position. A stride in `spec` is small, and
 * the kernel gains more from a constant count. */
Scalar phase_count(Generator *gen, int spatial)
{
    Scalar stride = size_of(gen, DIM_SD + spatial);
    return gen->desc->fixed_plus_one[DIM_SD + spatial] ? stride
                                                       : smaller(stride, size_of(gen, DIM_ID + spatial));
}

/* A 2D load starts on a dword, so a fused window may have to start up to this many elements early. */
static int fused_slack(const Generator *gen, const Tiling *tiling)
{
    const Descriptor *desc = gen->desc;
    bool starts_early = tiling->fuses_taps && (desc->block_2d & OPERANDS_A || desc->starts_early);
    return starts_early ? 4 / element_bytes(desc->src.type) - 1 : 0;
}

/* By how many it does. Backward weights moves along the row, and must do so by whole dwords. */
static Scalar fused_lead(const Placement *placement)
{
    Generator *gen = placement->gen;
    Scalar pixel = gen->desc->prop == XEJIT_FORWARD ? placement->index[DIM_OW] : constant(0);
    Scalar start =
        times(minus(times(pixel, size_of(gen, DIM_SW)), size_of(gen, DIM_PW)), size_of(gen, DIM_IC));
    return modulo(start, constant(fused_slack(gen, placement->tiling) + 1));
}

static Scalar gather_size(Generator *gen, const Tiling *tiling, Dim dim)
{
    if (tiling->fuses_taps && dim == DIM_IC)
        return offset_by(times(size_of(gen, DIM_IC), size_of(gen, DIM_KW)), fused_slack(gen, tiling));
    return tiling->fuses_taps && dim == DIM_KW ? constant(1) : size_of(gen, dim);
}

static Scalar backward_data_size(Generator *gen, const Tiling *tiling, Dim dim)
{
    (void)tiling;
    if (dim >= DIM_ID && dim <= DIM_IW)
        return quotient_up(size_of(gen, dim), size_of(gen, dim - DIM_ID + DIM_SD));
    if (dim >= DIM_SD && dim <= DIM_SW)
        return phase_count(gen, (int)(dim - DIM_SD));
    if (dim >= DIM_KD && dim <= DIM_KW)
        return quotient_up(size_of(gen, dim), tap_step(gen, (int)(dim - DIM_KD)));
    return size_of(gen, dim);
}

/* A window that steps by the convolution's stride. */
static void place_strided_axis(Placement *placement, int spatial, Dim dim, Scalar origin)
{
    Generator *gen = placement->gen;
    int axis = AXIS_DEPTH + spatial;
    place_axis(placement, axis, dim, size_of(gen, DIM_SD + spatial), origin);
    for (int side = ROWS; side <= COLUMNS; side++)
        if (placement->site.sides[side].axis == axis)
            placement->site.sides[side].is_strided = gen->desc->fixed_plus_one[DIM_SD + spatial] != 2;
}

static void place_channels(Placement *placement, Dim channels)
{
    place_plain_axis(placement, AXIS_BATCH, DIM_MB);
    place_plain_axis(placement, AXIS_GROUP, DIM_G);
    place_plain_axis(placement, AXIS_CHANNEL, channels);
}

static void place_weight_channels(Placement *placement)
{
    place_plain_axis(placement, WEIGHTS_GROUP, DIM_G);
    place_plain_axis(placement, WEIGHTS_OC, DIM_OC);
    place_plain_axis(placement, WEIGHTS_IC, DIM_IC);
}

/* A fused channel index runs on into the next pixels, so the bound is on both together. */
static void bound_fused_row(Placement *placement)
{
    Generator *gen = placement->gen;
    Site *site = &placement->site;
    Scalar channels = size_of(gen, DIM_IC);
    site->windowed &= ~(1U << AXIS_WIDTH);
    site->joint.exists = true;
    site->joint.axis = AXIS_WIDTH;
    site->joint.first = fused_lead(placement);
    site->origin[AXIS_CHANNEL] = scaled(site->joint.first, -1);
    site->joint.end = plus(site->joint.first, times(channels, size_of(gen, DIM_KW)));
    site->joint.origin = minus(times(site->origin[AXIS_WIDTH], channels), site->joint.first);
    site->joint.extent = times(extent_of(gen, placement->slot, AXIS_WIDTH), channels);
    for (int side = ROWS; side <= COLUMNS; side++) {
        const Side *along = &site->sides[side];
        site->joint.steps[side] =
            along->axis == AXIS_WIDTH ? times(along->step, channels) : constant(along->axis == AXIS_CHANNEL);
    }
}

/* input = output * stride + tap * spacing - padding */
static void place_source(Placement *placement)
{
    Generator *gen = placement->gen;
    place_channels(placement, DIM_IC);
    for (int i = 0; i < 3; i++) {
        Scalar origin =
            minus(times(placement->index[DIM_KD + i], tap_spacing(gen, i)), size_of(gen, DIM_PD + i));
        place_strided_axis(placement, i, DIM_OD + i, origin);
        placement->site.windowed |= 1U << (AXIS_DEPTH + i);
    }
    if (placement->tiling->fuses_taps)
        bound_fused_row(placement);
}

static void place_weights(Placement *placement)
{
    place_weight_channels(placement);
    for (int i = 0; i < 3; i++)
        place_plain_axis(placement, AXIS_DEPTH + i, DIM_KD + i);
    if (fused_slack(placement->gen, placement->tiling)) {
        placement->site.origin[WEIGHTS_IC] = scaled(fused_lead(placement), -1);
        placement->site.windowed |= 1U << WEIGHTS_IC;
    }
}

static void place_destination(Placement *placement)
{
    place_channels(placement, DIM_OC);
    for (int i = 0; i < 3; i++)
        place_plain_axis(placement, AXIS_DEPTH + i, DIM_OD + i);
}

static void place_forward(Placement *placement)
{
    static void (*const by_slot[])(Placement *) = {place_source, place_weights, place_destination};
    by_slot[placement->slot](placement);
}

static void place_backward_weights(Placement *placement)
{
    static void (*const by_slot[])(Placement *) = {place_source, place_destination, place_weights};
    by_slot[placement->slot](placement);
}

/* With stride s and spacing d, the least tap q for which q * d = reach + laps * s. Dividing by gcd(s, d)
 * gives q * d' = x + laps * s'. Where that leaves a remainder no tap fits, so the tap is put past the
 * filter's end. */
static Scalar first_tap_reaching(Generator *gen, int spatial, Scalar reach, Scalar divisor, Scalar *laps)
{
    Scalar spacing = quotient(tap_spacing(gen, spatial), divisor), x = quotient(reach, divisor);
    *laps = modulo(times(x, parameter(gen, &gen->problem->lap_factors[spatial])), spacing);
    Scalar is_missed = smaller(modulo(reach, divisor), constant(1));
    return plus(quotient(plus(x, times(*laps, tap_step(gen, spatial))), spacing),
                times(is_missed, size_of(gen, DIM_KD + spatial)));
}

/* Strided backward data is affine within a phase, so it multiplies no inserted zero. A phase holds the inputs
 * whose padded positions are `reach` modulo the stride. Those with no tap write the epilogue of zero. Phases
 * start at reach 0, which has the most taps, unless there are fewer than the stride: then they start at input
 * 0. */
Phase find_phase(Generator *gen, int spatial, Scalar phase)
{
    Scalar stride = size_of(gen, DIM_SD + spatial), step = tap_step(gen, spatial);
    Scalar padding = size_of(gen, DIM_PD + spatial), lead = scaled(padding, -1), reach = phase;
    if (!gen->desc->fixed_plus_one[DIM_SD + spatial]) {
        Scalar is_short = smaller(minus(stride, phase_count(gen, spatial)), constant(1));
        reach = modulo(plus(phase, times(is_short, modulo(padding, stride))), stride);
    }
    bool is_coprime = step.node == stride.node && step.value == stride.value;
    Scalar divisor = is_coprime ? constant(1) : quotient(stride, step), laps;
    /* A reach of 0 has tap 0 and no laps, so with a stride of 2 the host can do the divisions. */
    bool is_bit = is_constant(stride, 2);
    Scalar tap = first_tap_reaching(gen, spatial, is_bit ? constant(1) : reach, divisor, &laps);
    Scalar factor = is_bit ? reach : constant(1), position = plus(reach, modulo(lead, stride));
    return (Phase){.first_tap = times(tap, factor),
                   .tap_step = step,
                   .shift =
                       plus(plus(times(laps, factor), quotient(position, stride)), quotient(lead, stride)),
                   .outputs_per_tap = quotient(tap_spacing(gen, spatial), divisor),
                   .residue = modulo(position, stride)};
}

static void place_phase(Placement *placement, int spatial)
{
    Generator *gen = placement->gen;
    int axis = AXIS_DEPTH + spatial;
    Scalar stride = size_of(gen, DIM_SD + spatial), tap = placement->index[DIM_KD + spatial];
    Phase phase = find_phase(gen, spatial, placement->index[DIM_SD + spatial]);
    if (placement->slot == SLOT_A)
        place_axis(placement, axis, DIM_ID + spatial, constant(1),
                   minus(times(tap, scaled(phase.outputs_per_tap, -1)), phase.shift));
    else if (placement->slot == SLOT_B)
        place_axis(placement, axis, DIM_KD + spatial, phase.tap_step, phase.first_tap);
    else
        place_strided_axis(placement, spatial, DIM_ID + spatial, phase.residue);
    if (placement->slot == SLOT_A || !is_constant(stride, 1))
        placement->site.windowed |= 1U << axis;
}

static void place_backward_data(Placement *placement)
{
    if (placement->slot == SLOT_B)
        place_weight_channels(placement);
    else
        place_channels(placement, placement->slot == SLOT_A ? DIM_OC : DIM_IC);
    for (int i = 0; i < 3; i++)
        place_phase(placement, i);
}

#define ACTIVATIONS(key)                                     \
    {                                                        \
        offsetof(Descriptor, key), #key,                     \
        {                                                    \
            AXIS_BATCH, AXIS_CHANNEL, AXIS_WIDTH, AXIS_WIDTH \
        }                                                    \
    }
#define WEIGHTS                                               \
    {                                                         \
        offsetof(Descriptor, wei), "wei",                     \
        {                                                     \
            WEIGHTS_GROUP, WEIGHTS_OC, WEIGHTS_IC, AXIS_WIDTH \
        }                                                     \
    }

/* clang-format off */
const Nest conv_nests[3] = {
    [XEJIT_FORWARD] = {
        {{DIM_OC, ROLE_N, true}, {DIM_OW, ROLE_M, true}, {DIM_OH, ROLE_M, true}, {DIM_OD, ROLE_M, true},
         {DIM_MB, ROLE_M, true}, {DIM_G, ROLE_BATCH, false},
         {DIM_KW, ROLE_K, false}, {DIM_KH, ROLE_K, false}, {DIM_KD, ROLE_K, false}, {DIM_IC, ROLE_K, true}},
        10, {ACTIVATIONS(src), WEIGHTS, ACTIVATIONS(dst)}, gather_size, place_forward},
    [XEJIT_BACKWARD_DATA] = {
        {{DIM_IC, ROLE_N, true}, {DIM_IW, ROLE_M, true}, {DIM_SW, ROLE_BATCH, false}, {DIM_IH, ROLE_M, true},
         {DIM_SH, ROLE_BATCH, false}, {DIM_ID, ROLE_M, true}, {DIM_SD, ROLE_BATCH, false},
         {DIM_MB, ROLE_M, true}, {DIM_G, ROLE_BATCH, false},
         {DIM_KW, ROLE_K, false}, {DIM_KH, ROLE_K, false}, {DIM_KD, ROLE_K, false}, {DIM_OC, ROLE_K, true}},
        13, {ACTIVATIONS(dst), WEIGHTS, ACTIVATIONS(src)}, backward_data_size, place_backward_data},
    [XEJIT_BACKWARD_WEIGHTS] = {
        {{DIM_OC, ROLE_N, true}, {DIM_IC, ROLE_M, true}, {DIM_KW, ROLE_M, false}, {DIM_KH, ROLE_M, false},
         {DIM_KD, ROLE_M, false}, {DIM_G, ROLE_BATCH, false},
         {DIM_OW, ROLE_K, true}, {DIM_OH, ROLE_K, true}, {DIM_OD, ROLE_K, true}, {DIM_MB, ROLE_K, true}},
        10, {ACTIVATIONS(src), ACTIVATIONS(dst), WEIGHTS}, gather_size, place_backward_weights},
};
/* clang-format on */
