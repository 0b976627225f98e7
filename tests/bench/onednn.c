#include "onednn.h"

#include "support/process.h"

#include <dnnl.h>
#include <dnnl_debug.h>
#include <float.h>
#include <math.h>

#define CALL(call) require_success(call, #call)

enum { MAX_ARRAYS = 256 };

typedef struct Array {
    BenchShape shape;
    dnnl_memory_desc_t desc;
    void *values; /* NULL for an absent one */
} Array;

typedef struct Argument {
    int name;
    Array array;
} Argument;

typedef struct Cpu {
    const BenchProblem *problem;
    BenchData *data;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    int allocation_count;
    void *allocations[MAX_ARRAYS];
} Cpu;

static void require_success(dnnl_status_t status, const char *call)
{
    if (status != dnnl_success) {
        fprintf(stderr, "%s: %s\n", call, dnnl_status2str(status));
        exit(EXIT_FAILURE);
    }
}

static void open_cpu(Cpu *cpu)
{
    CALL(dnnl_engine_create(&cpu->engine, dnnl_cpu, 0));
    CALL(dnnl_stream_create(&cpu->stream, cpu->engine, dnnl_stream_default_flags));
}

static void close_cpu(Cpu *cpu)
{
    while (cpu->allocation_count)
        free(cpu->allocations[--cpu->allocation_count]);
    CALL(dnnl_stream_destroy(cpu->stream));
    CALL(dnnl_engine_destroy(cpu->engine));
}

/* ---- Arrays ---- */

static Array view(BenchShape shape, dnnl_data_type_t type, const void *values)
{
    Array array = {shape, .values = (void *)values};
    dnnl_dims_t sizes = {0};
    memcpy(sizes, shape.sizes, sizeof shape.sizes);
    if (values)
        CALL(dnnl_memory_desc_init_by_strides(&array.desc, shape.rank, sizes, type, NULL));
    return array;
}

static Array reshape(Array array, BenchShape shape)
{
    return view(shape, array.desc.data_type, array.values);
}

static Array allocate(Cpu *cpu, BenchShape shape, dnnl_data_type_t type)
{
    void *values = calloc((size_t)bench_element_count(&shape) + 1, sizeof(float));
    require_that(values && cpu->allocation_count < MAX_ARRAYS, "allocating an array");
    cpu->allocations[cpu->allocation_count++] = values;
    return view(shape, type, values);
}

static Array input(const Cpu *cpu, int arg)
{
    return view(cpu->problem->tensors[arg].shape, dnnl_f32, cpu->data->inputs[arg]);
}

static void run_descriptor(Cpu *cpu, dnnl_primitive_desc_t descriptor, const Argument *arguments, int count)
{
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t bound[8];
    int bound_count = 0;
    for (int i = 0; i < count; i++) {
        const Array *array = &arguments[i].array;
        if (!array->values)
            continue;
        bound[bound_count].arg = arguments[i].name;
        CALL(dnnl_memory_create(&bound[bound_count++].memory, &array->desc, cpu->engine, array->values));
    }
    CALL(dnnl_primitive_create(&primitive, descriptor));
    CALL(dnnl_primitive_execute(primitive, cpu->stream, bound_count, bound));
    CALL(dnnl_stream_wait(cpu->stream));
    while (bound_count)
        CALL(dnnl_memory_destroy(bound[--bound_count].memory));
    CALL(dnnl_primitive_destroy(primitive));
    CALL(dnnl_primitive_desc_destroy(descriptor));
}

/* `forward` is the forward operation of a backward one, or NULL. */
static dnnl_primitive_desc_t plan(Cpu *cpu, const void *operation, const_dnnl_primitive_attr_t attr,
                                  const void *forward)
{
    dnnl_primitive_desc_t hint = forward ? plan(cpu, forward, NULL, NULL) : NULL, descriptor;
    CALL(dnnl_primitive_desc_create(&descriptor, operation, attr, cpu->engine, hint));
    CALL(dnnl_primitive_desc_destroy(hint));
    return descriptor;
}

