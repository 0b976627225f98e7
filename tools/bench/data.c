#include "data.h"

#include "parallel.h"
#include "reference/reference.h"

#include <math.h>
#include <stdlib.h>

const char *const bench_fill_names[BENCH_FILL_COUNT] = {"integers", "reals", "large values"};

enum { CHUNK = 1 << 16 };

/* Uniform from `low` to `high`. */
typedef struct Distribution {
    double low, high;
    bool is_whole;
    bool is_signed;    /* takes either sign at random */
    bool is_exponent;  /* of a power of two */
    bool is_bit_count; /* of a whole number */
} Distribution;

static Distribution whole(float low, float high)
{
    return (Distribution){low, high, .is_whole = true};
}

static Distribution between(float low, float high)
{
    return (Distribution){low, high, .is_whole = false};
}

/* Never near 0, so that every term of a sum matters and none is subnormal in f16. */
static Distribution up_to(float magnitude)
{
    return (Distribution){magnitude / 16, magnitude, .is_signed = true};
}

static Distribution small_integers(xejit_type type, float most)
{
    return type == XEJIT_U8 ? whole(0, most) : whole(-most, most);
}

static Distribution any_value(xejit_type type, float magnitude)
{
    const BenchType *range = &bench_types[type];
    if (!range->is_integer)
        return up_to(magnitude);
    return range->bytes == 1 ? whole(range->least, range->most) : whole(-1000, 1000);
}

/* The factor that brings a sum of real products to where activations bend, or into an integer's range. */
static float normalizer(const BenchProblem *problem, bool counts_weights)
{
    float sum = sqrtf((float)bench_reduction_length(problem) + 1) / 8;
    sum *= bench_types[problem->types[XEJIT_ARG_SRC]].is_integer ? 128 : 1;
    sum *= counts_weights ? 128 : 1;
    float wanted = bench_types[problem->types[XEJIT_ARG_DST]].is_integer ? 16 : 1;
    return fmaxf(wanted / sum, 0x1p-10f);
}

static Distribution constant(double value)
{
    return (Distribution){value, value, .is_whole = false};
}

static Distribution scales_distribution(const BenchProblem *problem, int arg, bool integers)
{
    int role = arg == XEJIT_ARG_DST_SCALES ? XEJIT_ARG_DST : arg - XEJIT_ARG_SRC_SCALES;
    if (problem->scales[role].mask == 0)
        return constant(problem->scales[role].value);
    if (integers)
        return (Distribution){-2, 1, .is_whole = true, .is_exponent = true};
    bool normalizes = role == XEJIT_ARG_WEIGHTS && bench_types[problem->types[role]].is_integer;
    float middle = normalizes ? normalizer(problem, true) : 1;
    return between(middle / 2, middle * 1.5f);
}

static Distribution zero_points_distribution(const BenchProblem *problem, int arg, bool integers)
{
    int role = arg == XEJIT_ARG_DST_ZERO_POINTS ? XEJIT_ARG_DST : arg - XEJIT_ARG_SRC_ZERO_POINTS;
    if (problem->zero_points[role].mask == 0)
        return constant(problem->zero_points[role].value);
    return small_integers(problem->tensors[arg].type, integers ? 2 : 100);
}

static Distribution operand_distribution(const BenchPostOp *op, bool integers)
{
    if (op->binary == XEJIT_DIV && (integers || bench_types[op->type].is_integer))
        return (Distribution){1, 8, .is_whole = true, .is_signed = op->type != XEJIT_U8};
    return integers || bench_types[op->type].is_integer ? small_integers(op->type, 4) : up_to(2);
}

static bool has_integer_factors(const BenchProblem *problem)
{
    return bench_types[problem->tensors[XEJIT_ARG_SRC].type].is_integer &&
           bench_types[problem->tensors[XEJIT_ARG_WEIGHTS].type].is_integer;
}

/* Whether the large fill has large integers for this input. A common zero point keeps the value given. */
static bool takes_large_integers(const BenchProblem *problem, int arg)
{
    bool is_zero_point = arg >= XEJIT_ARG_SRC_ZERO_POINTS && arg <= XEJIT_ARG_DST_ZERO_POINTS;
    return has_integer_factors(problem) && bench_input_type(problem, arg) == XEJIT_S32 &&
           (!is_zero_point || problem->tensors[arg].mask);
}

/* Factors are mostly kept to where their sums do not all saturate. */
static Distribution large_integers(const BenchProblem *problem, int arg)
{
    bool is_factor =
        arg <= XEJIT_ARG_WEIGHTS || arg == XEJIT_ARG_SRC_ZERO_POINTS || arg == XEJIT_ARG_WEIGHTS_ZERO_POINTS;
    float most_bits = is_factor && bench_reduction_length(problem) % 4 ? 18 : 30.99f;
    return (Distribution){8, most_bits, .is_signed = true, .is_bit_count = true};
}

