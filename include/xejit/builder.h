/* Building kernels of your own, straight to a zebin. Registers and dependencies are automatic.
 *
 * A kernel is one hardware thread's program, on values that are vectors; a value of one element broadcasts.
 * The first misuse is remembered, later calls do nothing, and xejit_builder_finish reports it. */
#ifndef XEJIT_BUILDER_H
#define XEJIT_BUILDER_H

#include "xejit/xejit.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xejit_builder xejit_builder;

/* Usable until the end of the loop or branch in which it was made. A zeroed one is no value. */
typedef struct xejit_value {
    uint32_t id;
} xejit_value;

/* What a kernel that is meant for several GPUs must ask. */
typedef struct xejit_hw_features {
    int32_t mma_columns;    /* the sums in a row of xejit_build_mma: 16, or 8 on XeHPG */
    int32_t register_bytes; /* 64, or 32 on XeHPG */
    int32_t slm_bytes;      /* the most for a work-group */
    int32_t has_2d, has_tf32, has_pair_mma;
    int32_t reserved[10]; /* zeros */
} xejit_hw_features;

XEJIT_API xejit_status xejit_hw_query(const char *hw, xejit_hw_features *features);

/* The kernel's arguments are its pointers and then, if it has scalars, one struct of them, in 32-bit
 * positions. Its work-group size is (xejit_builder_group_size, 1, 1). */
typedef struct xejit_kernel_shape {
    const char *hw;            /* as in descriptors: "xehpc" */
    const char *name;          /* a C identifier */
    int32_t registers;         /* 128 or 256 */
    int32_t threads;           /* in a work-group */
    int32_t pointers, scalars; /* up to 16 and 32 */
    int32_t slm_bytes;
} xejit_kernel_shape;

XEJIT_API xejit_status xejit_builder_create(const xejit_kernel_shape *shape, xejit_builder **builder);
XEJIT_API void xejit_builder_destroy(xejit_builder *builder);
XEJIT_API size_t xejit_builder_group_size(const xejit_builder *builder);
/* The zebin, and its assembly unless `assembly` is NULL, live as long as the builder. */
XEJIT_API xejit_status xejit_builder_finish(xejit_builder *builder, const void **zebin, size_t *bytes,
                                            const char **assembly);

/* ---- Values ----
 * Arithmetic takes f32, s32, u32, s64 and u64. bf16, f16, s8 and u8 are for memory and mma. Addresses come
 * from pointers. A condition is an s32, and holds where it is not 0. */

typedef enum xejit_index {
    XEJIT_GROUP_X = 0,
    XEJIT_GROUP_Y = 1,
    XEJIT_GROUP_Z = 2,
    XEJIT_THREAD = 3
} xejit_index;

XEJIT_API xejit_value xejit_build_pointer(xejit_builder *builder, int position);
/* One of 64 bits takes an even position and the next. */
XEJIT_API xejit_value xejit_build_scalar(xejit_builder *builder, int position, xejit_type type);
XEJIT_API xejit_value xejit_build_index(xejit_builder *builder, xejit_index index);
/* 0, 1, 2... in s32 */
XEJIT_API xejit_value xejit_build_lanes(xejit_builder *builder, int count);
XEJIT_API xejit_value xejit_build_int(xejit_builder *builder, int32_t value);
XEJIT_API xejit_value xejit_build_int64(xejit_builder *builder, int64_t value);
XEJIT_API xejit_value xejit_build_float(xejit_builder *builder, float value);
/* Starts as zeros. Only variables, and slices of them, can be assigned or accumulated into. */
XEJIT_API xejit_value xejit_build_variable(xejit_builder *builder, xejit_type type, int count);
XEJIT_API void xejit_build_assign(xejit_builder *builder, xejit_value variable, xejit_value value);
/* A view, not a copy. */
XEJIT_API xejit_value xejit_build_slice(xejit_builder *builder, xejit_value value, int first, int count);
/* Rounds to nearest even, and saturates. TF32 is f32 as dpas reads it. */
XEJIT_API xejit_value xejit_build_convert(xejit_builder *builder, xejit_value value, xejit_type type);
/* The same bytes as another type, low bytes first: 16 bf16 make 8 s32. */
XEJIT_API xejit_value xejit_build_bitcast(xejit_builder *builder, xejit_value value, xejit_type type);

typedef enum xejit_operator {
    XEJIT_PLUS = 0, /* also an address plus s32 or s64 bytes */
    XEJIT_MINUS = 1,
    XEJIT_TIMES = 2,
    XEJIT_LEAST = 3,
    XEJIT_GREATEST = 4,
    XEJIT_BELOW = 5, /* the comparisons give s32 0 or 1 */
    XEJIT_EQUAL = 6,
    XEJIT_OVER = 7, /* integers truncate, and give 0 for a divisor of 0 */
    XEJIT_AND = 8,  /* this and the rest take integers only */
    XEJIT_OR = 9,
    XEJIT_XOR = 10,
    XEJIT_SHIFT_LEFT = 11, /* shifts take their count modulo the width */
    XEJIT_SHIFT_RIGHT = 12
} xejit_operator;

/* On two values of one type. */
XEJIT_API xejit_value xejit_build_compute(xejit_builder *builder, xejit_value left, xejit_operator operation,
                                          xejit_value right);
/* The functions of fused kernels, with a condition in place of each bool. */
XEJIT_API xejit_value xejit_build_unary(xejit_builder *builder, xejit_function function, xejit_value a);
XEJIT_API xejit_value xejit_build_binary(xejit_builder *builder, xejit_function function, xejit_value a,
                                         xejit_value b);
