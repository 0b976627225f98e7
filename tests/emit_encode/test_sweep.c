/* Random programs of every kind of instruction, judged by Intel's assembler and disassembler. */
#include <stdlib.h>
#include <string.h>

#include "emit/encode.h"
#include "emit_encode/fixture.h"
#include "oracles/intel_tools.h"

enum { ROUNDS = 150, DEEPEST = 6, EXTRA_SENDS = 8 };

static const struct {
    Hw hw;
    ToolRelease release;
} judges[] = {{HW_XEHPC, TOOLS_INSTALLED},
              {HW_XEHPC, TOOLS_NEWER},
              {HW_XE2, TOOLS_NEWER},
              {HW_XE3, TOOLS_NEWER},
              {HW_XEHPG, TOOLS_INSTALLED}};

static void append_random(Program *program, Random *random, Opcode opcode)
{
    append(program, random_instruction(random, program->target, opcode));
}

typedef struct OpenMarkers {
    Opcode markers[DEEPEST];
    int depth;
} OpenMarkers;

static void close_construct(Program *program, Random *random, OpenMarkers *open)
{
    append_random(program, random, open->markers[--open->depth] == OP_LOOP ? OP_END_LOOP : OP_END_IF);
}

static void append_marker(Program *program, Random *random, OpenMarkers *open)
{
    if (open->depth == 0 || (open->depth < DEEPEST && random_one_in(random, 2))) {
        open->markers[open->depth++] = RANDOM_OF(random, OP_LOOP, OP_IF);
        append_random(program, random, open->markers[open->depth - 1]);
    } else if (open->markers[open->depth - 1] == OP_IF && random_one_in(random, 2)) {
        open->markers[open->depth - 1] = OP_ELSE;
        append_random(program, random, OP_ELSE);
    } else {
        close_construct(program, random, open);
    }
}

static Program *random_program(Hw hw, uint64_t seed)
{
    Random random = {seed};
    Program *program = test_program(hw, 256);
    OpenMarkers open = {.depth = 0};
    for (int round = 0; round < ROUNDS; round++) {
        for (Opcode opcode = OP_NONE; opcode < OP_LOOP; opcode++) {
            if (opcode != OP_MACL || !program->target->lacks_macl)
                append_random(program, &random, opcode);
            while (random_one_in(&random, 8))
                append_marker(program, &random, &open);
        }
        for (int i = 0; i < EXTRA_SENDS; i++) {
            append_random(program, &random, OP_SEND);
            append_random(program, &random, OP_MOV);
        }
    }
    while (open.depth)
        close_construct(program, &random, &open);
    append_end_of_thread(program);
    return program;
}

START_TEST(intel_agrees_with_random_programs)
{
    IntelTools tools;
    if (!find_intel_tools(&tools, judges[_i].release, judges[_i].hw))
        return;
    const char *asked = getenv("XEJIT_SWEEP_SEEDS");
    for (long seed = 0; seed < (asked ? strtol(asked, NULL, 10) : 1); seed++) {
        Program *program = random_program(judges[_i].hw, (uint64_t)seed * COUNT_OF(judges) + (uint64_t)_i);
        Text text = {.job = program->job};
        print_program(&text, program);
        Bytes code = encode_program(program);
        ASSERT_AGREES(check_assembly(&tools, text.chars, code));
        ASSERT_AGREES(check_disassembly(&tools, text.chars, code));
        job_release(program->job);
    }
}
END_TEST

/* Each is a set of the values seen. */
typedef struct Coverage {
    uint64_t opcodes, dst_types, source_types, files, strides, flags, conditions, swsb_forms, tokens;
    uint64_t message_kinds, accesses, vectors, transforms, dpas_rows;
} Coverage;