/* oneDNN's last implementation calls the C library, where its first ones trade accuracy for speed. */
static dnnl_primitive_desc_t plan_accurately(Cpu *cpu, const void *operation)
{
    dnnl_primitive_desc_iterator_t iterator;
    dnnl_primitive_desc_t last = NULL;
    CALL(dnnl_primitive_desc_iterator_create(&iterator, operation, NULL, cpu->engine, NULL));
    do {
        CALL(dnnl_primitive_desc_destroy(last));
        last = dnnl_primitive_desc_iterator_fetch(iterator);
    } while (dnnl_primitive_desc_iterator_next(iterator) == dnnl_success);
    CALL(dnnl_primitive_desc_iterator_destroy(iterator));
    return last;
}

#define RUN(cpu, descriptor, ...) \
    run_descriptor(cpu, descriptor, (Argument[]){__VA_ARGS__}, (int)BENCH_COUNT(((Argument[]){__VA_ARGS__})))

static Array reorder(Cpu *cpu, Array from, Array to)
{
    dnnl_primitive_desc_t descriptor;
    CALL(dnnl_reorder_primitive_desc_create(&descriptor, &from.desc, cpu->engine, &to.desc, cpu->engine,
                                            NULL));
    RUN(cpu, descriptor, {DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to});
    return to;
}

static Array convert(Cpu *cpu, Array from, xejit_type type)
{
    static const dnnl_data_type_t types[] = {
        dnnl_data_type_undef, dnnl_f32, dnnl_bf16, dnnl_f16, dnnl_s32, dnnl_s8, dnnl_u8};
    return reorder(cpu, from, allocate(cpu, from.shape, types[type]));
}

static void set_output(Cpu *cpu, int arg, Array array)
{
    const BenchTensor *tensor = &cpu->problem->tensors[arg];
    if (cpu->data->outputs[arg])
        reorder(cpu, convert(cpu, array, tensor->type), view(array.shape, dnnl_f32, cpu->data->outputs[arg]));
}

/* ---- Elementwise steps ---- */

/* An absent operand leaves `x` as it is. One of rank 1 lies along the channels. */
static Array binary(Cpu *cpu, dnnl_alg_kind_t function, Array x, Array operand)
{
    if (!operand.values)
        return x;
    if (operand.shape.rank < x.shape.rank)
        operand = reshape(operand, (BenchShape){x.shape.rank, {1, operand.shape.sizes[0], 1, 1, 1, 1}});
    Array y = allocate(cpu, x.shape, dnnl_f32);
    dnnl_binary_desc_t operation;
    CALL(dnnl_binary_desc_init(&operation, function, &x.desc, &operand.desc, &y.desc));
    /* The quick ge and gt are "not less", which a NaN satisfies. */
    bool needs_care = function == dnnl_binary_ge || function == dnnl_binary_gt;
    RUN(cpu, needs_care ? plan_accurately(cpu, &operation) : plan(cpu, &operation, NULL, NULL),
        {DNNL_ARG_SRC_0, x}, {DNNL_ARG_SRC_1, operand}, {DNNL_ARG_DST, y});
    return y;
}

static Array broadcast(Cpu *cpu, Array x, BenchShape shape)
{
    return binary(cpu, dnnl_binary_add, allocate(cpu, shape, dnnl_f32), x);
}

static Array unary(Cpu *cpu, dnnl_alg_kind_t function, Array x, float alpha, float beta)
{
    Array y = allocate(cpu, x.shape, dnnl_f32);
    dnnl_eltwise_desc_t operation;
    CALL(dnnl_eltwise_forward_desc_init(&operation, dnnl_forward_inference, function, &x.desc, alpha, beta));
    RUN(cpu, plan_accurately(cpu, &operation), {DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y});
    return y;
}

static Array linear(Cpu *cpu, Array x, float alpha, float beta)
{
    return alpha == 1 && beta == 0 ? x : unary(cpu, dnnl_eltwise_linear, x, alpha, beta);
}

/* oneDNN's clip, logistic, min and max turn a NaN into a number, where PyTorch and xejit keep it. This gives
 * `y` the NaNs of `x`, which may broadcast, and leaves all its other elements to be checked as oneDNN made
 * them. */
