#include "planner/tensor.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "ir/arithmetic.h"

enum { MAX_BLOCK_SIZE = 4096 };
static const int64_t MAX_SPAN = INT64_C(1) << 56;

static _Noreturn void bad_tag(Job *job, const char *text, size_t length, const char *why)
{
    job_fail(job, XEJIT_INVALID_ARGUMENT, "layout tag '%.*s' %s: expected one such as axb or aBx16b",
             (int)(length < 40 ? length : 40), text, why);
}

Tag parse_tag(Job *job, const char *text, size_t length)
{
    Tag tag = {0};
    uint32_t named = 0, capitals = 0, blocked = 0;
    size_t at = 0;
    for (; at < length && !isdigit((unsigned char)text[at]); at++) {
        int dim = tolower((unsigned char)text[at]) - 'a';
        if ((dim < 0 || dim >= XEJIT_MAX_RANK) && text[at] != 'x')
            bad_tag(job, text, length, "has a letter other than a to f and x");
        if (named >> dim & 1 || tag.count == XEJIT_MAX_RANK)
            bad_tag(job, text, length, "names a dimension twice");
        named |= 1U << dim;
        capitals |= isupper((unsigned char)text[at]) ? 1U << dim : 0;
        tag.order[tag.count++] = (uint8_t)dim;
    }
    while (at < length) {
        int size = 0;
        for (; at < length && isdigit((unsigned char)text[at]) && size <= MAX_BLOCK_SIZE; at++)
            size = size * 10 + text[at] - '0';
        int dim = at < length ? text[at++] - 'a' : -1;
        if (size < 1 || size > MAX_BLOCK_SIZE || dim < 0 || dim >= XEJIT_MAX_RANK)
            bad_tag(job, text, length, "has a block that is not a size from 1 to 4096 and a letter");
        if (tag.block_count == XEJIT_MAX_BLOCKS)
            job_fail(job, XEJIT_UNIMPLEMENTED, "layouts with more than %d blocks", XEJIT_MAX_BLOCKS);
        blocked |= 1U << dim;
        tag.block_dims[tag.block_count] = (uint8_t)dim;
        tag.block_sizes[tag.block_count++] = (uint16_t)size;
    }
    uint32_t letters = named & ~(1U << TAG_SPATIAL);
    if (!letters || (letters & (letters + 1)))
        bad_tag(job, text, length, "leaves out a dimension");
    if (capitals != blocked)
        bad_tag(job, text, length, "must have a capital for just the blocked dimensions");
    return tag;
}

void print_tag(Text *text, const Tag *tag)
{
    for (int i = 0; i < tag->count; i++) {
        bool blocked = memchr(tag->block_dims, tag->order[i], tag->block_count) != NULL;
        text_append(text, "%c", (blocked ? 'A' : 'a') + tag->order[i]);
    }
    for (int i = 0; i < tag->block_count; i++)
        text_append(text, "%d%c", tag->block_sizes[i], 'a' + tag->block_dims[i]);
}

int64_t block_of(const xejit_tensor *tensor, int dim)
{
    int64_t block = 1;
    for (int i = 0; i < tensor->block_count; i++)
        block *= tensor->block_dims[i] == dim ? tensor->block_sizes[i] : 1;
    return block;
}

static int64_t block_elements(const xejit_tensor *tensor)
{
    int64_t elements = 1;
    for (int i = 0; i < tensor->block_count; i++)
        elements *= tensor->block_sizes[i];
    return elements;
}

static int64_t outer_size(const xejit_tensor *tensor, int dim)
{
    return divide_up(tensor->sizes[dim], block_of(tensor, dim));
}

void lay_out_tensor(Job *job, xejit_tensor *tensor, const char *text)
{
    size_t length = strlen(text);
    Tag tag = parse_tag(job, text, length);
    bool has_spatial = memchr(tag.order, TAG_SPATIAL, tag.count) != NULL;
    int named = tag.count - has_spatial;
    /* "abx" also serves one dimension, as in oneDNN. */
    if (has_spatial ? named > tensor->rank && tag.block_count : named != tensor->rank)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "layout tag '%s' names %d dimensions, and the tensor has %d",
                 text, named, tensor->rank);

    tensor->any_layout = 0;
    tensor->block_count = tag.block_count;
    for (int i = 0; i < tag.block_count; i++) {
        tensor->block_dims[i] = tag.block_dims[i];
        tensor->block_sizes[i] = tag.block_sizes[i];
    }
    int64_t stride = block_elements(tensor);
    for (int i = tag.count - 1; i >= 0; i--) {
        int first = tag.order[i] == TAG_SPATIAL ? named : tag.order[i];
        int last = tag.order[i] == TAG_SPATIAL ? tensor->rank - 1 : min_int(first, tensor->rank - 1);
        for (int dim = last; dim >= first; dim--) {
            tensor->strides[dim] = stride;
            if (__builtin_mul_overflow(stride, max_int64(outer_size(tensor, dim), 1), &stride))
                job_fail(job, XEJIT_INVALID_ARGUMENT, "the tensor's size overflows: it may span 2^56 bytes");
        }
    }
}

