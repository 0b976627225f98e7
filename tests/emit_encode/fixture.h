/* Writing physical instructions by hand, and the test cases that main runs. */
#ifndef XEJIT_TESTS_EMIT_ENCODE_FIXTURE_H
#define XEJIT_TESTS_EMIT_ENCODE_FIXTURE_H

#include <check.h>

#include "emit/emit.h"
#include "support/random.h"

/* r`number`, from byte `byte`. */
#define R(number, byte, step, TYPE)                                                             \
    {                                                                                           \
        .file = FILE_GRF, .type = TYPE_##TYPE, .stride = (step), .offset = (number)*64 + (byte) \
    }
#define MODIFIED(how, number, TYPE)                                                                   \
    {                                                                                                 \
        .file = FILE_GRF, .type = TYPE_##TYPE, .stride = 1, .modifiers = (how), .offset = (number)*64 \
    }
#define SPECIAL(FILE, byte, step, TYPE)                                              \
    {                                                                                \
        .file = FILE_##FILE, .type = TYPE_##TYPE, .stride = (step), .offset = (byte) \
    }
#define IMM(value, TYPE)                                                       \
    {                                                                          \
        .file = FILE_IMMEDIATE, .type = TYPE_##TYPE, .bits = (uint32_t)(value) \
    }
#define NONE              \
    {                     \
        .file = FILE_NULL \
    }
#define RAW(number) R(number, 0, 1, UD)

/* These open an Instruction's initialiser; more fields may follow. */
#define OP(NAME, count) .opcode = OP_##NAME, .mode.lanes = (count)
#define DPAS(rows) OP(DPAS, 16), .repeat = (rows)
#define SEND(KIND, count) OP(SEND, count), .message.kind = MESSAGE_##KIND
#define ACCESS(SHAPE, SPACE, bytes, elements)                                                         \
    .message.shape = SHAPE_##SHAPE, .message.space = SPACE_##SPACE, .message.element_bytes = (bytes), \
    .message.vector = (elements)
#define LENGTHS(dst, address, data) \
    .message.dst_registers = (dst), .message.address_registers = (address), .message.data_registers = (data)
#define WAIT(PIPE, count) .swsb.pipe = PIPE_##PIPE, .swsb.distance = (count)
#define TOKEN(USE, number) .swsb.token_use = TOKEN_##USE, .swsb.token = (number)
#define WHERE(PREDICATE, number) .mode.predicate = PREDICATE_##PREDICATE, .mode.flag = (number)
#define TESTING(CONDITION) .mode.condition = CONDITION_##CONDITION

/* In the current test's arena. A failure outside job_try ends the test. */
Program *test_program(Hw hw, int registers);

static inline void append(Program *program, Instruction instruction)
{
    *append_instruction(program, instruction.opcode) = instruction;
}

static inline void append_end_of_thread(Program *program)
{
    Operand last = RAW(0);
    last.offset = (uint32_t)((program->interface.registers - 1) * program->target->grf_bytes);
    append(program, (Instruction){SEND(END_OF_THREAD, 1), LENGTHS(0, 1, 0), TOKEN(SET, 0), .src = {last}});
}

#define ASSERT_AGREES(check)                                 \
    do {                                                     \
        char *complaint_ = (check);                          \
        ck_assert_msg(complaint_ == NULL, "%s", complaint_); \
    } while (0)

/* Any instruction of this opcode that breaks no rule of its own. */
Instruction random_instruction(Random *random, const Target *target, Opcode opcode);

void add_container_tests(TCase *tests);
void add_example_tests(TCase *tests);
void add_rule_tests(TCase *tests);
void add_sweep_tests(TCase *tests);

#endif
