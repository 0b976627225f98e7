/* Everything that a generator appends other than arithmetic and dpas: messages and control flow. */
#include "emit/legalise.h"
#include "ir/arithmetic.h"

enum {
    RECENT_INSTRUCTIONS = 8,
    BARRIER_COUNTS_BYTE = 10, /* of the payload: producers, then consumers */
    THREAD_COUNT_BYTE = 11    /* of r0 */
};

Operand emit_lane_indices(Program *program, int count)
{
    static const uint32_t nibbles[] = {0x76543210, 0xFEDCBA98};
    Operand indices = new_vector(program, TYPE_UW, count);
    for (int eight = 0; eight < 2 && 8 * eight < count; eight++)
        *append_instruction(program, OP_MOV) = operation(OP_MOV, lanes(8), at_lane(indices, 8 * eight),
                                                         immediate(TYPE_UV, nibbles[eight]), no_operand);
    for (int done = 16; done < count; done *= 2)
        emit2(program, OP_ADD, count - done < done ? count - done : done, at_lane(indices, done), indices,
              int_immediate(done));
    return indices;
}

void emit_zero(Program *program, Operand start, int bytes)
{
    bool is_qword = bytes == 8 && try_align(program, start, 8);
    copy_bits(program, lanes(is_qword ? 1 : bytes),
              with_stride(with_type(start, is_qword ? TYPE_UQ : TYPE_UB), 1), int_immediate(0));
}

/* ---- Messages ---- */

static uint8_t registers_for(const Program *program, int bytes)
{
    return (uint8_t)((bytes + program->target->grf_bytes - 1) / program->target->grf_bytes);
}

/* For one value in each lane. A message below the native width is laid out as if it had that width. */
static uint8_t scattered_registers(const Program *program, int count, int lane_bytes)
{
    return registers_for(program, max_int(count, program->target->simd) * lane_bytes);
}

/* Makes the operand own the whole registers that a message reads or writes. */
static Operand claim_payload(Program *program, Operand operand, int registers)
{
    int grf = program->target->grf_bytes;
    if (operand.file != FILE_GRF || !try_align(program, operand, grf))
        job_fail(program->job, XEJIT_INTERNAL_ERROR, "a message's payload must start on a register");
    VirtualRegister *vreg = &program->vregs[operand.vreg];
    uint32_t end = operand.offset + (uint32_t)(registers * grf);
    vreg->bytes = vreg->bytes < end ? end : vreg->bytes;
    return operand;
}

/* A scalar made just now becomes the payload itself. An older one is likely to live on, and stays packed. */
static bool is_payload(const Program *program, Operand operand, int count)
{
    const VirtualRegister *vreg = &program->vregs[operand.vreg];
    uint32_t grf = (uint32_t)program->target->grf_bytes;
    bool is_recent = (uint32_t)program->count - vreg->born <= RECENT_INSTRUCTIONS;
    return operand.file == FILE_GRF && !operand.modifiers && operand.offset % grf == 0 &&
           (count == 1 || operand.stride) && (vreg->alignment == grf || is_recent);
}

static Operand as_payload(Program *program, Operand operand, int count, int lane_bytes)
{
    if (is_payload(program, operand, count))
        return operand;
    Type type = bytes_of(operand) == lane_bytes ? operand.type : integer_type(lane_bytes, false);
    Operand copy = new_vector(program, type, count);
    if (type_is_float(operand.type) && type != operand.type)
        operand.type = TYPE_UW;
    emit_mov(program, count, copy, operand);
    return copy;
}

static Instruction *append_send(Program *program, Mode mode, Message message, Operand address)
{
    Instruction *send = append_instruction(program, OP_SEND);
    send->mode = mode;
    send->message = message;
    send->src[0] = address;
    return send;
}

/* On fused EUs, a pipe can keep an operand that a predicated load has since replaced. Reading another
 * register through all three of its ports clears them. */
static void clear_operand_caches(Program *program)
{
    static const Type pipes[] = {TYPE_W, TYPE_F};
    for (size_t i = 0; program->target->fuses_eus && i < COUNT_OF(pipes); i++) {
        Operand any = with_stride(thread_header(pipes[i], 0), 1), unused = new_vector(program, pipes[i], 4);
        *append_instruction(program, OP_CSEL) = (Instruction){.opcode = OP_CSEL,
                                                              .mode = lanes_testing(4, CONDITION_EQ, 0),
                                                              .dst = unused,
                                                              .src = {any, any, any}};
    }
}

/* Scattered lanes beyond the hardware's widest message. A vector's components must then be regrouped. */
static void split_message(Program *program, Mode mode, Message message, Operand address, Operand data)
{
    int widest = 2 * program->target->simd,
        lane_bytes = message.element_bytes < 4 ? 4 : message.element_bytes;
    bool stores = message.kind == MESSAGE_STORE, has_data = data.file != FILE_NULL;
    address = as_payload(program, address, mode.lanes, message.space == SPACE_GLOBAL ? 8 : 4);
    if (stores && message.vector == 1)
        data = as_payload(program, data, mode.lanes, lane_bytes);
    if (has_data) {
        data = claim_payload(program, data, message.vector * registers_for(program, mode.lanes * lane_bytes));
        data = with_stride(with_type(data, integer_type(lane_bytes, false)), 1);
    }
    bool regroups = has_data && message.vector > 1;
    for (int first = 0; first < mode.lanes; first += widest) {
        Mode part = mode;
        part.lanes = (uint16_t)widest;
        part.flag = (uint8_t)(mode.flag + first / FLAG_LANES);
        Operand own = at_lane(data, first);
        Operand payload = regroups ? new_vector(program, data.type, message.vector * widest) : own;
        for (int i = 0; regroups && (stores || mode.predicate) && i < message.vector; i++)
            emit_mov(program, widest, at_lane(payload, i * widest), at_lane(own, i * mode.lanes));
        emit_message(program, part, message, at_lane(address, first), payload);
        for (int i = 0; regroups && !stores && i < message.vector; i++)
            emit_mov(program, widest, at_lane(own, i * mode.lanes), at_lane(payload, i * widest));
    }
}

