#include "sim/timing/burst.h"

#include "sim/timing/vector.h"

enum {
    LONGEST_BURST = 16, /* cycles for which one thread keeps an ALU from the others */
    MESSAGE_WORK = 16,
    MESSAGE_EVENTS = 4,
    RETAINED_SRC2 = 4
};

/* The operands that the systolic array still holds from earlier in a macro. */
typedef struct Retained {
    int src1, src2[RETAINED_SRC2];
    unsigned src2_count;
} Retained;

static Pipe pipe_of_type(SimType type)
{
    return type == SIM_TYPE_DF ? PIPE_LONG : sim_types[type].is_float ? PIPE_FLOAT : PIPE_INT;
}

static Pipe pipe_of(const SimInstruction *instruction)
{
    switch (instruction->form) {
    case SIM_FORM_UNARY:
    case SIM_FORM_BINARY:
    case SIM_FORM_TERNARY: return pipe_of_type(instruction->dst.type);
    case SIM_FORM_MATH: return PIPE_MATH;
    case SIM_FORM_DPAS: return PIPE_SYSTOLIC;
    case SIM_FORM_SEND: return PIPE_SEND;
    default: return PIPE_CONTROL;
    }
}

static BurstKind kind_of(const SimInstruction *instruction)
{
    if (instruction->end_of_thread)
        return BURST_END;
    if (instruction->form == SIM_FORM_BRANCH)
        return BURST_BRANCH;
    if (instruction->form == SIM_FORM_SYNC && instruction->function == SIM_SYNC_BAR)
        return BURST_AWAIT;
    if (instruction->form != SIM_FORM_SEND)
        return BURST_COMPUTE;
    switch (instruction->send.message.kind) {
    case SIM_MESSAGE_FENCE: return BURST_FENCE;
    case SIM_MESSAGE_BARRIER: return BURST_SIGNAL;
    default: return BURST_MESSAGE;
    }
}

static unsigned distance_pipes(const SimInstruction *instruction)
{
    enum { EVERY_PIPE = (1 << IN_ORDER_PIPES) - 1 };
    switch (instruction->swsb.pipe) {
    case SIM_PIPE_INT:
    case SIM_PIPE_SCALAR: return 1U << PIPE_INT;
    case SIM_PIPE_FLOAT: return 1U << PIPE_FLOAT;
    case SIM_PIPE_LONG: return 1U << PIPE_LONG;
    case SIM_PIPE_MATH: return 1U << PIPE_MATH;
    case SIM_PIPE_INFERRED:
        return instruction->form == SIM_FORM_SEND ? EVERY_PIPE : 1U << pipe_of_type(instruction->src[0].type);
    default: return EVERY_PIPE;
    }
}

static void note_waits(const SimInstruction *instruction, Burst *burst)
{
    const SimSwsb *swsb = &instruction->swsb;
    uint32_t token = 1U << swsb->token % 32;
    burst->distance = swsb->distance;
    burst->distance_pipes = swsb->distance ? (uint8_t)distance_pipes(instruction) : 0;
    burst->token = swsb->token_use == SIM_TOKEN_SET ? swsb->token % 32 : NO_TOKEN;
    burst->awaited_sources = swsb->token_use == SIM_TOKEN_SRC ? token : 0;
    burst->awaited_results = swsb->token_use == SIM_TOKEN_DST ? token : 0;
    if (instruction->form != SIM_FORM_SYNC)
        return;
    const SimOperand *mask = &instruction->src[0];
    uint32_t tokens = mask->file == SIM_FILE_IMMEDIATE ? (uint32_t)mask->immediate : UINT32_MAX;
    if (instruction->function == SIM_SYNC_ALLRD)
        burst->awaited_sources |= tokens;
    else if (instruction->function == SIM_SYNC_ALLWR)
        burst->awaited_results |= tokens;
}

static unsigned interlock_of(const SimOperand *operand)
{
    switch (operand->file) {
    case SIM_FILE_FLAG: return 1U << (INTERLOCK_FLAG + operand->reg % 4);
    case SIM_FILE_ACC: return 1U << (INTERLOCK_ACC + operand->reg % 8);
    case SIM_FILE_ADDRESS: return 1U << INTERLOCK_ADDRESS;
    default: return 0;
    }
}

static void note_interlocks(const SimInstruction *instruction, Burst *burst)
{
    unsigned flag = 1U << (INTERLOCK_FLAG + instruction->flag / 2 % 4);
    unsigned read = instruction->predicate != SIM_PRED_NONE ? flag : 0;
    unsigned written = interlock_of(&instruction->dst);
    bool indirect = instruction->dst.indirect;
    for (unsigned i = 0; i < 3; i++) {
        read |= interlock_of(&instruction->src[i]);
        indirect |= instruction->src[i].indirect;
    }
    if (instruction->condition != SIM_COND_NONE && instruction->opcode != SIM_OP_SEL &&
        instruction->opcode != SIM_OP_CSEL)
        written |= flag;
    read |= (unsigned)indirect << INTERLOCK_ADDRESS | (unsigned)instruction->reads_acc << INTERLOCK_ACC;
    written |= (unsigned)instruction->writes_acc << INTERLOCK_ACC;
    burst->interlocks_read = (uint16_t)read;
    burst->interlocks_written = (uint16_t)written;
}

