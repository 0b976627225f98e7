/* Convolution, deconvolution and matmul as contractions, and the error that each may have. */
#include "parallel.h"
#include "reference/contraction.h"
#include "reference/range.h"
#include "reference/reference.h"

#include <stdlib.h>

enum { CHUNK = 1024 };

static void add_loop(BenchLoops *loops, BenchLoop loop)
{
    loops->at[loops->count++] = loop;
}

/* A deconvolution is a convolution read the other way: its dst is the image. */
static void describe_conv(const BenchProblem *problem, BenchContraction *contraction, xejit_arg *args)
{
    const BenchSizes *sizes = &problem->sizes;
    bool transposed = problem->driver == BENCH_DECONV;
    args[BENCH_IMAGE] = problem->roles[transposed ? XEJIT_ARG_DST : XEJIT_ARG_SRC];
    args[BENCH_FILTER] = problem->roles[XEJIT_ARG_WEIGHTS];
    args[BENCH_MAP] = problem->roles[transposed ? XEJIT_ARG_SRC : XEJIT_ARG_DST];

    BenchLoops *over_windows = &contraction->without[BENCH_FILTER],
               *over_taps = &contraction->without[BENCH_MAP];
    over_windows->count = over_taps->count = 1 + sizes->axis_count;
    int64_t image_plane = 1, filter_plane = 1, map_plane = 1;
    for (int i = sizes->axis_count - 1; i >= 0; i--) {
        const BenchAxis *axis = &sizes->axes[i];
        int64_t windows = transposed ? axis->in : axis->out;
        int64_t stride = windows > 1 ? axis->stride : 1, dilation = axis->taps > 1 ? axis->dilation : 1;
        over_windows->at[1 + i] = (BenchLoop){windows, {stride * image_plane, 0, map_plane}, i, stride};
        over_taps->at[1 + i] =
            (BenchLoop){axis->taps, {dilation * image_plane, filter_plane, 0}, i, dilation};
        contraction->pads[i] = axis->pad_begin;
        contraction->extents[i] = transposed ? axis->out : axis->in;
        contraction->image_origin -= axis->pad_begin * image_plane;
        image_plane *= contraction->extents[i];
        filter_plane *= axis->taps;
        map_plane *= windows;
    }
    int64_t ic = sizes->ic / sizes->groups, oc = sizes->oc / sizes->groups;
    int64_t image_channels = transposed ? oc : ic, map_channels = transposed ? ic : oc;
    int64_t image_group = image_channels * image_plane, map_group = map_channels * map_plane;
    over_windows->at[0] =
        (BenchLoop){sizes->mb, .steps = {sizes->groups * image_group, 0, sizes->groups * map_group}};
    over_taps->at[0] =
        (BenchLoop){image_channels, .steps = {image_plane, (transposed ? ic : 1) * filter_plane, 0}};
    add_loop(&contraction->without[BENCH_IMAGE],
             (BenchLoop){map_channels, .steps = {0, (transposed ? 1 : ic) * filter_plane, map_plane}});
    add_loop(&contraction->shared,
             (BenchLoop){sizes->groups, .steps = {image_group, oc * ic * filter_plane, map_group}});
}

static void describe_matmul(const BenchProblem *problem, BenchContraction *contraction, xejit_arg *args)
{
    args[BENCH_IMAGE] = XEJIT_ARG_WEIGHTS;
    args[BENCH_FILTER] = XEJIT_ARG_SRC;
    args[BENCH_MAP] = XEJIT_ARG_DST;
    const BenchShape *dst = &problem->sizes.dst;
    int batch_rank = dst->rank - 2;
    int64_t m = dst->sizes[batch_rank], n = dst->sizes[batch_rank + 1], k = bench_reduction_length(problem);
    add_loop(&contraction->without[BENCH_IMAGE], (BenchLoop){m, .steps = {0, k, n}});
    add_loop(&contraction->without[BENCH_FILTER], (BenchLoop){n, .steps = {1, 0, 1}});
    add_loop(&contraction->without[BENCH_MAP], (BenchLoop){k, .steps = {n, 1, 0}});
    contraction->shared.count = batch_rank;
    int64_t strides[BENCH_OPERAND_COUNT] = {k * n, m * k, m * n};
    for (int d = batch_rank - 1; d >= 0; d--) {
        contraction->shared.at[d].size = dst->sizes[d];
        for (int operand = 0; operand < BENCH_OPERAND_COUNT; operand++) {
            int64_t size = problem->tensors[args[operand]].shape.sizes[d];
            contraction->shared.at[d].steps[operand] = size == 1 ? 0 : strides[operand];
            strides[operand] *= size;
        }
    }
}

