/* What every kernel generator stands on: parameters, the grid, and scalars in registers.
 *
 * A generator runs in two ways. To plan, it gets a real problem, whose parameters fold to constants, and no
 * program: it picks its messages, records them in the key, and returns. To build, it gets that key and
 * symbolic parameters, and emits code. So each rule is stated once, and selection generates no kernel. */
#ifndef XEJIT_PLANNER_KERNEL_GENERATOR_H
#define XEJIT_PLANNER_KERNEL_GENERATOR_H

#include "emit/build.h"
#include "ir/arithmetic.h"
#include "planner/kernel/launch.h"

enum { ARGUMENT_CHUNK_BYTES = 128, MAX_SCOPES = 16 };

typedef struct Arguments {
    Operand chunks[MAX_ARGUMENT_BYTES / ARGUMENT_CHUNK_BYTES];
    int preload;            /* the instruction that loads the first chunks */
    int bytes, spare_dword; /* the gap that aligning a qword left, or 0 */
    int tape_capacity, argument_capacity;
} Arguments;

typedef struct Generator {
    Job *job;
    const Target *target;
    KernelKey *key;
    const Descriptor *desc;
    const Problem *problem;
    ScalarPool pool;
    const char *unmet[SLOT_C + 1]; /* planning: the rule that keeps a tensor from the messages it must use */
    Text *plan;                    /* where to describe the choices made, or NULL */

    Program *program; /* NULL when planning */
    LaunchRecipe recipe;
    Arguments arguments;
    /* Values computed inside a branch or a loop are forgotten at its end. */
    Operand **remembered;
    int remembered_count, remembered_capacity;
    int scope_starts[MAX_SCOPES], scope_count;
} Generator;

static inline bool is_planning(const Generator *gen)
{
    return !gen->program;
}

/* The last two flags. Lane masks and post-ops use the others as they please. */
static inline int guard_flag(const Generator *gen)
{
    return gen->target->flags - 2;
}

static inline int loop_flag(const Generator *gen)
{
    return gen->target->flags - 1;
}

/* One of those others, in rotation. It covers 32 lanes. */
static inline int mask_flag(const Generator *gen, int turn)
{
    return 2 * turn % guard_flag(gen);
}

/* `field` points into gen->problem. */
Scalar parameter(Generator *gen, const int64_t *field);
/* With what the descriptor's `spec` knows of it. */
Scalar size_of(Generator *gen, Dim dim);
Scalar extent_of(Generator *gen, int slot, int axis);
/* In bytes. */
Scalar stride_of(Generator *gen, int slot, int axis);
/* `count` steps of `bytes`, in as many bits as this kernel's offsets need. */
Scalar offset_of(Generator *gen, Scalar count, Scalar bytes);
Scalar address_of(Generator *gen, int slot);
Type type_of(const Generator *gen, int slot);
/* When planning, fails unless a count that the GPU holds in 32 bits fits. */
void require_32_bits(Generator *gen, Scalar count, const char *what);

/* A condition on a whole thread: at lies in [0, extent). */
typedef struct Guard {
    Scalar at, extent;
} Guard;

/* One parallel dimension: each thread takes `tile` indices, and a work-group has `threads` along it. */
typedef struct GridDim {
    Scalar size;
    int tile, threads;
    Scalar index, thread; /* results: the thread's first index, and its place in the group */
    Scalar pair_index;    /* that of the first thread of its fused pair, which both may branch on */
    Scalar group_index;   /* and of its work-group */
} GridDim;

/* Spreads the dimensions, fastest first, over work-groups and threads. Where `threads` exceeds 1, an index
 * can lie past its size. A dimension that a whole work-group shares has `size == tile * threads`.
 * On fused EUs, a pair differs only in the first dimension that has threads, if it has an even number. */
void spread_grid(Generator *gen, GridDim *dims, int count);

/* An immediate or a broadcast register: 32 bits, or up to 64 where it is wide. Emits code the first time. */
Operand value_of(Generator *gen, Scalar x);
Operand wide_value_of(Generator *gen, Scalar x);
void set_to_value(Generator *gen, Operand field, Scalar x);
/* What a dword register holds now. It serves until the register changes or the current scope ends. */
Scalar scalar_in(Generator *gen, Operand dword);
/* A parameter that holds a float's bits. */
Operand float_parameter(Generator *gen, const int64_t *field);
/* Until the end of the current scope. */
void remember(Generator *gen, Operand *home, Operand value);
/* Branches and loops are scopes of their own. */
void begin_scope(Generator *gen);
void end_scope(Generator *gen);

void begin_if(Generator *gen, Mode mode);
void begin_else(Generator *gen);
void end_if(Generator *gen);
void begin_loop(Generator *gen);
/* Counts `remaining` down, and repeats until it is 0. */
void end_loop(Generator *gen, Operand remaining);

typedef struct Guards {
    int count;
    Guard items[16];
} Guards;

/* Leaves out one that is certain to hold, or is there already. */
void add_guard(Guards *guards, Scalar at, Scalar extent);
void add_guards(Guards *guards, const Guards *more);
/* Sets the guard flag where all hold. With none, it emits nothing and returns false. */
bool test_guards(Generator *gen, const Guards *guards);
void begin_guarded(Generator *gen, const Guards *guards);
void end_guarded(Generator *gen, const Guards *guards);

#endif