static unsigned bank_of(const TimingParameters *parameters, const SimOperand *operand)
{
    return operand->reg / (unsigned)larger(parameters->bank_run, 1) % 2;
}

static unsigned bundle_of(const TimingParameters *parameters, const SimOperand *operand)
{
    return operand->reg / (unsigned)larger(2 * parameters->bank_run, 1) %
           (unsigned)larger(parameters->bundles, 1);
}

/* Three reads from one bank, or two from one bank and bundle. A source that the previous instruction read in
 * the same position is not read again. */
static bool has_bank_conflict(const TimingParameters *parameters, const SimInstruction *instruction,
                              const SimInstruction *previous)
{
    const SimOperand *reads[3];
    unsigned count = 0, in_odd_bank = 0;
    for (unsigned i = 0; i < 3; i++) {
        const SimOperand *source = &instruction->src[i];
        bool skipped = source->file != SIM_FILE_GRF || (previous && previous->src[i].file == SIM_FILE_GRF &&
                                                        previous->src[i].reg == source->reg);
        for (unsigned j = 0; j < count; j++)
            skipped |= reads[j]->reg == source->reg;
        if (skipped)
            continue;
        for (unsigned j = 0; j < count; j++)
            if (bank_of(parameters, reads[j]) == bank_of(parameters, source) &&
                bundle_of(parameters, reads[j]) == bundle_of(parameters, source))
                return true;
        in_odd_bank += bank_of(parameters, source);
        reads[count++] = source;
    }
    return count == 3 && in_odd_bank % 3 == 0;
}

static void cost_alu(const TimedKernel *timed, const SimInstruction *instruction,
                     const SimInstruction *previous, Burst *burst)
{
    const TimingParameters *parameters = &timed->parameters;
    double lane_bytes = sim_types[instruction->dst.type].bytes * larger(instruction->dst.hstride, 1);
    for (unsigned i = 0; i < 3; i++)
        lane_bytes = larger(lane_bytes, sim_types[instruction->src[i].type].bytes);
    lane_bytes = smaller(larger(lane_bytes, 2), 8);
    double registers = larger(lane_bytes * instruction->exec_size / timed->kernel->gpu->grf_bytes, 1);
    double busy = registers;
    if (burst->pipe == PIPE_MATH)
        busy *= parameters->math_cycles;
    else if (burst->pipe == PIPE_LONG)
        busy = larger(busy * parameters->double_cycles, 1);
    if (instruction->form == SIM_FORM_TERNARY && has_bank_conflict(parameters, instruction, previous))
        burst->conflicts = (float)(registers * parameters->bank_conflict_cycles);
    burst->busy = (float)busy + burst->conflicts;
    burst->latency =
        (float)(burst->pipe == PIPE_MATH ? parameters->math_latency : parameters->alu_latency) + burst->busy;
    if (instruction->opcode == SIM_OP_MAD && burst->pipe != PIPE_INT) {
        burst->operations = 2.0F * (float)instruction->exec_size;
        burst->multiplying = (float)busy;
    }
}

static void cost_dpas(const TimedKernel *timed, const SimInstruction *instruction, Retained *retained,
                      Burst *burst)
{
    const TimingParameters *parameters = &timed->parameters;
    const SimOperand *src = instruction->src;
    bool holds_src2 = false;
    for (unsigned i = 0; i < retained->src2_count && i < RETAINED_SRC2; i++)
        holds_src2 |= retained->src2[i] == src[2].reg;
    if (!holds_src2 && instruction->repeat_count == 8 && instruction->hw != SIM_XEHPG)
        retained->src2[retained->src2_count++ % RETAINED_SRC2] = src[2].reg;

    double bytes = src[0].file == SIM_FILE_GRF ? sim_dpas_operand_bytes(instruction, 1) : 0;
    if (retained->src1 != src[1].reg)
        bytes += sim_dpas_operand_bytes(instruction, 2);
    retained->src1 = src[1].reg;
    if (!holds_src2)
        bytes += sim_dpas_operand_bytes(instruction, 3);
    double reading = bytes / timed->kernel->gpu->grf_bytes * parameters->dpas_read_cycles;
    double rows = instruction->repeat_count * parameters->dpas_row_cycles;
    double busy = larger(rows, reading);
    if (!holds_src2 && src[0].file == SIM_FILE_GRF &&
        bank_of(parameters, &src[0]) == bank_of(parameters, &src[2]))
        busy += parameters->bank_conflict_cycles;

    double depth = instruction->systolic_depth * 32.0 /
                   larger(larger(sim_types[src[1].type].bits, sim_types[src[2].type].bits), 4);
    burst->busy = (float)busy;
    burst->conflicts = (float)(busy - rows);
    burst->multiplying = (float)rows;
    burst->latency = (float)(busy + parameters->dpas_latency);
    burst->operations = (float)(2 * depth * instruction->repeat_count * instruction->exec_size);
}

