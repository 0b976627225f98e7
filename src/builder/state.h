/* The public kernel builder: checked, typed values over the IR. */
#ifndef XEJIT_BUILDER_STATE_H
#define XEJIT_BUILDER_STATE_H

#include "emit/build.h"
#include "emit/emit.h"
#include "planner/tensor.h"
#include "xejit/builder.h"

enum { MAX_NESTING = 8, MAX_ELEMENTS = 1 << 14, FLAG_MASK = 0, FLAG_BRANCH = 2 };

/* No element has this type, so it stands for addresses. */
#define ADDRESS XEJIT_TYPE_NONE

typedef struct BuilderValue {
    Operand operand;
    xejit_type type;
    int count;
    int depth, scope; /* where it was made */
    bool is_variable;
    bool is_wide_constant; /* no immediate holds 64 bits, so `bits` tells the IR what the registers hold */
    int64_t bits;
} BuilderValue;

typedef enum ScopeKind { SCOPE_KERNEL, SCOPE_LOOP, SCOPE_IF, SCOPE_ELSE } ScopeKind;

typedef struct Scope {
    ScopeKind kind;
    int number;
    Operand index, end;
    int32_t step;
} Scope;

struct xejit_builder {
    Job job;
    const char *call; /* the latest that was carried out, for messages */
    Program *program;
    xejit_kernel_shape shape;
    Operand arguments;
    BuilderValue *values;
    int value_count, value_capacity;
    Scope scopes[MAX_NESTING + 1];
    int depth, scope_count;
    bool needs_pairs;
    Bytes zebin;
};

bool begin_call(xejit_builder *builder, const char *call, jmp_buf *landing);

/* Opens each building function. A failure below it returns `failed` from that function. */
#define BUILDING(builder, failed)                               \
    jmp_buf landing;                                            \
    if (!begin_call(builder, __func__, &landing))               \
        return failed; /* NOLINT(bugprone-macro-parentheses) */ \
    if (setjmp(landing))                                        \
    return failed /* NOLINT(bugprone-macro-parentheses) */

static const xejit_value no_value = {0};

#define DEMAND(builder, condition, ...)                                     \
    do {                                                                    \
        if (!(condition))                                                   \
            job_fail(&(builder)->job, XEJIT_INVALID_ARGUMENT, __VA_ARGS__); \
    } while (0)

static inline BuilderValue value_in(Operand operand, xejit_type type, int count)
{
    return (BuilderValue){.operand = with_stride(operand, count > 1), .type = type, .count = count};
}

/* TF32 is only a name for dpas to read f32 by. */
static inline Operand plain(Operand operand)
{
    return operand.type == TYPE_TF32 ? with_type(operand, TYPE_F) : operand;
}

/* Its registers hold nothing yet. */
BuilderValue new_value(xejit_builder *builder, xejit_type type, int count);
BuilderValue slice_of(BuilderValue value, int first, int count);
xejit_value add_value(xejit_builder *builder, BuilderValue value);
/* Its operand broadcasts where it has one element. `role` names it in messages. */
BuilderValue find_value(xejit_builder *builder, xejit_value value, const char *role);
BuilderValue find_variable(xejit_builder *builder, xejit_value value, const char *role);
Operand find_single(xejit_builder *builder, xejit_value value, xejit_type type, const char *role);
/* Of a type that the caller named, which must be one that memory holds. */
Type checked_type(xejit_builder *builder, xejit_type type);
/* The value in whole registers of its own, as messages and dpas need; copied only if it is not so already. */
Operand in_registers(xejit_builder *builder, BuilderValue value, int alignment);
/* An address plus a number of bytes. */
BuilderValue offset_address(xejit_builder *builder, BuilderValue address, BuilderValue offset, int count);

const char *name_of_type(xejit_type type);
/* For messages: "a single s32", "16 f32", "8 addresses". */
const char *describe(xejit_builder *builder, BuilderValue value);

#endif
