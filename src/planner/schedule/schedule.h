/* From an operation to the launches that perform it. Nothing here touches a device or generates code. */
#ifndef XEJIT_PLANNER_SCHEDULE_SCHEDULE_H
#define XEJIT_PLANNER_SCHEDULE_SCHEDULE_H

#include "planner/attributes.h"
#include "planner/compile.h"
#include "planner/registry.h"
#include "xejit/fused.h"

enum { MAX_STEPS = 96, FULL_ALIGNMENT = 64 };
enum { MAX_MERGED_SIZE = 1 << 24 }; /* what a 2D surface can span */

/* What decides the order of a contraction's sums, and so its bits. */
typedef struct Choice {
    Descriptor desc;
    int64_t splits; /* 0 where nothing has been chosen */
} Choice;

typedef struct Survey Survey;
typedef struct Tuning Tuning;

/* Lets selection prefer a kernel that exists. */
typedef struct KernelStock {
    void *owner;
    bool (*has)(void *owner, const KernelKey *key);
    double margin; /* see xejit_engine_set_reuse_margin */
} KernelStock;

typedef struct Schedule {
    Job *job;
    const Target *target;
    int cores;
    const Registry *registry;
    const Tuning *tuning;   /* or NULL */
    Survey *survey;         /* or NULL */
    KernelStock stock;      /* or zeroed */
    const xejit_conv *conv; /* as it was asked for; NULL for other operations */
    const xejit_attr *attr;
    const Descriptor *forced;   /* or NULL; it must serve the tensors as they are */
    const Descriptor *rejected; /* plans whose kernels turned out not to fit */
    int rejected_count;
    bool defers_epilogue; /* to a map, since a forced plan has no registers for it */
    /* Each argument's address modulo FULL_ALIGNMENT. A run that finds some misaligned schedules again, and
     * keeps `choice` so that the answer stays the same. */
    uint8_t misalignments[ARG_COUNT];
    Choice choice;

    const char *name;
    Step *steps[MAX_STEPS];
    int step_count;
    int64_t scratch_bytes;
    const xejit_tensor
        *tensors[ARG_COUNT]; /* with "any" resolved; NULL for arguments that it does not take */
    uint64_t outputs;        /* a bit for each of those that it writes */
} Schedule;

/* One allocation, with the graph's nodes at its end. */
typedef struct FusedRequest {
    Graph graph;
    int64_t sizes[XEJIT_MAX_RANK], scalars[XEJIT_MAX_FUSED_SCALARS];
    xejit_tensor tensors[XEJIT_MAX_FUSED_TENSORS];
    Node nodes[];
} FusedRequest;

static inline size_t fused_request_bytes(const Graph *graph)
{
    return sizeof(FusedRequest) + sizeof(Node) * (size_t)graph->count;
}

void schedule_conv(Schedule *schedule, const xejit_conv *conv);
void schedule_matmul(Schedule *schedule, const xejit_matmul *matmul);
void schedule_group_norm(Schedule *schedule, const xejit_group_norm *request);
void schedule_fused(Schedule *schedule, const FusedRequest *request);
void schedule_reorder(Schedule *schedule, const xejit_tensor *src, const xejit_tensor *dst);

/* ---- What those are built from ---- */

/* A tensor, and where it is. */
typedef struct Placed {
    xejit_tensor tensor;
    xejit_arg arg;
    int64_t offset;
} Placed;

/* The axis of each of a tensor's dimensions. With `groups` above 1, AXIS_CHANNEL's splits into groups too. */
typedef struct AxisMap {
    int axes[XEJIT_MAX_RANK];
    int64_t groups;
} AxisMap;

/* Dimensions take the last axes, in order. */
AxisMap trailing_axes(int rank);
/* Batch, channels, and spatial dimensions that end at AXIS_WIDTH. */
AxisMap activation_axes(int rank, int64_t groups);

