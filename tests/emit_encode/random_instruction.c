/* Draws instructions with no regard for the rules, and keeps those that the validator passes. */
#include <string.h>

#include "emit/validate.h"
#include "emit_encode/fixture.h"

enum { REGISTERS = 256 };

/* These rules are about an instruction's neighbours, which a lone one lacks. */
static const char *const neighbour_rules[] = {"kernel_ends", "multiply_accumulator", "barrier_pairing"};

static Operand random_registers(Random *random, Type type)
{
    return (Operand){
        .file = FILE_GRF, .type = type, .stride = 1, .offset = 64 * random_below(random, REGISTERS)};
}

/* Most operands are like `model`, as otherwise few instructions would be legal. */
static Operand random_operand(Random *random, Operand model, bool is_source)
{
    Operand operand = random_registers(random, model.type);
    if (random_one_in(random, 3))
        operand.type = random_below(random, TYPE_COUNT);
    int bytes = type_bytes(operand.type);
    operand.stride = random_one_in(random, 2) ? model.stride : RANDOM_OF(random, 0, 1, 2, 4, 8, 16, 32);
    operand.offset += random_one_in(random, 2) ? model.offset : (uint32_t)(random_below(random, 64) & -bytes);
    if (is_source && random_one_in(random, 4))
        operand.modifiers = 1 + random_below(random, 3);
    switch (random_below(random, 16)) {
    case 0:
    case 1:
    case 2:
        if (!is_source)
            return (Operand){.type = operand.type, .stride = operand.stride, .offset = operand.offset % 64};
        return (Operand){.file = FILE_IMMEDIATE,
                         .type = operand.type,
                         .bits = random_one_in(random, 4)
                                     ? (uint32_t)RANDOM_OF(random, 0, -1, INT32_MIN, 0x8000)
                                     : (uint32_t)random_bits(random)};
    case 3: operand.file = FILE_ACCUMULATOR, operand.offset %= 128; break;
    case 4: operand.file = FILE_FLAG, operand.offset %= 16; break;
    case 5: operand.file = FILE_CONTROL, operand.offset = 0; break;
    default: break;
    }
    return operand;
}

static void draw_alu(Random *random, Instruction *instruction)
{
    Operand model = {.type = random_below(random, TYPE_COUNT),
                     .stride = RANDOM_OF(random, 1, 1, 2, 4),
                     .offset = RANDOM_OF(random, 0, 0, 8, 32)};
    instruction->mode.lanes = 1 << random_below(random, 6);
    instruction->mode.saturate = random_one_in(random, 6);
    if (random_one_in(random, 3))
        instruction->mode.condition = CONDITION_EQ + random_below(random, 6);
    instruction->dst = random_operand(random, model, false);
    for (int slot = 0; slot < source_count(instruction->opcode); slot++)
        instruction->src[slot] = random_operand(random, model, true);
    if (instruction->dst.file == FILE_CONTROL || instruction->src[0].file == FILE_CONTROL)
        instruction->swsb = (Swsb){.pipe = PIPE_ALL, .distance = 1};
}

static void draw_dpas(Random *random, int simd, Instruction *dpas)
{
    Type sum = RANDOM_OF(random, TYPE_F, TYPE_F, TYPE_D, TYPE_UD, TYPE_HF, TYPE_BF);
    Type input = RANDOM_OF(random, TYPE_B, TYPE_UB, TYPE_HF, TYPE_BF, TYPE_TF32);
    dpas->mode.lanes = simd;
    dpas->repeat = 1 + random_below(random, 8);
    dpas->shares_rows = random_one_in(random, 2);
    dpas->atomic = random_one_in(random, 2);
    dpas->dst = random_registers(random, sum);
    if (!random_one_in(random, 4))
        dpas->src[0] =
            random_one_in(random, 2) ? dpas->dst : random_registers(random, RANDOM_OF(random, sum, TYPE_F));
    dpas->src[1] = random_registers(random, input);
    dpas->src[2] = random_registers(random, RANDOM_OF(random, input, TYPE_B, TYPE_UB));
    dpas->src[2].offset += RANDOM_OF(random, 0, 32);
}