static Burst single_burst(const TimedKernel *timed, uint32_t index, Retained *retained)
{
    const SimInstruction *instruction = &timed->kernel->instructions[index];
    const SimInstruction *previous = timed->slice.roles[index] & ROLE_LEADER ? NULL : instruction - 1;
    const SimMessage *message = &instruction->send.message;
    Burst burst = {.first = index,
                   .count = 1,
                   .kind = (uint8_t)kind_of(instruction),
                   .pipe = (uint8_t)pipe_of(instruction)};
    note_waits(instruction, &burst);
    note_interlocks(instruction, &burst);
    if (!previous || previous->form != SIM_FORM_DPAS || !previous->atomic)
        *retained = (Retained){.src1 = -1};
    if (burst.pipe == PIPE_SYSTOLIC)
        cost_dpas(timed, instruction, retained, &burst);
    else if (burst.pipe < IN_ORDER_PIPES)
        cost_alu(timed, instruction, previous, &burst);
    else if (burst.pipe == PIPE_SEND)
        burst.busy =
            (float)larger(timed->parameters.send_cycles, (message->src0_registers + message->src1_registers) *
                                                             timed->parameters.payload_cycles);
    else if (burst.kind == BURST_BRANCH)
        burst.busy = 1;
    return burst;
}

static bool can_extend(const TimedKernel *timed, const Burst *burst, const Burst *next)
{
    if (timed->slice.roles[next->first] & ROLE_LEADER || burst->pipe != next->pipe ||
        burst->token != NO_TOKEN || next->distance || next->awaited_sources || next->awaited_results ||
        next->interlocks_read & burst->interlocks_written)
        return false;
    if (burst->pipe == PIPE_SYSTOLIC)
        return timed->kernel->instructions[next->first - 1].atomic;
    return burst->pipe < IN_ORDER_PIPES && next->token == NO_TOKEN &&
           burst->busy + next->busy <= LONGEST_BURST;
}

static void extend(const TimedKernel *timed, Burst *burst, const Burst *next, float previous_busy)
{
    burst->last_issue += (float)larger(previous_busy, timed->parameters.issue_cycles);
    burst->count++;
    burst->busy += next->busy;
    burst->conflicts += next->conflicts;
    burst->multiplying += next->multiplying;
    burst->operations += next->operations;
    burst->latency = next->latency;
    burst->token = next->token;
    burst->interlocks_read |= next->interlocks_read;
    burst->interlocks_written |= next->interlocks_written;
}

static void form_bursts(TimedKernel *timed)
{
    Retained retained = {.src1 = -1};
    float previous_busy = 0;
    timed->work_before[0] = 0;
    for (uint32_t index = 0; index < timed->kernel->instruction_count; index++) {
        Burst next = single_burst(timed, index, &retained);
        if (index > 0 && can_extend(timed, &timed->bursts[timed->burst_count - 1], &next))
            extend(timed, &timed->bursts[timed->burst_count - 1], &next, previous_busy);
        else
            timed->bursts[timed->burst_count++] = next;
        previous_busy = next.busy;
        timed->burst_at[index] = timed->burst_count - 1;
        timed->work_before[index + 1] =
            timed->work_before[index] + (next.kind == BURST_MESSAGE ? MESSAGE_WORK : larger(next.busy, 1));
    }
    for (uint32_t i = 0; i < timed->slice.loop_count; i++) {
        const Loop *loop = &timed->slice.loops[i];
        for (uint32_t at = timed->burst_at[loop->head]; at <= timed->burst_at[loop->tail]; at++)
            timed->loop_cost[i] += timed->bursts[at].kind == BURST_MESSAGE ? MESSAGE_EVENTS : 1;
    }
}

TimedKernel *timed_kernel_create(const SimKernel *kernel, const TimingParameters *parameters)
{
    TimedKernel *timed = malloc(sizeof *timed);
    if (!timed)
        return NULL;
    size_t room = kernel->instruction_count + 1;
    *timed = (TimedKernel){.kernel = kernel,
                           .parameters = *parameters,
                           .bursts = malloc(room * sizeof *timed->bursts),
                           .burst_at = malloc(room * sizeof *timed->burst_at),
                           .work_before = malloc(room * sizeof *timed->work_before),
                           .loop_cost = calloc(room, sizeof *timed->loop_cost)};
    if (!timed->bursts || !timed->burst_at || !timed->work_before || !timed->loop_cost ||
        !slice_kernel(kernel, &timed->slice)) {
        timed_kernel_destroy(timed);
        return NULL;
    }
    form_bursts(timed);
    return timed;
}

void timed_kernel_destroy(void *state)
{
    TimedKernel *timed = state;
    slice_free(&timed->slice);
    free(timed->bursts);
    free(timed->burst_at);
    free(timed->work_before);
    free(timed->loop_cost);
    free(timed);
}
