/* Integer expressions, hash-consed and folded as they are built. */
#ifndef XEJIT_IR_SCALAR_H
#define XEJIT_IR_SCALAR_H

#include "ir/program.h"

/* When a value is first known. Launch-level nodes never become GPU code: the host evaluates them. */
typedef enum Level { LEVEL_CONSTANT, LEVEL_LAUNCH, LEVEL_THREAD, LEVEL_LOOP } Level;

typedef enum ScalarOp {
    SCALAR_PARAMETER, /* the leaves: `left` holds a number that tells them apart */
    SCALAR_POINTER,
    SCALAR_POINTER_OFFSET,
    SCALAR_GROUP_ID,
    SCALAR_THREAD_ID,
    SCALAR_VARIABLE,
    SCALAR_ADD,
    SCALAR_MULTIPLY,
    SCALAR_MIN,
    SCALAR_MAX,
    SCALAR_AND,
    SCALAR_SHIFT_RIGHT,
    SCALAR_MULTIPLY_HIGH, /* this and the next take their operands as 32 unsigned bits */
    SCALAR_SHIFT_UNSIGNED,
    SCALAR_WIDEN,
    SCALAR_DIVIDE, /* this and the rest are for the host alone */
    SCALAR_DIVISION_MULTIPLIER,
    SCALAR_DIVISION_SHIFT
} ScalarOp;

typedef struct ScalarNode ScalarNode;

/* A constant where `node` is NULL, so a zeroed one is 0. */
typedef struct Scalar {
    int64_t value;
    ScalarNode *node;
} Scalar;

enum { SCALAR_BUCKETS = 128 };

typedef struct ScalarPool {
    Job *job;
    ScalarNode *buckets[SCALAR_BUCKETS];
    int variable_count;
} ScalarPool;

struct ScalarNode {
    uint8_t op, level;
    uint8_t zero_bits; /* it is a multiple of 2^zero_bits */
    bool wide;         /* the GPU computes it in 64 bits, not 32 */
    Scalar left, right;
    ScalarPool *pool;
    ScalarNode *next_in_bucket;
    /* For the generator: where the value is, and where the host computes or passes it (each plus one). */
    Operand home;
    int tape_position, argument_offset[2];
};

static inline Scalar constant(int64_t value)
{
    return (Scalar){.value = value};
}

static inline Level level_of(Scalar x)
{
    return x.node ? (Level)x.node->level : LEVEL_CONSTANT;
}

/* These are true only where it is certain. */
static inline bool is_constant(Scalar x, int64_t value)
{
    return !x.node && x.value == value;
}

static inline bool is_between(Scalar x, int64_t low, int64_t high)
{
    return !x.node && low <= x.value && x.value <= high;
}

bool is_multiple(Scalar x, int64_t divisor);

/* It is a multiple of 2^zeros. */
Scalar scalar_leaf(ScalarPool *pool, ScalarOp op, int64_t number, Level level, int zeros);
/* A value of which nothing is known. */
Scalar new_variable(ScalarPool *pool, Level level);

Scalar plus(Scalar a, Scalar b);
Scalar minus(Scalar a, Scalar b);
Scalar times(Scalar a, Scalar b);
Scalar smaller(Scalar a, Scalar b);
Scalar larger(Scalar a, Scalar b);
/* What is built from the result is computed in 64 bits. */
Scalar widened(Scalar a);
/* Rounds down. The divisor is positive and known at launch; on the GPU the dividend lies in [0, 2^31),
 * unless the divisor is a constant power of two. */
Scalar quotient(Scalar dividend, Scalar divisor);
/* By a power of two that divides each term, so that an affine dividend stays affine. */
Scalar exact_quotient(Scalar dividend, int64_t divisor);
Scalar quotient_up(Scalar dividend, Scalar divisor);
Scalar modulo(Scalar dividend, Scalar divisor);
/* n / divisor = high 32 bits of (2n * multiplier), shifted right. */
Scalar division_multiplier(Scalar divisor);
Scalar division_shift(Scalar divisor);

static inline Scalar offset_by(Scalar a, int64_t b)
{
    return plus(a, constant(b));
}

static inline Scalar scaled(Scalar a, int64_t b)
{
    return times(a, constant(b));
}

/* `x` with loop-level variables replaced. */
Scalar substitute(Scalar x, const Scalar *variables, const Scalar *values, int count);
/* The terms of a sum that loops change. */
Scalar moving_part(Scalar x);
/* Whether `x` is a sum of loop-level variables with factors that no loop changes. */
bool is_affine(Scalar x);
/* For an affine `x`, how much it grows when `variable` grows by one. */
Scalar slope(Scalar x, Scalar variable);

int64_t evaluate_scalar_op(ScalarOp op, int64_t left, int64_t right);

#endif
