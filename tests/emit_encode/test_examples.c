/* Instructions with the text that they mean and the bits that Intel's assembler (IGC 2) gives that text.
 * It gives the same bits for XeHPC, Xe2 and Xe3. These hold on a machine without Intel's tools. */
#include <string.h>

#include "emit/encode.h"
#include "emit_encode/fixture.h"
#include "ir/operand.h"
#include "oracles/intel_tools.h"

typedef struct Example {
    Instruction instruction;
    const char *text, *bits;
} Example;

/* clang-format off */
static const Example examples[] = {
    {{OP(MOV, 16), .dst = R(1, 0, 1, F), .src = {MODIFIED(MODIFIER_NEGATE | MODIFIER_ABS, 200, F)}},
     "(W) mov (16|M0) r1.0<1>:f -(abs)r200.0<1;1,0>:f",
     "000000000010C80401053AA080100061"},
    {{OP(MOV, 8), .dst = R(3, 5, 4, UB), .src = {R(4, 7, 8, UB)}, WAIT(MATH, 7)},
     "(W) mov (8|M0) r3.5<4>:ub r4.7<8;1,0>:ub {M@7}",
     "0000000000C0041C03170002800C2F61"},
    {{OP(MOV, 8), .dst = R(1, 16, 1, UW), .src = {IMM(0x76543210, UV)}},
     "(W) mov (8|M0) r1.8<1>:uw 0x76543210:uv",
     "765432100000000001454010800C0061"},
    {{OP(MOV, 1), .dst = SPECIAL(FLAG, 10, 0, UW), .src = {IMM(0xFF, UW)}},
     "(W) mov (1|M0) f2.1<1>:uw 0xFF:uw",
     "00FF00FF000000003209411080000061"},
    {{OP(MOV, 16), .mode.saturate = true, .dst = R(9, 0, 4, B), .src = {R(10, 0, 1, F)}, TOKEN(WAIT_DST, 31)},
     "(W) mov (16|M0) (sat)r9.0<4>:b r10.0<1;1,0>:f {$31.dst}",
     "0000000000100A0409070A4480109F61"},
    {{OP(ADD, 1), .dst = R(5, 56, 0, Q), .src = {R(5, 8, 0, Q), IMM(-3, W)},
      WAIT(INFERRED, 2), TOKEN(WAIT_SRC, 4)},
     "(W) add (1|M0) r5.7<1>:q r5.1<0;1,0>:q -3:w {@2,$4.src}",
     "FFFDFFFD0500052405E5877080024440"},
    {{OP(MUL, 16), .dst = SPECIAL(ACCUMULATOR, 0, 1, D), .src = {R(2, 0, 1, D), R(3, 0, 2, UW)}},
     "(W) mul (16|M0) acc0.0<1>:d r2.0<1;1,0>:d r3.0<2;1,0>:uw",
     "00200304011002042001066080100041"},
    {{OP(MUL, 32), WHERE(CLEAR, 6), .dst = R(2, 0, 1, F), .src = {R(4, 0, 1, F), IMM(0x3FC00000, F)}},
     "(W&~f3.0) mul (32|M0) r2.0<1>:f r4.0<1;1,0>:f 0x3FC00000:f // 1.5",
     "3FC000000A10040402058AA094D40041"},
    {{OP(AND, 16), .dst = RAW(2), .src = {RAW(3), MODIFIED(MODIFIER_NEGATE, 4, UD)}},
     "(W) and (16|M0) r2.0<1>:ud r3.0<1;1,0>:ud ~r4.0<1;1,0>:ud",
     "02100404021003040205022080100065"},
    {{OP(OR, 1), .dst = SPECIAL(CONTROL, 0, 0, UD), .src = {SPECIAL(CONTROL, 0, 0, UD), IMM(0x4C0, UW)},
      WAIT(ALL, 1)},
     "(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x4C0:uw {A@1}",
     "04C004C0010080008001822080000966"},
    {{OP(CMP, 16), TESTING(LE), .mode.flag = 3, .dst = SPECIAL(NULL, 0, 1, D),
      .src = {R(2, 0, 1, D), R(3, 12, 0, D)}},
     "(W) cmp (16|M0) (le)f1.1 null<1>:d r2.0<1;1,0>:d r3.3<0;1,0>:d",
     "00000334661002040001066080700070"},
    {{OP(MAD, 16), .dst = R(1, 0, 1, F), .src = {R(2, 0, 1, F), R(3, 20, 0, F), R(4, 0, 1, F)}, WAIT(FLOAT, 3)},
     "(W) mad (16|M0) r1.0<1>:f r2.0<1;0>:f r3.5<0;0>:f r4.0<1>:f {F@3}",
     "0405035402020204010402A88010135B"},
    {{OP(ADD3, 8), .dst = R(1, 0, 2, D), .src = {R(2, 0, 2, D), R(3, 0, 4, W), IMM(-5, W)}},
     "(W) add3 (8|M0) r1.0<2>:d r2.0<4;2>:d r3.0<8;4>:w -5:w",
     "FFFB03070D0D020601058E60800C0052"},
    {{OP(EXP2, 16), .dst = R(1, 0, 1, F), .src = {R(2, 0, 1, F)}, WAIT(ALL, 4), TOKEN(WAIT_DST, 9)},
     "(W) math.exp (16|M0) r1.0<1>:f r2.0<1;1,0>:f {A@4,$9.dst}",
     "000000003010020401050AA080138938"},
    {{DPAS(8), .atomic = true, .dst = R(8, 0, 1, F), .src = {R(8, 0, 1, F), R(24, 0, 1, BF), R(32, 0, 1, BF)}},
     "(W) dpas.8x8 (16|M0) r8:f r8:f r24:bf r32.0:bf {Atomic}",
     "200418040505080408073AA180100059"},
    {{DPAS(3), .dst = R(8, 0, 1, D), .src = {NONE, R(24, 0, 1, B), R(32, 32, 1, UB)},
      WAIT(INFERRED, 1), TOKEN(SET, 17)},
     "(W) dpas.8x3 (16|M0) r8:d null:d r24:b r32.32:ub {@1,$17}",
     "20841804040000000807166080113159"},
    {{SEND(LOAD, 1), ACCESS(BLOCK_2D, GLOBAL, 2, 1), .message.transform = TRANSFORM_VNNI,
      .message.cache = CACHE_BOTH, LENGTHS(32, 1, 0), .dst = RAW(64), .src = {RAW(2)}, TOKEN(SET, 2)},
     "(W) send.ugm (1|M0) r64 r2 null:0 0x0 0x03F80283 {$2} // global 2D load d16, 32 GRF, VNNI, in L1 and L3",
     "02000000F506020C40FC00008000C231"},
    {{SEND(LOAD, 1), ACCESS(BLOCK, ARGUMENTS, 4, 32), LENGTHS(2, 1, 0), .dst = RAW(1), .src = {RAW(127)},
      WAIT(INTEGER, 1), TOKEN(SET, 0)},
     "(W) send.ugm (1|M0) r1 r127 null:0 0xFF000000 0x6220E500 {I@1,$0} // arguments block load d32x32, 2 GRF",
     "F4380003FA007F8F0114000080032031"},
    {{SEND(STORE, 32), WHERE(SET, 2), ACCESS(SCATTERED, GLOBAL, 2, 1), LENGTHS(0, 4, 2),
      .src = {RAW(4), RAW(10)}, WAIT(FLOAT, 2), TOKEN(SET, 5)},
     "(W&f1.0) send.ugm (32|M0) null r4 r10:2 0x0 0x08000B84 {F@2,$5} // global scattered store d16, 2 GRF",
     "00020A14F70804240000000084564531"},
    {{SEND(FENCE, 1), .message.space = SPACE_SLM, LENGTHS(1, 1, 0), .dst = RAW(5), .src = {RAW(0)},
      TOKEN(SET, 3)},
     "(W) send.slm (1|M0) r5 r0 null:0 0x0 0x0210011F {$3} // SLM fence",
     "00000000E23E000C050C00008000C331"},
    {{SEND(BARRIER, 1), LENGTHS(0, 1, 0), .src = {RAW(6)}, TOKEN(SET, 4)},
     "(W) send.gtwy (1|M0) null r6 null:0 0x0 0x02000004 {$4} // barrier",
     "000000003008060C000000008000C431"},
    {{OP(SYNC_ALLWR, 1), .src = {IMM(0x80000006, UD)}}, "(W) sync.allwr ($1,$2,$31)",
     "80000006300000000001420080000001"},
    {{SEND(END_OF_THREAD, 1), LENGTHS(0, 1, 0), .src = {RAW(255)}, WAIT(ALL, 1), TOKEN(SET, 6)},
     "(W) send.gtwy (1|M0) null r255 null:0 0x0 0x02000010 {EOT,A@1,$6} // end of thread",
     "000000003020FF0C0000000480012631"},
};
/* clang-format on */

