/* Matmul: checking it, and putting it in the form that the plans expect. */
#include "planner/schedule/schedule.h"

static void swap_int64(int64_t *a, int64_t *b)
{
    int64_t kept = *a;
    *a = *b;
    *b = kept;
}

static void transpose_memory(Memory *memory)
{
    swap_int64(&memory->extents[AXIS_ROW], &memory->extents[AXIS_COLUMN]);
    swap_int64(&memory->strides[AXIS_ROW], &memory->strides[AXIS_COLUMN]);
}

/* C' = B' x A' */
static void transpose_product(Product *product)
{
    Problem *problem = product->problem;
    Slot a = problem->slots[SLOT_A];
    problem->slots[SLOT_A] = problem->slots[SLOT_B];
    problem->slots[SLOT_B] = a;
    Memory a_zero_points = product->zero_points[SLOT_A];
    product->zero_points[SLOT_A] = product->zero_points[SLOT_B];
    product->zero_points[SLOT_B] = a_zero_points;
    for (int slot = 0; slot < SLOT_EPILOGUE + problem->item_count; slot++)
        transpose_memory(&problem->slots[slot].memory);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        transpose_memory(&product->zero_points[slot]);
    swap_int64(&problem->sizes[DIM_M], &problem->sizes[DIM_N]);
}

/* Batches that share B are more rows. */
static void merge_batches(Product *product)
{
    Problem *problem = product->problem;
    int64_t *sizes = problem->sizes;
    Memory *b = &problem->slots[SLOT_B].memory;
    if (memory_elements(&product->zero_points[SLOT_A]) > 1)
        return;
    for (int axis = AXIS_ROW - 1; axis >= 0; axis--) {
        if (b->strides[axis] || product->zero_points[SLOT_B].strides[axis] ||
            !merge_axes(problem, 1U << SLOT_B, axis, AXIS_ROW, sizes[DIM_B0 + axis], sizes[DIM_M]))
            continue;
        sizes[DIM_M] *= sizes[DIM_B0 + axis];
        sizes[DIM_B0 + axis] = b->extents[axis] = 1;
    }
}

void simplify_matmul(const Schedule *schedule, Product *product)
{
    const Memory *output = &product->problem->slots[SLOT_C].memory;
    /* Neither a forced descriptor's tiles nor a batch-invariant plan may depend on these. */
    if (!schedule->forced && !schedule->attr->is_batch_invariant) {
        merge_batches(product);
        bool is_column = output->extents[AXIS_COLUMN] == 1 && output->extents[AXIS_ROW] > 1;
        if (is_column || (output->strides[AXIS_ROW] == 1 && output->strides[AXIS_COLUMN] > 1)) {
            transpose_product(product);
            merge_batches(product);
        }
    }
}

static void check_shapes(Job *job, const xejit_matmul *matmul)
{
    const xejit_tensor *src = &matmul->src, *weights = &matmul->weights, *dst = &matmul->dst,
                       *bias = &matmul->bias;
    int rank = dst->rank;
    if (rank < 2 || src->rank != rank || weights->rank != rank || (is_present(bias) && bias->rank != rank))
        job_fail(
            job, XEJIT_INVALID_ARGUMENT,
            "src, weights and dst have %d, %d and %d dimensions: expected one number, at least 2, for them "
            "and the bias",
            src->rank, weights->rank, rank);
    if (src->sizes[rank - 1] != weights->sizes[rank - 2])
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "the inner dimensions differ: src has %lld columns and weights %lld rows",
                 (long long)src->sizes[rank - 1], (long long)weights->sizes[rank - 2]);
    for (int dim = 0; dim < rank; dim++) {
        long long a = src->sizes[dim], b = weights->sizes[dim], size = dst->sizes[dim];
        if (dim < rank - 2 && a != b && a != 1 && b != 1)
            job_fail(job, XEJIT_INVALID_ARGUMENT,
                     "batch dimension %d does not broadcast: src has %lld and weights %lld", dim, a, b);
        long long expected = dim == rank - 2 ? a : dim == rank - 1 || a == 1 ? b : a;
        if (size != expected)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "dst has size %lld in dimension %d: expected %lld", size,
                     dim, expected);
        if (is_present(bias) && bias->sizes[dim] != 1 && bias->sizes[dim] != size)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "bias has size %lld in dimension %d: expected 1 or %lld",
                     (long long)bias->sizes[dim], dim, size);
    }
}