void emit_message(Program *program, Mode mode, Message message, Operand address, Operand data)
{
    int address_bytes = message.space == SPACE_GLOBAL ? 8 : 4;
    int lane_bytes = message.element_bytes < 4 ? 4 : message.element_bytes;
    uint8_t data_registers = message.dst_registers | message.data_registers;
    if (message.shape != SHAPE_BLOCK_2D && message.vector == 0)
        message.vector = 1;
    if (message.shape == SHAPE_SCATTERED && mode.lanes > 2 * program->target->simd) {
        split_message(program, mode, message, address, data);
        return;
    }
    if (message.shape == SHAPE_SCATTERED) {
        message.address_registers = scattered_registers(program, mode.lanes, address_bytes);
        data_registers = (uint8_t)(message.vector * scattered_registers(program, mode.lanes, lane_bytes));
    } else {
        message.address_registers = 1;
        mode.lanes = 1;
        if (message.shape == SHAPE_BLOCK)
            data_registers = registers_for(program, message.vector * message.element_bytes);
    }
    if (message.shape != SHAPE_BLOCK_2D)
        address = as_payload(program, address, mode.lanes, address_bytes);
    bool stores = message.kind == MESSAGE_STORE;
    if (stores && message.shape == SHAPE_SCATTERED && message.vector == 1)
        data = as_payload(program, data, mode.lanes, lane_bytes);
    if (data.file != FILE_NULL)
        data = claim_payload(program, data, data_registers);

    message.data_registers = stores ? data_registers : 0;
    message.dst_registers = stores || data.file == FILE_NULL ? 0 : data_registers;
    address = claim_payload(program, address, message.address_registers);
    /* Any other policy would need a fence before the thread ends. */
    if (stores && message.space == SPACE_GLOBAL && program->target->needs_clean_exit)
        message.cache = CACHE_BOTH;
    if (mode.predicate && message.dst_registers)
        clear_operand_caches(program);
    Instruction *send = append_send(program, mode, message, address);
    *(stores ? &send->src[1] : &send->dst) = data;
}

static Operand append_fence(Program *program, AddressSpace space)
{
    Operand writeback = new_vector(program, TYPE_UD, program->target->simd);
    Message fence = {
        .kind = MESSAGE_FENCE, .space = (uint8_t)space, .dst_registers = 1, .address_registers = 1};
    append_send(program, lanes(1), fence, thread_header(TYPE_UD, 0))->dst = writeback;
    return writeback;
}

/* Overwriting the writeback is what waits for it. */
void emit_fence(Program *program, AddressSpace space)
{
    emit_mov(program, 1, append_fence(program, space), immediate(TYPE_UD, 0));
}

/* The SWSB pass makes the barrier's message wait for the fence. */
void emit_barrier(Program *program)
{
    Operand payload = new_vector(program, TYPE_UD, program->target->simd);
    append_fence(program, SPACE_SLM);
    emit_zero(program, payload, program->target->grf_bytes);
    emit_mov(program, 2, at_byte(with_type(payload, TYPE_UB), BARRIER_COUNTS_BYTE),
             thread_header(TYPE_UB, THREAD_COUNT_BYTE));
    append_send(program, lanes(1), (Message){.kind = MESSAGE_BARRIER, .address_registers = 1}, payload);
    append_instruction(program, OP_SYNC_BAR);
}

void emit_entry(Program *program)
{
    Operand control = {.file = FILE_CONTROL, .type = TYPE_UD};
    *append_instruction(program, OP_OR) = operation(OP_OR, lanes(1), with_stride(control, 1), control,
                                                    immediate(TYPE_UD, program->target->denormal_controls));
}

void emit_end_of_thread(Program *program)
{
    int simd = program->target->simd;
    Operand payload = new_vector(program, TYPE_UD, simd);
    emit_mov(program, simd, payload, with_stride(thread_header(TYPE_UD, 0), 1));
    /* Nothing may read a register after this. */
    clear_operand_caches(program);
    if (program->target->needs_clean_exit)
        *append_instruction(program, OP_MOV) = operation(
            OP_MOV, lanes(2 * simd), (Operand){.file = FILE_ACCUMULATOR, .type = TYPE_F, .stride = 1},
            float_immediate(0), no_operand);
    append_send(program, lanes(1), (Message){.kind = MESSAGE_END_OF_THREAD, .address_registers = 1}, payload);
}

/* ---- Control flow ---- */

void emit_loop(Program *program)
{
    append_instruction(program, OP_LOOP);
}

void emit_end_loop(Program *program, Mode mode)
{
    append_instruction(program, OP_END_LOOP)->mode = mode;
}

void emit_if(Program *program, Mode mode)
{
    append_instruction(program, OP_IF)->mode = mode;
}

void emit_else(Program *program)
{
    append_instruction(program, OP_ELSE);
}

void emit_end_if(Program *program)
{
    append_instruction(program, OP_END_IF);
}
