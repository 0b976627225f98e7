#include "sim/check/footprint.h"

#include "sim/check/rules.h"

#include <string.h>

enum { MASK_BYTES = 128 };

static SimSpan whole(uint32_t begin, uint32_t bytes)
{
    if (bytes == 0 || begin >= SIM_NULL_AT)
        return (SimSpan){0};
    uint32_t end = begin + bytes;
    return (SimSpan){.begin = (uint16_t)begin, .end = (uint16_t)(end < SIM_NULL_AT ? end : SIM_NULL_AT)};
}

static SimByteMask low_bytes(uint32_t count)
{
    return count >= MASK_BYTES ? ~(SimByteMask)0 : ((SimByteMask)1 << count) - 1;
}

uint32_t sim_operand_base(const SimKernel *kernel, const SimOperand *operand)
{
    switch (operand->file) {
    case SIM_FILE_GRF:
        return operand->indirect ? SIM_NO_BYTE
                                 : operand->reg % SIM_MAX_GRFS * (uint32_t)kernel->gpu->grf_bytes;
    case SIM_FILE_ACC: return SIM_ACC_AT + operand->reg % 16U * kernel->gpu->grf_bytes;
    case SIM_FILE_FLAG: return SIM_FLAG_AT + operand->reg % 16U * 4;
    case SIM_FILE_ADDRESS: return SIM_ADDRESS_AT;
    case SIM_FILE_SCALAR: return SIM_SCALAR_AT;
    default: return SIM_NO_BYTE;
    }
}

static SimSpan region_span(const SimKernel *kernel, const SimOperand *operand, unsigned lanes)
{
    uint32_t base = sim_operand_base(kernel, operand), size = sim_types[operand->type].bytes;
    if (base == SIM_NO_BYTE || size == 0 || operand->width == 0)
        return (SimSpan){0};
    uint32_t bytes = 0;
    SimByteMask touched = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
        uint32_t at = sim_lane_offset(operand, lane) - operand->offset;
        if (at + size > bytes)
            bytes = at + size;
        if (at < MASK_BYTES)
            touched |= low_bytes(size) << at;
    }
    SimSpan span = whole(base + operand->offset, bytes);
    if (bytes <= MASK_BYTES)
        span.holes = ~touched & low_bytes(bytes);
    return span;
}

static SimSpan block_span(const SimKernel *kernel, const SimOperand *operand, uint32_t bytes)
{
    uint32_t base = sim_operand_base(kernel, operand);
    return base == SIM_NO_BYTE ? (SimSpan){0} : whole(base + operand->offset, bytes);
}

static SimSpan merged_bytes(const SimSpan *written)
{
    const SimByteMask even = ~(SimByteMask)0 / 3;
    uint32_t begin = written->begin & ~1U, bytes = ((written->end + 1U) & ~1U) - begin;
    if (bytes > MASK_BYTES)
        return (SimSpan){0};
    SimByteMask own = (~written->holes & low_bytes(written->end - written->begin))
                      << (written->begin - begin);
    SimByteMask neighbours = ((own & even) << 1 | (own >> 1 & even)) & ~own;
    if (!neighbours)
        return (SimSpan){0};
    SimSpan span = whole(begin, bytes);
    span.holes = ~neighbours & low_bytes(bytes);
    return span;
}

static bool is_long(SimHw hw, SimType type)
{
    return type == SIM_TYPE_DF || (sim_types[type].bits == 64 && sim_checked_gpu(hw)->qword_is_long);
}

static SimQueue executing_queue(const SimInstruction *instruction)
{
    const SimCheckedGpu *gpu = sim_checked_gpu(instruction->hw);
    switch (instruction->form) {
    case SIM_FORM_NONE:
    case SIM_FORM_SYNC: return SIM_QUEUE_NONE;
    case SIM_FORM_SEND: return SIM_QUEUE_SEND;
    case SIM_FORM_DPAS: return SIM_QUEUE_DPAS;
    case SIM_FORM_MATH: return gpu->math_has_token ? SIM_QUEUE_SHARED_MATH : SIM_QUEUE_MATH;
    case SIM_FORM_BRANCH: return SIM_QUEUE_INT;
    default: break;
    }
    if (instruction->dst.file == SIM_FILE_SCALAR && instruction->src[0].file == SIM_FILE_IMMEDIATE)
        return SIM_QUEUE_SCALAR;
    bool wide = is_long(instruction->hw, instruction->dst.type);
    for (unsigned i = 0; gpu->qword_is_long && i < instruction->source_count; i++)
        wide |= is_long(instruction->hw, instruction->src[i].type);
    return wide                                        ? SIM_QUEUE_LONG
           : sim_types[instruction->dst.type].is_float ? SIM_QUEUE_FLOAT
                                                       : SIM_QUEUE_INT;
}

