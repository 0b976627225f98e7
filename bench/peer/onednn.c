#include "onednn.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TENSORS = 4 };

/* Values that only 3.x has. */
enum {
    QUERY_STRIDES = 14,
    QUERY_RANK = 256,
    QUERY_SIZES = 257,
    QUERY_TYPE = 258,
    QUERY_BLOCK_COUNT = 263,
    QUERY_BLOCK_SIZES = 264,
    QUERY_BLOCK_DIMS = 265
};
enum { NORM_GIVEN_STATISTICS = 1, NORM_SCALE = 2, NORM_SHIFT = 4 };

/* The start of 2.x's memory descriptor, which is a plain struct, with room for the rest. */
typedef struct Layout {
    int rank;
    dnnl_dims_t sizes;
    dnnl_data_type_t type;
    dnnl_dims_t padded_sizes, padded_offsets;
    dnnl_dim_t offset;
    int format_kind;
    dnnl_dims_t strides;
    int block_count;
    dnnl_dims_t block_sizes, block_dims;
    char rest[256];
} Layout;

/* The memory descriptors of one operation, and the first error in making them. */
typedef struct Describer {
    const Onednn *dnnl;
    Layout plain[MAX_TENSORS];
    void *handles[MAX_TENSORS];
    int count;
    dnnl_status_t status;
} Describer;

static const dnnl_data_type_t types[] = {
    [XEJIT_F32] = dnnl_f32, [XEJIT_BF16] = dnnl_bf16, [XEJIT_F16] = dnnl_f16,
    [XEJIT_S32] = dnnl_s32, [XEJIT_S8] = dnnl_s8,     [XEJIT_U8] = dnnl_u8};

/* A call that only one version has. It takes only integers and pointers, which pass alike to any function. */
typedef dnnl_status_t (*AnyCall)(void *, ...);
#define CALL(dnnl, name, ...)                                                                            \
    (dlsym((dnnl)->library, "dnnl_" name) ? ((AnyCall)dlsym((dnnl)->library, "dnnl_" name))(__VA_ARGS__) \
                                          : dnnl_unimplemented)

const char *onednn_load(Onednn *dnnl, const char *path)
{
    dnnl->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!dnnl->library)
        return dlerror();