static uint64_t half_of(Bytes code, int instruction, int half)
{
    uint64_t bits;
    memcpy(&bits, code.data + INSTRUCTION_BYTES * instruction + 8 * half, sizeof bits);
    return bits;
}

START_TEST(examples_have_their_text_and_bits)
{
    Program *program = test_program(_i, 256);
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        append(program, examples[i].instruction);
    Bytes code = encode_program(program);
    for (int i = 0; i < program->count; i++) {
        Text text = {.job = program->job}, bits = {.job = program->job};
        print_instruction(&text, program, i);
        text_append(&bits, "%016lX%016lX", half_of(code, i, 1), half_of(code, i, 0));
        ck_assert_str_eq(text.chars, examples[i].text);
        ck_assert_str_eq(bits.chars, examples[i].bits);
    }
    IntelTools tools;
    Text text = {.job = program->job};
    print_program(&text, program);
    if (find_intel_tools(&tools, release_for(_i), _i))
        ASSERT_AGREES(check_assembly(&tools, text.chars, code));
}
END_TEST

START_TEST(markers_become_jumps)
{
    const Instruction flow[] = {{OP(LOOP, 1)},   {OP(IF, 1), WHERE(SET, 1)},
                                {OP(NOP, 1)},    {OP(NONE, 1)},
                                {OP(ELSE, 1)},   {OP(NOP, 1)},
                                {OP(END_IF, 1)}, {OP(END_LOOP, 1), WHERE(SET, 2)}};
    Program *program = test_program(HW_XEHPC, 128);
    for (size_t i = 0; i < COUNT_OF(flow); i++)
        append(program, flow[i]);
    Text text = {.job = program->job};
    print_program(&text, program);
    const char *expected =
        "L0:\n    (W&~f0.1) jmpi L4\n    nop\n    (W) jmpi L6\nL4:\n    nop\nL6:\n    (W&f1.0) jmpi L0\n";
    ck_assert_mem_eq(text.chars, expected, strlen(expected));
    Bytes code = encode_program(program);
    ck_assert_uint_eq(code.size, (5UL + PADDING_NOPS) * INSTRUCTION_BYTES);
    ck_assert_int_eq((int32_t)(half_of(code, 0, 1) >> 32), 48);
    ck_assert_int_eq((int32_t)(half_of(code, 2, 1) >> 32), 32);
    ck_assert_int_eq((int32_t)(half_of(code, 4, 1) >> 32), -64);
}
END_TEST