/* Row-major, or for a forced descriptor as its tag has the last two dimensions. */
static const char *default_tag(const Schedule *schedule, int rank, const TensorFormat *forced)
{
    static const char *const transposed[] = {"ba", "acb", "abdc", "abced", "abcdfe"};
    bool is_transposed =
        schedule->forced && forced->tag.count && forced->tag.order[forced->tag.count - 1] == 0;
    return is_transposed && rank >= 2 && rank <= XEJIT_MAX_RANK ? transposed[rank - 2] : "ax";
}

/* Padding does not make a broadcast dimension any longer. */
static Memory broadcasting_input(Schedule *schedule, const Placed *input, const AxisMap *map,
                                 int broadcast_dims)
{
    Memory memory = plain_input(schedule, input, map, input->tensor.rank - 1);
    for (int dim = 0; dim < broadcast_dims; dim++) {
        memory.strides[map->axes[dim]] *= input->tensor.sizes[dim] > 1;
        memory.extents[map->axes[dim]] = input->tensor.sizes[dim];
    }
    return memory;
}

void schedule_matmul(Schedule *schedule, const xejit_matmul *matmul)
{
    static const Descriptor none;
    const Descriptor *forced = schedule->forced ? schedule->forced : &none;
    int rank = matmul->dst.rank;
    Placed src = declare_input(schedule, XEJIT_ARG_SRC, &matmul->src,
                               default_tag(schedule, matmul->src.rank, &forced->src));
    Placed weights = declare_input(schedule, XEJIT_ARG_WEIGHTS, &matmul->weights,
                                   default_tag(schedule, matmul->weights.rank, &forced->wei));
    Placed dst =
        declare_output(schedule, XEJIT_ARG_DST, &matmul->dst, default_tag(schedule, rank, &forced->dst));
    Placed bias = is_present(&matmul->bias) ? declare_input(schedule, XEJIT_ARG_BIAS, &matmul->bias, "ax")
                                            : (Placed){0};
    check_shapes(schedule->job, matmul);

    AxisMap map = trailing_axes(rank);
    Product product = {.op = OPERATION_MATMUL, .problem = new_problem(schedule->job)};
    Problem *problem = product.problem;
    for (int dim = 0; dim < rank - 2; dim++)
        problem->sizes[DIM_B0 + map.axes[dim]] = dst.tensor.sizes[dim];
    problem->sizes[DIM_M] = dst.tensor.sizes[rank - 2];
    problem->sizes[DIM_N] = dst.tensor.sizes[rank - 1];
    problem->sizes[DIM_K] = src.tensor.sizes[rank - 1];
    problem->slots[SLOT_A].memory = broadcasting_input(schedule, &src, &map, rank - 2);
    problem->slots[SLOT_B].memory = broadcasting_input(schedule, &weights, &map, rank - 2);
    Placed written = start_output(schedule, &dst, rank - 1);
    problem->slots[SLOT_C].memory = memory_of(schedule, &written, &map);

    Quantized tensors[QUANTIZED_TENSORS] = {
        {&src.tensor, map, map}, {&weights.tensor, map, map}, {&dst.tensor, map, map}};
    tensors[OF_SRC].output.axes[rank - 1] = tensors[OF_WEIGHTS].output.axes[rank - 2] = -1;
    Memory bias_memory = bias.tensor.type ? broadcasting_input(schedule, &bias, &map, rank) : (Memory){0};
    add_attribute_items(schedule, problem, tensors, bias.tensor.type ? &bias_memory : NULL);
    add_input_zero_points(schedule, &product, tensors);
    add_product(schedule, &product);
    finish_output(schedule, &written, &dst);
}
