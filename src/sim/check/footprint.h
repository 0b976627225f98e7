/* The bytes of a thread's registers that an instruction reads and writes, and the pipe that runs it. */
#ifndef XEJIT_SIM_CHECK_FOOTPRINT_H
#define XEJIT_SIM_CHECK_FOOTPRINT_H

#include "sim/exec/machine.h"

__extension__ typedef unsigned __int128 SimByteMask;

/* Bytes begin to end - 1, but for `holes`, whose bit 0 is byte `begin`. Empty if end is 0. */
typedef struct SimSpan {
    SimByteMask holes;
    uint16_t begin, end;
} SimSpan;

typedef enum SimQueue {
    SIM_QUEUE_INT,
    SIM_QUEUE_FLOAT,
    SIM_QUEUE_LONG,
    SIM_QUEUE_MATH,
    SIM_QUEUE_SCALAR,
    SIM_QUEUE_IN_ORDER_COUNT,
    /* These finish out of order, and have tokens. */
    SIM_QUEUE_SEND = SIM_QUEUE_IN_ORDER_COUNT,
    SIM_QUEUE_DPAS,
    SIM_QUEUE_SHARED_MATH,
    SIM_QUEUE_NONE
} SimQueue;

enum { SIM_READ_ACC = 3, SIM_READ_COUNT };                              /* after src0 to src2 */
enum { SIM_WRITE_DST, SIM_WRITE_ACC, SIM_WRITE_FLAG, SIM_WRITE_COUNT }; /* the last two are implied */

/* A bit for each 64 bytes of the registers: a quick way to tell that two instructions are apart. */
typedef struct SimOutline {
    uint64_t bits[5];
} SimOutline;

_Static_assert(SIM_NULL_AT <= sizeof(SimOutline) * 8 * 64, "an outline covers every register");

typedef struct SimFootprint {
    SimSpan reads[SIM_READ_COUNT], writes[SIM_WRITE_COUNT];
    SimSpan merged; /* bytes that share a word with a written byte, and so are read and written back */
    SimOutline read_outline, write_outline;
    SimQueue queue;
    uint8_t awaited_queues; /* a bit for each in-order queue that its distance counts in */
    bool reads_control, writes_control;
    bool depends_on_step; /* it is indirect, it gathers, or a register holds its descriptor */
} SimFootprint;

/* The extents of dst, src0 and src1, where only a step can tell them. Otherwise zero. */
typedef struct SimExtents {
    uint16_t begin[3], end[3];
} SimExtents;

enum { SIM_MAX_EXTENTS = 8 };

void sim_footprint(const SimKernel *kernel, const SimInstruction *instruction, SimFootprint *footprint);
/* A gathering send has more pieces than extents can hold, so takes several. Returns how many. */
unsigned sim_step_extents(const SimKernel *kernel, const SimStep *step, SimExtents extents[SIM_MAX_EXTENTS]);
void sim_footprint_extend(SimFootprint *footprint, const SimExtents *extents);

#define SIM_NO_BYTE UINT32_MAX

/* Where a direct operand's register starts in a thread's registers, or SIM_NO_BYTE for what holds no data. */
uint32_t sim_operand_base(const SimKernel *kernel, const SimOperand *operand);
/* The first byte in both, or SIM_NO_BYTE. */
uint32_t sim_span_overlap(const SimSpan *a, const SimSpan *b);
void sim_outline_add(SimOutline *outline, uint32_t begin, uint32_t end);

static inline bool sim_outlines_meet(const SimOutline *a, const SimOutline *b)
{
    return ((a->bits[0] & b->bits[0]) | (a->bits[1] & b->bits[1]) | (a->bits[2] & b->bits[2]) |
            (a->bits[3] & b->bits[3]) | (a->bits[4] & b->bits[4])) != 0;
}

static inline bool sim_is_in_order(SimQueue queue)
{
    return queue < SIM_QUEUE_IN_ORDER_COUNT;
}

static inline bool sim_is_alu(const SimInstruction *instruction)
{
    return instruction->form >= SIM_FORM_UNARY && instruction->form <= SIM_FORM_MATH;
}

/* The tokens in the mask of a sync.allrd or sync.allwr, if `function` is the instruction's. */
static inline uint32_t sim_synced_tokens(const SimInstruction *instruction, SimSyncFunction function)
{
    if (instruction->form != SIM_FORM_SYNC || instruction->function != function)
        return 0;
    return instruction->src[0].file == SIM_FILE_IMMEDIATE ? (uint32_t)instruction->src[0].immediate
                                                          : UINT32_MAX;
}

/* The tokens whose holders have finished once the instruction starts. Taking a token waits for its holder,
 * but a send whose predicate is off may skip that. */
static inline uint32_t sim_completed_tokens(const SimInstruction *instruction)
{
    SimTokenUse use = instruction->swsb.token_use;
    bool waits = use == SIM_TOKEN_DST || (use == SIM_TOKEN_SET && instruction->predicate == SIM_PRED_NONE);
    return (uint32_t)waits << instruction->swsb.token % 32 | sim_synced_tokens(instruction, SIM_SYNC_ALLWR);
}

/* From one element of a scattered message's vectors to the next, in its registers. */
static inline uint32_t sim_component_bytes(const SimKernel *kernel, const SimStep *step)
{
    uint32_t grf_bytes = kernel->gpu->grf_bytes,
             bytes = (uint32_t)step->instruction->exec_size * step->message.register_bytes;
    return (bytes + grf_bytes - 1) / grf_bytes * grf_bytes;
}

static inline bool sim_writes_flag(const SimInstruction *instruction)
{
    return instruction->condition != SIM_COND_NONE && instruction->opcode != SIM_OP_SEL &&
           instruction->opcode != SIM_OP_CSEL;
}

#endif
