#include "reference/reference.h"

#include "parallel.h"

#include <string.h>

enum { WORD_BYTES = 4 };

void bench_broadcast_values(const void *array, BenchShape own, const BenchShape *shape, int64_t first,
                            int64_t count, void *values)
{
    if (own.rank < shape->rank)
        own = (BenchShape){shape->rank, {1, own.sizes[0], 1, 1, 1, 1}};
    /* Trailing dimensions that all vary, or all broadcast, make one run. */
    int outer = shape->rank;
    int64_t run = 1;
    bool varies = false;
    for (; outer > 0; outer--) {
        if (shape->sizes[outer - 1] == 1)
            continue;
        if (run > 1 && varies != (own.sizes[outer - 1] > 1))
            break;
        varies = own.sizes[outer - 1] > 1;
        run *= shape->sizes[outer - 1];
    }
    for (int64_t done = 0; done < count;) {
        int64_t rest = (first + done) / run, within = (first + done) % run;
        int64_t offset = varies ? within : 0, stride = varies ? run : 1;
        for (int d = outer - 1; d >= 0; d--) {
            offset += own.sizes[d] > 1 ? rest % shape->sizes[d] * stride : 0;
            stride *= own.sizes[d];
            rest /= shape->sizes[d];
        }
        const char *from = (const char *)array + offset * WORD_BYTES;
        for (int64_t i = 0, length = bench_min(run - within, count - done); i < length; i++)
            memcpy((char *)values + done++ * WORD_BYTES, from + (varies ? i : 0) * WORD_BYTES, WORD_BYTES);
    }
}

void bench_broadcast(const BenchProblem *problem, const BenchData *data, int arg, const BenchShape *shape,
                     int64_t first, int64_t count, float *values)
{
    bench_broadcast_values(data->inputs[arg], problem->tensors[arg].shape, shape, first, count, values);
}

void bench_broadcast_integers(const BenchProblem *problem, const BenchData *data, int arg,
                              const BenchShape *shape, int64_t first, int64_t count, int32_t *values)
{
    if (data->s32_inputs[arg]) {
        bench_broadcast_values(data->s32_inputs[arg], problem->tensors[arg].shape, shape, first, count,
                               values);
        return;
    }
    float bytes[BENCH_MOST_INTEGERS];
    bench_broadcast(problem, data, arg, shape, first, count, bytes);
    for (int64_t i = 0; i < count; i++)
        values[i] = (int32_t)bytes[i];
}

static bool allocate_ranges(const BenchProblem *problem, BenchData *data, BenchError *error)
{
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        const BenchTensor *tensor = &problem->tensors[arg];
        if (!tensor->type || !tensor->is_output)
            continue;
        data->expected[arg] =
            bench_allocate((size_t)bench_element_count(&tensor->shape), sizeof(BenchRange), error);
        if (!data->expected[arg])
            return false;
    }
    return true;
}

bool bench_reference_in_f32(const BenchProblem *problem, BenchData *data, BenchError *error)
{
    if (!allocate_ranges(problem, data, error) ||
        !(problem->driver == BENCH_GNORM ? bench_reference_norm : bench_reference_products)(problem, data,
                                                                                            error))
        return false;
    if (problem->direction == XEJIT_FORWARD)
        bench_reference_epilogue(problem, data);
    return true;
}

bool bench_reference(const BenchProblem *problem, BenchData *data, BenchError *error)
{
    if (!bench_has_exact_sums(problem))
        return bench_reference_in_f32(problem, data, error);
    return allocate_ranges(problem, data, error) && bench_reference_integers(problem, data, error);
}
