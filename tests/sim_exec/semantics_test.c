/* What OpenCL C cannot ask for: modes, conversions and control flow that only hand-written code reaches. */
#include "sim/exec/floats.h"
#include "sim/exec/operation.h"
#include "sim_check/assemble.h"
#include "sim_exec/suites.h"

#include <math.h>
#include <stdlib.h>

#define MODE(bits) "(W) mov (1|M0) cr0.0<1>:ud " bits ":ud\n"
#define SET(subregister, value) "(W) mov (1|M0) r11." #subregister "<1>:ud " value ":ud\n"
#define ONE_LANE(opcode, type, sources) "(W) " opcode " (1|M0) r10.0<1>:" type " " sources "\n"
#define FIRST "r11.0<0;1,0>"
#define LANES_BELOW(count) "cmp (16|M0) (lt)f0.0 null<1>:uw r7.0<1;1,0>:uw " #count ":uw\n"
#define ADD(amount) "add (16|M0) r10.0<1>:d r10.0<1;1,0>:d " #amount ":w\n"

/* The code leaves these dwords at the start of r10, which was zero. */
static const struct {
    const char *code;
    uint32_t expected[4];
} examples[] = {
    /* Denormals are flushed until cr0 says otherwise, except by a raw move. */
    {SET(0, "0x400000") ONE_LANE("mul", "f", FIRST ":f 2.0:f"), {0}},
    {MODE("0x80") SET(0, "0x400000") ONE_LANE("mul", "f", FIRST ":f 2.0:f"), {0x800000}},
    {SET(0, "0x400000") ONE_LANE("mov", "f", FIRST ":f"), {0x400000}},
    {MODE("0x80") SET(0, "0x33800000") ONE_LANE("mov", "hf", FIRST ":f"), {0}},
    {MODE("0x480") SET(0, "0x33800000") ONE_LANE("mov", "hf", FIRST ":f"), {1}},
    /* Rounding: 1 + 2^-30 up, and -2.5 to an integer. */
    {MODE("0x90") SET(0, "0x30800000") ONE_LANE("add", "f", FIRST ":f 1.0:f"), {0x3F800001}},
    {MODE("0x80") ONE_LANE("mov", "d", "-2.75:f"), {(uint32_t)-2}},
    {MODE("0x1080") ONE_LANE("mov", "d", "-2.75:f"), {(uint32_t)-3}},
    {MODE("0x1080") ONE_LANE("mov", "d", "2.5:f"), {2}},
    {MODE("0x80") ONE_LANE("mov", "ub", "300.0:f"), {255}},
    {SET(0, "0x3F818000") ONE_LANE("mov", "bf", FIRST ":f"), {0x3F82}},
    {SET(0, "0x3F808000") ONE_LANE("mov", "bf", FIRST ":f"), {0x3F80}},
    {SET(0, "0x3F803000") ONE_LANE("mov", "tf32", FIRST ":f"), {0x3F804000}},
    /* mad rounds once: (1 + 2^-12)^2 - 1 keeps its 2^-24. */
    {SET(0, "0x3F800800") SET(1, "0xBF800000") ONE_LANE("mad", "f", "r11.1<0;0>:f r11.0<0;0>:f r11.0<0>:f"),
     {0x3A000400}},
    {SET(0, "0xFFFFFFFF") "(W) addc (1|M0) r10.0<1>:ud " FIRST
                          ":ud 3:ud\n(W) mov (1|M0) r10.1<1>:ud acc0.0<0;1,0>:ud\n",
     {2, 1}},
    /* Legacy blocks are masked by dword: nines, then sevens in 1 and 2, then all but 2 read over ones. */
    {"(W) mov (16|M0) r11.0<1>:ud 7:ud\n(W) mov (16|M0) r10.0<1>:ud 9:ud\n"
     "(W) send.dc1 (16|M0) null r9 r10:1 0x0 0x020D43FF\n(W) mov (1|M0) f0.0<1>:uw 6:uw\n"
     "(W&f0.0) send.dc1 (16|M0) null r9 r11:1 0x0 0x020D43FF\n(W) mov (16|M0) r10.0<1>:ud 1:ud\n"
     "(W) mov (1|M0) f0.0<1>:uw 0xB:uw\n(W&f0.0) send.dc1 (16|M0) r10 r9 null:0 0x0 0x021D03FF\n",
     {9, 7, 1, 9}},
    /* As Intel's compiler writes {0, 4, 8, 12}. */
    {"(W) mov (4|M0) r10.0<1>:ud 0xC080400:uv\n", {0, 4, 8, 12}},
    /* Without its mul, macl lacks the product of the low word. */
    {SET(0, "3") "(W) mov (1|M0) acc0.0<1>:d 0:d\n" ONE_LANE("macl", "d", FIRST ":d 0x20005:d"), {0x60000}},
    {"(W) mov (8|M0) r11.0<1>:ud r7.0<1;1,0>:uw\n(W) mov (8|M0) a0.0<1>:uw 0x48C0:uv\n"
     "(W) add (8|M0) a0.0<1>:uw a0.0<1;1,0>:uw 704:uw\n(W) movi (8|M0) r10.0<1>:ud r[a0.0]<8;8,1>:ud "
     "null<0;1,0>:ud\n",
     {0, 3, 2, 1}},
    /* Only the first address names the register. oneDNN's Hilbert order leaves it out of the others. */
    {"(W) mov (8|M0) r11.0<1>:ud r7.0<1;1,0>:uw\n(W) mov (8|M0) a0.0<1>:uw 0x48C0:uv\n"
     "(W) add (1|M0) a0.0<1>:uw a0.0<0;1,0>:uw 704:uw\n(W) movi (8|M0) r10.0<1>:ud r[a0.0]<8;8,1>:ud "
     "null<0;1,0>:ud\n",
     {0, 3, 2, 1}},
    {LANES_BELOW(1) "(f0.0.any) " ADD(1) "(f0.0.all) " ADD(2) "(~f0.0) " ADD(4), {1, 5, 5, 5}},
    {LANES_BELOW(2) "(f0.0) if (16|M0) OTHER END\n" ADD(1) "else (16|M0) END END\nOTHER:\n" ADD(
         2) "END:\nendif (16|M0) AFTER\nAFTER:\n" ADD(4),
     {5, 5, 6, 6}},
    /* Lane 0 skips the loop's second add, and lanes 0 and 1 halt before the last. */
    {"LOOP:\n" ADD(1) LANES_BELOW(1) "(f0.0) cont (16|M0) TEST TEST\n" ADD(
         16) "TEST:\n(f1.0.all) while (16|M0) LOOP\n" LANES_BELOW(2) "(f0.0) halt (16|M0) END "
                                                                     "END\n" ADD(256) "END:\njoin "
                                                                                      "(16|M0) "
                                                                                      "AFTER\nAFTER:"
                                                                                      "\n" ADD(4),
     {5, 21, 277, 277}},
    /* Lane i loops until its count passes i, and every lane breaks at 3. */
    {"LOOP:\n" ADD(1) "cmp (16|M0) (eq)f0.0 null<1>:d r10.0<1;1,0>:d 3:w\n(f0.0) break (16|M0) BACK BACK\n"
                      "cmp (16|M0) (le)f0.0 null<1>:d r10.0<1;1,0>:d r7.0<1;1,0>:uw\nBACK:\n(f0.0) while "
                      "(16|M0) LOOP\n" ADD(10),
     {11, 12, 13, 13}},
};