/* A bare @n takes its pipe from the types of the sources, whichever pipe runs the instruction. */
static SimQueue inferred_queue(const SimInstruction *instruction)
{
    SimQueue queue = instruction->form == SIM_FORM_BRANCH ? SIM_QUEUE_INT : SIM_QUEUE_FLOAT;
    for (unsigned i = 0; i < instruction->source_count; i++) {
        SimType type = instruction->src[i].type;
        if (is_long(instruction->hw, type))
            return SIM_QUEUE_LONG;
        if (type != SIM_TYPE_NONE && !sim_types[type].is_float && instruction->src[i].file != SIM_FILE_NULL)
            queue = SIM_QUEUE_INT;
    }
    return queue;
}

static unsigned awaited_queues(const SimInstruction *instruction, SimQueue own)
{
    const unsigned all = (1U << SIM_QUEUE_IN_ORDER_COUNT) - 1;
    switch (instruction->swsb.pipe) {
    case SIM_PIPE_ALL: return all;
    case SIM_PIPE_INT: return 1U << SIM_QUEUE_INT;
    case SIM_PIPE_FLOAT: return 1U << SIM_QUEUE_FLOAT;
    case SIM_PIPE_LONG: return 1U << SIM_QUEUE_LONG;
    case SIM_PIPE_MATH: return 1U << SIM_QUEUE_MATH;
    case SIM_PIPE_SCALAR: return 1U << SIM_QUEUE_SCALAR;
    case SIM_PIPE_INFERRED: break;
    }
    if (own == SIM_QUEUE_SEND)
        return all;
    return 1U << inferred_queue(instruction);
}

static bool is_control(const SimOperand *operand)
{
    return operand->file == SIM_FILE_CONTROL || operand->file == SIM_FILE_STATE ||
           operand->file == SIM_FILE_CHANNEL_ENABLE;
}

static void alu_spans(const SimKernel *kernel, const SimInstruction *instruction, SimFootprint *footprint)
{
    const SimOperand *dst = &instruction->dst;
    for (unsigned i = 0; i < instruction->source_count; i++) {
        footprint->reads[i] = region_span(kernel, &instruction->src[i], instruction->exec_size);
        footprint->reads_control |= is_control(&instruction->src[i]);
        footprint->depends_on_step |= instruction->src[i].indirect;
    }
    footprint->writes[SIM_WRITE_DST] = region_span(kernel, dst, instruction->exec_size);
    footprint->writes_control = is_control(dst);
    footprint->depends_on_step |= dst->indirect;
    /* Only 64-byte registers write a byte by rewriting its word. */
    if (dst->file == SIM_FILE_GRF && !dst->indirect && sim_types[dst->type].bytes == 1 &&
        instruction->hw != SIM_XEHPG)
        footprint->merged = merged_bytes(&footprint->writes[SIM_WRITE_DST]);

    SimOperand acc = *dst;
    acc.file = SIM_FILE_ACC;
    acc.reg = 0;
    if (instruction->reads_acc)
        footprint->reads[SIM_READ_ACC] = region_span(kernel, &acc, instruction->exec_size);
    if (instruction->writes_acc)
        footprint->writes[SIM_WRITE_ACC] = region_span(kernel, &acc, instruction->exec_size);
    if (sim_writes_flag(instruction))
        footprint->writes[SIM_WRITE_FLAG] =
            whole(SIM_FLAG_AT + 2U * instruction->flag + instruction->channel_offset / 8U,
                  (instruction->exec_size + 7U) / 8);
}

static void send_spans(const SimKernel *kernel, const SimInstruction *instruction, SimFootprint *footprint)
{
    const SimSend *send = &instruction->send;
    const SimMessage *message = &send->message;
    uint32_t grf_bytes = kernel->gpu->grf_bytes, returned = message->dst_registers;
    footprint->depends_on_step =
        send->descriptor_in_register || (send->extended_in_register && !send->extended_is_offset);
    if (send->gathered_registers) {
        footprint->depends_on_step = true;
        footprint->reads[2] = block_span(kernel, &instruction->src[0], send->gathered_registers);
    }
    if (send->descriptor_in_register || send->gathered_registers)
        return;
    if (message->kind == SIM_MESSAGE_LOAD_2D && returned == 31)
        returned = 32;
    footprint->writes[SIM_WRITE_DST] = block_span(kernel, &instruction->dst, returned * grf_bytes);
    footprint->reads[0] = block_span(kernel, &instruction->src[0], message->src0_registers * grf_bytes);
    if (!footprint->depends_on_step)
        footprint->reads[1] = block_span(kernel, &instruction->src[1], message->src1_registers * grf_bytes);
}

void sim_outline_add(SimOutline *outline, uint32_t begin, uint32_t end)
{
    for (uint32_t line = begin / 64; line * 64 < end; line++)
        outline->bits[line / 64] |= UINT64_C(1) << line % 64;
}

static void draw_outlines(SimFootprint *footprint)
{
    for (unsigned i = 0; i < SIM_READ_COUNT; i++)
        sim_outline_add(&footprint->read_outline, footprint->reads[i].begin, footprint->reads[i].end);
    for (unsigned i = 0; i < SIM_WRITE_COUNT; i++)
        sim_outline_add(&footprint->write_outline, footprint->writes[i].begin, footprint->writes[i].end);
}

