/* A fused kernel with its sizes, layouts, scalars and fills. Here a failure fails a job. */
#ifndef BENCH_FUSED_PROBLEM_H
#define BENCH_FUSED_PROBLEM_H

#include "ir/interpret.h"
#include "runtime/fused_text.h"

#define FUSED_WORDS_HELP                                                                               \
    "  NAME=VALUE               a size or a scalar that the file names\n"                              \
    "  space.cores=N            plans as for so many Xe cores; 0 gives the tiles of a large problem\n" \
    "  TENSOR.shape=AxB         its sizes, in place of those that the file gives\n"                    \
    "  TENSOR.tag=ba            its dimensions, outermost first; or TENSOR.strides=AxB\n"              \
    "  TENSOR.offset=ELEMENTS   moves its pointer\n"                                                   \
    "  TENSOR.fill=LOW:HIGH     its values, which are whole if both bounds are; or any, or distinct\n"

typedef enum FillKind { FILL_REALS, FILL_INTEGERS, FILL_ANY, FILL_DISTINCT } FillKind;

typedef struct FusedTensor {
    const char *name;
    int64_t offset; /* in elements */
    FillKind fill;
    double low, high;
    bool is_loaded, is_stored;
    bool steers; /* its values feed a coordinate or a mask */
} FusedTensor;

/* Start from a zeroed one, and destroy `fused` at the end, even after a failure. */
typedef struct FusedProblem {
    xejit_fused *fused;
    const Graph *graph;
    Symbols symbols;
    int64_t sizes[MAX_DIMS];
    int cores;                                /* to plan for, or -1 for the engine's own */
    int64_t scalars[XEJIT_MAX_FUSED_SCALARS]; /* as bits */
    xejit_tensor layouts[XEJIT_MAX_FUSED_TENSORS];
    FusedTensor tensors[XEJIT_MAX_FUSED_TENSORS];
} FusedProblem;

/* `source` names the text in errors. `words` are NAME=VALUE, with spaces between them. */
void read_fused_problem(Job *job, const char *source, const char *text, const char *words,
                        FusedProblem *problem);
/* It leaves the engine with the problem's cores, since a run may plan again. */
xejit_op *create_fused_op(Job *job, xejit_engine *engine, const FusedProblem *problem);
/* They have no data yet. */
HostTensor *host_tensors_of(Job *job, const FusedProblem *problem);
/* The least traffic to memory: each element that is loaded or stored counts once for each of the two. */
double fused_bytes_moved(Job *job, const FusedProblem *problem);

int64_t count_elements(const xejit_tensor *layout);
/* Where element `index`, in row-major order, lies from the first. */
int64_t offset_of_element(const xejit_tensor *layout, int64_t index);
/* Writes its elements, which are the same on every run. */
void fill_fused_tensor(const FusedProblem *problem, int position, void *elements);

#endif
