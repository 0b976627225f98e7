/* From a launch to its kernel's key, and from a key to a zebin. */
#ifndef XEJIT_PLANNER_COMPILE_H
#define XEJIT_PLANNER_COMPILE_H

#include "emit/emit.h"
#include "planner/kernel/tile.h"

typedef struct Step {
    KernelKey key;
    Problem problem;
} Step;

/* By slot: the rule that keeps a tensor from the messages that the descriptor demands, or NULL. */
typedef struct Unmet {
    const char *rules[SLOT_C + 1];
} Unmet;

/* Completes the key from its descriptor, its variant and the problem. It generates no code. */
Unmet plan_step(Job *job, Step *step);
/* The key of a descriptor alone: its own types and bias, and the messages that it names. */
void key_from_descriptor(const Descriptor *desc, KernelKey *key);

/* Where to print each stage, or NULL. */
typedef struct Listings {
    Text *plan, *ir, *allocated, *assembly;
} Listings;

typedef struct Binary {
    const char *name;
    Bytes zebin, code;
    LaunchRecipe recipe;
    const Program *program;
} Binary;

/* The result lives in the job's arena. A tile that does not fit fails with XEJIT_INVALID_ARGUMENT. */
Binary compile_kernel(Job *job, const KernelKey *key, Listings listings);
uint64_t hash_key(const KernelKey *key);
/* One line, with no end: its descriptor, or a tiled graph's dimensions. */
void print_key(Text *text, const KernelKey *key);

/* For gdb: `call xejit_dump_descriptor(desc)`. They print to standard error. */
void xejit_dump_descriptor(const Descriptor *desc);
void xejit_dump_plan(const KernelKey *key);
void xejit_dump_layout(const Layout *layout);
void xejit_dump_program(const Program *program);

#endif