static Distribution distribution_of(const BenchProblem *problem, int arg, xejit_type type, BenchFill fill)
{
    bool integers = fill == BENCH_FILL_INTEGERS;
    if (fill == BENCH_FILL_LARGE && takes_large_integers(problem, arg))
        return large_integers(problem, arg);
    if (arg >= XEJIT_ARG_POST_OP)
        return operand_distribution(&problem->post_ops[arg - XEJIT_ARG_POST_OP], integers);
    if (arg >= XEJIT_ARG_SRC_ZERO_POINTS)
        return zero_points_distribution(problem, arg, integers);
    if (arg >= XEJIT_ARG_SRC_SCALES)
        return scales_distribution(problem, arg, integers);
    if (arg == XEJIT_ARG_VARIANCE)
        return between(0.5f, 4);
    if (integers)
        return small_integers(type, arg == XEJIT_ARG_BIAS || bench_reduction_length(problem) < 64 ? 5 : 2);
    if (problem->driver == BENCH_GNORM)
        return any_value(type, 1.7f); /* a variance of 1 */
    return any_value(type, arg == XEJIT_ARG_WEIGHTS ? normalizer(problem, false) : 1);
}

typedef struct Filling {
    Distribution distribution;
    xejit_type type;
    uint64_t seed;
    float *values;
    int32_t *s32_values; /* or NULL */
    int64_t count;
} Filling;

/* Gives large values the low bits that their floats lack, so that a result shows if a kernel drops them. */
static void fill_s32(const Filling *filling, int64_t first, int64_t count)
{
    const Distribution *from = &filling->distribution;
    for (int64_t i = first; i < first + count; i++) {
        int32_t value = (int32_t)(from->low == from->high ? from->low : filling->values[i]);
        if (from->is_bit_count)
            value ^= (int32_t)(bench_hash(filling->seed + (uint64_t)i) >> 56);
        filling->s32_values[i] = value;
        filling->values[i] = (float)value;
    }
}

/* A value depends only on the seed and its index, so a smaller batch is a prefix of a larger one. */
BENCH_VECTORISED static void fill_chunk(const void *context, int64_t chunk, int worker)
{
    (void)worker;
    const Filling filling = *(const Filling *)context;
    const Distribution from = filling.distribution;
    int64_t first = chunk * CHUNK, count = bench_min(CHUNK, filling.count - first);
    float *values = filling.values + first;
    float low = (float)from.low, width = (float)from.high - low + (float)from.is_whole;
    uint32_t sign_bit = from.is_signed;
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = (uint32_t)bench_hash(filling.seed + (uint64_t)(first + i));
        float offset = (float)(int32_t)(bits >> 9) * 0x1p-23f * width;
        values[i] =
            (low + (from.is_whole ? floorf(offset) : offset)) * (float)(1 - 2 * (int)(bits & sign_bit));
    }
    for (int64_t i = 0; from.is_exponent && i < count; i++)
        values[i] = exp2f(values[i]);
    for (int64_t i = 0; from.is_bit_count && i < count; i++)
        values[i] = copysignf(exp2f(fabsf(values[i])), values[i]);
    if (!from.is_whole)
        bench_round_all(filling.type, values, count);
    if (filling.s32_values)
        fill_s32(&filling, first, count);
}

/* Gives each group its own mean and spread, and each channel its own mean, so that a mix-up shows. */
static void vary_groups(const BenchProblem *problem, BenchFill fill, float *src)
{
    const BenchSizes *sizes = &problem->sizes;
    const BenchTensor *tensor = &problem->tensors[XEJIT_ARG_SRC];
    int64_t channels = sizes->mb * sizes->ic, per_group = sizes->ic / sizes->groups;
    int64_t positions = channels ? bench_element_count(&tensor->shape) / channels : 0;
    for (int64_t channel = 0; channel < channels; channel++) {
        uint64_t bits = bench_hash((uint64_t)(channel / per_group));
        float mean = (float)(bits % 5) - 2 + (float)(channel % 3), spread = (float)(1 + (bits >> 8) % 3);
        if (fill == BENCH_FILL_LARGE) {
            mean = 1000;
            spread = 1;
        }
        for (int64_t i = 0; i < positions; i++, src++)
            *src = bench_round(tensor->type, mean + spread * *src);
    }
}

static void fit_norm_inputs(const BenchProblem *problem, BenchFill fill, BenchData *data)
{
    if (!bench_types[problem->types[XEJIT_ARG_SRC]].is_integer)
        vary_groups(problem, fill, data->inputs[XEJIT_ARG_SRC]);
    float *means = data->inputs[XEJIT_ARG_MEAN], *variances = data->inputs[XEJIT_ARG_VARIANCE];
    bool given = problem->norm_flags & XEJIT_NORM_GIVEN_STATISTICS;
    for (int64_t group = 0; means && group < problem->sizes.mb * problem->sizes.groups; group++) {
        BenchMoments moments = bench_group_moments(problem, data->inputs[XEJIT_ARG_SRC], group);
        /* Given statistics differ from the true ones, or computing them anew would pass. */
        means[group] = (float)moments.mean + (given ? means[group] / 4 : 0);
        variances[group] = given ? (float)(moments.variance + 1) * variances[group] : (float)moments.variance;
    }
}