void sim_footprint(const SimKernel *kernel, const SimInstruction *instruction, SimFootprint *footprint)
{
    *footprint = (SimFootprint){.queue = SIM_QUEUE_NONE};
    if (instruction->opcode == SIM_OP_ILLEGAL)
        return;
    footprint->queue = executing_queue(instruction);
    if (instruction->swsb.distance)
        footprint->awaited_queues = (uint8_t)awaited_queues(instruction, footprint->queue);

    if (sim_is_alu(instruction)) {
        alu_spans(kernel, instruction, footprint);
    } else if (instruction->form == SIM_FORM_SEND) {
        send_spans(kernel, instruction, footprint);
    } else if (instruction->form == SIM_FORM_DPAS && !sim_is_dummy_dpas(instruction)) {
        footprint->writes[SIM_WRITE_DST] =
            block_span(kernel, &instruction->dst, sim_dpas_operand_bytes(instruction, 0));
        for (unsigned i = 0; i < 3; i++)
            footprint->reads[i] =
                block_span(kernel, &instruction->src[i], sim_dpas_operand_bytes(instruction, i + 1));
    } else if (instruction->form == SIM_FORM_BRANCH) {
        /* A call leaves its return address and mask in two dwords, which ret reads. */
        footprint->writes[SIM_WRITE_DST] = block_span(kernel, &instruction->dst, 8);
        footprint->reads[0] =
            block_span(kernel, &instruction->src[0], instruction->opcode == SIM_OP_RET ? 8 : 4);
    }
    draw_outlines(footprint);
}

static SimExtents operand_extents(const SimKernel *kernel, const SimStep *step)
{
    const SimInstruction *instruction = step->instruction;
    const SimOperand *operands[3] = {&instruction->dst, &instruction->src[0], &instruction->src[1]};
    SimExtents extents = {0};
    for (unsigned i = 0; i < 3; i++) {
        SimSpan span = {0};
        if (instruction->form == SIM_FORM_SEND) {
            uint32_t lengths[3] = {step->dst_registers, step->message.src0_registers,
                                   step->message.src1_registers};
            span = block_span(kernel, operands[i], lengths[i] * kernel->gpu->grf_bytes);
        } else if (operands[i]->indirect && step->lanes) {
            uint32_t low = UINT32_MAX, high = 0;
            for (uint32_t lanes = step->lanes; lanes; lanes &= lanes - 1) {
                uint32_t at = step->indirect[i][__builtin_ctz(lanes)];
                low = at < low ? at : low;
                high = at > high ? at : high;
            }
            span = whole(low, high - low + sim_types[operands[i]->type].bytes);
        }
        extents.begin[i] = span.begin;
        extents.end[i] = span.end;
    }
    return extents;
}

unsigned sim_step_extents(const SimKernel *kernel, const SimStep *step, SimExtents extents[SIM_MAX_EXTENTS])
{
    const SimInstruction *instruction = step->instruction;
    unsigned gathered = instruction->form == SIM_FORM_SEND ? instruction->send.gathered_registers : 0;
    unsigned count = gathered ? (gathered + 1) / 2 : 1;
    memset(extents, 0, count * sizeof *extents);
    extents[count - 1] = operand_extents(kernel, step);
    for (unsigned i = 0; i < gathered; i++) {
        unsigned begin = step->gathered[i] * (unsigned)kernel->gpu->grf_bytes;
        extents[i / 2].begin[1 + i % 2] = (uint16_t)begin;
        extents[i / 2].end[1 + i % 2] = (uint16_t)(begin + kernel->gpu->grf_bytes);
    }
    return count;
}

void sim_footprint_extend(SimFootprint *footprint, const SimExtents *extents)
{
    SimSpan *spans[3] = {&footprint->writes[SIM_WRITE_DST], &footprint->reads[0], &footprint->reads[1]};
    for (unsigned i = 0; i < 3; i++)
        if (extents->end[i])
            *spans[i] = (SimSpan){.begin = extents->begin[i], .end = extents->end[i]};
    draw_outlines(footprint);
}

uint32_t sim_span_overlap(const SimSpan *a, const SimSpan *b)
{
    uint32_t begin = a->begin > b->begin ? a->begin : b->begin, end = a->end < b->end ? a->end : b->end;
    if (begin >= end)
        return SIM_NO_BYTE;
    SimByteMask common = low_bytes(end - begin);
    if (a->holes)
        common &= ~(a->holes >> (begin - a->begin));
    if (b->holes)
        common &= ~(b->holes >> (begin - b->begin));
    if (!common)
        return SIM_NO_BYTE;
    uint64_t low = (uint64_t)common;
    return begin + (uint32_t)(low ? __builtin_ctzll(low) : 64 + __builtin_ctzll((uint64_t)(common >> 64)));
}