XEJIT_API xejit_value xejit_build_ternary(xejit_builder *builder, xejit_function function, xejit_value a,
                                          xejit_value b, xejit_value c);
/* condition ? yes : no, element by element. */
XEJIT_API xejit_value xejit_build_select(xejit_builder *builder, xejit_value condition, xejit_value yes,
                                         xejit_value no);
XEJIT_API xejit_value xejit_build_eltwise(xejit_builder *builder, xejit_eltwise function, xejit_value value,
                                          float alpha, float beta);

/* Combines a value's elements into one, in a fixed order: by SUM, PRODUCT (of 32 bits), MIN, MAX, or ANY (of
 * conditions). */
XEJIT_API xejit_value xejit_build_reduce(xejit_builder *builder, xejit_reduction reduction,
                                         xejit_value value);
/* Combines each element with the same one in the work-group's other threads, and gives all of them the
 * result. Every thread must reach it, as with a barrier. It takes SLM of its own, after the shape's
 * slm_bytes. */
XEJIT_API xejit_value xejit_build_reduce_threads(xejit_builder *builder, xejit_reduction reduction,
                                                 xejit_value value);

/* sums += a x b, for 1 to 8 rows of mma_columns sums in f32 or s32. Each row of `a` and each column of `b`
 * has 32 bytes, and `b` is in VNNI order. Consecutive calls of 8 rows that share `b` are the fastest. */
XEJIT_API void xejit_build_mma(xejit_builder *builder, xejit_value sums, xejit_value a, xejit_value b);
/* For GPUs with has_pair_mma: 8 rows, of which thread 2i passes the first four as `a` and thread 2i + 1 the
 * rest. Each has its own `b` and sums. The work-group needs an even number of threads, and every loop and
 * branch of the kernel must be the same in both: derive them from the thread's index only after shifting it
 * right. */
XEJIT_API void xejit_build_pair_mma(xejit_builder *builder, xejit_value sums, xejit_value a, xejit_value b);

/* ---- Memory ---- */

typedef enum xejit_space {
    XEJIT_GLOBAL = 0,         /* at an address, cached in L1 and L3 */
    XEJIT_GLOBAL_L3_ONLY = 1, /* the same, passing L1 by */
    XEJIT_SLM = 2             /* at an s32 offset in bytes */
} xejit_space;

/* With one address, `count` neighbouring elements: 4 to 256 bytes, a power of two, aligned to 4.
 * With `count` addresses (up to 32, a power of two), one element from each.
 * Where `mask` is given and is 0, a load gives zero and a store does nothing. */
XEJIT_API xejit_value xejit_build_load(xejit_builder *builder, xejit_space space, xejit_value address,
                                       xejit_type type, int count, xejit_value mask);
/* A load of `fill`'s type, which gives `fill` where the mask is 0. */
XEJIT_API xejit_value xejit_build_load_or(xejit_builder *builder, xejit_space space, xejit_value address,
                                          int count, xejit_value mask, xejit_value fill);
XEJIT_API void xejit_build_store(xejit_builder *builder, xejit_space space, xejit_value address,
                                 xejit_value value, xejit_value mask);

typedef enum xejit_order {
    XEJIT_ROW_MAJOR = 0,
    XEJIT_VNNI = 1,      /* loads of 8 and 16 bits: each dword holds a column's consecutive rows */
    XEJIT_TRANSPOSED = 2 /* loads of 32 bits */
} xejit_order;

/* For GPUs with has_2d. `count` blocks side by side in a matrix, one after another in registers. What lies
 * outside the matrix loads as zero and is not stored. At run time the base must be aligned to 64 bytes, the
 * width be at least 64 bytes, the pitch a multiple of 16 bytes, and the width and x multiples of 4 bytes. */
typedef struct xejit_block_2d {
    xejit_value base, width, height, pitch; /* the last three in elements */
    xejit_type type;
    int32_t rows, columns, count;
    xejit_order order;
    xejit_space space;
} xejit_block_2d;

XEJIT_API xejit_value xejit_build_load_2d(xejit_builder *builder, const xejit_block_2d *block, xejit_value x,
                                          xejit_value y);
XEJIT_API void xejit_build_prefetch_2d(xejit_builder *builder, const xejit_block_2d *block, xejit_value x,
                                       xejit_value y);
XEJIT_API void xejit_build_store_2d(xejit_builder *builder, const xejit_block_2d *block, xejit_value x,
                                    xejit_value y, xejit_value value);

/* Waits until this thread's earlier stores to that space are visible to its work-group. */
XEJIT_API void xejit_build_fence(xejit_builder *builder, xejit_space space);
/* An SLM fence, and then a wait for every thread of the work-group. */
XEJIT_API void xejit_build_barrier(xejit_builder *builder);

/* ---- Control flow, on single s32 values ---- */

/* Returns the index, which runs from `first` by a positive `step` while it is below `end`. */
XEJIT_API xejit_value xejit_build_loop(xejit_builder *builder, xejit_value first, xejit_value end,
                                       int32_t step);
XEJIT_API void xejit_build_if(xejit_builder *builder, xejit_value condition);
XEJIT_API void xejit_build_else(xejit_builder *builder);
/* Ends the innermost loop or branch. */
XEJIT_API void xejit_build_end(xejit_builder *builder);

#ifdef __cplusplus
}
#endif
#endif