/* One value in every `spacing` or so. */
static void scatter_infinities(const BenchProblem *problem, int arg, int64_t spacing, float *values)
{
    static const float kinds[] = {INFINITY, -INFINITY, INFINITY, NAN};
    if (!values || bench_types[bench_input_type(problem, arg)].is_integer)
        return;
    for (int64_t i = 0, count = bench_element_count(&problem->tensors[arg].shape); i < count; i++) {
        uint64_t bits = bench_hash(bench_hash((uint64_t)arg) ^ (uint64_t)i);
        if (bits / BENCH_COUNT(kinds) % (uint64_t)spacing == 0)
            values[i] = kinds[bits % BENCH_COUNT(kinds)];
    }
}

/* A sum's terms get so few that most sums meet none, and show one that strays in. In a forward pass, dst
 * stands for what the post-ops read. */
static void add_infinities(const BenchProblem *problem, BenchData *data)
{
    enum { OPERAND_SPACING = 4 };
    for (int role = XEJIT_ARG_SRC; role <= XEJIT_ARG_DST; role++) {
        int arg = (int)problem->roles[role];
        int64_t count = bench_element_count(&problem->tensors[arg].shape);
        if (!problem->has_infinities[role] || !count)
            continue;
        int64_t terms = problem->driver == BENCH_GNORM ? count / (problem->sizes.mb * problem->sizes.groups)
                                                       : bench_reduction_length(problem);
        scatter_infinities(problem, arg, arg == XEJIT_ARG_DST ? OPERAND_SPACING : 2 * terms + 1,
                           data->inputs[arg]);
    }
    for (int arg = XEJIT_ARG_POST_OP; arg < BENCH_ARG_COUNT && problem->has_infinities[XEJIT_ARG_DST]; arg++)
        scatter_infinities(problem, arg, OPERAND_SPACING, data->inputs[arg]);
}

int bench_fill_count(const BenchProblem *problem)
{
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++)
        if (takes_large_integers(problem, arg))
            return BENCH_FILL_COUNT;
    bool holds_1000 = !bench_types[problem->types[XEJIT_ARG_SRC]].is_integer;
    return problem->driver == BENCH_GNORM && holds_1000 ? BENCH_FILL_COUNT : BENCH_FILL_LARGE;
}

xejit_type bench_input_type(const BenchProblem *problem, int arg)
{
    if (!problem->tensors[arg].is_output)
        return problem->tensors[arg].type;
    return arg == XEJIT_ARG_DST ? bench_sum_type(problem) : XEJIT_TYPE_NONE;
}

void bench_set_input(const BenchProblem *problem, BenchData *data, int arg, int64_t index, double value)
{
    xejit_type type = bench_input_type(problem, arg);
    if (bench_types[type].is_integer)
        value = isnan(value) ? 0 : fmax(INT32_MIN, fmin(rint(value), INT32_MAX));
    if (type == XEJIT_S32)
        data->s32_inputs[arg][index] = (int32_t)value;
    data->inputs[arg][index] = type == XEJIT_S32 ? (float)value : bench_round(type, (float)value);
}

static bool allocate_values(xejit_type type, int64_t count, float **values, int32_t **s32_values,
                            BenchError *error)
{
    *values = bench_allocate((size_t)count, sizeof **values, error);
    if (type != XEJIT_S32 || !*values)
        return *values;
    *s32_values = bench_allocate((size_t)count, sizeof **s32_values, error);
    return *s32_values;
}

bool bench_fill(const BenchProblem *problem, BenchFill fill, BenchData *data, BenchError *error)
{
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        const BenchTensor *tensor = &problem->tensors[arg];
        int64_t count = bench_element_count(&tensor->shape);
        if (tensor->type && tensor->is_output &&
            !allocate_values(tensor->type, count, &data->outputs[arg], &data->s32_outputs[arg], error))
            return false;
        xejit_type type = bench_input_type(problem, arg);
        if (!type)
            continue;
        if (!allocate_values(type, count, &data->inputs[arg], &data->s32_inputs[arg], error))
            return false;
        Filling filling = {distribution_of(problem, arg, type, fill),
                           type,
                           bench_hash((uint64_t)arg * BENCH_FILL_COUNT + fill),
                           data->inputs[arg],
                           data->s32_inputs[arg],
                           count};
        bench_run_parallel(fill_chunk, &filling, bench_divide_up(count, CHUNK));
    }
    if (problem->driver == BENCH_GNORM)
        fit_norm_inputs(problem, fill, data);
    if (fill == BENCH_FILL_REALS)
        add_infinities(problem, data);
    return true;
}

void bench_free_data(BenchData *data)
{
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        free(data->inputs[arg]);
        free(data->expected[arg]);
        free(data->may_be_nan[arg]);
        free(data->outputs[arg]);
        free(data->s32_inputs[arg]);
        free(data->s32_outputs[arg]);
    }
    free(data->s32_expected);
    *data = (BenchData){0};
}
