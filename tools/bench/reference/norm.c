/* GroupNorm in double precision. The bounds admit any stable f32 method, and reject E[x^2] - E[x]^2. */
#include "parallel.h"
#include "reference/range.h"
#include "reference/reference.h"

#include <stdlib.h>

#define ROUNDOFF BENCH_F32_ROUNDOFF
/* What a few steps among the subnormals may lose. */
#define UNDERFLOW (16.0 * FLT_TRUE_MIN)
/* Up to so many deviations from 0, the output may show that the mean was rounded to f32. */
#define FARTHEST_ROUNDED_MEAN 4096

/* Sums over one channel of one image, with bounds on their errors. */
typedef struct ChannelSums {
    double dy, dy_magnitude;
    double dy_normal, dy_normal_magnitude, dy_normal_error; /* of dy * (x - mean) / deviation */
} ChannelSums;

typedef struct Norm {
    const BenchProblem *problem;
    const BenchData *data;
    int64_t channels, positions; /* of one group */
    ChannelSums *sums;
} Norm;

typedef struct Statistics {
    double mean, mean_error;
    double reciprocal, reciprocal_roundoff; /* of the standard deviation */
    bool is_out_of_range;                   /* of f32, so that the group may be NaN */
} Statistics;

static int64_t position_count(const BenchSizes *sizes)
{
    int64_t count = 1;
    for (int i = 0; i < sizes->axis_count; i++)
        count *= sizes->axes[i].in;
    return count;
}

