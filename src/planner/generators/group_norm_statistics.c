/* From the moments of parts to a group's statistics, and from those to normalised values. Squares have twice
 * the exponent of their roots, so every step works in units of a power of two, which changes no digit. */
#include "planner/generators/group_norm.h"

enum { EXPONENT_MASK = 0x7F800000 };

static Operand round_down_to_power(Program *program, int count, Operand values)
{
    Operand powers = new_vector(program, TYPE_F, count);
    emit2(program, OP_AND, count, with_type(powers, TYPE_D), with_type(values, TYPE_D),
          int_immediate(EXPONENT_MASK));
    return powers;
}

/* Both are powers of two, so their exponents subtract. 0 counts as 2^-127. */
static Operand divide_by_power(Program *program, int count, float dividend, Operand powers)
{
    Operand quotients = new_vector(program, TYPE_F, count);
    emit2(program, OP_ADD, count, with_type(quotients, TYPE_D), negated(with_type(powers, TYPE_D)),
          int_immediate((int32_t)(float_bits(dividend) + float_bits(1))));
    return quotients;
}

/* 1 / sqrt(variance + epsilon), for variances that were multiplied by the squares of `factors`. An infinite
 * variance gives NaN, since 0 would pass for a result. */
static void invert_deviations(Generator *gen, int count, Operand reciprocals, Operand variances,
                              Operand factors)
{
    Program *program = gen->program;
    Operand padded = new_vector(program, TYPE_F, count), zeros = new_vector(program, TYPE_F, count);
    emit2(program, OP_MUL, count, padded, factors,
          float_parameter(gen, &gen->problem->constants[CONSTANT_EPSILON]));
    emit_mad(program, count, padded, variances, padded, factors);
    emit2(program, OP_MUL, count, zeros, variances, float_immediate(0));
    emit1(program, OP_RSQRT, count, padded, padded);
    emit_mad(program, count, reciprocals, zeros, padded, factors);
}

void moments_about(Generator *gen, Mode mode, Operand terms, Operand moments, int pitch, const Centre *centre)
{
    Program *program = gen->program;
    int count = mode.lanes;
    Operand counts = at_lane(moments, MOMENT_COUNT * pitch),
            deviations = at_lane(moments, MOMENT_DEVIATION * pitch);
    Operand distances = new_vector(program, TYPE_F, count), spreads = new_vector(program, TYPE_F, count);
    emit2(program, OP_ADD, count, distances, at_lane(moments, MOMENT_PIVOT * pitch), negated(centre->value));
    emit2(program, OP_ADD, count, distances, distances, at_lane(moments, MOMENT_OFFSET * pitch));
    /* Counts come first, so that an empty record adds 0 however far away it is. */
    emit2(program, OP_MUL, count, spreads, counts, deviations);
    emit(program, OP_MUL, mode, terms, counts, distances, no_operand);
    if (centre->factor.file == FILE_NULL) {
        emit(program, OP_ADD, mode, at_lane(terms, count), spreads, absolute(terms), no_operand);
        return;
    }
    emit(program, OP_MUL, mode, terms, terms, centre->factor, no_operand);
    emit2(program, OP_MUL, count, spreads, spreads, centre->factor);
    emit2(program, OP_MUL, count, spreads, spreads, deviations);
    emit(program, OP_MAD, mode, at_lane(terms, count), spreads, terms, distances);
}

Centre refine_centre(Generator *gen, const Centre *first, Operand means)
{
    Program *program = gen->program;
    Operand value = new_scalar(program, TYPE_F), unit = round_down_to_power(program, 1, lane_of(means, 1));
    emit2(program, OP_ADD, 1, value, first->value, lane_of(means, 0));
    emit_max(program, 1, unit, unit, float_parameter(gen, &gen->problem->constants[CONSTANT_LEAST_UNIT]));
    return (Centre){value, lane_of(unit, 0), lane_of(divide_by_power(program, 1, 1, unit), 0)};
}

