/* A sum of products over three dense tensors, computed as a blocked matrix product that gathers its operands.
 */
#ifndef BENCH_CONTRACTION_H
#define BENCH_CONTRACTION_H

#include "error.h"

#include <stdint.h>

/* The image is the tensor that windows slide over; each window gives one position of the map. In a matmul
 * they are the weights and dst, and the filter is src. */
typedef enum BenchOperand { BENCH_IMAGE, BENCH_FILTER, BENCH_MAP, BENCH_OPERAND_COUNT } BenchOperand;

typedef struct BenchLoop {
    int64_t size;
    int64_t steps[BENCH_OPERAND_COUNT]; /* in elements */
    int axis;                           /* of the image */
    int64_t axis_step;                  /* 0 for a loop that moves along no axis */
} BenchLoop;

typedef struct BenchLoops {
    int count;
    BenchLoop at[4]; /* outermost first */
} BenchLoops;

typedef struct BenchContraction {
    BenchLoops shared;                       /* loops that index all three operands */
    BenchLoops without[BENCH_OPERAND_COUNT]; /* loops that index the other two */
    int64_t pads[3], extents[3];             /* of the image's axes; what falls outside them is skipped */
    int64_t image_origin;                    /* the offset of the first window's first tap */
    const float *values[BENCH_OPERAND_COUNT];
    BenchOperand result; /* the operand to compute from the other two */
} BenchContraction;

/* Adds to `sums` the products, or else their magnitudes. Exact for integers of up to 8 bits. */
bool bench_contract(const BenchContraction *contraction, bool magnitudes, double *sums, BenchError *error);

#endif
