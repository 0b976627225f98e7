/* Between logical order and memory, from xejit_tensor's documented fields alone. */
#ifndef BENCH_LAYOUT_H
#define BENCH_LAYOUT_H

#include "types.h"

/* Elements, or else blocked padding, at equal distances in memory. Offsets and steps are in elements. */
typedef struct BenchRun {
    int64_t offset, step, count;
    int64_t index; /* of the first in logical order; negative for padding */
} BenchRun;

typedef void BenchRunVisitor(void *context, const BenchRun *run);

void bench_for_each_run(const xejit_tensor *tensor, BenchRunVisitor *visit, void *context);
/* From the first element to the end of the last, padding included. */
size_t bench_span_bytes(const xejit_tensor *tensor);
/* Stores the values and zeroes the padding; gaps between elements stay as they are. */
void bench_scatter(const xejit_tensor *tensor, const float *values, void *memory);
/* Returns the number of padding elements that are not zero. */
int64_t bench_gather(const xejit_tensor *tensor, const void *memory, float *values);
/* The elements of an s32 tensor, which a float may not hold. These two leave out the padding. */
void bench_scatter_s32(const xejit_tensor *tensor, const int32_t *values, void *memory);
void bench_gather_s32(const xejit_tensor *tensor, const void *memory, int32_t *values);

#endif
