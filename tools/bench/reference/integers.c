/* Products of two integer inputs. Their sums are exact, however long they are and whatever the zero points.
 */
#include "parallel.h"
#include "reference/range.h"
#include "reference/reference.h"

#include <stdlib.h>

enum { CHUNK = BENCH_MOST_INTEGERS, DIGIT_BITS = 8 };

static int64_t count_of(const BenchProblem *problem, int arg)
{
    return bench_element_count(&problem->tensors[arg].shape);
}

/* ---- Sums ---- */

/* Sets `digits` to one base-256 digit, signed, of each element less its zero point. Returns whether any
 * element has a higher one. */
static bool take_digits(const BenchProblem *problem, const BenchData *data, int arg, int place, float *digits)
{
    const BenchShape *shape = &problem->tensors[arg].shape;
    int zero_points = XEJIT_ARG_SRC_ZERO_POINTS + arg;
    int64_t total = count_of(problem, arg), higher = 0;
    for (int64_t first = 0; first < total; first += CHUNK) {
        int64_t count = bench_min(CHUNK, total - first);
        int32_t values[CHUNK], zero_point[CHUNK] = {0};
        bench_broadcast_integers(problem, data, arg, shape, first, count, values);
        if (arg <= XEJIT_ARG_WEIGHTS && data->inputs[zero_points])
            bench_broadcast_integers(problem, data, zero_points, shape, first, count, zero_point);
        for (int64_t i = 0; i < count; i++) {
            int64_t centred = (int64_t)values[i] - zero_point[i];
            int64_t rest = llabs(centred) >> place * DIGIT_BITS, digit = rest % (1 << DIGIT_BITS);
            digits[first + i] = (float)(centred < 0 ? -digit : digit);
            higher |= rest >> DIGIT_BITS;
        }
    }
    return higher;
}

/* Long multiplication: a contraction is exact on digits, so there is one for each pair of places. */
static bool sum_exactly(const BenchProblem *problem, const BenchData *data, BenchInteger *sums,
                        BenchError *error)
{
    xejit_arg factors[2];
    bench_find_factors(problem, factors);
    int a = (int)factors[0], b = (int)factors[1];
    size_t count = (size_t)count_of(problem, (int)bench_main_output(problem));
    float *a_digits = bench_allocate((size_t)count_of(problem, a), sizeof(float), error);
    float *b_digits = bench_allocate((size_t)count_of(problem, b), sizeof(float), error);
    double *part = bench_allocate(count, sizeof(double), error);
    bool done = a_digits && b_digits && part, a_has_more = true;
    for (int a_place = 0; done && a_has_more; a_place++) {
        a_has_more = take_digits(problem, data, a, a_place, a_digits);
        bool b_has_more = true;
        for (int b_place = 0; done && b_has_more; b_place++) {
            b_has_more = take_digits(problem, data, b, b_place, b_digits);
            memset(part, 0, count * sizeof *part);
            done = bench_add_products(problem, a_digits, b_digits, part, error);
            BenchInteger unit = (BenchInteger)1 << (a_place + b_place) * DIGIT_BITS;
            for (size_t i = 0; i < count; i++)
                sums[i] += (int64_t)part[i] * unit;
        }
    }
    free(a_digits);
    free(b_digits);
    free(part);
    return done;
}

/* ---- Scales ---- */

/* The shape in which the scales of src or of the weights broadcast to dst. Returns false where they have
 * none, as where they vary within a sum. */
static bool scales_over_dst(const BenchProblem *problem, int arg, BenchShape *shape)
{
    const BenchTensor *scales = &problem->tensors[XEJIT_ARG_SRC_SCALES + arg];
    *shape = scales->shape;
    if (!scales->type)
        return true;
    if (problem->driver == BENCH_MATMUL)
        return shape->sizes[shape->rank - (arg == XEJIT_ARG_SRC ? 1 : 2)] == 1;
    int64_t count = bench_element_count(shape);
    if (arg == XEJIT_ARG_SRC)
        return count == shape->sizes[0];
    int64_t channels = shape->sizes[0] * (problem->sizes.has_groups ? shape->sizes[1] : 1);
    *shape = (BenchShape){1, {count}};
    return count == channels && (count == 1 || count == problem->sizes.oc);
}

