/* The integer and vector handlers, for every host instruction set, must do exactly what the general ALU does.
 */
#include "sim/exec/floats.h"
#include "sim/exec/operation.h"
#include "sim_exec/suites.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { INSTRUCTIONS = 20000, REGISTERS = 16 };

static const char *const levels[] = {"portable", "avx2", "avx512"};

static SimOperand random_operand(Random *random, int type, uint8_t lanes, bool is_source)
{
    SimOperand operand = {.file = SIM_FILE_GRF,
                          .type = (SimType)type,
                          .reg = (uint16_t)random_below(random, REGISTERS - 8),
                          .width = lanes,
                          .hstride = (uint8_t)RANDOM_OF(random, 1, 1, 1, 1, 2, 4)};
    if (random_one_in(random, 3))
        operand.offset = (uint8_t)(random_below(random, 8) * sim_types[type].bytes);
    if (!is_source)
        return operand;
    operand.hstride = random_one_in(random, 3) ? 0 : operand.hstride;
    operand.negate = random_one_in(random, 8);
    operand.absolute = random_one_in(random, 16);
    if (random_one_in(random, 6))
        operand = (SimOperand){.file = SIM_FILE_IMMEDIATE,
                               .type = operand.type,
                               .width = 1,
                               .immediate = random_bits(random) >> (64 - sim_types[type].bits)};
    return operand;
}

static int random_type(Random *random, bool is_float)
{
    return is_float ? RANDOM_OF(random, SIM_TYPE_F, SIM_TYPE_F, SIM_TYPE_F, SIM_TYPE_F, SIM_TYPE_F,
                                SIM_TYPE_HF, SIM_TYPE_BF)
                    : SIM_TYPE_UB + random_below(random, random_one_in(random, 4) ? 8 : 6);
}

static SimInstruction random_alu(Random *random)
{
    bool is_float = random_one_in(random, 2);
    int opcode =
        is_float ? RANDOM_OF(random, SIM_OP_MOV, SIM_OP_MOV, SIM_OP_SEL, SIM_OP_CMP, SIM_OP_ADD, SIM_OP_MUL,
                             SIM_OP_MAD, SIM_OP_MAD, SIM_OP_RNDE, SIM_OP_CSEL, SIM_OP_MATH)
                 : RANDOM_OF(random, SIM_OP_MOV, SIM_OP_MOV, SIM_OP_SEL, SIM_OP_CMP, SIM_OP_ADD, SIM_OP_MUL,
                             SIM_OP_MAD, SIM_OP_ADD3, SIM_OP_NOT, SIM_OP_AND, SIM_OP_OR, SIM_OP_XOR,
                             SIM_OP_SHL, SIM_OP_SHR, SIM_OP_ASR, SIM_OP_MACH, SIM_OP_MACL, SIM_OP_ADDC);
    SimInstruction instruction = {.opcode = (SimOpcode)opcode,
                                  .form = SIM_FORM_BINARY,
                                  .exec_size = (uint8_t)RANDOM_OF(random, 1, 4, 8, 16, 16, 32),
                                  .no_mask = !random_one_in(random, 4),
                                  .saturate = random_one_in(random, 6),
                                  .predicate = random_one_in(random, 4) ? SIM_PRED_LANES : SIM_PRED_NONE,
                                  .predicate_inverted = random_one_in(random, 2),
                                  .flag = (uint8_t)(2 * random_below(random, 4))};
    instruction.source_count =
        opcode == SIM_OP_MAD || opcode == SIM_OP_ADD3 || opcode == SIM_OP_CSEL                           ? 3
        : opcode == SIM_OP_MOV || opcode == SIM_OP_MATH || opcode == SIM_OP_NOT || opcode == SIM_OP_RNDE ? 1
                                                                                                         : 2;
    instruction.function = (uint8_t)RANDOM_OF(random, SIM_MATH_INV, SIM_MATH_EXP);
    if (opcode == SIM_OP_CMP || opcode == SIM_OP_CSEL || (opcode == SIM_OP_SEL && !instruction.predicate) ||
        random_one_in(random, 10))
        instruction.condition = (SimCondition)(SIM_COND_EQ + random_below(random, 6));
    if (instruction.exec_size < 32 && random_one_in(random, 4))
        instruction.channel_offset = 16;
    bool converts = opcode == SIM_OP_MOV && random_one_in(random, 3);
    instruction.dst =
        random_operand(random, random_type(random, is_float != converts), instruction.exec_size, false);
    instruction.reads_acc = opcode == SIM_OP_MACH || opcode == SIM_OP_MACL;
    instruction.writes_acc = instruction.reads_acc || opcode == SIM_OP_ADDC;
    if (!is_float && !converts && random_one_in(random, 8)) {
        instruction.dst.file = SIM_FILE_ACC;
        instruction.dst.reg = 0;
    }
    for (unsigned i = 0; i < instruction.source_count; i++)
        instruction.src[i] =
            random_operand(random, random_type(random, is_float), instruction.exec_size, true);
    return instruction;
}

/* Edge values, and floats near enough to one another for rounding to matter. */
static uint32_t random_dword(Random *random)
{
    static const uint32_t edges[] = {0,          0x80000000, 0x7FFFFFFF, 0xFFFFFFFF, 0x7F800000, 0xFF800000,
                                     1,          0x4F000000, 0xCF000000, 0x3F000000, 0x40200000, 0x3F808000,
                                     0x3F818000, 0x477FF000, 0x33000000, 0x7C007C00};
    uint32_t bits = (uint32_t)random_bits(random);
    return random_one_in(random, 4)   ? edges[bits % 16]
           : random_one_in(random, 2) ? bits
                                      : (bits & 0x87FFFFFF) | 0x40000000;
}