START_TEST(virtual_registers_print_by_number)
{
    Program *program = test_program(HW_XEHPC, 128);
    Operand vector = new_vector(program, TYPE_F, 32);
    append(program, (Instruction){OP(MOV, 16), .dst = at_lane(vector, 16), .src = {vector}});
    Text text = {.job = program->job};
    print_program(&text, program);
    ck_assert_str_eq(text.chars, "    (W) mov (16|M0) v1+64<1>:f v1<1;1,0>:f\n");
}
END_TEST

static void encode(Job *job, void *program)
{
    (void)job;
    encode_program(program);
}

START_TEST(the_encoder_refuses_what_it_cannot_say)
{
    const Instruction unsayable[] = {{OP(NOP, 1), WAIT(MATH, 1), TOKEN(WAIT_DST, 1)}, {OP(END_IF, 1)}};
    for (size_t i = 0; i < COUNT_OF(unsayable); i++) {
        Program *program = test_program(HW_XEHPC, 128);
        append(program, unsayable[i]);
        ck_assert_int_eq(job_try(program->job, encode, program), XEJIT_INTERNAL_ERROR);
    }
}
END_TEST

void add_example_tests(TCase *tests)
{
    tcase_add_loop_test(tests, examples_have_their_text_and_bits, HW_XEHPC, HW_XE3 + 1);
    tcase_add_test(tests, markers_become_jumps);
    tcase_add_test(tests, virtual_registers_print_by_number);
    tcase_add_test(tests, the_encoder_refuses_what_it_cannot_say);
}