/* Sets `args` to the argument that each operand is. */
static BenchContraction describe(const BenchProblem *problem, xejit_arg *args)
{
    BenchContraction contraction = {.extents = {1, 1, 1}};
    (problem->driver == BENCH_MATMUL ? describe_matmul : describe_conv)(problem, &contraction, args);
    for (int operand = 0; operand < BENCH_OPERAND_COUNT; operand++)
        if (args[operand] == bench_main_output(problem))
            contraction.result = (BenchOperand)operand;
    return contraction;
}

void bench_find_factors(const BenchProblem *problem, xejit_arg factors[2])
{
    factors[0] = problem->direction == XEJIT_BACKWARD_DATA ? XEJIT_ARG_WEIGHTS : XEJIT_ARG_SRC;
    factors[1] = problem->direction == XEJIT_FORWARD ? XEJIT_ARG_WEIGHTS : XEJIT_ARG_DIFF_DST;
}

bool bench_add_products(const BenchProblem *problem, const float *first, const float *second, double *sums,
                        BenchError *error)
{
    xejit_arg args[BENCH_OPERAND_COUNT], factors[2];
    BenchContraction contraction = describe(problem, args);
    bench_find_factors(problem, factors);
    for (int operand = 0; operand < BENCH_OPERAND_COUNT; operand++)
        if (operand != (int)contraction.result)
            contraction.values[operand] = args[operand] == factors[0] ? first : second;
    return bench_contract(&contraction, false, sums, error);
}

/* ---- Operands ---- */

BENCH_VECTORISED static bool are_small_integers(const float *values, int64_t count, float most)
{
    int misfits = 0;
    for (int64_t first = 0; first < count && !misfits; first += CHUNK)
        for (int64_t i = first; i < bench_min(count, first + CHUNK); i++)
            misfits += !(fabsf(values[i]) <= most) | (values[i] != rintf(values[i]));
    return !misfits;
}

static int64_t count_of(const BenchProblem *problem, int arg)
{
    return bench_element_count(&problem->tensors[arg].shape);
}

/* Whether every order of summation gives the exact sum: in s32 for integer types, and otherwise in f32, where
 * small terms of either sign stay far below 2^24. */
static bool sums_exactly(const BenchProblem *problem, const BenchData *data, xejit_arg a, xejit_arg b)
{
    for (int arg = XEJIT_ARG_SRC_SCALES; arg <= XEJIT_ARG_WEIGHTS_SCALES; arg++)
        for (int64_t i = 0; data->inputs[arg] && i < count_of(problem, arg); i++)
            if (!bench_is_power_of_two(data->inputs[arg][i]))
                return false;
    for (int arg = XEJIT_ARG_SRC_ZERO_POINTS; arg <= XEJIT_ARG_WEIGHTS_ZERO_POINTS; arg++)
        if (data->inputs[arg] && !are_small_integers(data->inputs[arg], count_of(problem, arg), 255))
            return false;
    if (bench_types[problem->tensors[a].type].bytes == 1 && bench_types[problem->tensors[b].type].bytes == 1)
        return true;
    return are_small_integers(data->inputs[a], count_of(problem, a), 8) &&
           are_small_integers(data->inputs[b], count_of(problem, b), 8);
}

/* Points `values` at the operand with its zero points and scales applied, in `*copy` if it has any. */
static bool dequantize(const BenchProblem *problem, const BenchData *data, xejit_arg arg,
                       const float **values, float **copy, BenchError *error)
{
    *values = data->inputs[arg];
    int scales = XEJIT_ARG_SRC_SCALES + (int)arg, zero_points = XEJIT_ARG_SRC_ZERO_POINTS + (int)arg;
    if (arg > XEJIT_ARG_WEIGHTS || (!data->inputs[scales] && !data->inputs[zero_points]))
        return true;
    const BenchShape *shape = &problem->tensors[arg].shape;
    int64_t total = bench_element_count(shape);
    *values = *copy = bench_allocate((size_t)total, sizeof(float), error);
    for (int64_t first = 0; *copy && first < total; first += CHUNK) {
        int64_t count = bench_min(CHUNK, total - first);
        float scale[CHUNK], zero_point[CHUNK];
        for (int64_t i = 0; i < count; i++) {
            scale[i] = 1;
            zero_point[i] = 0;
        }
        if (data->inputs[scales])
            bench_broadcast(problem, data, scales, shape, first, count, scale);
        if (data->inputs[zero_points])
            bench_broadcast(problem, data, zero_points, shape, first, count, zero_point);
        for (int64_t i = 0; i < count; i++)
            (*copy)[first + i] = (data->inputs[arg][first + i] - zero_point[i]) * scale[i];
    }
    return *copy;
}

