/* Hardware faults that Intel's compilers steer around, and that show in the code alone. Those about order in
 * time are in scoreboard.c. */
#include "sim/check/code.h"
#include "sim/check/operands.h"

enum { FENCE_TILE = 2, FLUSH_NONE = 0, FLUSH_DISCARD = 3 };

/* The instruction that precedes `index` in its pipe, in the order of the code, or NULL. */
static const SimInstruction *previous_in_pipe(const SimKernel *kernel, const SimFootprint *footprints,
                                              uint32_t index)
{
    SimQueue queue = footprints[index].queue;
    while (index-- > 0)
        if (footprints[index].queue == queue)
            return &kernel->instructions[index];
    return NULL;
}

/* These take a second source bus, which shares a stale operand buffer with the first. */
static bool takes_side_bus(const SimInstruction *instruction)
{
    const SimOperand *source = instruction->src;
    bool plain_select = instruction->opcode == SIM_OP_SEL && !instruction->saturate &&
                        !sim_has_modifier(&source[0]) && !sim_has_modifier(&source[1]);
    if (source[0].type == SIM_TYPE_HF && instruction->dst.type == SIM_TYPE_HF)
        return plain_select || sim_is_raw_move(instruction);
    return source[0].type == SIM_TYPE_DF && instruction->dst.type == SIM_TYPE_F;
}

static bool check_float_pair(const SimJudge *judge, const SimInstruction *instruction,
                             const SimInstruction *previous)
{
    if (!previous || takes_side_bus(previous) == takes_side_bus(instruction))
        return true;
    for (unsigned i = 0; i < instruction->source_count; i++)
        SIM_REQUIRE(instruction->src[i].file != SIM_FILE_GRF ||
                        !sim_same_region(&instruction->src[i], &previous->src[i]),
                    WA_HALF_MOVE, "shares src%u with %s, over another bus: put a dummy csel between them", i,
                    sim_cite(previous).text);
    return true;
}

/* src1 lies lane for lane under dst. */
static bool has_flat_src1(const SimInstruction *instruction)
{
    const SimOperand *dst = &instruction->dst, *source = &instruction->src[1];
    uint32_t stride = dst->hstride * sim_bytes(dst);
    return source->offset == dst->offset && sim_stride(source, instruction->exec_size) == stride &&
           stride % sim_execution_bytes(instruction) == 0;
}

static bool is_low_multiply(const SimInstruction *instruction)
{
    return instruction->opcode == SIM_OP_MUL || instruction->opcode == SIM_OP_MAC;
}

static bool is_high_multiply(const SimInstruction *instruction)
{
    return instruction->opcode == SIM_OP_MACL || instruction->opcode == SIM_OP_MACH;
}

static bool check_integer_pair(const SimJudge *judge, const SimInstruction *instruction,
                               const SimInstruction *previous)
{
    const SimOperand *source = &instruction->src[1];
    if (!previous || source->file != SIM_FILE_GRF || previous->src[1].file != SIM_FILE_GRF ||
        source->indirect || previous->src[1].indirect || source->reg != previous->src[1].reg ||
        !has_flat_src1(instruction))
        return true;
    bool same_class = (is_low_multiply(instruction) && is_low_multiply(previous)) ||
                      (is_high_multiply(instruction) && is_high_multiply(previous));
    bool stale =
        same_class ? !has_flat_src1(previous) : is_high_multiply(instruction) && !is_low_multiply(previous);
    SIM_REQUIRE(!stale, WA_MULTIPLY_SOURCE,
                "would reuse the src1 of %s in the wrong form: put a dummy integer operation between them",
                sim_cite(previous).text);
    return true;
}

