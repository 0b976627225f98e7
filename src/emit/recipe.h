/* A recipe is a few f32 steps on named values. A step runs across a whole batch of lanes before the next
 * starts, so latencies overlap; one that reads only scalars runs once, on one lane. */
#ifndef XEJIT_EMIT_RECIPE_H
#define XEJIT_EMIT_RECIPE_H

#include "ir/operand.h"

typedef enum Name {
    NAME_CONSTANT,
    NAME_X,
    NAME_ALPHA,
    NAME_BETA,
    NAME_A,
    NAME_B,
    NAME_C,
    NAME_D,
    NAME_COUNT
} Name;

typedef struct Term {
    uint8_t name, modifiers;
    float constant;
} Term;

typedef struct Step {
    uint8_t opcode, condition;
    bool saturate;
    Term result, sources[3];
} Step;

typedef struct Recipe {
    const char *name;
    const Step *steps;
    int step_count;
} Recipe;

bool recipe_reads(const Recipe *recipe, Name name);
/* In place on `count` lanes of `values`, which are X. Flags `flag` and `flag + 1` are scratch. */
void emit_recipe(Program *program, const Recipe *recipe, int count, Operand values, Operand alpha,
                 Operand beta, int flag);

#endif