typedef struct Stepped {
    Trial trial;
    SimReport report;
    SimGroup *group;
} Stepped;

/* Stepping needs no dependency annotations. */
static uint8_t *start_stepping(Stepped *stepped, const char *code, SimMode mode)
{
    trial_start(&stepped->trial, &(Case){.code = code}, "", OMIT_NOTHING);
    ck_assert(sim_kernel_decode(stepped->trial.kernel, &stepped->report));
    stepped->group = sim_group_create(stepped->trial.kernel, &stepped->trial.launch, mode, &stepped->report);
    sim_group_start(stepped->group, 0);
    return stepped->group->threads->registers;
}

static void step_until(Stepped *stepped, SimOpcode opcode)
{
    SimThread *thread = stepped->group->threads;
    for (SimStep step; !thread->ended && stepped->trial.kernel->instructions[thread->next].opcode != opcode;)
        ck_assert_msg(sim_step(thread, false, &step) != SIM_FAULTED, "%s", stepped->report.text);
}

static void stop_stepping(Stepped *stepped)
{
    sim_group_destroy(stepped->group);
    trial_end(&stepped->trial);
}

START_TEST(example_gives_its_result)
{
    Stepped stepped;
    const uint8_t *registers = start_stepping(&stepped, examples[_i].code, SIM_MODE_EXECUTE);
    step_until(&stepped, SIM_OP_ILLEGAL);
    for (size_t i = 0; i < 4; i++)
        ck_assert_uint_eq(load_dword(registers + 640 + 4 * i), examples[_i].expected[i]);
    stop_stepping(&stepped);
}
END_TEST

START_TEST(timing_leaves_memory_alone)
{
    Stepped stepped;
    start_stepping(&stepped, ADD(5) STORE("r2", "r10") "\n" STORE_2D("r9", "r10"),
                   _i ? SIM_MODE_TIMING : SIM_MODE_EXECUTE);
    step_until(&stepped, SIM_OP_ILLEGAL);
    ck_assert_uint_eq(*(uint32_t *)stepped.trial.buffer.address, _i ? 0 : 5);
    stop_stepping(&stepped);
}
END_TEST

