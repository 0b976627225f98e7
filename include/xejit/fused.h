/* Fused kernels: pointwise steps, reductions, prefix sums, gathers and scatters, as one operation.
 *
 * You say what to compute at each point of a space, some of whose dimensions are reduced. xejit picks the
 * tiles, the messages and the number of launches. A description holds no sizes, so it serves every shape.
 * The first misuse is remembered, later calls do nothing, and xejit_fused_create reports it. */
#ifndef XEJIT_FUSED_H
#define XEJIT_FUSED_H

#include "xejit/xejit.h"

#ifdef __cplusplus
extern "C" {
#endif

#define XEJIT_MAX_FUSED_TENSORS 32
#define XEJIT_MAX_FUSED_SCALARS 16
#define XEJIT_MAX_FUSED_STEPS 1024

typedef struct xejit_fused xejit_fused;

/* A value at every point of the space: a bool, f32, s32, u32, s64 or u64. A zeroed one is no value. */
typedef struct xejit_expr {
    uint32_t id;
} xejit_expr;

/* The space has 1 to 6 dimensions. Bit d of `reduced` is set where reductions and prefix sums run along
 * dimension d. */
XEJIT_API xejit_status xejit_fused_begin(int rank, unsigned reduced, xejit_fused **fused);
XEJIT_API void xejit_fused_destroy(xejit_fused *fused);

/* Declares the next tensor, and returns its position: it is argument XEJIT_ARG_TENSOR + position. */
XEJIT_API int xejit_fused_tensor(xejit_fused *fused, xejit_type type, int rank);

/* ---- Values ---- */

/* The point's coordinate along a dimension, and that dimension's size, as s32. */
XEJIT_API xejit_expr xejit_fused_index(xejit_fused *fused, int dim);
XEJIT_API xejit_expr xejit_fused_size(xejit_fused *fused, int dim);
/* The next scalar. Its value is a launch argument, so changing it needs no new kernel. */
XEJIT_API xejit_expr xejit_fused_scalar(xejit_fused *fused, xejit_type type);
/* Constants. An integer's type is one of a value's, other than f32. */
XEJIT_API xejit_expr xejit_fused_int(xejit_fused *fused, xejit_type type, int64_t value);
XEJIT_API xejit_expr xejit_fused_float(xejit_fused *fused, float value);

XEJIT_API xejit_expr xejit_fused_unary(xejit_fused *fused, xejit_function function, xejit_expr a);
XEJIT_API xejit_expr xejit_fused_binary(xejit_fused *fused, xejit_function function, xejit_expr a,
                                        xejit_expr b);
XEJIT_API xejit_expr xejit_fused_ternary(xejit_fused *fused, xejit_function function, xejit_expr a,
                                         xejit_expr b, xejit_expr c);
/* Floats become integers by truncation, saturated to 32 or 64 bits, and NaN becomes 0. Integers narrow by
 * wrapping. A cast to f16 or bf16 gives the rounded value as f32, and one to 8 or 16 bits gives an s32. */
XEJIT_API xejit_expr xejit_fused_cast(xejit_fused *fused, xejit_expr value, xejit_type type);
/* Between f32, s32 and u32, or between s64 and u64. */
XEJIT_API xejit_expr xejit_fused_bitcast(xejit_fused *fused, xejit_expr value, xejit_type type);

/* Over the reduced dimensions. The result may be used again at every point. */
XEJIT_API xejit_expr xejit_fused_reduce(xejit_fused *fused, xejit_reduction reduction, xejit_expr value);
/* Of the points up to and including this one, in the row-major order of the reduced dimensions. */
XEJIT_API xejit_expr xejit_fused_prefix_sum(xejit_fused *fused, xejit_expr value);

/* ---- Memory ----
 * `at` has an integer for each of the tensor's dimensions. If it is NULL, the tensor has the space's rank and
 * is taken at the point itself, and its sizes of 1 broadcast. `mask` is a bool, or no value. Where it is
 * false or a coordinate is out of range, a load gives 0 and a store does nothing. */

/* f16 and bf16 load as f32, and integers of 8 and 16 bits as s32. Loads never see this kernel's stores. */
XEJIT_API xejit_expr xejit_fused_load(xejit_fused *fused, int tensor, const xejit_expr *at, xejit_expr mask);
/* Casts to the tensor's type. Stores take effect in the order of these calls, and each in the row-major order
 * of the points. Where `at` is NULL, the value and the mask may not vary along a dimension that the tensor
 * broadcasts. Where only reduced dimensions are empty, stores that vary along none of them still happen. */
XEJIT_API void xejit_fused_store(xejit_fused *fused, int tensor, const xejit_expr *at, xejit_expr mask,
                                 xejit_expr value);
/* Adds to what the tensor holds, in that order, once for every point of the space. `at` may not be NULL. */
XEJIT_API void xejit_fused_store_add(xejit_fused *fused, int tensor, const xejit_expr *at, xejit_expr mask,
                                     xejit_expr value);
/* The operation then takes XEJIT_ARG_FAULT, one s32. It writes 1 there if a load or a store is out of range
 * where its mask is true, and otherwise leaves it as it was. */
XEJIT_API void xejit_fused_report_faults(xejit_fused *fused);

/* ---- Operations ---- */

/* `real` is for an f32, and `integer` for the rest. */
typedef union xejit_scalar {
    int64_t integer;
    float real;
} xejit_scalar;

/* There is a size for each dimension of the space, and a tensor and a scalar for each that was declared.
 * Tensors have strides, and no blocks. The operation copies what it needs. */
XEJIT_API xejit_status xejit_fused_create(xejit_engine *engine, const xejit_fused *fused,
                                          const int64_t *sizes, const xejit_tensor *tensors,
                                          const xejit_scalar *scalars, xejit_op **op);

/* ---- Text: see docs/fused.md ---- */

XEJIT_API xejit_status xejit_fused_parse(const char *text, xejit_fused **fused);
/* The text lives as long as the description. */
XEJIT_API xejit_status xejit_fused_print(xejit_fused *fused, const char **text);

#ifdef __cplusplus
}
#endif
#endif
