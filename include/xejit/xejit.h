/* xejit: shapeless JIT kernels for Intel Xe GPUs, on the caller's OpenCL context and queue.
 * A program that follows the docs keeps working unless CHANGELOG.md gives an upgrade step, and stored
 * registry and tuning files always open: see docs/compatibility.md. */
#ifndef XEJIT_XEJIT_H
#define XEJIT_XEJIT_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>
#include <stddef.h>
#include <stdint.h>

#include "xejit/types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define XEJIT_API __attribute__((visibility("default")))

/* ---- Status ---- */

/* Why this thread's latest failed call failed. Valid until its next failure. */
XEJIT_API const char *xejit_last_error(void);
XEJIT_API const char *xejit_status_name(xejit_status status);
XEJIT_API const char *xejit_version(void);

/* ---- Tensors ---- */

#define XEJIT_MAX_BLOCKS 4

/* A zeroed tensor is an absent one. Without blocks, element (i0, i1, ...) lies at sum(i * stride).
 * Blocks are dense, innermost, and listed outermost first; a blocked dimension's stride is that of one whole
 * block. A blocked dimension is padded to whole blocks, and the padding holds zeros. */
typedef struct xejit_tensor {
    xejit_type type;
    int32_t rank;
    int64_t sizes[XEJIT_MAX_RANK];
    int64_t strides[XEJIT_MAX_RANK]; /* in elements */
    int32_t any_layout;              /* nonzero: the operation chooses; ask xejit_op_tensor */
    int32_t block_count;
    int32_t block_dims[XEJIT_MAX_BLOCKS];
    int32_t block_sizes[XEJIT_MAX_BLOCKS];
    uint64_t reserved[3]; /* zeros, or as xejit wrote them */
} xejit_tensor;

/* `tag` is "any" or names the dimensions outermost first, as oneDNN does: "abcd", "axb", "aBx16b". */
XEJIT_API xejit_status xejit_tensor_init(xejit_tensor *tensor, xejit_type type, int rank,
                                         const int64_t *sizes, const char *tag);
XEJIT_API xejit_status xejit_tensor_init_strided(xejit_tensor *tensor, xejit_type type, int rank,
                                                 const int64_t *sizes, const int64_t *strides);
/* From the first element to the end of the last, padding included. */
XEJIT_API size_t xejit_tensor_bytes(const xejit_tensor *tensor);

/* ---- Attributes: dst = convert(post_ops(src_scale * wei_scale * sum + bias) / dst_scale + dst_zero_point)
 */

typedef enum xejit_arg {
    XEJIT_ARG_SRC = 0,
    XEJIT_ARG_WEIGHTS = 1,
    XEJIT_ARG_BIAS = 2,
    XEJIT_ARG_DST = 3,
    XEJIT_ARG_DIFF_SRC = 4,
    XEJIT_ARG_DIFF_WEIGHTS = 5,
    XEJIT_ARG_DIFF_BIAS = 6,
    XEJIT_ARG_DIFF_DST = 7,
    XEJIT_ARG_SCALE = 8, /* this and the next five are GroupNorm's, all f32 */
    XEJIT_ARG_SHIFT = 9,
    XEJIT_ARG_MEAN = 10,
    XEJIT_ARG_VARIANCE = 11,
    XEJIT_ARG_DIFF_SCALE = 12,
    XEJIT_ARG_DIFF_SHIFT = 13,
    XEJIT_ARG_SRC_SCALES = 14,
    XEJIT_ARG_WEIGHTS_SCALES = 15,
    XEJIT_ARG_DST_SCALES = 16,
    XEJIT_ARG_SRC_ZERO_POINTS = 17,
    XEJIT_ARG_WEIGHTS_ZERO_POINTS = 18,
    XEJIT_ARG_DST_ZERO_POINTS = 19,
    XEJIT_ARG_SCRATCH = 20,
    XEJIT_ARG_FAULT = 21,   /* a fused kernel's flag for an index out of range */
    XEJIT_ARG_POST_OP = 32, /* plus the post-op's position: its second operand */
    XEJIT_ARG_TENSOR = 32   /* plus the position of a fused kernel's tensor */
} xejit_arg;

#define XEJIT_MAX_POST_OPS 32

/* An operation copies what it needs, so attributes may be destroyed or reused once it exists. */
typedef struct xejit_attr xejit_attr;

XEJIT_API xejit_status xejit_attr_create(xejit_attr **attr);
XEJIT_API void xejit_attr_destroy(xejit_attr *attr);
/* `of` is SRC, WEIGHTS or DST. Bit d of `mask` is set where the values vary along that tensor's dimension d;
 * they are dense, in the order of those dimensions. */
