/* How the host turns a problem into a kernel's arguments and grid. */
#ifndef XEJIT_PLANNER_KERNEL_LAUNCH_H
#define XEJIT_PLANNER_KERNEL_LAUNCH_H

#include "ir/scalar.h"
#include "planner/problem.h"

enum { MAX_ARGUMENT_BYTES = 4096, MAX_TAPE = 2048 };

/* One launch-level value. It follows from earlier entries, unless it is a constant or a parameter. */
typedef struct TapeEntry {
    bool is_constant;
    uint8_t op;
    uint16_t left, right;
    int64_t value; /* the constant, or the parameter's offset in a Problem */
} TapeEntry;

typedef struct Argument {
    uint16_t tape_position, offset, bytes;
} Argument;

/* The slot whose buffer a pointer argument takes, and where the struct holds the offset into that buffer. */
typedef struct PointerArgument {
    uint16_t slot, offset_position;
} PointerArgument;

typedef struct LaunchRecipe {
    TapeEntry *tape;
    Argument *arguments;
    int tape_count, argument_count, pointer_count;
    PointerArgument pointers[MAX_POINTERS];
    uint16_t group_counts[3]; /* tape positions */
    int struct_bytes, lanes_per_group;
} LaunchRecipe;

/* Fills the struct argument and the global work size. */
void evaluate_launch(const LaunchRecipe *recipe, const Problem *problem, uint8_t *argument_struct,
                     size_t global_size[3]);

#endif
