/* Element types, layout tags and the user's tensors. */
#ifndef XEJIT_PLANNER_TENSOR_H
#define XEJIT_PLANNER_TENSOR_H

#include "ir/element.h"
#include "xejit/xejit.h"

/* Indices are 32-bit on the GPU, with room for a tile's overhang. */
enum { MAX_SIZE = INT32_MAX - (1 << 20) };

/* A parsed layout tag. Dimensions are letters from 'a'; SPATIAL stands for all that the tag does not name. */
enum { TAG_SPATIAL = 'x' - 'a' };

typedef struct Tag {
    uint8_t count, order[XEJIT_MAX_RANK];
    uint8_t block_count, block_dims[XEJIT_MAX_BLOCKS];
    uint16_t block_sizes[XEJIT_MAX_BLOCKS];
} Tag;

Tag parse_tag(Job *job, const char *text, size_t length);
void print_tag(Text *text, const Tag *tag);

/* Gives a tensor the dense layout that a tag names. */
void lay_out_tensor(Job *job, xejit_tensor *tensor, const char *text);
/* Fails, naming the tensor, unless its type, sizes, strides and blocks are sound. */
void check_tensor(Job *job, const xejit_tensor *tensor, const char *name);
/* The same, allowing the types that only fused kernels take. */
void check_tensor_of_any_type(Job *job, const xejit_tensor *tensor, const char *name);
/* Fails, naming the tensor and dimension, if two elements share an address. */
void check_no_overlap(Job *job, const xejit_tensor *tensor, const char *name);

static inline bool is_present(const xejit_tensor *tensor)
{
    return tensor->type != XEJIT_TYPE_NONE;
}

bool is_empty(const xejit_tensor *tensor);
/* The product of a dimension's block sizes. */
int64_t block_of(const xejit_tensor *tensor, int dim);
/* In bytes; -1 where that overflows. */
int64_t tensor_span(const xejit_tensor *tensor);

#endif