XEJIT_API xejit_status xejit_attr_set_scales(xejit_attr *attr, xejit_arg of, int mask, xejit_type type);
XEJIT_API xejit_status xejit_attr_set_zero_points(xejit_attr *attr, xejit_arg of, int mask, xejit_type type);
/* x = scale * function(x) */
XEJIT_API xejit_status xejit_attr_add_eltwise(xejit_attr *attr, xejit_eltwise function, float alpha,
                                              float beta, float scale);
/* x = function(x, operand). The operand has the output's rank; its sizes of 1 broadcast. */
XEJIT_API xejit_status xejit_attr_add_binary(xejit_attr *attr, xejit_binary function,
                                             const xejit_tensor *operand);
/* x += scale * (old output - zero_point). The old output is read as `type`; NONE means its own. */
XEJIT_API xejit_status xejit_attr_add_sum(xejit_attr *attr, float scale, int32_t zero_point, xejit_type type);
/* Lets f32 operands be rounded to TF32, BF16 or F16 for multiplying. The default, F32, is strict. */
XEJIT_API xejit_status xejit_attr_set_fpmath(xejit_attr *attr, xejit_type type);
/* Results are always the same from run to run. Nonzero also makes them independent of the batch size. */
XEJIT_API xejit_status xejit_attr_set_batch_invariant(xejit_attr *attr, int enabled);
/* Forces a kernel descriptor, as XEJIT_DESC does. */
XEJIT_API xejit_status xejit_attr_set_descriptor(xejit_attr *attr, const char *descriptor);

/* ---- Engines: a device and its kernel cache ---- */

typedef struct xejit_engine xejit_engine;

XEJIT_API xejit_status xejit_engine_create(cl_context context, cl_device_id device, xejit_engine **engine);
/* With no device, for a GPU named as in descriptors ("xehpc") that has `cores` Xe cores. Its operations
 * cannot run, only be exported. */
XEJIT_API xejit_status xejit_engine_create_offline(const char *hw, int cores, xejit_engine **engine);
/* Operations keep their engine alive. */
XEJIT_API void xejit_engine_destroy(xejit_engine *engine);
/* "xehpc", say. */
XEJIT_API const char *xejit_engine_hw(const xejit_engine *engine);
/* SUCCESS if xejit has code for this device. */
XEJIT_API xejit_status xejit_device_check(cl_device_id device);

typedef struct xejit_cache_stats {
    uint64_t kernels, bytes, hits, misses, evictions;
    uint64_t reserved[3];
} xejit_cache_stats;

XEJIT_API xejit_status xejit_engine_cache_stats(xejit_engine *engine, xejit_cache_stats *stats);
/* Kernels that no operation uses are dropped, oldest first, to stay under the limit. */
XEJIT_API xejit_status xejit_engine_set_cache_limit(xejit_engine *engine, size_t bytes);
/* Above 0, any cached kernel that is predicted to take at most 1 + margin times as long is used in place of a
 * new one. That makes fewer kernels, but how a result is rounded then depends on the operations created
 * before it. */
XEJIT_API xejit_status xejit_engine_set_reuse_margin(xejit_engine *engine, double margin);

/* ---- Operations ---- */

typedef enum xejit_direction {
    XEJIT_FORWARD = 0,
    XEJIT_BACKWARD_DATA = 1,
    XEJIT_BACKWARD_WEIGHTS = 2 /* for GroupNorm: data, scale and shift */
} xejit_direction;

/* In a backward direction, a tensor describes the gradient where that is what the direction reads or writes.
 */
typedef struct xejit_conv {
    xejit_direction direction;
    int32_t transposed;   /* nonzero: deconvolution */
    xejit_tensor src;     /* batch, channels, one to three spatial dimensions */
    xejit_tensor weights; /* [groups,] dst channels, src channels, spatial; channels are those of one group */
    xejit_tensor bias;    /* dst channels, or absent */
    xejit_tensor dst;
    /* For each spatial dimension, outermost first. A dilation of 1 is dense. Padding may be negative. */
    int64_t strides[3], dilations[3], pad_begin[3], pad_end[3];
} xejit_conv;

/* [batch...] M x K times [batch...] K x N. All have one rank; batch sizes of 1 broadcast, as do the bias's.
 */
typedef struct xejit_matmul {
    xejit_tensor src, weights, bias, dst;
} xejit_matmul;

typedef enum xejit_group_norm_flags {
    XEJIT_NORM_SCALE = 1,
    XEJIT_NORM_SHIFT = 2,
    XEJIT_NORM_GIVEN_STATISTICS = 4, /* mean and variance, batch x groups, are inputs and constants */
    XEJIT_NORM_SAVE_STATISTICS = 8
} xejit_group_norm_flags;

