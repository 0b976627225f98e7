/* What a tuning file knows a problem by. Users keep those files, so only what the public API fixes may enter
 * the key, and something new only where it differs from its default. tests/compatibility holds keys. */
#include "planner/schedule/schedule.h"
#include "planner/tuning.h"

static uint64_t mix(uint64_t key, int64_t word)
{
    key = (key ^ (uint64_t)word) * 0x9E3779B97F4A7C15U;
    return key ^ key >> 29;
}

/* The stride of a lone element means nothing. */
static uint64_t mix_tensor(uint64_t key, const xejit_tensor *tensor)
{
    key = mix(mix(mix(key, tensor->type), tensor->rank), tensor->block_count);
    for (int dim = 0; dim < tensor->rank; dim++)
        key = mix(mix(key, tensor->sizes[dim]), tensor->sizes[dim] > 1 ? tensor->strides[dim] : 0);
    for (int block = 0; block < tensor->block_count; block++)
        key = mix(mix(key, tensor->block_dims[block]), tensor->block_sizes[block]);
    return key;
}

static uint64_t mix_windows(uint64_t key, const xejit_conv *conv)
{
    key = mix(key, conv->transposed ? 'd' : 'c');
    for (int i = 0; i < conv->src.rank - 2; i++)
        key = mix(mix(mix(key, conv->strides[i]), conv->dilations[i]), conv->pad_begin[i]);
    return key;
}

static uint64_t mix_attributes(uint64_t key, const xejit_attr *attr)
{
    if (attr->fpmath && attr->fpmath != XEJIT_F32)
        key = mix(mix(key, 'f'), attr->fpmath);
    for (const PostOp *op = attr->post_ops; op < attr->post_ops + attr->post_op_count; op++)
        key = mix(mix(key, op->kind == ITEM_SUM ? 's' : op->kind == ITEM_BINARY ? 'b' : 'e'), op->function);
    return key;
}

uint64_t tuning_key(const Schedule *schedule)
{
    uint64_t key = schedule->conv ? mix_windows(1, schedule->conv) : mix(1, 'm');
    for (xejit_arg arg = XEJIT_ARG_SRC; arg <= XEJIT_ARG_DST_ZERO_POINTS; arg++) {
        if (!schedule->tensors[arg])
            continue;
        key = mix(key, arg);
        if (arg <= XEJIT_ARG_DIFF_DST && arg != XEJIT_ARG_BIAS && arg != XEJIT_ARG_DIFF_BIAS)
            key = mix_tensor(key, schedule->tensors[arg]);
    }
    return mix_attributes(key, schedule->attr);
}