#define FIND(result, name, ...)                                         \
    if (!(*(void **)&dnnl->name = dlsym(dnnl->library, "dnnl_" #name))) \
        return dlerror();
    ONEDNN_CALLS(FIND)
#undef FIND
    dnnl->major = dnnl->version()->major;
    return dnnl->major == 2 || dnnl->major == 3 ? NULL : "expected oneDNN 2.x or 3.x";
}

/* Such as "aBcd16b". */
static void spell_tag(const xejit_tensor *tensor, char *tag)
{
    bool used[XEJIT_MAX_RANK] = {0};
    for (int place = 0; place < tensor->rank; place++) {
        int outer = -1;
        for (int d = 0; d < tensor->rank; d++)
            if (!used[d] && (outer < 0 || tensor->strides[d] > tensor->strides[outer]))
                outer = d;
        used[outer] = true;
        bool blocked = false;
        for (int b = 0; b < tensor->block_count; b++)
            blocked |= tensor->block_dims[b] == outer;
        *tag++ = (char)((blocked ? 'A' : 'a') + outer);
    }
    for (int b = 0; b < tensor->block_count; b++)
        tag += sprintf(tag, "%d%c", tensor->block_sizes[b], 'a' + tensor->block_dims[b]);
}

static void *describe(Describer *describer, const xejit_tensor *tensor)
{
    if (tensor->type == XEJIT_TYPE_NONE || describer->status != dnnl_success)
        return NULL;
    const Onednn *dnnl = describer->dnnl;
    int index = describer->count++, rank = tensor->rank;
    void **handle = &describer->handles[index];
    dnnl_data_type_t type = types[tensor->type];
    if (dnnl->major == 2) {
        *handle = &describer->plain[index];
        describer->status = tensor->any_layout    ? CALL(dnnl, "memory_desc_init_by_tag", *handle, rank,
                                                         tensor->sizes, type, dnnl_format_tag_any)
                            : tensor->block_count ? dnnl_unimplemented
                                                  : CALL(dnnl, "memory_desc_init_by_strides", *handle, rank,
                                                         tensor->sizes, type, tensor->strides);
    } else if (tensor->any_layout) {
        describer->status =
            CALL(dnnl, "memory_desc_create_with_tag", handle, rank, tensor->sizes, type, dnnl_format_tag_any);
    } else if (tensor->block_count) {
        char tag[64];
        spell_tag(tensor, tag);
        describer->status =
            CALL(dnnl, "memory_desc_create_with_string_tag", handle, rank, tensor->sizes, type, tag);
    } else {
        describer->status =
            CALL(dnnl, "memory_desc_create_with_strides", handle, rank, tensor->sizes, type, tensor->strides);
    }
    return *handle;
}

static dnnl_status_t finish(Describer *describer)
{
    for (int i = 0; describer->dnnl->major == 3 && i < describer->count; i++)
        if (describer->handles[i])
            CALL(describer->dnnl, "memory_desc_destroy", describer->handles[i]);
    return describer->status;
}

/* In 2.x, an operation's descriptor is a plain struct, filled first. */
typedef struct OperationDescriptor {
    Layout room[16];
} OperationDescriptor;

static dnnl_status_t from_operation(const Onednn *dnnl, dnnl_status_t status, OperationDescriptor *operation,
                                    void *engine, void **descriptor)
{
    return status != dnnl_success
               ? status
               : CALL(dnnl, "primitive_desc_create", descriptor, operation, NULL, engine, NULL);
}

/* A backward convolution needs no forward hint on a GPU, and making one would count in its creation time. */
dnnl_status_t onednn_describe_conv(const Onednn *dnnl, void *engine, const xejit_conv *conv,
                                   void **descriptor)
{
    if (conv->transposed)
        return dnnl_unimplemented;
    Describer describer = {.dnnl = dnnl};
    void *src = describe(&describer, &conv->src), *weights = describe(&describer, &conv->weights);
    void *bias = describe(&describer, &conv->bias), *dst = describe(&describer, &conv->dst);
    if (describer.status != dnnl_success)
        return finish(&describer);
    dnnl_dims_t gaps = {conv->dilations[0] - 1, conv->dilations[1] - 1, conv->dilations[2] - 1};
    dnnl_prop_kind_t kind = dnnl_forward_inference;
    dnnl_alg_kind_t direct = dnnl_convolution_direct;
    OperationDescriptor operation;
    dnnl_status_t status;
#define GEOMETRY conv->strides, gaps, conv->pad_begin, conv->pad_end
    if (dnnl->major == 2) {
        if (conv->direction == XEJIT_FORWARD)
            status = CALL(dnnl, "dilated_convolution_forward_desc_init", &operation, kind, direct, src,
                          weights, bias, dst, GEOMETRY);
        else if (conv->direction == XEJIT_BACKWARD_DATA)
            status = CALL(dnnl, "dilated_convolution_backward_data_desc_init", &operation, direct, src,
                          weights, dst, GEOMETRY);
        else
            status = CALL(dnnl, "dilated_convolution_backward_weights_desc_init", &operation, direct, src,
                          weights, bias, dst, GEOMETRY);
        status = from_operation(dnnl, status, &operation, engine, descriptor);
    } else if (conv->direction == XEJIT_FORWARD) {
        status = CALL(dnnl, "convolution_forward_primitive_desc_create", descriptor, engine, kind, direct,
                      src, weights, bias, dst, GEOMETRY, NULL);
    } else if (conv->direction == XEJIT_BACKWARD_DATA) {
        status = CALL(dnnl, "convolution_backward_data_primitive_desc_create", descriptor, engine, direct,
                      src, weights, dst, GEOMETRY, NULL, NULL);
    } else {
        status = CALL(dnnl, "convolution_backward_weights_primitive_desc_create", descriptor, engine, direct,
                      src, weights, bias, dst, GEOMETRY, NULL, NULL);
    }
#undef GEOMETRY
    describer.status = status;
    return finish(&describer);
}

dnnl_status_t onednn_describe_matmul(const Onednn *dnnl, void *engine, const xejit_matmul *matmul,
                                     void **descriptor)
{
    Describer describer = {.dnnl = dnnl};
    void *src = describe(&describer, &matmul->src), *weights = describe(&describer, &matmul->weights);
    void *bias = describe(&describer, &matmul->bias), *dst = describe(&describer, &matmul->dst);
    OperationDescriptor operation;
    if (describer.status == dnnl_success && dnnl->major == 2)
        describer.status =
            from_operation(dnnl, CALL(dnnl, "matmul_desc_init", &operation, src, weights, bias, dst),
                           &operation, engine, descriptor);
    else if (describer.status == dnnl_success)
        describer.status =
            CALL(dnnl, "matmul_primitive_desc_create", descriptor, engine, src, weights, bias, dst, NULL);
    return finish(&describer);
}

dnnl_status_t onednn_describe_group_norm(const Onednn *dnnl, void *engine, const xejit_group_norm *norm,
                                         void **descriptor)
{
    typedef dnnl_status_t (*Forward)(void **, void *, dnnl_prop_kind_t, void *, void *, dnnl_dim_t, float,
                                     unsigned, void *);
    typedef dnnl_status_t (*Backward)(void **, void *, dnnl_prop_kind_t, void *, void *, void *, dnnl_dim_t,
                                      float, unsigned, void *, void *);
    Forward forward = (Forward)dlsym(dnnl->library, "dnnl_group_normalization_forward_primitive_desc_create");
    Backward backward =
        (Backward)dlsym(dnnl->library, "dnnl_group_normalization_backward_primitive_desc_create");
    if (!forward || !backward)
        return dnnl_unimplemented;
    Describer describer = {.dnnl = dnnl};
    void *src = describe(&describer, &norm->src), *dst = describe(&describer, &norm->dst);
    void *diff_src = describe(&describer, &norm->diff_src), *hint = NULL;
    unsigned flags = (norm->flags & XEJIT_NORM_GIVEN_STATISTICS ? NORM_GIVEN_STATISTICS : 0u) |
                     (norm->flags & XEJIT_NORM_SCALE ? NORM_SCALE : 0u) |
                     (norm->flags & XEJIT_NORM_SHIFT ? NORM_SHIFT : 0u);
    bool is_forward = norm->direction == XEJIT_FORWARD,
         trains = !is_forward || norm->flags & XEJIT_NORM_SAVE_STATISTICS;
    if (describer.status == dnnl_success)
        describer.status = forward(is_forward ? descriptor : &hint, engine,
                                   trains ? dnnl_forward_training : dnnl_forward_inference, src, dst,
                                   norm->groups, norm->epsilon, flags, NULL);
    if (hint) {
        describer.status = backward(
            descriptor, engine, norm->direction == XEJIT_BACKWARD_DATA ? dnnl_backward_data : dnnl_backward,
            diff_src, dst, src, norm->groups, norm->epsilon, flags, hint, NULL);
        dnnl->primitive_desc_destroy(hint);
    }
    return finish(&describer);
}

int onednn_argument(xejit_arg arg)
{
    static const int arguments[] = {
        [XEJIT_ARG_SRC] = DNNL_ARG_SRC,
        [XEJIT_ARG_WEIGHTS] = DNNL_ARG_WEIGHTS,
        [XEJIT_ARG_BIAS] = DNNL_ARG_BIAS,
        [XEJIT_ARG_DST] = DNNL_ARG_DST,
        [XEJIT_ARG_DIFF_SRC] = DNNL_ARG_DIFF_SRC,
        [XEJIT_ARG_DIFF_WEIGHTS] = DNNL_ARG_DIFF_WEIGHTS,
        [XEJIT_ARG_DIFF_BIAS] = DNNL_ARG_DIFF_BIAS,
        [XEJIT_ARG_DIFF_DST] = DNNL_ARG_DIFF_DST,
        [XEJIT_ARG_SCALE] = DNNL_ARG_SCALE,
        [XEJIT_ARG_SHIFT] = DNNL_ARG_SHIFT,
        [XEJIT_ARG_MEAN] = DNNL_ARG_MEAN,
        [XEJIT_ARG_VARIANCE] = DNNL_ARG_VARIANCE,
        [XEJIT_ARG_DIFF_SCALE] = DNNL_ARG_DIFF_SCALE,
        [XEJIT_ARG_DIFF_SHIFT] = DNNL_ARG_DIFF_SHIFT,
    };
    return (size_t)arg < sizeof arguments / sizeof *arguments ? arguments[arg] : 0;
}

static void query_sizes(const Onednn *dnnl, void *descriptor, int what, dnnl_dims_t sizes)
{
    const dnnl_dim_t *found = NULL;
    if (CALL(dnnl, "memory_desc_query", descriptor, what, &found) == dnnl_success && found)
        memcpy(sizes, found, sizeof(dnnl_dims_t));
}

bool onednn_read_tensor(const Onednn *dnnl, const void *memory_descriptor, xejit_tensor *tensor)
{
    Layout layout = {0};
    void *descriptor = (void *)memory_descriptor;
    if (descriptor && dnnl->major == 2) {
        memcpy(&layout, descriptor, offsetof(Layout, rest));
    } else if (descriptor) {
        CALL(dnnl, "memory_desc_query", descriptor, QUERY_RANK, &layout.rank);
        CALL(dnnl, "memory_desc_query", descriptor, QUERY_TYPE, &layout.type);
        CALL(dnnl, "memory_desc_query", descriptor, QUERY_BLOCK_COUNT, &layout.block_count);
        query_sizes(dnnl, descriptor, QUERY_SIZES, layout.sizes);
        query_sizes(dnnl, descriptor, QUERY_STRIDES, layout.strides);
        query_sizes(dnnl, descriptor, QUERY_BLOCK_SIZES, layout.block_sizes);
        query_sizes(dnnl, descriptor, QUERY_BLOCK_DIMS, layout.block_dims);
    }
    if (layout.rank > XEJIT_MAX_RANK || layout.block_count > XEJIT_MAX_BLOCKS)
        return false;
    *tensor = (xejit_tensor){.rank = layout.rank, .block_count = layout.block_count};
    for (xejit_type type = XEJIT_F32; layout.rank && type <= XEJIT_U8; type++)
        if (types[type] == layout.type)
            tensor->type = type;
    for (int d = 0; d < layout.rank; d++) {
        tensor->sizes[d] = layout.sizes[d];
        tensor->strides[d] = layout.strides[d];
    }
    for (int b = 0; b < layout.block_count; b++) {
        tensor->block_sizes[b] = (int32_t)layout.block_sizes[b];
        tensor->block_dims[b] = (int32_t)layout.block_dims[b];
    }
    return true;
}