Statistics finish_statistics(Generator *gen, const Centre *centre, Operand means)
{
    Program *program = gen->program;
    Statistics result = {new_scalar(program, TYPE_F), new_scalar(program, TYPE_F),
                         new_scalar(program, TYPE_F), new_scalar(program, TYPE_F)};
    Operand error = lane_of(means, 0), variance = new_scalar(program, TYPE_F);
    emit2(program, OP_MUL, 1, variance, lane_of(means, 1), centre->factor);
    emit_mad(program, 1, result.mean, centre->value, error, centre->unit);
    emit_mad(program, 1, variance, variance, negated(error), error);
    emit2(program, OP_ADD, 1, result.remainder, centre->value, negated(result.mean));
    /* Rounding can leave a variance just below zero; unlike max, this keeps a NaN. */
    invert_deviations(gen, 1, result.reciprocal, absolute(variance), centre->factor);
    emit_mad(program, 1, result.remainder, result.remainder, error, centre->unit);
    if (has_slot(gen, SLOT_VARIANCE)) {
        emit2(program, OP_MUL, 1, result.variance, absolute(variance), centre->unit);
        emit2(program, OP_MUL, 1, result.variance, result.variance, centre->unit);
        /* A mean whose sum overflowed is saved as NaN. */
        emit_mad(program, 1, result.mean, result.mean, result.mean, float_immediate(0));
    }
    return result;
}

void save_statistics(Generator *gen, const Statistics *statistics, Scalar group, Scalar is_meant)
{
    store_record(gen, SLOT_MEAN, group, &statistics->mean, 1, is_meant);
    store_record(gen, SLOT_VARIANCE, group, &statistics->variance, 1, is_meant);
}

/* The factor keeps the sum with epsilon finite, and clear of the subnormals. */
static Operand reciprocal_deviations(const Sweep *sweep, Operand variances)
{
    Generator *gen = sweep->gen;
    Program *program = gen->program;
    int count = sweep->lanes;
    Operand factors = new_vector(program, TYPE_F, count), reciprocals = new_vector(program, TYPE_F, count);
    emit_mov(program, count, factors, float_immediate(0x1p16F));
    emit_max(program, count, reciprocals, variances,
             float_parameter(gen, &gen->problem->constants[CONSTANT_EPSILON]));
    emit_compare(program, count, 0, reciprocals, CONDITION_GT, float_immediate(1));
    emit(program, OP_MOV, lanes_where(count, 0), factors, float_immediate(0.5F), no_operand, no_operand);
    emit2(program, OP_MUL, count, variances, variances, factors);
    emit2(program, OP_MUL, count, variances, variances, factors);
    invert_deviations(gen, count, reciprocals, variances, factors);
    return reciprocals;
}

/* The unit is near the deviation, unless the mean would overflow in it. */
static Normaliser new_normaliser(const Sweep *sweep, Operand means, Operand reciprocals)
{
    Program *program = sweep->gen->program;
    int count = sweep->lanes;
    Operand least = new_vector(program, TYPE_F, count), zeros = new_vector(program, TYPE_F, count);
    emit2(program, OP_MUL, count, least, absolute(means), float_immediate(0x1p-100F));
    emit2(program, OP_MUL, count, zeros, means, float_immediate(0));
    emit_max(program, count, least, least, float_immediate(0x1p-126F));
    emit2(program, OP_MUL, count, zeros, zeros, reciprocals);
    Operand units = divide_by_power(program, count, 0.5F, round_down_to_power(program, count, reciprocals));
    emit_max(program, count, units, units, round_down_to_power(program, count, least));
    Normaliser normaliser = {.factor = divide_by_power(program, count, 1, units),
                             .offset = new_vector(program, TYPE_F, count),
                             .slope = units};
    /* The zeros are NaN where the mean or the reciprocal is infinite. */
    emit_mad(program, count, normaliser.slope, zeros, units, reciprocals);
    emit2(program, OP_MUL, count, normaliser.offset, negated(means), normaliser.factor);
    return normaliser;
}

void derive_normaliser(const Sweep *sweep, NormInputs *inputs)
{
    if (inputs->reciprocal.file == FILE_NULL)
        inputs->reciprocal = reciprocal_deviations(sweep, inputs->variance);
    if (has_slot(sweep->gen, SLOT_A))
        inputs->normaliser = new_normaliser(sweep, inputs->mean, inputs->reciprocal);
}

void centre_run(const Sweep *sweep, const Normaliser *normaliser, int run, Operand centred, Operand x)
{
    emit_mad(sweep->gen->program, RUN, centred, by_channel(sweep, normaliser->offset, run), x,
             by_channel(sweep, normaliser->factor, run));
}