static void randomise(Random *random, SimThread *thread)
{
    for (size_t at = 0; at < (size_t)REGISTERS * SIM_MAX_GRF_BYTES; at += 4)
        store_bits(thread->registers + at, 4, random_dword(random));
    for (size_t at = 0; at < 16; at += 4)
        store_bits(thread->registers + SIM_FLAG_AT + at, 4, random_bits(random));
    store_bits(thread->registers + SIM_CONTROL_AT, 4,
               (uint64_t)RANDOM_OF(random, 0x4C0, 0x4C0, 0x4C0, 0x14C0, 0x14C0, 0, 0xC0, 0x4D0));
    for (int i = 0; i < COUNT(thread->wide_acc); i++)
        thread->wide_acc[i] = (int64_t)random_bits(random);
    thread->active_mask = random_one_in(random, 2) ? UINT32_MAX : (uint32_t)random_bits(random);
}

/* Which NaN comes out is not defined. */
static void unify_nans(SimThread *thread, const SimOperation *operation)
{
    const SimOperand *dst = &operation->instruction->dst;
    unsigned bytes = sim_types[dst->type].bytes;
    for (unsigned lane = 0; lane < operation->instruction->exec_size && sim_types[dst->type].is_float;
         lane++) {
        uint8_t *element = thread->registers + dst->reg * SIM_MAX_GRF_BYTES + sim_lane_offset(dst, lane);
        if (isnan(sim_float_value(load_bits(element, bytes), dst->type)))
            store_bits(element, bytes, UINT64_MAX);
    }
}

START_TEST(fast_handlers_match_the_general_one)
{
    setenv("XEJIT_SIM_VECTOR", levels[_i], 1);
    static SimThread fast, general;
    SimInstruction instructions[2] = {{0}};
    SimOperation operations[2];
    SimKernel kernel = {.info.grf_count = REGISTERS,
                        .gpu = sim_gpu(SIM_XEHPC),
                        .instructions = instructions,
                        .instruction_count = 1,
                        .operations = operations};
    Random random = {(uint64_t)_i};
    int accelerated = 0;
    for (int i = 0; i < INSTRUCTIONS; i++) {
        instructions[0] = random_alu(&random);
        memset(operations, 0, sizeof operations);
        sim_prepare_operations(&kernel);
        if (!operations->run || operations->run == sim_general_handler)
            continue;
        accelerated++;
        randomise(&random, &fast);
        general = fast;
        operations->run(&fast, operations, operations + 1);
        sim_general_handler(&general, operations, operations + 1);
        if (memcmp(fast.wide_acc, general.wide_acc, sizeof fast.wide_acc) != 0)
            ck_abort_msg("the accumulators differ after %s", sim_opcode_name(instructions->opcode));
        unify_nans(&fast, operations);
        unify_nans(&general, operations);
        for (size_t at = 0; memcmp(fast.registers, general.registers, sizeof fast.registers) != 0; at += 4) {
            char text[256];
            sim_disassemble(instructions, text, sizeof text);
            ck_assert_msg(load_dword(fast.registers + at) == load_dword(general.registers + at),
                          "%s with cr0 %x: byte %zu has %08x for %08x", text, control_register(&fast), at,
                          load_dword(fast.registers + at), load_dword(general.registers + at));
        }
    }
    ck_assert_int_gt(accelerated, INSTRUCTIONS / 3);
}
END_TEST

/* Whatever the bits, a step stays inside the thread and its buffer. The sanitizers are the judge of that. */
START_TEST(random_code_is_contained)
{
    enum { KERNELS = 300, LENGTH = 40 };
    Random random = {(uint64_t)_i};
    int ran = 0;
    for (int i = 0; i < KERNELS; i++) {
        uint8_t code[16 * LENGTH];
        SimKernelInfo info = {.name = "random",
                              .hw = (SimHw)_i,
                              .code = code,
                              .grf_count = 256,
                              .simd_size = 16,
                              .scratch_bytes = 64};
        for (int j = 0; j < LENGTH; j++)
            info.code_bytes += random_instruction(&random, info.hw, j % 4 == 0, code + info.code_bytes).bytes;
        SimReport report;
        SimLaunch launch = {.groups = {1, 1, 1}, .local_size = {13, 1, 1}, .slm_bytes = 64};
        SimKernel *kernel = sim_kernel_create(&info);
        ck_assert(sim_kernel_decode(kernel, &report));
        SimGroup *group = sim_group_create(kernel, &launch, SIM_MODE_EXECUTE, &report);
        sim_group_start(group, 0);
        memset(group->threads->registers, 0, i % 2 ? SIM_NULL_AT : 0);
        for (uint32_t index = 0; index <= LENGTH; index++) {
            SimStep step;
            group->threads->next = index;
            report.text[0] = 0;
            bool faulted = sim_step(group->threads, false, &step) == SIM_FAULTED;
            if (faulted !=
                (strstr(report.text, "kernel random, work-group (0, 0, 0), thread 0, offset 0x") != NULL))
                ck_abort_msg("a fault and a report come together, unlike `%s`", report.text);
            ran += !faulted;
        }
        sim_group_destroy(group);
        sim_kernel_destroy(kernel);
    }
    ck_assert_int_gt(ran, KERNELS * LENGTH / 4);
}
END_TEST

void add_handler_tests(TCase *tests)
{
    tcase_add_loop_test(tests, fast_handlers_match_the_general_one, 0, COUNT(levels));
    tcase_add_loop_test(tests, random_code_is_contained, SIM_XEHPC, SIM_XEHPG + 1);
}