const char *arg_name(xejit_arg arg);
/* Checks a tensor and records it as that argument's. One of any layout gets `tag`. */
Placed declare_input(Schedule *schedule, xejit_arg arg, const xejit_tensor *tensor, const char *tag);
Placed declare_output(Schedule *schedule, xejit_arg arg, const xejit_tensor *tensor, const char *tag);
/* Blocks survive only where `groups` is 1 or less, and only maps read them. */
Memory memory_of(const Schedule *schedule, const Placed *placed, const AxisMap *map);
/* Returns the offset. */
int64_t reserve_scratch(Schedule *schedule, int64_t bytes);
/* Dense scratch for `like`'s elements, with `inner` innermost and padded to a multiple of `padding`. */
Memory new_scratch(Schedule *schedule, const Memory *like, xejit_type type, int inner, int64_t padding);

/* The tensor itself, or where it is blocked a plain copy with dimension `inner` innermost. */
Memory plain_input(Schedule *schedule, const Placed *input, const AxisMap *map, int inner);
/* Where to write an output: the tensor itself, or plain scratch that finish_output then copies to it. */
Placed start_output(Schedule *schedule, const Placed *output, int inner);
void finish_output(Schedule *schedule, const Placed *written, const Placed *output);

/* Zeroed, and with every size 1 but the dilations and paddings. */
Problem *new_problem(Job *job);
/* A new last step, with a copy of the problem and a zeroed key. The caller fills in the descriptor and plans.
 */
Step *add_step(Schedule *schedule, const Problem *problem);

/* Axis i becomes what axis from[i] was: in one tensor, or in every slot. */
void permute_axes(Memory *memory, const int from[AXES]);
void permute_problem(Problem *problem, const int from[AXES]);
/* Makes one axis, `inner`, of two, where every tensor has them one after the other; and says whether it did.
 * `skipped_slots` has a bit for each of A, B and C that is left as it is. */
bool merge_axes(Problem *problem, unsigned skipped_slots, int outer, int inner, int64_t outer_size,
                int64_t inner_size);

/* C = epilogue(A), for A and C on the same axes; or the sum of `parts` such As, `part_stride` elements apart.
 * C may reach past A, and is zero there. The problem's sizes are ignored. */
void add_map(Schedule *schedule, const Problem *problem);
void add_sum_of_parts(Schedule *schedule, const Problem *problem, int64_t parts, int64_t part_stride);
void add_copy(Schedule *schedule, const Memory *from, const Memory *to);

/* A contraction before selection. Its A and B are plain, of any types, with these zero points (or of type
 * NONE). */
typedef struct Product {
    Operation op;
    xejit_direction prop;
    Problem *problem;
    Memory zero_points[2];
    xejit_type multiplied_as; /* a floating-point type for 8-bit inputs, or NONE */
    bool is_auxiliary;        /* it feeds another's epilogue, and its s32 sums may wrap */
} Product;

/* Adds its launches, as a depthwise convolution, a matmul or a convolution. It may change the product. */
void add_product(Schedule *schedule, Product *product);
/* Merges batches into rows, and transposes a matmul whose output is column-major. */
void simplify_matmul(const Schedule *schedule, Product *product);

/* How the tensors that attributes refer to lie on the axes of a problem's slots. */
typedef struct Quantized {
    const xejit_tensor *tensor; /* NULL where the operation takes no such attribute */
    AxisMap own;                /* on its own slot's axes */
    AxisMap output;             /* on the output's; -1 for a dimension that is reduced */
} Quantized;

/* Appends the epilogue that the attributes ask for; `bias` may be NULL. SLOT_C must be set. */
void add_attribute_items(Schedule *schedule, Problem *problem, const Quantized tensors[QUANTIZED_TENSORS],
                         const Memory *bias);
/* SLOT_A and SLOT_B must be set. */
void add_input_zero_points(Schedule *schedule, Product *product, const Quantized tensors[QUANTIZED_TENSORS]);
void add_eltwise_item(Problem *problem, xejit_eltwise function, float alpha, float beta, float scale);
void add_binary_item(Problem *problem, xejit_binary function, const Memory *operand);
/* Fails with XEJIT_UNIMPLEMENTED where the attributes hold scales, zero points or post-ops. */
void refuse_fusions(const Schedule *schedule, const char *operation);

#endif
