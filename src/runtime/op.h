/* An operation: the launches of its schedule, ready to enqueue. */
#ifndef XEJIT_RUNTIME_OP_H
#define XEJIT_RUNTIME_OP_H

#include "planner/schedule/schedule.h"
#include "runtime/engine.h"

typedef enum RequestKind {
    REQUEST_CONV,
    REQUEST_MATMUL,
    REQUEST_GROUP_NORM,
    REQUEST_REORDER,
    REQUEST_FUSED
} RequestKind;

typedef struct Request {
    RequestKind kind;
    union {
        xejit_conv conv;
        xejit_matmul matmul;
        xejit_group_norm norm;
        xejit_tensor reorder[2];
        FusedRequest *fused; /* an operation has its own copy */
    };
} Request;

typedef struct Launch {
    Kernel *kernel;
    size_t global_size[3];
    xejit_arg pointers[MAX_POINTERS];
    uint8_t *argument_struct; /* a run adds the caller's offsets to a copy */
} Launch;

/* The launches for one pattern of pointer alignments. One allocation holds it all. */
typedef struct Sequence Sequence;

struct Sequence {
    Sequence *next;
    uint8_t misalignments[ARG_COUNT];
    size_t scratch_bytes;
    int count;
    Launch launches[];
};

_Static_assert(ARG_COUNT <= 64, "a set of arguments is one word");

typedef struct DeclaredTensor {
    xejit_arg arg;
    bool is_output;
    size_t bytes;
    xejit_tensor tensor;
} DeclaredTensor;

struct xejit_op {
    xejit_engine *engine;
    Request request;
    xejit_attr *attr;
    Choice choice;
    const char *name;
    char *description;
    DeclaredTensor *tensors;
    int tensor_count;
    uint64_t declared_args; /* a bit for each of those tensors */
    ScratchNeed scratch_need;
    pthread_mutex_t lock;
    Sequence *sequences; /* the first is for aligned pointers */
};

/* For aligned pointers, and with nothing chosen. */
Schedule start_schedule(Job *job, const xejit_op *op);
void run_scheduler(Schedule *schedule, const Request *request);
/* `choice` is NULL where selection is to make it. */
xejit_status create_op(xejit_engine *engine, const Request *request, const xejit_attr *attr,
                       const Choice *choice, xejit_op **result);
/* Schedules the operation for these alignments, and appends the result to its sequences. */
xejit_status add_sequence(xejit_op *op, const uint8_t misalignments[ARG_COUNT], Sequence **sequence);

#endif