static void draw_send(Random *random, int grf, Instruction *send)
{
    Message *message = &send->message;
    message->kind = random_one_in(random, 100) ? random_below(random, 5) : random_below(random, 2);
    message->space =
        message->kind == MESSAGE_FENCE ? RANDOM_OF(random, SPACE_GLOBAL, SPACE_SLM) : random_below(random, 3);
    message->shape = random_one_in(random, 8)
                         ? SHAPE_BLOCK_2D
                         : RANDOM_OF(random, SHAPE_SCATTERED, SHAPE_SCATTERED, SHAPE_BLOCK);
    message->element_bytes = 1 << random_below(random, 4);
    message->vector = RANDOM_OF(random, 1, 1, 2, 3, 4, 8, 16, 32, 64);
    message->cache = random_below(random, 3);
    message->address_registers = 1;
    int registers = (message->vector * message->element_bytes + grf - 1) / grf;
    if (message->kind > MESSAGE_STORE) {
        registers = message->kind == MESSAGE_FENCE;
    } else if (message->shape == SHAPE_BLOCK_2D) {
        message->transform = random_below(random, 3);
        registers = RANDOM_OF(random, 32, 1 + random_below(random, 8), 1 + random_below(random, 32));
    } else if (message->shape == SHAPE_SCATTERED) {
        send->mode.lanes = 1 << random_below(random, 6);
        int lanes = send->mode.lanes > grf / 4 ? send->mode.lanes : grf / 4;
        message->address_registers = (lanes * (message->space == SPACE_GLOBAL ? 8 : 4) + grf - 1) / grf;
        registers = message->vector * ((lanes * (message->element_bytes == 8 ? 8 : 4) + grf - 1) / grf);
    }
    send->src[0] = random_registers(random, TYPE_UD);
    if (message->kind == MESSAGE_STORE) {
        message->data_registers = registers;
        send->src[1] = random_registers(random, TYPE_UD);
    } else if (registers && !random_one_in(random, 5)) {
        message->dst_registers = registers;
        send->dst = random_registers(random, TYPE_UD);
    }
}

/* Operands are drawn for 64-byte registers. Narrower ones keep the number, and what fits of the offset. */
static void fit_registers(Instruction *instruction, uint32_t grf)
{
    for (int slot = -1; slot < 3; slot++) {
        Operand *operand = slot < 0 ? &instruction->dst : &instruction->src[slot];
        if (operand->file != FILE_IMMEDIATE && operand->file != FILE_FLAG)
            operand->offset = operand->offset / 64 * grf + operand->offset % grf;
    }
}

static Instruction draw(Random *random, const Target *target, Opcode opcode)
{
    Instruction instruction = {.opcode = opcode, .mode = {.lanes = 1, .flag = random_below(random, 8)}};
    if (random_one_in(random, 3))
        instruction.mode.predicate = RANDOM_OF(random, PREDICATE_SET, PREDICATE_CLEAR);
    if (random_one_in(random, 2))
        instruction.swsb =
            (Swsb){.pipe = PIPE_INTEGER + random_below(random, 6), .distance = 1 + random_below(random, 7)};
    if (random_one_in(random, 2)) {
        instruction.swsb.token_use = TOKEN_SET + random_below(random, 3);
        instruction.swsb.token = random_below(random, 32);
    }
    switch (form_of(&instruction)) {
    case FORM_UNARY:
    case FORM_BINARY:
    case FORM_TERNARY: draw_alu(random, &instruction); break;
    case FORM_DPAS: draw_dpas(random, target->simd, &instruction); break;
    case FORM_SEND: draw_send(random, target->grf_bytes, &instruction); break;
    case FORM_SYNC:
        if (source_count(opcode) && !random_one_in(random, 4))
            instruction.src[0] = (Operand)IMM(
                random_bits(random) & random_bits(random) & ((UINT64_C(1) << target->tokens[1]) - 1), UD);
        break;
    default: break;
    }
    fit_registers(&instruction, (uint32_t)target->grf_bytes);
    return instruction;
}

static bool is_legal(const Target *target, Instruction instruction)
{
    /* A marker is judged inside a construct that it fits. */
    Instruction opener = {.opcode = instruction.opcode == OP_END_LOOP ? OP_LOOP : OP_IF,
                          .mode = {.lanes = 1, .predicate = PREDICATE_SET}};
    Program program = {.target = target,
                       .interface = {.registers = REGISTERS,
                                     .simd = 16,
                                     .threads = 2,
                                     .slm_bytes = 1024,
                                     .runs_fused = target->fuses_eus},
                       .instructions = (Instruction[]){opener, instruction},
                       .count = 2};
    int index;
    const Rule *broken = find_broken_rule(&program, &index);
    for (size_t i = 0; broken && i < COUNT_OF(neighbour_rules); i++)
        if (strcmp(broken->name, neighbour_rules[i]) == 0)
            return true;
    return !broken;
}

Instruction random_instruction(Random *random, const Target *target, Opcode opcode)
{
    for (int attempt = 0; attempt < 1000000; attempt++) {
        Instruction instruction = draw(random, target, opcode);
        if (is_legal(target, instruction))
            return instruction;
    }
    ck_abort_msg("the validator passes no %s", opcode_name(opcode));
    return (Instruction){0};
}