static void bound_scaled_sums(const BenchProblem *problem, BenchData *data, const BenchInteger *sums)
{
    const BenchShape *dst = &problem->tensors[XEJIT_ARG_DST].shape;
    for (int64_t first = 0, total = bench_element_count(dst); first < total; first += CHUNK) {
        int64_t count = bench_min(CHUNK, total - first);
        float scales[2][CHUNK];
        for (int arg = XEJIT_ARG_SRC; arg <= XEJIT_ARG_WEIGHTS; arg++) {
            const float *given = data->inputs[XEJIT_ARG_SRC_SCALES + arg];
            BenchShape shape = {1, {1}};
            if (given)
                scales_over_dst(problem, arg, &shape);
            bench_broadcast_values(given ? given : &(float){1}, shape, dst, first, count, scales[arg]);
        }
        for (int64_t i = 0; i < count; i++) {
            float src_scale = scales[XEJIT_ARG_SRC][i], weights_scale = scales[XEJIT_ARG_WEIGHTS][i];
            double value = (double)sums[first + i] * src_scale * weights_scale;
            bool scales_exactly = bench_is_power_of_two(src_scale) && bench_is_power_of_two(weights_scale);
            data->expected[XEJIT_ARG_DST][first + i] =
                bench_around(value, scales_exactly ? 0 : 4 * BENCH_F32_ROUNDOFF * fabs(value));
        }
    }
}

/* ---- Results ---- */

static bool has_integer_result(const BenchProblem *problem)
{
    return !problem->tensors[XEJIT_ARG_SRC_SCALES].type && !problem->tensors[XEJIT_ARG_WEIGHTS_SCALES].type &&
           bench_has_integer_epilogue(problem);
}

static bool may_be_depthwise(const BenchProblem *problem)
{
    const BenchSizes *sizes = &problem->sizes;
    return problem->driver != BENCH_MATMUL && (sizes->ic == sizes->groups || sizes->oc == sizes->groups);
}

bool bench_has_exact_sums(const BenchProblem *problem)
{
    xejit_arg factors[2];
    bench_find_factors(problem, factors);
    const BenchType *a = &bench_types[problem->tensors[factors[0]].type];
    const BenchType *b = &bench_types[problem->tensors[factors[1]].type];
    if (problem->driver == BENCH_GNORM || !a->is_integer || !b->is_integer)
        return false;
    BenchShape unused;
    return has_integer_result(problem) ||
           (problem->direction == XEJIT_FORWARD && a->bytes == 1 && b->bytes == 1 &&
            !may_be_depthwise(problem) && scales_over_dst(problem, XEJIT_ARG_SRC, &unused) &&
            scales_over_dst(problem, XEJIT_ARG_WEIGHTS, &unused));
}

static bool expect_saturated(const BenchProblem *problem, BenchData *data, const BenchInteger *results,
                             BenchError *error)
{
    int output = (int)bench_main_output(problem);
    xejit_type type = problem->tensors[output].type;
    size_t count = (size_t)count_of(problem, output);
    if (type == XEJIT_S32) {
        data->s32_expected = bench_allocate(count, sizeof(int32_t), error);
        if (!data->s32_expected)
            return false;
    }
    int32_t least = (int32_t)bench_types[type].least;
    int32_t most = type == XEJIT_S32 ? INT32_MAX : (int32_t)bench_types[type].most;
    for (size_t i = 0; i < count; i++) {
        int32_t result = results[i] < least ? least : results[i] > most ? most : (int32_t)results[i];
        data->expected[output][i] = bench_around(result, 0);
        if (data->s32_expected)
            data->s32_expected[i] = result;
    }
    return true;
}

bool bench_reference_integers(const BenchProblem *problem, BenchData *data, BenchError *error)
{
    size_t count = (size_t)count_of(problem, (int)bench_main_output(problem));
    BenchInteger *sums = bench_allocate(count, sizeof *sums, error);
    bool done = sums && sum_exactly(problem, data, sums, error);
    if (done && has_integer_result(problem)) {
        bench_integer_epilogue(problem, data, sums);
        done = expect_saturated(problem, data, sums, error);
    } else if (done) {
        bound_scaled_sums(problem, data, sums);
        bench_reference_epilogue(problem, data);
    }
    free(sums);
    if (done && data->expected[XEJIT_ARG_DIFF_BIAS])
        bench_reference_bias_gradient(problem, data);
    return done;
}
