/* Whether two strided tensors in one address space share a byte. */
#ifndef XEJIT_RUNTIME_OVERLAP_H
#define XEJIT_RUNTIME_OVERLAP_H

#include "planner/tensor.h"

typedef enum Overlap {
    OVERLAP_NONE,
    OVERLAP_SOME,
    OVERLAP_UNKNOWN /* the search was cut short, which only long views of unrelated strides can cause */
} Overlap;

/* `b` starts `distance` bytes after `a`. Neither is empty. A blocked tensor's padding is part of it. */
Overlap find_overlap(const xejit_tensor *a, const xejit_tensor *b, int64_t distance);
/* Whether, from one start, each index names the same bytes in both. */
bool have_same_layout(const xejit_tensor *a, const xejit_tensor *b);

#endif