static Array with_nans_of(Cpu *cpu, Array y, Array x)
{
    const float *whole = broadcast(cpu, x, y.shape).values;
    float *values = y.values;
    for (int64_t i = 0, count = bench_element_count(&y.shape); i < count; i++)
        values[i] = isnan(whole[i]) ? NAN : values[i];
    return y;
}

static Array clip(Cpu *cpu, Array x, float low, float high)
{
    return with_nans_of(cpu, unary(cpu, dnnl_eltwise_clip, x, low, high), x);
}

/* Version 2 lacks hardsigmoid, and the parameters of hardswish and soft_relu. */
static Array eltwise(Cpu *cpu, const BenchPostOp *op, Array x)
{
    static const dnnl_alg_kind_t functions[] = {[XEJIT_RELU] = dnnl_eltwise_relu,
                                                [XEJIT_LINEAR] = dnnl_eltwise_linear,
                                                [XEJIT_ROUND] = dnnl_eltwise_round,
                                                [XEJIT_SWISH] = dnnl_eltwise_swish,
                                                [XEJIT_MISH] = dnnl_eltwise_mish,
                                                [XEJIT_ELU] = dnnl_eltwise_elu,
                                                [XEJIT_ABS] = dnnl_eltwise_abs,
                                                [XEJIT_EXP] = dnnl_eltwise_exp,
                                                [XEJIT_LOG] = dnnl_eltwise_log,
                                                [XEJIT_SQRT] = dnnl_eltwise_sqrt,
                                                [XEJIT_SQUARE] = dnnl_eltwise_square,
                                                [XEJIT_POW] = dnnl_eltwise_pow,
                                                [XEJIT_TANH] = dnnl_eltwise_tanh,
                                                [XEJIT_GELU_ERF] = dnnl_eltwise_gelu_erf,
                                                [XEJIT_GELU_TANH] = dnnl_eltwise_gelu_tanh};
    if (op->eltwise == XEJIT_LOGISTIC)
        return with_nans_of(cpu, unary(cpu, dnnl_eltwise_logistic, x, 0, 0), x);
    if (op->eltwise == XEJIT_CLIP)
        return clip(cpu, x, op->alpha, op->beta);
    if (op->eltwise == XEJIT_RELU && op->alpha == 0) /* oneDNN would multiply -inf by 0 */
        x = clip(cpu, x, -FLT_MAX, INFINITY);
    if (op->eltwise == XEJIT_POW && fabsf(op->beta) == 0.5f) /* PyTorch takes a root, which -inf lacks */
        x = clip(cpu, x, -FLT_MAX, INFINITY);
    if (op->eltwise == XEJIT_SOFT_RELU)
        return linear(cpu, unary(cpu, dnnl_eltwise_soft_relu, linear(cpu, x, op->alpha, 0), 0, 0),
                      1 / op->alpha, 0);
    if (op->eltwise != XEJIT_HARDSIGMOID && op->eltwise != XEJIT_HARDSWISH)
        return unary(cpu, functions[op->eltwise], x, op->alpha, op->beta);
    Array gate = clip(cpu, linear(cpu, x, op->alpha, op->beta), 0, 1);
    return op->eltwise == XEJIT_HARDSWISH ? binary(cpu, dnnl_binary_mul, x, gate) : gate;
}

/* Flat, since the primitive takes fewer dimensions than a matmul has. */
static Array prelu(Cpu *cpu, Array x, Array slopes)
{
    BenchShape flat = {2, {1, bench_element_count(&x.shape)}};
    Array src = reshape(x, flat), weights = reshape(broadcast(cpu, slopes, x.shape), flat);
    Array y = allocate(cpu, flat, dnnl_f32);
    dnnl_prelu_desc_t operation;
    CALL(dnnl_prelu_forward_desc_init(&operation, dnnl_forward_inference, &src.desc, &weights.desc));
    RUN(cpu, plan_accurately(cpu, &operation), {DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, weights},
        {DNNL_ARG_DST, y});
    return reshape(y, x.shape);
}

