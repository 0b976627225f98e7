/* One case to run: a problem string with one value of each option. A plain value, with no pointers. */
#ifndef BENCH_PROBLEM_H
#define BENCH_PROBLEM_H

#include "text.h"
#include "types.h"

enum { BENCH_ARG_COUNT = XEJIT_ARG_POST_OP + XEJIT_MAX_POST_OPS, BENCH_MAX_TAG = 48 };

typedef enum BenchDriver {
    BENCH_CONV,
    BENCH_DECONV,
    BENCH_MATMUL,
    BENCH_GNORM,
    BENCH_DRIVER_COUNT
} BenchDriver;
extern const char *const bench_driver_names[BENCH_DRIVER_COUNT];

typedef enum BenchDir {
    BENCH_FWD_I,
    BENCH_FWD_D,
    BENCH_FWD_B,
    BENCH_BWD_D,
    BENCH_BWD_W,
    BENCH_BWD_WB,
    BENCH_BWD_DW,
    BENCH_DIR_COUNT
} BenchDir;
extern const char *const bench_dir_names[BENCH_DIR_COUNT];

typedef struct BenchShape {
    int rank;
    int64_t sizes[XEJIT_MAX_RANK];
} BenchShape;

/* Strides, where `stride_count` is not 0; else a tag. */
typedef struct BenchLayout {
    char tag[BENCH_MAX_TAG];
    int stride_count;
    int64_t strides[XEJIT_MAX_RANK];
} BenchLayout;

/* One spatial dimension. A dilation of 1 is dense, as in the API. GroupNorm uses only `in`. */
typedef struct BenchAxis {
    int64_t in, out, taps, stride, dilation, pad_begin, pad_end;
} BenchAxis;

/* What a problem string says. */
typedef struct BenchSizes {
    int64_t groups, mb, ic, oc; /* channels are totals over the groups */
    bool has_groups;
    int axis_count;
    BenchAxis axes[3]; /* outermost first */
    float epsilon;
    BenchShape src, weights, dst; /* matmul's */
    char name[1024];              /* a longer one is cut */
} BenchSizes;

/* Masks whose bits depend on the tensor. */
enum { BENCH_PER_OC = -1, BENCH_PER_OCIC = -2, BENCH_PER_DIM_1 = -3, BENCH_PER_TENSOR = -4 };

/* Scales or zero points of one tensor; absent where the type is NONE. */
typedef struct BenchQuantization {
    xejit_type type;
    int mask;
    double value; /* for a mask of 0 */
} BenchQuantization;

typedef enum BenchPostOpKind { BENCH_SUM, BENCH_ELTWISE, BENCH_BINARY } BenchPostOpKind;

typedef struct BenchPostOp {
    BenchPostOpKind kind;
    xejit_eltwise eltwise;
    xejit_binary binary;
    float alpha, beta, scale;
    int32_t zero_point;
    xejit_type type; /* of the operand, or of the old output */
    int mask;
    BenchLayout layout;
} BenchPostOp;

typedef struct BenchOffset {
    int64_t count;
    bool in_bytes;
} BenchOffset;

/* An argument of the operation; absent where the type is NONE. Its tag is "any" or plain letters. */
typedef struct BenchTensor {
    xejit_type type;
    BenchShape shape;
    BenchLayout layout;
    int mask; /* of scales and zero points, whose shape is their tensor's with sizes of 1 outside the mask */
    bool is_output;
} BenchTensor;

/* Arrays of four are indexed by XEJIT_ARG_SRC, WEIGHTS, BIAS and DST. */
typedef struct BenchProblem {
    BenchDriver driver;
    BenchDir dir;
    BenchSizes sizes;
    xejit_type types[4];
    BenchLayout layouts[4];
    int bias_mask;
    uint32_t norm_flags;
    bool in_place;
    int64_t mb_option;

    BenchQuantization scales[4], zero_points[4];
    int post_op_count;
    BenchPostOp post_ops[XEJIT_MAX_POST_OPS];
    xejit_type fpmath;
    bool user_scratch, batch_invariant;
    bool has_infinities[4];
    BenchOffset offsets[BENCH_ARG_COUNT];

    char missing[96];                 /* a feature that it needs and xejit lacks, or empty */
    char options[2 * BENCH_MAX_ITEM]; /* those that are not defaults, each followed by a space */
    char text[BENCH_MAX_ITEM];        /* the problem string, in canonical form */

    /* Set by bench_derive_tensors. */
    xejit_direction direction;
    xejit_arg roles[4]; /* the argument, a gradient or not, that stands for each of the four */
    BenchTensor tensors[BENCH_ARG_COUNT];
} BenchProblem;

/* Fails as bad input where options and sizes disagree. Does nothing more once a feature is missing. */
bool bench_derive_tensors(BenchProblem *problem, BenchError *error);
/* Keeps the first feature named. */
void bench_lacks(BenchProblem *problem, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "src", "diff_wei", "post_op3", and so on; NULL for a number that is no argument. */
const char *bench_arg_name(int arg);
int64_t bench_element_count(const BenchShape *shape);
/* Fails if the sizes' product, with zeros taken as ones, passes 2^48. */
bool bench_check_size(const BenchShape *shape, const char *name, BenchError *error);
/* The output that post-ops apply to, or the main gradient. */
xejit_arg bench_main_output(const BenchProblem *problem);
/* The type in which a sum post-op reads the old output; NONE without a sum. */
xejit_type bench_sum_type(const BenchProblem *problem);
/* How many products, at most, make one element of the main output. */
int64_t bench_reduction_length(const BenchProblem *problem);
/* Multiplications and additions, without those on padding. */
double bench_operation_count(const BenchProblem *problem);

#endif