/* The forms that the corpus lacks: tf32, 16-bit sums, few rows, and each host instruction set. */
static const struct {
    const char *code;
    SimType factor, sum;
    unsigned rows;
} products[] = {{"dpas.8x8 (16|M0) r40:f r30:f r10:tf32 r20.0:tf32", SIM_TYPE_TF32, SIM_TYPE_F, 8},
                {"dpas.8x3 (16|M0) r40:f r30:f r10:bf r20.0:bf", SIM_TYPE_BF, SIM_TYPE_F, 3},
                {"dpas.8x1 (16|M0) r40:f r30:f r10:hf r20.0:hf", SIM_TYPE_HF, SIM_TYPE_F, 1},
                {"dpas.8x8 (16|M0) r40:hf r30:hf r10:hf r20.0:hf", SIM_TYPE_HF, SIM_TYPE_HF, 8},
                {"dpas.8x4 (16|M0) r40:bf r30:bf r10:bf r20.0:bf", SIM_TYPE_BF, SIM_TYPE_BF, 4},
                {"dpas.8x5 (16|M0) r40:d r30:d r10:b r20.0:b", SIM_TYPE_B, SIM_TYPE_D, 5}};

static uint64_t encode(int value, SimType type)
{
    return sim_types[type].is_float ? sim_float_bits(value, type, ROUND_NEAREST_EVEN)
                                    : (uint64_t)value & first_lanes(sim_types[type].bits);
}

static void put(uint8_t *registers, size_t reg, size_t element, SimType type, int value)
{
    store_bits(registers + 64 * reg + element * sim_types[type].bytes, sim_types[type].bytes,
               encode(value, type));
}

START_TEST(dpas_multiplies)
{
    setenv("XEJIT_SIM_VECTOR", (const char *[]){"portable", "avx2", "avx512"}[_i % 3], 1);
    SimType factor = products[_i / 3].factor, sum = products[_i / 3].sum;
    Stepped stepped;
    uint8_t *registers = start_stepping(&stepped, products[_i / 3].code, SIM_MODE_EXECUTE);
    step_until(&stepped, SIM_OP_DPAS);
    Random random = {1};
    size_t packed = 4u / sim_types[factor].bytes, depth = 8 * packed;
    int a[8][32], expected[8 * 16];
    for (size_t i = 0; i < 8 * depth; i++)
        put(registers, 20, i, factor, a[i / depth][i % depth] = random_below(&random, 7) - 3);
    for (size_t i = 0; i < COUNT(expected); i++)
        put(registers, 30, i, sum, expected[i] = random_below(&random, 9));
    for (size_t i = 0; i < 16 * depth; i++) {
        int b = random_below(&random, 7) - 3;
        put(registers, 10, (i / 16 / packed * 16 + i % 16) * packed + i / 16 % packed, factor, b);
        for (size_t row = 0; row < 8; row++)
            expected[row * 16 + i % 16] += a[row][i / 16] * b;
    }
    step_until(&stepped, SIM_OP_ILLEGAL);
    for (size_t i = 0; i < COUNT(expected); i++)
        ck_assert_uint_eq(load_bits(registers + 40 * 64 + i * sim_types[sum].bytes, sim_types[sum].bytes),
                          i / 16 < products[_i / 3].rows ? encode(expected[i], sum) : 0);
    stop_stepping(&stepped);
}
END_TEST

START_TEST(narrow_floats_round_trip)
{
    SimType type = (const SimType[]){SIM_TYPE_HF, SIM_TYPE_BF, SIM_TYPE_BF8, SIM_TYPE_HF8}[_i];
    int wrong = 0;
    for (uint64_t bits = 0; bits + 1 < 1u << (sim_types[type].bits - 1); bits++) {
        double value = sim_float_value(bits, type), next = sim_float_value(bits + 1, type),
               middle = (value + next) / 2;
        if (!isfinite(next) || next <= value)
            continue;
        wrong += sim_float_bits(value, type, ROUND_UP) != bits ||
                 sim_float_bits(middle, type, ROUND_UP) != bits + 1 ||
                 sim_float_bits(middle, type, ROUND_TO_ZERO) != bits ||
                 sim_float_bits(middle, type, ROUND_NEAREST_EVEN) != bits + bits % 2;
    }
    ck_assert_int_eq(wrong, 0);
    static const double largest[] = {65504, 0x1.FEp127, 57344, 448};
    ck_assert(sim_float_value(sim_float_bits(1e300, type, ROUND_TO_ZERO), type) == largest[_i]);
}
END_TEST

void add_semantics_tests(TCase *tests)
{
    tcase_add_loop_test(tests, example_gives_its_result, 0, COUNT(examples));
    tcase_add_loop_test(tests, timing_leaves_memory_alone, 0, 2);
    tcase_add_loop_test(tests, dpas_multiplies, 0, 3 * COUNT(products));
    tcase_add_loop_test(tests, narrow_floats_round_trip, 0, 4);
}