static Array post_op(Cpu *cpu, int index, Array x)
{
    static const dnnl_alg_kind_t functions[] = {
        [XEJIT_ADD] = dnnl_binary_add, [XEJIT_SUB] = dnnl_binary_sub, [XEJIT_MUL] = dnnl_binary_mul,
        [XEJIT_DIV] = dnnl_binary_div, [XEJIT_MIN] = dnnl_binary_min, [XEJIT_MAX] = dnnl_binary_max,
        [XEJIT_GE] = dnnl_binary_ge,   [XEJIT_GT] = dnnl_binary_gt,   [XEJIT_LE] = dnnl_binary_le,
        [XEJIT_LT] = dnnl_binary_lt,   [XEJIT_EQ] = dnnl_binary_eq,   [XEJIT_NE] = dnnl_binary_ne};
    const BenchPostOp *op = &cpu->problem->post_ops[index];
    if (op->kind == BENCH_ELTWISE)
        return linear(cpu, eltwise(cpu, op, x), op->scale, 0);
    if (op->kind == BENCH_SUM) {
        Array old = linear(cpu, input(cpu, XEJIT_ARG_DST), 1, (float)-op->zero_point);
        return binary(cpu, dnnl_binary_add, x, linear(cpu, old, op->scale, 0));
    }
    Array operand = input(cpu, XEJIT_ARG_POST_OP + index);
    if (op->binary == XEJIT_PRELU)
        return prelu(cpu, x, operand);
    Array y = binary(cpu, functions[op->binary], x, operand);
    bool drops_nans = op->binary == XEJIT_MIN || op->binary == XEJIT_MAX;
    return drops_nans ? with_nans_of(cpu, with_nans_of(cpu, y, x), operand) : y;
}

static void finish_dst(Cpu *cpu, Array x)
{
    x = binary(cpu, dnnl_binary_add, x, input(cpu, XEJIT_ARG_BIAS));
    for (int i = 0; i < cpu->problem->post_op_count; i++)
        x = post_op(cpu, i, x);
    x = binary(cpu, dnnl_binary_div, x, input(cpu, XEJIT_ARG_DST_SCALES));
    x = binary(cpu, dnnl_binary_add, x, input(cpu, XEJIT_ARG_DST_ZERO_POINTS));
    float *values = x.values; /* on the CPU, a NaN converts to no particular integer */
    for (int64_t i = 0;
         bench_types[cpu->problem->types[XEJIT_ARG_DST]].is_integer && i < bench_element_count(&x.shape); i++)
        values[i] = isnan(values[i]) ? 0 : values[i];
    if (cpu->problem->types[XEJIT_ARG_DST] == XEJIT_S32) /* oneDNN's reorder wraps around */
        x = unary(cpu, dnnl_eltwise_clip, x, bench_types[XEJIT_S32].least, bench_types[XEJIT_S32].most);
    set_output(cpu, XEJIT_ARG_DST, x);
}

/* ---- Operations ---- */

/* The role's input, dequantized, or else room for its result. */
static Array operand(Cpu *cpu, int role)
{
    int arg = (int)cpu->problem->roles[role];
    if (cpu->problem->tensors[arg].is_output)
        return allocate(cpu, cpu->problem->tensors[arg].shape, dnnl_f32);
    if (arg > XEJIT_ARG_WEIGHTS)
        return input(cpu, arg);
    Array shifted =
        binary(cpu, dnnl_binary_sub, input(cpu, arg), input(cpu, XEJIT_ARG_SRC_ZERO_POINTS + arg));
    return binary(cpu, dnnl_binary_mul, shifted, input(cpu, XEJIT_ARG_SRC_SCALES + arg));
}

typedef struct Windows {
    dnnl_dims_t strides, gaps, begin, end;
} Windows;

#define WINDOWS(windows) (windows).strides, (windows).gaps, (windows).begin, (windows).end

static Windows windows_of(const BenchSizes *sizes)
{
    Windows windows = {0};
    for (int i = 0; i < sizes->axis_count; i++) {
        windows.strides[i] = sizes->axes[i].stride;
        windows.gaps[i] = sizes->axes[i].dilation - 1;
        windows.begin[i] = sizes->axes[i].pad_begin;
        windows.end[i] = sizes->axes[i].pad_end;
    }
    return windows;
}

