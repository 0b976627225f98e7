/* The executor's own view of an instruction, and what its files offer one another. */
#ifndef XEJIT_SIM_EXEC_OPERATION_H
#define XEJIT_SIM_EXEC_OPERATION_H

#include "sim/exec/machine.h"

#include <string.h>

typedef struct SimOperation SimOperation;

/* Runs `operation`, and perhaps more up to `end`. Returns the first that it did not run, or NULL after a
 * fault. */
typedef const SimOperation *Handler(SimThread *thread, const SimOperation *operation,
                                    const SimOperation *end);

struct SimOperation {
    Handler *run; /* NULL for what needs a step: branches, sends, sync.bar, and anything with a problem */
    const SimInstruction *instruction;
    const char *problem;   /* why reaching it is a fault */
    uint32_t stretch_end;  /* the index of the next operation with no handler, or where a pair meets */
    uint32_t needed_lanes; /* of the execution mask, for all its lanes to run: none under NoMask */
    uint16_t at[4];        /* the byte index of dst and of each source */
    uint8_t shape[4];      /* these and the rest are for the handler to define */
    uint8_t stride[4];
    uint8_t kernel, lane_count, source_count;
    uint32_t constant[3];
};

/* Where r0.0 says that the argument block is. Not zero, so that a kernel has to ask. */
enum { ARGUMENT_BLOCK_OFFSET = 0x12340 };

/* Bits of cr0.0. */
enum {
    CR0_ROUNDING_SHIFT = 4,
    CR0_ROUNDING = 3 << CR0_ROUNDING_SHIFT,
    CR0_DF_DENORMALS = 1 << 6,
    CR0_F_DENORMALS = 1 << 7,
    CR0_HF_DENORMALS = 1 << 10,
    CR0_ROUND_TO_INTEGER = 1 << 12,
    CR0_SYSTOLIC_DENORMALS = 1 << 30
};

static inline uint64_t load_bits(const uint8_t *from, unsigned bytes)
{
    uint16_t word;
    uint32_t dword;
    uint64_t qword;
    switch (bytes) {
    case 1: return *from;
    case 2: memcpy(&word, from, 2); return word;
    case 4: memcpy(&dword, from, 4); return dword;
    default: memcpy(&qword, from, 8); return qword;
    }
}

static inline void store_bits(uint8_t *to, unsigned bytes, uint64_t value)
{
    switch (bytes) {
    case 1: memcpy(to, &value, 1); break;
    case 2: memcpy(to, &value, 2); break;
    case 4: memcpy(to, &value, 4); break;
    default: memcpy(to, &value, 8); break;
    }
}

static inline uint32_t load_dword(const uint8_t *from)
{
    return (uint32_t)load_bits(from, 4);
}

static inline int64_t extend_bits(uint64_t value, unsigned bits, bool is_signed)
{
    value <<= 64 - bits;
    return is_signed ? (int64_t)value >> (64 - bits) : (int64_t)(value >> (64 - bits));
}

static inline uint32_t round_up(uint32_t value, uint32_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static inline uint32_t first_lanes(unsigned count)
{
    return (uint32_t)((UINT64_C(1) << count) - 1);
}

#define FOR_EACH_LANE(lane, mask)                                                                 \
    for (uint32_t rest_ = (mask), lane; rest_ && ((lane) = (uint32_t)__builtin_ctz(rest_), true); \
         rest_ &= rest_ - 1)

static inline const SimOperand *operand_of(const SimInstruction *instruction, unsigned index)
{
    return index ? &instruction->src[index - 1] : &instruction->dst;
}

static inline uint32_t control_register(const SimThread *thread)
{
    return load_dword(thread->registers + SIM_CONTROL_AT);
}

#define THREAD_FAULT(thread, instruction, ...) \
    sim_report((thread)->group->report, (thread)->group->kernel, thread, instruction, __VA_ARGS__)

/* lanes.c: masks and flags. Bit i is the instruction's lane i. */
uint32_t sim_predicate_lanes(const SimThread *thread, const SimInstruction *instruction);
void sim_write_flags(SimThread *thread, const SimInstruction *instruction, uint32_t lanes, uint32_t values);

static inline uint32_t enabled_lanes(const SimThread *thread, const SimInstruction *instruction)
{
    uint32_t lanes = first_lanes(instruction->exec_size);
    if (!instruction->no_mask)
        lanes &= thread->active_mask >> instruction->channel_offset;
    if (instruction->predicate && instruction->opcode != SIM_OP_SEL)
        lanes &= sim_predicate_lanes(thread, instruction);
    return lanes;
}

/* prepare.c: fills kernel->operations, and one more for running off the end. */
void sim_prepare_operations(SimKernel *kernel);
/* The bytes from one lane to the next, or -1 if that varies or exceeds 255. */
int sim_lane_stride(const SimOperand *operand, unsigned lanes);

/* group.c: 0, with a report, if the launch is impossible. */
uint32_t sim_count_group_threads(const SimKernel *kernel, const SimLaunch *launch, SimReport *report);

/* pair.c: dpasw's handler is dpas's, and reads the rows that sim_run_dpasw puts together. */
void sim_prepare_shared_rows(SimOperation *operation);
void sim_run_dpasw(SimThread *even, const SimOperation *operation);

/* alu.c: any ALU instruction, a lane at a time. */
bool sim_run_alu(SimThread *thread, const SimOperation *operation, bool skip_data, SimStep *step);
Handler sim_general_handler;
/* integer.c: NULL if the operation needs the general handler. */
Handler *sim_choose_integer_handler(SimOperation *operation);

/* branch.c, send.c and barrier.c, for sim_step, which has set the step's instruction, index and lanes. */
bool sim_run_branch(SimThread *thread, const SimOperation *operation, const SimStep *step);
bool sim_run_send(SimThread *thread, const SimOperation *operation, bool skip_data, SimStep *step);
bool sim_signal_barrier(SimThread *thread, const uint8_t *payload, SimStep *step);
SimStatus sim_await_barrier(SimThread *thread, const SimOperation *operation, SimStep *step);

/* A send's registers, known to lie within the thread's. */
typedef struct Payload {
    uint8_t *dst; /* NULL if nothing returns */
    const uint8_t *addresses, *data;
    uint32_t address_registers, data_registers;
} Payload;

bool sim_run_scattered(SimThread *thread, const Payload *payload, bool skip_data, SimStep *step);
bool sim_run_block_2d(SimThread *thread, const Payload *payload, bool skip_data, SimStep *step);
/* Returns the old value. */
uint64_t sim_apply_atomic(uint8_t *memory, SimAtomic atomic, unsigned bytes, uint64_t first, uint64_t second);

/* memory.c: whether one allocation holds the range, and the report for when none does. */
bool sim_is_allocated(SimGroup *group, uint64_t address, uint64_t bytes);
bool sim_report_unallocated(SimThread *thread, const SimStep *step, const char *who, uint64_t address,
                            uint64_t bytes);

#endif
