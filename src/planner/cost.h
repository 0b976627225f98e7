/* Predicting a plan's time without building its kernel. docs/registry.md explains the model. */
#ifndef XEJIT_PLANNER_COST_H
#define XEJIT_PLANNER_COST_H

#include "planner/generators/nest.h"

/* In nanoseconds, but for the factors. A thread's fixed part is its prologue and epilogue. */
typedef enum Cost {
    COST_LAUNCH,
    COST_FIXED_ALONE,   /* for a thread that has the core to itself */
    COST_FIXED_BUSY,    /* for which it keeps its EU busy */
    COST_SCATTERED,     /* added to that where 2D messages cannot store the output */
    COST_STEP_ALONE,    /* the same two, for a step of the reduction */
    COST_STEP_BUSY,     /* ... */
    COST_STEP_MESSAGES, /* for which the step keeps its core's L1 busy */
    COST_STEP_MISSING,  /* added to a step alone where L3 holds none of the tensors */
    COST_A_BYTE,        /* that a core fetches from L3 */
    COST_A_AGAIN,       /* for a byte that another tap reads again */
    COST_B_BYTE,
    COST_C_BYTE,
    FACTOR_SKIPPED,    /* a step whose tile lies in the padding, against a whole one */
    FACTOR_LATER_WAVE, /* the fixed part, where other work-groups' loops can hide it */
    FACTOR_TRANSPOSED, /* a step, where B is transposed as it is loaded */
    FACTOR_STRIDED,    /* a step of a strided convolution */
    FACTOR_RAGGED,     /* a step, where A's rows straddle cache lines, or dwords without 2D messages */
    FACTOR_IDLE,       /* a step alone, where the threads that would share the prefetching have no output */
    COSTS
} Cost;

typedef struct CostModel {
    double costs[COSTS];
} CostModel;

/* What all plans share: the maps that repack inputs and sum a split's parts, and the memory behind L3. */
typedef enum DeviceCost {
    COPY_LAUNCH,
    COPY_READ_BYTE,
    COPY_WRITTEN_BYTE,
    SUM_LAUNCH,
    SUM_PART,
    SUM_BYTE,
    CACHE_BYTES,
    MEMORY_BYTE, /* beyond the cache */
    DEVICE_COSTS
} DeviceCost;

typedef struct DeviceModel {
    double costs[DEVICE_COSTS];
} DeviceModel;

/* How a tensor's contiguous rows are aligned. */
typedef struct RowAlignment {
    int64_t bytes;
    int64_t pitch_bits;       /* that are set in any stride between them, in bytes */
    unsigned straddling_axes; /* a bit for each whose stride is not whole cache lines */
} RowAlignment;

/* What a problem is to every plan of its class. */
typedef struct Shape {
    const Problem *problem;
    int64_t sizes[DIM_COUNT]; /* of the loops, where taps are not fused */
    double inside[3];         /* by spatial dimension: the share of steps that are not skipped as padding */
    double phased[3];         /* the same where it is tiled, and only missing taps are skipped */
    double bytes, input_sizes[2], outputs; /* the first two are of whole tensors, in bytes */
    int input_bytes, output_bytes;         /* of an element */
    RowAlignment a_rows, c_rows;
    bool has_b_by_rows, is_strided;
} Shape;

/* What a problem is to one plan, before its reduction is split. Bytes are one work-group's. */
typedef struct Workload {
    int64_t groups, steps, groups_in_row, groups_in_column;
    int resident_groups, k_threads, eus;
    double threads, most_threads; /* of a work-group that have an output: on average, and in the fullest */
    double idle;                  /* the share that has none */
    double worked, most_worked;   /* the share of steps that are not skipped, likewise */
    double fill;                  /* the share of a step's tiles that lies inside the tensors */
    double a_bytes, a_again, b_bytes, outputs_of_group;
    double bytes, input_sizes[2], outputs; /* the shape's */
    int output_bytes;
    bool transposes_b, is_strided, is_ragged, scatters_output;
} Workload;

typedef struct Prediction {
    int64_t splits;
    double time; /* of the kernel, and of the sum of its parts */
} Prediction;

/* From the descriptor alone: where a fit starts, and what serves for a plan that has not been timed. */
CostModel estimate_model(const Descriptor *desc, const Tiling *tiling);
DeviceModel estimate_device(int cores);

/* `desc` and `tiling` are those of any plan of the class that does not fuse taps. */
Shape shape_of_problem(Job *job, const Descriptor *desc, const Tiling *tiling, const Problem *problem);
Workload workload_of(Job *job, const Descriptor *desc, const Tiling *tiling, const Shape *shape);

double predict_kernel(const CostModel *model, const DeviceModel *device, const Workload *workload,
                      int64_t splits, int cores);
double predict_copy(const DeviceModel *device, double read_bytes, double written_bytes);
double predict_sum(const DeviceModel *device, double outputs, int64_t parts);
/* The kernel, and the sum of its parts. */
double predict_split(const CostModel *model, const DeviceModel *device, const Workload *workload,
                     int64_t splits, int cores);
/* With the best number of parts to split the reduction in. */
Prediction predict_best(const CostModel *model, const DeviceModel *device, const Workload *workload,
                        bool may_split, int cores);
int64_t memory_elements(const Memory *memory);

static inline double memory_bytes(const Memory *memory)
{
    return (double)memory_elements(memory) * element_bytes(memory->type);
}

#endif