bool is_empty(const xejit_tensor *tensor)
{
    for (int dim = 0; dim < tensor->rank; dim++)
        if (tensor->sizes[dim] == 0)
            return true;
    return false;
}

int64_t tensor_span(const xejit_tensor *tensor)
{
    if (!is_present(tensor) || is_empty(tensor))
        return 0;
    int64_t span = block_elements(tensor), dense = 1, reach;
    for (int dim = 0; dim < tensor->rank; dim++)
        if (__builtin_mul_overflow(outer_size(tensor, dim) - 1, tensor->strides[dim], &reach) ||
            __builtin_add_overflow(span, reach, &span) ||
            __builtin_mul_overflow(dense, tensor->sizes[dim], &dense) || dense > MAX_SPAN)
            return -1;
    return span > MAX_SPAN / element_bytes(tensor->type) ? -1 : span * element_bytes(tensor->type);
}

static void check_blocks(Job *job, const xejit_tensor *tensor, const char *name)
{
    if (tensor->block_count < 0 || tensor->block_count > XEJIT_MAX_BLOCKS)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s has %d blocks: expected 0 to %d", name, tensor->block_count,
                 XEJIT_MAX_BLOCKS);
    for (int i = 0; i < tensor->block_count; i++)
        if (tensor->block_dims[i] < 0 || tensor->block_dims[i] >= tensor->rank ||
            tensor->block_sizes[i] < 1 || tensor->block_sizes[i] > MAX_BLOCK_SIZE)
            job_fail(job, XEJIT_INVALID_ARGUMENT,
                     "%s has a block of %d on dimension %d: expected 1 to %d, on one of its dimensions", name,
                     tensor->block_sizes[i], tensor->block_dims[i], MAX_BLOCK_SIZE);
    if (block_elements(tensor) > 1 << 20)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s has blocks of over 2^20 elements in all", name);
}

void check_tensor(Job *job, const xejit_tensor *tensor, const char *name)
{
    if (tensor->type <= XEJIT_TYPE_NONE || tensor->type >= XEJIT_TF32)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s has type %d: expected f32, bf16, f16, s32, s8 or u8", name,
                 (int)tensor->type);
    check_tensor_of_any_type(job, tensor, name);
}

void check_tensor_of_any_type(Job *job, const xejit_tensor *tensor, const char *name)
{
    if (!is_tensor_type(tensor->type))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s has type %d: expected a tensor's type", name,
                 (int)tensor->type);
    if (tensor->rank < 1 || tensor->rank > XEJIT_MAX_RANK)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s has %d dimensions: expected 1 to %d", name, tensor->rank,
                 XEJIT_MAX_RANK);
    for (int dim = 0; dim < tensor->rank; dim++) {
        if (tensor->sizes[dim] < 0 || tensor->sizes[dim] > MAX_SIZE)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "%s has size %" PRId64 " in dimension %d: expected 0 to %d",
                     name, tensor->sizes[dim], dim, MAX_SIZE);
        if (!tensor->any_layout && tensor->strides[dim] < 0)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "%s has the negative stride %" PRId64 " in dimension %d",
                     name, tensor->strides[dim], dim);
    }
    check_blocks(job, tensor, name);
    if (tensor_span(tensor) < 0)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "the size of %s overflows: it may span 2^56 bytes", name);
}

void check_no_overlap(Job *job, const xejit_tensor *tensor, const char *name)
{
    if (is_empty(tensor))
        return;
    /* Each stride must step over all that the smaller ones reach. */
    for (int dim = 0; dim < tensor->rank; dim++) {
        int64_t reach = block_elements(tensor);
        for (int other = 0; other < tensor->rank; other++)
            if (tensor->strides[other] < tensor->strides[dim] ||
                (tensor->strides[other] == tensor->strides[dim] && other > dim))
                reach += (outer_size(tensor, other) - 1) * tensor->strides[other];
        if (outer_size(tensor, dim) > 1 && tensor->strides[dim] < reach)
            job_fail(job, XEJIT_INVALID_ARGUMENT,
                     "%s overlaps itself: dimension %d has stride %" PRId64
                     ", and those inside it span %" PRId64,
                     name, dim, tensor->strides[dim], reach);
    }
}