/* ---- Results ---- */

/* The share of an operand that the math mode may lose. */
static double operand_roundoff(const BenchProblem *problem, xejit_arg arg)
{
    bool is_rounded = problem->fpmath != XEJIT_F32 && problem->tensors[arg].type == XEJIT_F32;
    return is_rounded ? bench_types[problem->fpmath].unit_roundoff : 0;
}

BENCH_VECTORISED static bool bound_sums(const BenchProblem *problem, const BenchContraction *contraction,
                                        xejit_arg a, xejit_arg b, BenchData *data, BenchError *error)
{
    xejit_arg output = bench_main_output(problem);
    size_t count = (size_t)count_of(problem, (int)output);
    bool exact = sums_exactly(problem, data, a, b);
    double *sums = bench_allocate(count * (exact ? 1 : 2), sizeof(double), error);
    if (!sums)
        return false;
    double *magnitudes = exact ? sums : sums + count;
    bool done = bench_contract(contraction, false, sums, error) &&
                (exact || bench_contract(contraction, true, magnitudes, error));
    double product_roundoff = (1 + operand_roundoff(problem, a)) * (1 + operand_roundoff(problem, b)) - 1;
    double roundoff = exact ? 0 : bench_sum_roundoff(bench_reduction_length(problem)) + product_roundoff;
    BenchRange *expected = data->expected[output];
    for (size_t i = 0; i < count; i++)
        expected[i] = bench_around(sums[i], roundoff * magnitudes[i]);
    free(sums);
    return done;
}

void bench_reference_bias_gradient(const BenchProblem *problem, BenchData *data)
{
    const BenchSizes *sizes = &problem->sizes;
    const float *diff_dst = data->inputs[XEJIT_ARG_DIFF_DST];
    int64_t total = count_of(problem, XEJIT_ARG_DIFF_DST), terms = total / sizes->oc;
    int64_t positions = sizes->mb ? terms / sizes->mb : 0;
    double roundoff = bench_sum_roundoff(terms) + operand_roundoff(problem, XEJIT_ARG_DIFF_DST);
    bool is_integer = bench_types[problem->tensors[XEJIT_ARG_DIFF_DST].type].is_integer &&
                      bench_types[problem->tensors[XEJIT_ARG_DIFF_BIAS].type].is_integer;
    if (is_integer || are_small_integers(diff_dst, total, 8))
        roundoff = 0;
    for (int64_t channel = 0; channel < sizes->oc; channel++) {
        double sum = 0, magnitude = 0;
        for (int64_t image = 0; image < sizes->mb; image++) {
            const float *plane = diff_dst + (image * sizes->oc + channel) * positions;
            for (int64_t i = 0; i < positions; i++) {
                sum += plane[i];
                magnitude += fabsf(plane[i]);
            }
        }
        data->expected[XEJIT_ARG_DIFF_BIAS][channel] = bench_around(sum, roundoff * magnitude);
    }
}

bool bench_reference_products(const BenchProblem *problem, BenchData *data, BenchError *error)
{
    xejit_arg args[BENCH_OPERAND_COUNT];
    BenchContraction contraction = describe(problem, args);
    size_t a = (contraction.result + 1) % BENCH_OPERAND_COUNT, b = (a + 1) % BENCH_OPERAND_COUNT;
    float *copies[2] = {NULL, NULL};
    bool done = dequantize(problem, data, args[a], &contraction.values[a], &copies[0], error) &&
                dequantize(problem, data, args[b], &contraction.values[b], &copies[1], error) &&
                bound_sums(problem, &contraction, args[a], args[b], data, error);
    free(copies[0]);
    free(copies[1]);
    if (done && data->expected[XEJIT_ARG_DIFF_BIAS])
        bench_reference_bias_gradient(problem, data);
    return done;
}
