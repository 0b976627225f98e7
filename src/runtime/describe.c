/* The API's plain data: tensors and attributes. */
#include <stdlib.h>

#include "planner/attributes.h"
#include "runtime/error.h"

typedef struct TensorRequest {
    xejit_tensor tensor;
    const char *tag;
} TensorRequest;

static void finish_tensor(Job *job, void *context)
{
    TensorRequest *request = context;
    check_tensor_of_any_type(job, &request->tensor, "the tensor");
    if (request->tag && strcmp(request->tag, "any") != 0) {
        lay_out_tensor(job, &request->tensor, request->tag);
        check_tensor_of_any_type(job, &request->tensor, "the tensor");
    }
}

static xejit_status init_tensor(xejit_tensor *tensor, xejit_type type, int rank, const int64_t *sizes,
                                const int64_t *strides, const char *tag)
{
    TensorRequest request = {{.type = type, .rank = rank, .any_layout = tag != NULL}, tag};
    for (int dim = 0; dim < rank && rank <= XEJIT_MAX_RANK; dim++) {
        request.tensor.sizes[dim] = sizes[dim];
        request.tensor.strides[dim] = strides ? strides[dim] : 0;
    }
    xejit_status status = run_job(finish_tensor, &request);
    if (status == XEJIT_SUCCESS)
        *tensor = request.tensor;
    return status;
}

xejit_status xejit_tensor_init(xejit_tensor *tensor, xejit_type type, int rank, const int64_t *sizes,
                               const char *tag)
{
    REQUIRE_ARGUMENT(tensor);
    REQUIRE_ARGUMENT(sizes);
    REQUIRE_ARGUMENT(tag);
    return init_tensor(tensor, type, rank, sizes, NULL, tag);
}

xejit_status xejit_tensor_init_strided(xejit_tensor *tensor, xejit_type type, int rank, const int64_t *sizes,
                                       const int64_t *strides)
{
    REQUIRE_ARGUMENT(tensor);
    REQUIRE_ARGUMENT(sizes);
    REQUIRE_ARGUMENT(strides);
    return init_tensor(tensor, type, rank, sizes, strides, NULL);
}

size_t xejit_tensor_bytes(const xejit_tensor *tensor)
{
    if (!tensor || !is_present(tensor) || tensor->any_layout)
        return 0;
    TensorRequest request = {.tensor = *tensor};
    return run_job(finish_tensor, &request) == XEJIT_SUCCESS ? (size_t)tensor_span(tensor) : 0;
}

xejit_status xejit_attr_create(xejit_attr **attr)
{
    REQUIRE_ARGUMENT(attr);
    *attr = calloc(1, sizeof **attr);
    return *attr ? XEJIT_SUCCESS : report(XEJIT_OUT_OF_MEMORY, "no host memory for attributes");
}

void xejit_attr_destroy(xejit_attr *attr)
{
    free(attr);
}

static bool is_stored_type(xejit_type type)
{
    return type > XEJIT_TYPE_NONE && type < XEJIT_TF32;
}

static xejit_status set_quantization(Quantization *by_tensor, const char *what, xejit_arg of, int mask,
                                     xejit_type type)
{
    if (of != XEJIT_ARG_SRC && of != XEJIT_ARG_WEIGHTS && of != XEJIT_ARG_DST)
        return report(XEJIT_INVALID_ARGUMENT, "%s are of argument %d: expected src, weights or dst", what,
                      (int)of);
    if (mask < 0 || mask >> XEJIT_MAX_RANK || !is_stored_type(type))
        return report(XEJIT_INVALID_ARGUMENT,
                      "%s have mask %d and type %d: expected 0 to 63, and a tensor's type", what, mask,
                      (int)type);
    by_tensor[of == XEJIT_ARG_DST ? OF_DST : of] = (Quantization){type, mask};
    return XEJIT_SUCCESS;
}

xejit_status xejit_attr_set_scales(xejit_attr *attr, xejit_arg of, int mask, xejit_type type)
{
    REQUIRE_ARGUMENT(attr);
    return set_quantization(attr->scales, "scales", of, mask, type);
}