static bool check_alu(const SimJudge *judge, const SimInstruction *instruction)
{
    const SimOperand *dst = &instruction->dst, *source = instruction->src;
    unsigned lanes = instruction->exec_size;
    SIM_REQUIRE(instruction->opcode != SIM_OP_MAD || dst->type != SIM_TYPE_DF ||
                    sim_stride(&source[1], lanes) || !sim_stride(&source[2], lanes),
                WA_DOUBLE_BROADCAST, "a df mad must broadcast src2, not src1: swap them");
    SIM_REQUIRE(dst->file != SIM_FILE_GRF || sim_bytes(dst) != 1 || dst->hstride != 4 ||
                    source[1].file != SIM_FILE_GRF || !sim_is_integer(&source[1], 2) ||
                    source[1].offset % 4 == 0,
                WA_ODD_WORD, "a byte dst of stride 4 needs src1 on an even word");
    SIM_REQUIRE(instruction->opcode != SIM_OP_SEL || !sim_is_integer(dst, 2) ||
                    sim_execution_bytes(instruction) != 4 || dst->offset % 8 == 0,
                WA_NARROW_SELECT, "a sel from dwords to words needs dst aligned to 8 bytes");
    for (unsigned i = 0; instruction->form == SIM_FORM_MATH && lanes > 1 && i < instruction->source_count;
         i++)
        SIM_REQUIRE(!sim_is_present(&source[i]) || source[i].type != SIM_TYPE_HF ||
                        sim_stride(&source[i], lanes),
                    WA_HALF_MATH, "hf math cannot broadcast src%u: spread it with a mov", i);
    return true;
}

static bool check_send(const SimJudge *judge, const SimInstruction *instruction,
                       const SimFootprint *footprint)
{
    const SimMessage *message = &instruction->send.message;
    for (unsigned i = 0; i < 2; i++)
        SIM_REQUIRE(sim_span_overlap(&footprint->writes[SIM_WRITE_DST], &footprint->reads[i]) == SIM_NO_BYTE,
                    WA_SEND_OVERLAP, "dst must not overlap src%u", i);
    if (message->kind == SIM_MESSAGE_LOAD_2D || message->kind == SIM_MESSAGE_STORE_2D)
        SIM_REQUIRE((message->offset & 0xF) != 0xB, WA_BLOCK_OFFSET,
                    "an immediate x offset cannot end in 0xB: add it to the payload");
    if (message->kind == SIM_MESSAGE_FENCE) {
        SIM_REQUIRE(message->fence_flush != FLUSH_DISCARD, WA_DISCARD_FENCE, "a fence cannot discard");
        SIM_REQUIRE(message->unit != SIM_UNIT_UGM || message->fence_scope < FENCE_TILE ||
                        message->fence_flush != FLUSH_NONE,
                    WA_FENCE_FLUSH, "a fence beyond the core needs flush type 6 in place of none");
    }
    return true;
}

/* Such a write can be lost if the thread ends before it lands. */
static bool needs_last_fence(const SimInstruction *instruction)
{
    const SimMessage *message = &instruction->send.message;
    if (instruction->form != SIM_FORM_SEND || message->unit != SIM_UNIT_UGM ||
        message->addressing == SIM_ADDRESS_SURFACE_STATE)
        return false;
    if (message->kind == SIM_MESSAGE_ATOMIC)
        return message->dst_registers == 0;
    return message->kind == SIM_MESSAGE_STORE && message->l1 != SIM_CACHE_WRITE_BACK &&
           message->l1 != SIM_CACHE_STREAMING;
}

/* Looks back from the end of the thread, in the order of the code. */
static bool check_epilogue(const SimJudge *judge, const SimInstruction *instruction)
{
    uint32_t awaited = sim_completed_tokens(instruction);
    bool fenced = false, accumulator_known = false, accumulator_zero = false;
    for (const SimInstruction *earlier = instruction; earlier != judge->kernel->instructions;) {
        const SimMessage *message = &(--earlier)->send.message;
        fenced |= earlier->form == SIM_FORM_SEND && message->kind == SIM_MESSAGE_FENCE &&
                  message->unit == SIM_UNIT_UGM && message->fence_scope >= FENCE_TILE &&
                  earlier->swsb.token_use == SIM_TOKEN_SET && awaited >> earlier->swsb.token & 1;
        awaited |= sim_completed_tokens(earlier);
        SIM_REQUIRE(fenced || !needs_last_fence(earlier), WA_END_FENCE,
                    "%s needs a fence of tile scope, and a wait for it, before the end of the thread",
                    sim_cite(earlier).text);
        if (!accumulator_known && (earlier->dst.file == SIM_FILE_ACC || earlier->writes_acc)) {
            accumulator_known = true;
            accumulator_zero = earlier->opcode == SIM_OP_MOV && earlier->src[0].file == SIM_FILE_IMMEDIATE &&
                               earlier->src[0].immediate == 0;
        }
    }
    SIM_REQUIRE(accumulator_zero || !accumulator_known, WA_END_ACCUMULATOR,
                "zero acc0 before the end of the thread");
    return true;
}