BenchMoments bench_group_moments(const BenchProblem *problem, const float *src, int64_t group)
{
    int64_t count = problem->sizes.ic / problem->sizes.groups * position_count(&problem->sizes);
    const float *x = src + group * count;
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        sum += x[i];
    double mean = sum / (double)count;
    for (int64_t i = 0; i < count; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    return (BenchMoments){mean, squares / (double)count};
}

/* Which of two infinite terms wins, and whether they give NaN, depends on their order. */
static void expect(const Norm *norm, xejit_arg arg, int64_t i, double value, double error, bool may_be_nan)
{
    if (!norm->data->expected[arg])
        return;
    norm->data->expected[arg][i] =
        isnan(value) ? (BenchRange){NAN, NAN} : bench_around(value, error + UNDERFLOW);
    norm->data->may_be_nan[arg][i] = may_be_nan || isinf(value);
}

static Statistics statistics_of(const Norm *norm, int64_t group)
{
    const BenchData *data = norm->data;
    bool is_given = data->inputs[XEJIT_ARG_MEAN] != NULL;
    BenchMoments moments = is_given ? (BenchMoments){data->inputs[XEJIT_ARG_MEAN][group],
                                                     data->inputs[XEJIT_ARG_VARIANCE][group]}
                                    : bench_group_moments(norm->problem, data->inputs[XEJIT_ARG_SRC], group);
    double padded = moments.variance + norm->problem->sizes.epsilon, deviation = sqrt(moments.variance);
    double size = fmin(fabs(moments.mean), FARTHEST_ROUNDED_MEAN * sqrt(padded));
    bool is_out_of_range = !(moments.variance <= FLT_MAX && padded >= FLT_TRUE_MIN);
    double mean_error = 0, variance_error = 0;
    if (!is_given) {
        double roundoff = bench_sum_roundoff(norm->channels * norm->positions);
        mean_error = 16 * ROUNDOFF * size + roundoff * deviation;
        variance_error = 4 * roundoff * moments.variance + mean_error * (deviation + mean_error);
        expect(norm, XEJIT_ARG_MEAN, group, moments.mean, mean_error, moments.variance > FLT_MAX);
        expect(norm, XEJIT_ARG_VARIANCE, group, moments.variance, variance_error, moments.variance > FLT_MAX);
    }
    /* Infinite statistics have lost what the result depends on. The mean may be scaled before it is
     * subtracted, as in x * a + b. */
    return (Statistics){isinf(moments.mean) ? NAN : moments.mean, mean_error + 4 * ROUNDOFF * size,
                        isinf(moments.variance) ? NAN : 1 / sqrt(padded),
                        8 * ROUNDOFF + 1 / sqrt(1 - variance_error / padded) - 1, is_out_of_range};
}

static double normal_error(const Statistics *statistics, double normal)
{
    return statistics->mean_error * statistics->reciprocal * (1 + statistics->reciprocal_roundoff) +
           fabs(normal) * statistics->reciprocal_roundoff;
}

/* `channel` counts through the whole batch. */
static double parameter(const Norm *norm, xejit_arg arg, int64_t channel, double otherwise)
{
    const float *values = norm->data->inputs[arg];
    return values ? values[channel % norm->problem->sizes.ic] : otherwise;
}

static void forward(const void *context, int64_t group, int worker)
{
    (void)worker;
    const Norm *norm = context;
    const float *src = norm->data->inputs[XEJIT_ARG_SRC];
    Statistics statistics = statistics_of(norm, group);
    for (int64_t channel = group * norm->channels; channel < (group + 1) * norm->channels; channel++) {
        double scale = parameter(norm, XEJIT_ARG_SCALE, channel, 1);
        double shift = parameter(norm, XEJIT_ARG_SHIFT, channel, 0);
        for (int64_t i = channel * norm->positions; i < (channel + 1) * norm->positions; i++) {
            double normal = (src[i] - statistics.mean) * statistics.reciprocal;
            expect(norm, XEJIT_ARG_DST, i, scale * normal + shift,
                   fabs(scale) * normal_error(&statistics, normal) + 4 * ROUNDOFF * fabs(shift),
                   statistics.is_out_of_range);
        }
    }
}

static ChannelSums sum_channel(const Norm *norm, const Statistics *statistics, int64_t channel)
{
    const float *src = norm->data->inputs[XEJIT_ARG_SRC], *dy = norm->data->inputs[XEJIT_ARG_DIFF_DST];
    ChannelSums sums = {0};
    for (int64_t i = channel * norm->positions; i < (channel + 1) * norm->positions; i++) {
        double normal = (src[i] - statistics->mean) * statistics->reciprocal;
        sums.dy += dy[i];
        sums.dy_magnitude += fabsf(dy[i]);
        sums.dy_normal += dy[i] * normal;
        sums.dy_normal_magnitude += fabs(dy[i] * normal);
        sums.dy_normal_error += fabsf(dy[i]) * normal_error(statistics, normal);
    }
    return sums;
}

static void accumulate(ChannelSums *total, const ChannelSums *part, double weight)
{
    total->dy += weight * part->dy;
    total->dy_magnitude += fabs(weight) * part->dy_magnitude;
    total->dy_normal += weight * part->dy_normal;
    total->dy_normal_magnitude += fabs(weight) * part->dy_normal_magnitude;
    total->dy_normal_error += fabs(weight) * part->dy_normal_error;
}

static void backward(const void *context, int64_t group, int worker)
{
    (void)worker;
    const Norm *norm = context;
    const float *src = norm->data->inputs[XEJIT_ARG_SRC], *dy = norm->data->inputs[XEJIT_ARG_DIFF_DST];
    bool are_constants = norm->problem->norm_flags & XEJIT_NORM_GIVEN_STATISTICS;
    Statistics statistics = statistics_of(norm, group);
    int64_t first = group * norm->channels, count = norm->channels * norm->positions;
    ChannelSums means = {0};
    for (int64_t channel = first; channel < first + norm->channels; channel++) {
        norm->sums[channel] = sum_channel(norm, &statistics, channel);
        if (!are_constants)
            accumulate(&means, &norm->sums[channel],
                       parameter(norm, XEJIT_ARG_SCALE, channel, 1) / (double)count);
    }
    double roundoff = bench_sum_roundoff(count) + statistics.reciprocal_roundoff;
    double slope_error = roundoff * means.dy_normal_magnitude + means.dy_normal_error;
    for (int64_t channel = first; channel < first + norm->channels; channel++) {
        double scale = parameter(norm, XEJIT_ARG_SCALE, channel, 1);
        for (int64_t i = channel * norm->positions; i < (channel + 1) * norm->positions; i++) {
            double normal = are_constants ? 0 : (src[i] - statistics.mean) * statistics.reciprocal;
            double error = statistics.reciprocal_roundoff * fabs(scale * dy[i]) +
                           roundoff * means.dy_magnitude + fabs(normal) * slope_error +
                           normal_error(&statistics, normal) * (fabs(means.dy_normal) + slope_error);
            expect(norm, XEJIT_ARG_DIFF_SRC, i,
                   statistics.reciprocal * (scale * dy[i] - means.dy - normal * means.dy_normal),
                   statistics.reciprocal * error, statistics.is_out_of_range);
        }
    }
}

static void bound_parameter_gradients(const Norm *norm)
{
    const BenchSizes *sizes = &norm->problem->sizes;
    double roundoff = bench_sum_roundoff(sizes->mb * norm->positions);
    for (int64_t channel = 0; channel < sizes->ic; channel++) {
        ChannelSums total = {0};
        for (int64_t image = 0; image < sizes->mb; image++)
            accumulate(&total, &norm->sums[image * sizes->ic + channel], 1);
        expect(norm, XEJIT_ARG_DIFF_SCALE, channel, total.dy_normal,
               roundoff * total.dy_normal_magnitude + total.dy_normal_error, false);
        expect(norm, XEJIT_ARG_DIFF_SHIFT, channel, total.dy, roundoff * total.dy_magnitude, false);
    }
}

bool bench_reference_norm(const BenchProblem *problem, BenchData *data, BenchError *error)
{
    const BenchSizes *sizes = &problem->sizes;
    Norm norm = {problem, data, sizes->ic / sizes->groups, position_count(sizes), NULL};
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        size_t count = data->expected[arg] ? (size_t)bench_element_count(&problem->tensors[arg].shape) : 0;
        if (data->expected[arg] && !(data->may_be_nan[arg] = bench_allocate(count, sizeof(bool), error)))
            return false;
    }
    if (problem->direction == XEJIT_FORWARD) {
        bench_run_parallel(forward, &norm, sizes->mb * sizes->groups);
        return true;
    }
    norm.sums = bench_allocate((size_t)(sizes->mb * sizes->ic), sizeof(ChannelSums), error);
    if (!norm.sums)
        return false;
    bench_run_parallel(backward, &norm, sizes->mb * sizes->groups);
    bound_parameter_gradients(&norm);
    free(norm.sums);
    return true;
}