xejit_status xejit_attr_set_zero_points(xejit_attr *attr, xejit_arg of, int mask, xejit_type type)
{
    REQUIRE_ARGUMENT(attr);
    return set_quantization(attr->zero_points, "zero points", of, mask, type);
}

static xejit_status add_post_op(xejit_attr *attr, PostOp post_op, int last_function)
{
    if (post_op.function < 0 || post_op.function > last_function)
        return report(XEJIT_INVALID_ARGUMENT, "post-op function %d: expected 0 to %d", post_op.function,
                      last_function);
    if (attr->post_op_count == XEJIT_MAX_POST_OPS)
        return report(XEJIT_INVALID_ARGUMENT, "a chain may have %d post-ops", XEJIT_MAX_POST_OPS);
    attr->post_ops[attr->post_op_count++] = post_op;
    return XEJIT_SUCCESS;
}

xejit_status xejit_attr_add_eltwise(xejit_attr *attr, xejit_eltwise function, float alpha, float beta,
                                    float scale)
{
    REQUIRE_ARGUMENT(attr);
    PostOp post_op = {
        .kind = ITEM_ELTWISE, .function = (int)function, .alpha = alpha, .beta = beta, .scale = scale};
    return add_post_op(attr, post_op, XEJIT_HARDSIGMOID);
}

xejit_status xejit_attr_add_binary(xejit_attr *attr, xejit_binary function, const xejit_tensor *operand)
{
    REQUIRE_ARGUMENT(attr);
    REQUIRE_ARGUMENT(operand);
    TensorRequest request = {.tensor = *operand};
    xejit_status status = run_job(finish_tensor, &request);
    if (status != XEJIT_SUCCESS)
        return status;
    return add_post_op(attr, (PostOp){.kind = ITEM_BINARY, .function = (int)function, .operand = *operand},
                       XEJIT_PRELU);
}

xejit_status xejit_attr_add_sum(xejit_attr *attr, float scale, int32_t zero_point, xejit_type type)
{
    REQUIRE_ARGUMENT(attr);
    if (type != XEJIT_TYPE_NONE && !is_stored_type(type))
        return report(XEJIT_INVALID_ARGUMENT, "sum has type %d: expected NONE or a tensor's type", (int)type);
    PostOp sum = {.kind = ITEM_SUM, .scale = scale, .zero_point = zero_point, .operand = {.type = type}};
    return add_post_op(attr, sum, 0);
}

xejit_status xejit_attr_set_fpmath(xejit_attr *attr, xejit_type type)
{
    REQUIRE_ARGUMENT(attr);
    if (type != XEJIT_F32 && type != XEJIT_TF32 && type != XEJIT_BF16 && type != XEJIT_F16)
        return report(XEJIT_INVALID_ARGUMENT, "the math mode is %d: expected f32, tf32, bf16 or f16",
                      (int)type);
    attr->fpmath = type;
    return XEJIT_SUCCESS;
}

xejit_status xejit_attr_set_batch_invariant(xejit_attr *attr, int enabled)
{
    REQUIRE_ARGUMENT(attr);
    attr->is_batch_invariant = enabled != 0;
    return XEJIT_SUCCESS;
}

typedef struct DescriptorRequest {
    const char *text;
    Descriptor desc;
} DescriptorRequest;

static void read_descriptor(Job *job, void *context)
{
    DescriptorRequest *request = context;
    parse_descriptor(job, request->text, &request->desc);
}

xejit_status xejit_attr_set_descriptor(xejit_attr *attr, const char *descriptor)
{
    REQUIRE_ARGUMENT(attr);
    REQUIRE_ARGUMENT(descriptor);
    DescriptorRequest request = {.text = descriptor};
    xejit_status status = run_job(read_descriptor, &request);
    if (status == XEJIT_SUCCESS) {
        attr->descriptor = request.desc;
        attr->has_descriptor = true;
    }
    return status;
}