typedef struct xejit_group_norm {
    xejit_direction direction;
    xejit_tensor src,
        dst; /* batch, channels, up to three spatial dimensions; backward, dst is its gradient */
    xejit_tensor diff_src; /* backward only */
    int64_t groups;
    float epsilon;
    uint32_t flags;
} xejit_group_norm;

typedef struct xejit_op xejit_op;

/* `attr` may be NULL. */
XEJIT_API xejit_status xejit_conv_create(xejit_engine *engine, const xejit_conv *conv, const xejit_attr *attr,
                                         xejit_op **op);
XEJIT_API xejit_status xejit_matmul_create(xejit_engine *engine, const xejit_matmul *matmul,
                                           const xejit_attr *attr, xejit_op **op);
XEJIT_API xejit_status xejit_group_norm_create(xejit_engine *engine, const xejit_group_norm *norm,
                                               const xejit_attr *attr, xejit_op **op);
/* Copies SRC to DST, which differ only in layout and type: this packs weights. */
XEJIT_API xejit_status xejit_reorder_create(xejit_engine *engine, const xejit_tensor *src,
                                            const xejit_tensor *dst, xejit_op **op);
XEJIT_API void xejit_op_destroy(xejit_op *op);

/* The tensor that the operation expects for `arg`, with "any" resolved; an absent one if it takes none. */
XEJIT_API xejit_status xejit_op_tensor(const xejit_op *op, xejit_arg arg, xejit_tensor *tensor);
/* The size of XEJIT_ARG_SCRATCH. Where the caller passes none, the engine's operations share its scratch. */
XEJIT_API size_t xejit_op_scratch_bytes(const xejit_op *op);
/* The implementation's name, such as "xejit:ir_v2:dpas". */
XEJIT_API const char *xejit_op_name(const xejit_op *op);
/* The descriptors of the kernels that a run launches, one a line. */
XEJIT_API const char *xejit_op_describe(const xejit_op *op);

/* One argument: a buffer, or else a USM pointer. It needs only its element's alignment. */
typedef struct xejit_memory {
    xejit_arg arg;
    cl_mem buffer;
    void *usm;
    size_t offset; /* in bytes */
} xejit_memory;

/* Enqueues the operation and returns. `done` may be NULL. It refuses memory for an argument that the
 * operation does not take, and an output or scratch that shares a byte with another argument. But DST or
 * DIFF_SRC may be the very same tensor as the bias, a post-op's operand, or the SRC or DIFF_DST of a
 * GroupNorm or a reorder. */
XEJIT_API xejit_status xejit_op_run(xejit_op *op, cl_command_queue queue, const xejit_memory *memories,
                                    size_t memory_count, const cl_event *wait_list, size_t wait_count,
                                    cl_event *done);
/* Runs, waits, and sums the device time of the launches. The queue must have profiling on. */
XEJIT_API xejit_status xejit_op_time(xejit_op *op, cl_command_queue queue, const xejit_memory *memories,
                                     size_t memory_count, double *milliseconds);

/* ---- Export: launching an operation's kernels through Level Zero, SYCL or any other runtime ---- */

/* A kernel's arguments are its pointers, in order, and then one struct by value. Each pointer is the start of
 * that argument's memory, aligned to 64 bytes. All that this refers to lives as long as the operation. */
typedef struct xejit_launch {
    const void *zebin;
    size_t zebin_bytes;
    const char *kernel_name; /* equal names mean equal binaries */
    uint32_t group_size[3], group_count[3];
    const xejit_arg *pointers;
    size_t pointer_count;
    const void *struct_argument;
    size_t struct_bytes;
    uint64_t reserved[4];
} xejit_launch;

/* Each launch must finish before the next starts. */
XEJIT_API size_t xejit_op_launch_count(const xejit_op *op);
XEJIT_API xejit_status xejit_op_export(const xejit_op *op, size_t index, xejit_launch *launch);

/* ---- Tuning ---- */

/* Times the best few plans for the operation's problem, on buffers of its own and a queue with profiling on.
 * Operations created later for that problem use the winner; `op` itself stays as it is. It does nothing for
 * an operation that is batch-invariant, has a forced descriptor, or has no plans to choose among. */
XEJIT_API xejit_status xejit_op_tune(const xejit_op *op, cl_command_queue queue);
/* Adds the engine's winners to a file, which other threads, processes and GPUs may share. Their winners and
 * the file's comments stay; a line is replaced only by a winner that this engine has not yet saved there.
 * Engines load the file that XEJIT_TUNING names, if it exists. */
XEJIT_API xejit_status xejit_engine_save_tuning(xejit_engine *engine, const char *path);

#ifdef __cplusplus
}
#endif
#endif