/* oneDNN's own int8 path, which settles how a zero point meets the padding. */
static void quantized_conv(Cpu *cpu)
{
    const BenchProblem *problem = cpu->problem;
    Array src = convert(cpu, input(cpu, XEJIT_ARG_SRC), problem->types[XEJIT_ARG_SRC]);
    Array weights = convert(cpu, input(cpu, XEJIT_ARG_WEIGHTS), XEJIT_S8), dst = operand(cpu, XEJIT_ARG_DST);
    Array zeros = input(cpu, XEJIT_ARG_SRC_ZERO_POINTS);
    zeros = convert(cpu, reshape(zeros, (BenchShape){1, {bench_element_count(&zeros.shape)}}), XEJIT_S32);
    Windows windows = windows_of(&problem->sizes);
    dnnl_primitive_attr_t attr;
    dnnl_convolution_desc_t operation;
    CALL(dnnl_primitive_attr_create(&attr));
    CALL(dnnl_primitive_attr_set_zero_points(attr, DNNL_ARG_SRC, 1,
                                             problem->tensors[XEJIT_ARG_SRC_ZERO_POINTS].mask,
                                             &(int32_t){DNNL_RUNTIME_S32_VAL}));
    CALL(dnnl_dilated_convolution_forward_desc_init(&operation, dnnl_forward_inference,
                                                    dnnl_convolution_direct, &src.desc, &weights.desc, NULL,
                                                    &dst.desc, WINDOWS(windows)));
    RUN(cpu, plan(cpu, &operation, attr, NULL), {DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, weights},
        {DNNL_ARG_DST, dst}, {DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, zeros});
    CALL(dnnl_primitive_attr_destroy(attr));
    finish_dst(cpu, dst);
}

static void conv(Cpu *cpu)
{
    const BenchProblem *problem = cpu->problem;
    bool transposed = problem->driver == BENCH_DECONV;
    Array src = operand(cpu, XEJIT_ARG_SRC), weights = operand(cpu, XEJIT_ARG_WEIGHTS),
          dst = operand(cpu, XEJIT_ARG_DST);
    Windows windows = windows_of(&problem->sizes);
    dnnl_alg_kind_t direct = transposed ? dnnl_deconvolution_direct : dnnl_convolution_direct;
    dnnl_convolution_desc_t forward, backward;
    CALL((transposed ? dnnl_dilated_deconvolution_forward_desc_init
                     : dnnl_dilated_convolution_forward_desc_init)(&forward, dnnl_forward_training, direct,
                                                                   &src.desc, &weights.desc, NULL, &dst.desc,
                                                                   WINDOWS(windows)));
    if (problem->direction == XEJIT_FORWARD) {
        RUN(cpu, plan(cpu, &forward, NULL, NULL), {DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, weights},
            {DNNL_ARG_DST, dst});
        finish_dst(cpu, dst);
    } else if (problem->direction == XEJIT_BACKWARD_DATA) {
        CALL((transposed ? dnnl_dilated_deconvolution_backward_data_desc_init
                         : dnnl_dilated_convolution_backward_data_desc_init)(
            &backward, direct, &src.desc, &weights.desc, &dst.desc, WINDOWS(windows)));
        RUN(cpu, plan(cpu, &backward, NULL, &forward), {DNNL_ARG_DIFF_SRC, src}, {DNNL_ARG_WEIGHTS, weights},
            {DNNL_ARG_DIFF_DST, dst});
        set_output(cpu, XEJIT_ARG_DIFF_SRC, src);
    } else {
        Array bias = allocate(cpu, (BenchShape){1, {problem->sizes.oc}}, dnnl_f32);
        CALL((transposed ? dnnl_dilated_deconvolution_backward_weights_desc_init
                         : dnnl_dilated_convolution_backward_weights_desc_init)(
            &backward, direct, &src.desc, &weights.desc, &bias.desc, &dst.desc, WINDOWS(windows)));
        RUN(cpu, plan(cpu, &backward, NULL, &forward), {DNNL_ARG_SRC, src}, {DNNL_ARG_DIFF_WEIGHTS, weights},
            {DNNL_ARG_DIFF_BIAS, bias}, {DNNL_ARG_DIFF_DST, dst});
        set_output(cpu, XEJIT_ARG_DIFF_WEIGHTS, weights);
        set_output(cpu, XEJIT_ARG_DIFF_BIAS, bias);
    }
}

