#include "run/layout.h"

#include "parallel.h"

static int64_t block_size(const xejit_tensor *tensor, int dim)
{
    int64_t size = 1;
    for (int b = 0; b < tensor->block_count; b++)
        size *= tensor->block_dims[b] == dim ? tensor->block_sizes[b] : 1;
    return size;
}

static int64_t padded_size(const xejit_tensor *tensor, int dim)
{
    return bench_divide_up(tensor->sizes[dim], block_size(tensor, dim)) * block_size(tensor, dim);
}

static int64_t offset_along(const xejit_tensor *tensor, int dim, int64_t index)
{
    int64_t offset = 0, inner_stride = 1;
    for (int b = tensor->block_count - 1; b >= 0; b--) {
        if (tensor->block_dims[b] == dim) {
            offset += index % tensor->block_sizes[b] * inner_stride;
            index /= tensor->block_sizes[b];
        }
        inner_stride *= tensor->block_sizes[b];
    }
    return offset + index * tensor->strides[dim];
}

size_t bench_span_bytes(const xejit_tensor *tensor)
{
    int64_t last = 0;
    for (int dim = 0; dim < tensor->rank; dim++) {
        if (!tensor->sizes[dim])
            return 0;
        last += offset_along(tensor, dim, padded_size(tensor, dim) - 1);
    }
    return (size_t)(last + 1) * bench_types[tensor->type].bytes;
}

typedef struct Walk {
    const xejit_tensor *tensor;
    int outer_rank; /* the dimensions past these make one run */
    BenchRun run;
    BenchRunVisitor *visit;
    void *context;
} Walk;

static void walk_from(Walk *walk, int dim, int64_t offset, int64_t index)
{
    if (dim == walk->outer_rank) {
        walk->run.offset = offset;
        walk->run.index = index < 0 ? -1 : index * walk->run.count;
        walk->visit(walk->context, &walk->run);
        return;
    }
    int64_t size = walk->tensor->sizes[dim], padded = padded_size(walk->tensor, dim);
    for (int64_t i = 0; i < padded; i++)
        walk_from(walk, dim + 1, offset + offset_along(walk->tensor, dim, i),
                  index < 0 || i >= size ? -1 : index * size + i);
}

void bench_for_each_run(const xejit_tensor *tensor, BenchRunVisitor *visit, void *context)
{
    if (!bench_span_bytes(tensor))
        return;
    Walk walk = {tensor, tensor->rank, {.step = 1, .count = 1}, visit, context};
    for (; walk.outer_rank > 0; walk.outer_rank--) {
        int dim = walk.outer_rank - 1;
        bool continues = walk.run.count == 1 || tensor->strides[dim] == walk.run.step * walk.run.count;
        if (block_size(tensor, dim) > 1 || (tensor->sizes[dim] > 1 && !continues))
            break;
        walk.run.step = walk.run.count == 1 ? tensor->strides[dim] : walk.run.step;
        walk.run.count *= tensor->sizes[dim];
    }
    walk_from(&walk, 0, 0, 0);
}

typedef struct Transfer {
    xejit_type type;
    char *memory;
    float *values;
    int64_t dirty_padding;
} Transfer;

static char *address(const Transfer *transfer, const BenchRun *run, int64_t i)
{
    return transfer->memory + (size_t)(run->offset + i * run->step) * bench_types[transfer->type].bytes;
}

static void store_run(void *context, const BenchRun *run)
{
    const Transfer *transfer = context;
    if (run->index >= 0)
        bench_store(transfer->type, address(transfer, run, 0), run->step, transfer->values + run->index,
                    run->count);
    for (int64_t i = 0; run->index < 0 && i < run->count; i++)
        bench_store(transfer->type, address(transfer, run, i), 1, &(float){0}, 1);
}

static void load_run(void *context, const BenchRun *run)
{
    Transfer *transfer = context;
    if (run->index >= 0)
        bench_load(transfer->type, address(transfer, run, 0), run->step, transfer->values + run->index,
                   run->count);
    for (int64_t i = 0; run->index < 0 && i < run->count; i++) {
        float padding;
        bench_load(transfer->type, address(transfer, run, i), 1, &padding, 1);
        transfer->dirty_padding += padding != 0;
    }
}

void bench_scatter(const xejit_tensor *tensor, const float *values, void *memory)
{
    bench_for_each_run(tensor, store_run, &(Transfer){tensor->type, memory, (float *)values, 0});
}

int64_t bench_gather(const xejit_tensor *tensor, const void *memory, float *values)
{
    Transfer transfer = {tensor->type, (char *)memory, values, 0};
    bench_for_each_run(tensor, load_run, &transfer);
    return transfer.dirty_padding;
}

typedef struct IntegerTransfer {
    const int32_t *from;
    int32_t *to;
} IntegerTransfer;

static void store_s32_run(void *context, const BenchRun *run)
{
    const IntegerTransfer *transfer = context;
    for (int64_t i = 0; run->index >= 0 && i < run->count; i++)
        transfer->to[run->offset + i * run->step] = transfer->from[run->index + i];
}

static void load_s32_run(void *context, const BenchRun *run)
{
    const IntegerTransfer *transfer = context;
    for (int64_t i = 0; run->index >= 0 && i < run->count; i++)
        transfer->to[run->index + i] = transfer->from[run->offset + i * run->step];
}

void bench_scatter_s32(const xejit_tensor *tensor, const int32_t *values, void *memory)
{
    bench_for_each_run(tensor, store_s32_run, &(IntegerTransfer){values, memory});
}

void bench_gather_s32(const xejit_tensor *tensor, const void *memory, int32_t *values)
{
    bench_for_each_run(tensor, load_s32_run, &(IntegerTransfer){memory, values});
}