/* The last instruction of a pipe before `index`, in the order of the code, that reads a GRF; or NULL. */
static const SimInstruction *last_to_read(const SimKernel *kernel, const SimFootprint *footprints,
                                          uint32_t index, SimQueue queue)
{
    while (index-- > 0)
        for (unsigned i = 0; footprints[index].queue == queue && i < 3; i++)
            if (kernel->instructions[index].src[i].file == SIM_FILE_GRF)
                return &kernel->instructions[index];
    return NULL;
}

static bool is_select(const SimInstruction *instruction)
{
    return instruction && instruction->opcode == SIM_OP_CSEL;
}

static bool check_ends(const SimJudge *judge, const SimFootprint *footprints, uint32_t index)
{
    const SimKernel *kernel = judge->kernel;
    const SimInstruction *instruction = &kernel->instructions[index];
    bool is_entry = index == 0 || instruction->offset == kernel->info.skip_local_id_load_offset;
    SIM_REQUIRE(!is_entry || instruction->no_mask || instruction->form == SIM_FORM_SYNC ||
                    instruction->form == SIM_FORM_NONE,
                WA_FIRST_INSTRUCTION, "a thread's first instruction must be NoMask (W)");
    if (!instruction->end_of_thread)
        return true;
    SIM_REQUIRE(index + 1 < kernel->instruction_count && instruction[1].opcode != SIM_OP_ILLEGAL,
                WA_AFTER_END, "hardware decodes past the end of the thread: put a nop there");
    SIM_REQUIRE(instruction->swsb.distance == 1 && instruction->swsb.pipe <= SIM_PIPE_ALL, WA_END_DISTANCE,
                "the end of a thread needs A@1");
    SIM_REQUIRE(kernel->info.grf_count < SIM_MAX_GRFS ||
                    (is_select(last_to_read(kernel, footprints, index, SIM_QUEUE_INT)) &&
                     is_select(last_to_read(kernel, footprints, index, SIM_QUEUE_FLOAT))),
                WA_END_SELECT, "with 256 registers, end the integer and float pipes with a dummy csel each");
    return check_epilogue(judge, instruction);
}

/* The first signal that its wait does not follow at once, or NULL. */
static const SimInstruction *split_barrier(const SimKernel *kernel)
{
    const SimInstruction *signal = NULL;
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        const SimInstruction *instruction = &kernel->instructions[i];
        if (signal && instruction->form != SIM_FORM_SYNC)
            return signal;
        if (instruction->form == SIM_FORM_SEND && instruction->send.message.kind == SIM_MESSAGE_BARRIER)
            signal = instruction;
        else if (instruction->form == SIM_FORM_SYNC && instruction->function == SIM_SYNC_BAR)
            signal = NULL;
    }
    return NULL;
}

static bool check_header(const SimJudge *judge, const SimInstruction *instruction,
                         const SimFootprint *footprint)
{
    const SimSpan *dst = &footprint->writes[SIM_WRITE_DST];
    if (!dst->end || dst->begin >= judge->kernel->gpu->grf_bytes ||
        !sim_rule_holds(SIM_RULE_WA_SPLIT_BARRIER, instruction->hw))
        return true;
    const SimInstruction *signal = split_barrier(judge->kernel);
    SIM_REQUIRE(!signal, WA_SPLIT_BARRIER, "writes r0, in a kernel that splits the barrier of %s",
                sim_cite(signal).text);
    return true;
}

bool sim_check_workarounds(const SimJudge *judge, const SimFootprint *footprints, uint32_t index)
{
    const SimKernel *kernel = judge->kernel;
    const SimInstruction *instruction = &kernel->instructions[index];
    if (!check_ends(judge, footprints, index) || !check_header(judge, instruction, &footprints[index]))
        return false;
    if (instruction->form == SIM_FORM_SEND)
        return check_send(judge, instruction, &footprints[index]);
    if (!sim_is_alu(instruction))
        return true;
    if (footprints[index].queue == SIM_QUEUE_FLOAT &&
        !check_float_pair(judge, instruction, previous_in_pipe(kernel, footprints, index)))
        return false;
    if (footprints[index].queue == SIM_QUEUE_INT &&
        !check_integer_pair(judge, instruction, previous_in_pipe(kernel, footprints, index)))
        return false;
    return check_alu(judge, instruction);
}