static void matmul(Cpu *cpu)
{
    Array dst = operand(cpu, XEJIT_ARG_DST);
    if (bench_reduction_length(cpu->problem)) {
        Array src = operand(cpu, XEJIT_ARG_SRC), weights = operand(cpu, XEJIT_ARG_WEIGHTS);
        dnnl_matmul_desc_t operation;
        CALL(dnnl_matmul_desc_init(&operation, &src.desc, &weights.desc, NULL, &dst.desc));
        RUN(cpu, plan(cpu, &operation, NULL, NULL), {DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, weights},
            {DNNL_ARG_DST, dst});
    }
    finish_dst(cpu, dst);
}

/* Reduces dimensions to 1, one at a time, as a single long f32 sum would lose more than a kernel may. */
static Array reduce(Cpu *cpu, dnnl_alg_kind_t function, Array x, int kept_dim)
{
    for (int d = x.shape.rank - 1; d >= 0; d--) {
        BenchShape shape = x.shape;
        if (d == kept_dim || shape.sizes[d] == 1)
            continue;
        shape.sizes[d] = 1;
        Array y = allocate(cpu, shape, dnnl_f32);
        dnnl_reduction_desc_t operation;
        CALL(dnnl_reduction_desc_init(&operation, function, &x.desc, &y.desc, 0, 0));
        RUN(cpu, plan(cpu, &operation, NULL, NULL), {DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y});
        x = y;
    }
    return x;
}

/* Of each channel. The second pass corrects the mean. */
static void compute_moments(Cpu *cpu, Array x, Array *mean, Array *variance)
{
    Array rough = reduce(cpu, dnnl_reduction_mean, x, 1);
    *mean = binary(cpu, dnnl_binary_add, rough,
                   reduce(cpu, dnnl_reduction_mean, binary(cpu, dnnl_binary_sub, x, rough), 1));
    Array deviations = binary(cpu, dnnl_binary_sub, x, *mean);
    *variance = reduce(cpu, dnnl_reduction_mean, binary(cpu, dnnl_binary_mul, deviations, deviations), 1);
}

/* Version 2 has no GroupNorm. It is batch normalization of one image whose channels are the groups. */
static void group_norm(Cpu *cpu)
{
    const BenchProblem *problem = cpu->problem;
    BenchShape shape = problem->tensors[XEJIT_ARG_SRC].shape,
               groups = {1, {problem->sizes.mb * problem->sizes.groups}};
    BenchShape rows = {4,
                       {1, groups.sizes[0], problem->sizes.ic / problem->sizes.groups,
                        bench_element_count(&shape) / shape.sizes[0] / shape.sizes[1]}};
    Array src = reshape(input(cpu, XEJIT_ARG_SRC), rows), normal = allocate(cpu, rows, dnnl_f32);
    Array mean = input(cpu, XEJIT_ARG_MEAN), variance = input(cpu, XEJIT_ARG_VARIANCE);
    if (!mean.values)
        compute_moments(cpu, src, &mean, &variance);
    mean = reshape(mean, groups);
    variance = reshape(variance, groups);
    dnnl_batch_normalization_desc_t forward, backward;
    CALL(dnnl_batch_normalization_forward_desc_init(&forward, dnnl_forward_training, &src.desc,
                                                    problem->sizes.epsilon, dnnl_use_global_stats));
    RUN(cpu, plan(cpu, &forward, NULL, NULL), {DNNL_ARG_SRC, src}, {DNNL_ARG_MEAN, mean},
        {DNNL_ARG_VARIANCE, variance}, {DNNL_ARG_DST, normal});
    normal = reshape(normal, shape);
    if (problem->direction == XEJIT_FORWARD) {
        set_output(cpu, XEJIT_ARG_MEAN, mean);
        set_output(cpu, XEJIT_ARG_VARIANCE, variance);
        Array x = binary(cpu, dnnl_binary_mul, normal, input(cpu, XEJIT_ARG_SCALE));
        x = binary(cpu, dnnl_binary_add, x, input(cpu, XEJIT_ARG_SHIFT));
        finish_dst(cpu, binary(cpu, dnnl_binary_mul, x, input(cpu, XEJIT_ARG_SRC_SCALES)));
        return;
    }
    Array dy = input(cpu, XEJIT_ARG_DIFF_DST), dx = allocate(cpu, rows, dnnl_f32);
    Array scaled = reshape(binary(cpu, dnnl_binary_mul, dy, input(cpu, XEJIT_ARG_SCALE)), rows);
    CALL(dnnl_batch_normalization_backward_desc_init(
        &backward, dnnl_backward_data, &src.desc, &src.desc, problem->sizes.epsilon,
        problem->norm_flags & XEJIT_NORM_GIVEN_STATISTICS ? dnnl_use_global_stats : 0));
    RUN(cpu, plan(cpu, &backward, NULL, &forward), {DNNL_ARG_SRC, src}, {DNNL_ARG_MEAN, mean},
        {DNNL_ARG_VARIANCE, variance}, {DNNL_ARG_DIFF_DST, scaled}, {DNNL_ARG_DIFF_SRC, dx});
    set_output(cpu, XEJIT_ARG_DIFF_SRC, dx);
    set_output(cpu, XEJIT_ARG_DIFF_SCALE,
               reduce(cpu, dnnl_reduction_sum, binary(cpu, dnnl_binary_mul, dy, normal), 1));
    set_output(cpu, XEJIT_ARG_DIFF_SHIFT, reduce(cpu, dnnl_reduction_sum, dy, 1));
}