static void cover(Coverage *seen, const Instruction *instruction)
{
    const uint64_t one = 1;
    Swsb swsb = instruction->swsb;
    Message message = instruction->message;
    seen->opcodes |= one << instruction->opcode;
    if (instruction->opcode == OP_NONE)
        return;
    seen->dst_types |= one << instruction->dst.type;
    for (int slot = 0; slot < source_count(instruction->opcode); slot++) {
        seen->source_types |= one << instruction->src[slot].type;
        seen->files |= one << instruction->src[slot].file;
        seen->strides |= one << source_stride(instruction, slot);
    }
    seen->flags |= (uint64_t)(instruction->mode.predicate != PREDICATE_NONE) << instruction->mode.flag;
    seen->conditions |= one << instruction->mode.condition;
    seen->swsb_forms |= one << (4 * swsb.pipe + swsb.token_use);
    seen->tokens |= one << swsb.token;
    if (instruction->opcode == OP_DPAS)
        seen->dpas_rows |= one << instruction->repeat;
    if (instruction->opcode != OP_SEND)
        return;
    seen->message_kinds |= one << message.kind;
    if (message.kind > MESSAGE_STORE)
        return;
    seen->accesses |= one << (9 * message.kind + 3 * message.shape + message.space);
    seen->vectors |= one << (message.vector - 1);
    seen->transforms |= one << message.transform;
}

START_TEST(the_sweep_reaches_every_form)
{
    Program *program = random_program(HW_XEHPC, 0);
    Coverage seen = {0};
    for (int i = 0; i < program->count; i++)
        cover(&seen, &program->instructions[i]);
    ck_assert_int_eq(__builtin_popcountll(seen.opcodes), OP_COUNT);
    ck_assert_int_eq(__builtin_popcountll(seen.dst_types), TYPE_COUNT - 1);
    ck_assert_int_eq(__builtin_popcountll(seen.source_types), TYPE_COUNT);
    ck_assert_int_eq(__builtin_popcountll(seen.files), 6);
    ck_assert_int_eq(__builtin_popcountll(seen.strides), 7);
    ck_assert_int_eq(__builtin_popcountll(seen.flags), 8);
    ck_assert_int_eq(__builtin_popcountll(seen.conditions), 7);
    /* Nothing, 6 pipes, 3 token uses, and the pairs: @n with 3, A@n with 2, I@n and F@n with set. */
    ck_assert_int_eq(__builtin_popcountll(seen.swsb_forms), 1 + 6 + 3 + 7);
    ck_assert_int_eq(__builtin_popcountll(seen.tokens), 32);
    ck_assert_int_eq(__builtin_popcountll(seen.message_kinds), 5);
    /* Loads: 2 shapes in 3 spaces, and 2D. Stores: 2 shapes in 2 spaces, and 2D. */
    ck_assert_int_eq(__builtin_popcountll(seen.accesses), 7 + 5);
    ck_assert_int_eq(__builtin_popcountll(seen.vectors), 8);
    ck_assert_int_eq(__builtin_popcountll(seen.transforms), 3);
    ck_assert_int_eq(__builtin_popcountll(seen.dpas_rows), 8);
}
END_TEST

static void expect_complaint(char *complaint)
{
    ck_assert_ptr_nonnull(complaint);
    free(complaint);
}

START_TEST(the_judges_notice_a_wrong_bit)
{
    IntelTools tools;
    if (!find_intel_tools(&tools, TOOLS_INSTALLED, HW_XEHPC))
        return;
    Program *program = test_program(HW_XEHPC, 128);
    append(program, (Instruction){SEND(LOAD, 16), ACCESS(SCATTERED, GLOBAL, 4, 1), LENGTHS(1, 2, 0),
                                  TOKEN(SET, 0), .dst = RAW(8), .src = {RAW(2)}});
    append_end_of_thread(program);
    Text text = {.job = program->job};
    print_program(&text, program);
    Bytes code = encode_program(program);
    ASSERT_AGREES(check_round_trip(&tools, code));

    /* The descriptor is unchanged, but no longer says what the comment does. */
    char *size = strstr(text.chars, "d32");
    memcpy(size, (char[]){'d', '6', '4'}, 3);
    expect_complaint(check_disassembly(&tools, text.chars, code));
    memcpy(size, (char[]){'d', '3', '2'}, 3);
    ASSERT_AGREES(check_disassembly(&tools, text.chars, code));

    code.data[7] ^= 1;
    expect_complaint(check_assembly(&tools, text.chars, code));
    expect_complaint(check_disassembly(&tools, text.chars, code));
    expect_complaint(check_round_trip(&tools, (Bytes){code.data, INSTRUCTION_BYTES}));
}
END_TEST

void add_sweep_tests(TCase *tests)
{
    tcase_add_loop_test(tests, intel_agrees_with_random_programs, 0, COUNT_OF(judges));
    tcase_add_test(tests, the_sweep_reaches_every_form);
    tcase_add_test(tests, the_judges_notice_a_wrong_bit);
}