static bool suits_int8_path(const BenchProblem *problem, BenchFill fill)
{
    const BenchTensor *tensors = problem->tensors;
    /* CPUs without VNNI saturate large products, so this is for small integers only. */
    return problem->driver == BENCH_CONV && fill == BENCH_FILL_INTEGERS &&
           tensors[XEJIT_ARG_WEIGHTS].type == XEJIT_S8 && tensors[XEJIT_ARG_SRC_ZERO_POINTS].type &&
           fabs(problem->zero_points[XEJIT_ARG_SRC].value) <= UINT8_MAX &&
           !tensors[XEJIT_ARG_WEIGHTS_ZERO_POINTS].type && !tensors[XEJIT_ARG_SRC_SCALES].type &&
           !tensors[XEJIT_ARG_WEIGHTS_SCALES].type;
}

void compute_with_onednn(const BenchProblem *problem, BenchFill fill, BenchData *data)
{
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++)
        if (data->outputs[arg])
            memset(data->outputs[arg], 0,
                   (size_t)bench_element_count(&problem->tensors[arg].shape) * sizeof(float));
    if (!bench_element_count(&problem->tensors[problem->roles[XEJIT_ARG_DST]].shape))
        return; /* gradients summed over an empty batch are 0 */
    Cpu cpu = {.problem = problem, .data = data};
    open_cpu(&cpu);
    if (problem->driver == BENCH_GNORM)
        group_norm(&cpu);
    else if (problem->driver == BENCH_MATMUL)
        matmul(&cpu);
    else if (suits_int8_path(problem, fill))
        quantized_conv(&cpu);
    else
        conv(&cpu);
    close_cpu(&cpu);
}

void *arrange_with_onednn(const BenchShape *shape, const float *values, const char *tag, size_t *size)
{
    int format = dnnl_a;
    while (format < dnnl_format_tag_last && strcmp(dnnl_fmt_tag2str((dnnl_format_tag_t)format), tag) != 0)
        format++;
    Array plain = view(*shape, dnnl_f32, values), arranged = plain;
    CALL(dnnl_memory_desc_init_by_tag(&arranged.desc, shape->rank, plain.desc.dims, dnnl_f32,
                                      (dnnl_format_tag_t)format));
    *size = dnnl_memory_desc_get_size(&arranged.desc);
    arranged.values = malloc(*size);
    require_that(arranged.values != NULL, "malloc");
    Cpu cpu = {0};
    open_cpu(&cpu);
    reorder(&cpu, plain, arranged);
    close_cpu(&cpu);
    return arranged.values;
}
