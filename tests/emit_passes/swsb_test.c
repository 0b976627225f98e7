/* Programs on physical registers, and the exact waits that they get. */
#include "kernel.h"

static Operand grf(int number, Type type)
{
    return with_stride(at_byte(thread_header(type, 0), number * GRF), 1);
}

static void add(Program *program, Type type, int dst, int src)
{
    emit2(program, OP_ADD, 16, grf(dst, type), grf(src, type), grf(src, type));
}

static void send(Program *program, Mode mode, MessageKind kind, AddressSpace space, int address, int data)
{
    Message block = {.kind = kind, .shape = SHAPE_BLOCK, .space = space, .element_bytes = 8, .vector = 64};
    emit_message(program, mode, block, grf(address, TYPE_UQ), data ? grf(data, TYPE_UD) : no_operand);
}

static void load(Program *program, int address, int data)
{
    send(program, lanes(1), MESSAGE_LOAD, SPACE_GLOBAL, address, data);
}

static void dpas(Program *program, int rows, int sums, int b, int a)
{
    emit_dpas(program, rows, grf(sums, TYPE_F), grf(sums, TYPE_F), grf(b, TYPE_BF), grf(a, TYPE_BF));
}

/* One word an instruction: its opcode, with `+` for Atomic and its waits in braces. */
static void expect(Program *program, const char *expected)
{
    static const char *const pipes[] = {"", "I", "F", "L", "M", "A", ""}, *const uses[] = {"", "", ".src",
                                                                                           ".dst"};
    Text text = {.job = program->job};
    annotate_dependencies(program);
    for (int index = 0; index < program->count; index++) {
        const Instruction *instruction = &program->instructions[index];
        Swsb swsb = instruction->swsb;
        text_append(&text, "%s%s%s", index ? " " : "", opcode_name(instruction->opcode),
                    instruction->atomic ? "+" : "");
        if (instruction->opcode == OP_SYNC_ALLRD || instruction->opcode == OP_SYNC_ALLWR)
            text_append(&text, "(%#x)", instruction->src[0].bits);
        if (swsb.distance)
            text_append(&text, "{%s@%d}", pipes[swsb.pipe], swsb.distance);
        if (swsb.token_use)
            text_append(&text, "{$%d%s}", swsb.token, uses[swsb.token_use]);
    }
    ck_assert_str_eq(text.chars, expected);
}

static void pipes_order_their_own_writes(Kernel *kernel)
{
    Program *program = kernel->program;
    add(program, TYPE_D, 1, 2);
    add(program, TYPE_D, 2, 3);
    add(program, TYPE_D, 4, 1);
    add(program, TYPE_D, 5, 1);
    append_instruction(program, OP_NONE);
    add(program, TYPE_F, 3, 9);
    add(program, TYPE_F, 6, 7);
    expect(program, "add add add{I@2} add add{I@3} add");
}

static void integer_op(Program *program, Opcode opcode, int dst, Operand src1)
{
    *append_instruction(program, opcode) = (Instruction){
        .opcode = opcode, .mode = lanes(16), .dst = grf(dst, TYPE_D), .src = {grf(1, TYPE_D), src1}};
}

static void multiplies_do_not_take_a_stale_source(Kernel *kernel)
{
    Program *program = kernel->program;
    program->target = target_of(HW_XE2);
    Operand flat = with_stride(grf(2, TYPE_W), 2), broadcast = lane_of(flat, 0);
    integer_op(program, OP_MUL, 10, broadcast);
    add(program, TYPE_F, 11, 3);
    integer_op(program, OP_MUL, 12, flat); /* the float pipe does not clear it */
    integer_op(program, OP_MUL, 13, flat);
    integer_op(program, OP_MUL, 14, broadcast);
    integer_op(program, OP_MUL, 15, with_stride(grf(3, TYPE_W), 2));
    add(program, TYPE_D, 16, 2);
    integer_op(program, OP_MACL, 17, grf(2, TYPE_D));
    emit_loop(program);
    integer_op(program, OP_MUL, 18, flat); /* after the loop's last instruction */
    integer_op(program, OP_MUL, 19, broadcast);
    emit_end_loop(program, lanes_where(1, 0));
    expect(program, "mul add add mul mul mul mul add add macl loop add mul mul end_loop");
}

static void distances_clamp_and_expire(Kernel *kernel)
{
    Program *program = kernel->program;
    for (int index = 0; index < 11; index++)
        add(program, TYPE_F, 10 + index, 1);
    add(program, TYPE_D, 30, 10);
    add(program, TYPE_D, 31, 11);
    expect(program, "add add add add add add add add add add add add add{F@7}");
}

static void only_shared_words_conflict(Kernel *kernel)
{
    Program *program = kernel->program;
    for (int index = 0; index < 3; index++)
        emit_mov(program, 16, at_byte(with_stride(grf(1, TYPE_UB), 4), 2 * index % 3), grf(2, TYPE_UB));
    add(program, TYPE_F, 3, 4);
    emit_mov(program, 1, at_byte(grf(5, TYPE_D), 4), int_immediate(1));
    emit_mov(program, 1, grf(6, TYPE_D), grf(5, TYPE_D));
    expect(program, "mov mov mov{I@2} add mov mov");
}

static void waits_fold_where_the_encoding_allows(Kernel *kernel)
{
    Program *program = kernel->program;
    add(program, TYPE_D, 1, 2);
    for (int index = 0; index < 4; index++)
        load(program, 1, 10 + 10 * index);
    add(program, TYPE_D, 3, 2);
    emit2(program, OP_ADD, 16, grf(4, TYPE_D), grf(3, TYPE_D), grf(10, TYPE_D));
    emit2(program, OP_ADD, 16, grf(5, TYPE_F), grf(4, TYPE_F), grf(20, TYPE_F));
    emit2(program, OP_ADD, 16, grf(6, TYPE_D), grf(30, TYPE_D), grf(40, TYPE_D));
    expect(program, "add send{I@1}{$0} send{$1} send{$2} send{$3} add add{@1}{$0.dst} add{A@1}{$1.dst} "
                    "sync.allwr(0xc) add");
}

static void payloads_wait_for_the_whole_send(Kernel *kernel)
{
    Program *program = kernel->program;
    program->target = target_of(HW_XEHPC);
    load(program, 1, 0);
    add(program, TYPE_D, 1, 2);
    dpas(program, 8, 10, 20, 30);
    add(program, TYPE_D, 20, 2);
    expect(program, "send{$0} add{$0.dst} dpas{$1} add{$1.src}");
}

static void loads_stay_in_flight_over_the_back_edge(Kernel *kernel)
{
    Program *program = kernel->program;
    emit_loop(program);
    add(program, TYPE_F, 2, 3);
    add(program, TYPE_F, 3, 10);
    load(program, 1, 10);
    send(program, lanes_where(1, 0), MESSAGE_LOAD, SPACE_GLOBAL, 1, 0);
    emit_end_loop(program, lanes_where(1, 0));
    expect(program, "loop add add{$0.dst} send{F@1}{$0} sync.nop{$1.dst} send{$1} end_loop");
}

static void branches_merge_to_the_nearest(Kernel *kernel)
{
    Program *program = kernel->program;
    add(program, TYPE_D, 1, 9);
    load(program, 8, 10);
    emit_if(program, lanes_where(1, 0));
    add(program, TYPE_D, 2, 10);
    add(program, TYPE_D, 3, 9);
    emit_else(program);
    add(program, TYPE_D, 4, 2);
    emit_end_if(program);
    add(program, TYPE_D, 5, 1);
    add(program, TYPE_D, 6, 10);
    expect(program, "add send{$0} if add{$0.dst} add else add end_if add{I@2} add{$0.dst}");
}

static void macros_end_before_a_later_load(Kernel *kernel)
{
    Program *program = kernel->program;
    load(program, 1, 10);
    load(program, 1, 20);
    for (int index = 0; index < 4; index++)
        dpas(program, 8, 100 + 8 * index, index < 2 ? 10 : 20, 40 + 4 * (index % 2));
    expect(program, "send{$0} send{$1} dpas+{$0.dst} dpas{$2} dpas+{$1.dst} dpas{$3}");
}

static void macros_obey_the_hardware(Kernel *kernel)
{
    Program *program = kernel->program;
    dpas(program, 4, 100, 10, 40);
    dpas(program, 4, 104, 10, 42);
    dpas(program, 4, 108, 20, 40);
    dpas(program, 4, 108, 20, 42);
    expect(program, "dpas+ dpas{$0} dpas{$1} sync.nop{$1.dst} dpas{$2}");
}

static void slm_is_ordered(Kernel *kernel)
{
    Program *program = kernel->program;
    send(program, lanes(1), MESSAGE_LOAD, SPACE_SLM, 100, 110);
    send(program, lanes(1), MESSAGE_STORE, SPACE_SLM, 100, 120);
    emit_barrier(program);
    ck_assert(allocate_registers(program));
    expect(program,
           "send{$0} sync.nop{$0.dst} send{$1} send{$2} mov mov sync.nop{$2.dst} send{I@1}{$3} sync.bar");
}

static void flags_wait_across_pipes(Kernel *kernel)
{
    Program *program = kernel->program;
    emit_entry(program);
    emit_compare(program, 16, 0, grf(1, TYPE_F), CONDITION_LT, grf(2, TYPE_F));
    emit_mov(program, 1, grf(3, TYPE_UW), flag_operand(1, TYPE_UW));
    emit_mov(program, 1, grf(4, TYPE_UW), flag_operand(0, TYPE_UW));
    expect(program, "or{A@1} cmp{A@1} mov mov{F@1}");
}

/* Two multiplies that share a B which came in the given way. */
static const char *multiplies_on_fused_eus(Kernel *kernel, Mode load_mode, bool is_computed)
{
    Program *program = new_program(kernel->program->job, target_of(HW_XEHPG), 256);
    Operand sums = new_vector(program, TYPE_F, 128), a = new_vector(program, TYPE_HF, 128);
    Operand b = new_vector(program, TYPE_HF, 128);
    Message block = {.shape = SHAPE_BLOCK, .space = SPACE_SLM, .element_bytes = 4, .vector = 64};
    emit_message(program, load_mode, block, new_vector(program, TYPE_UD, 1), b);
    if (is_computed)
        emit_zero(program, b, 32);
    int first = program->count;
    for (int row = 0; row < 16; row += 8)
        emit_dpas(program, 8, at_lane(sums, 8 * row), at_lane(sums, 8 * row), b, a);
    Text text = {.job = program->job};
    for (const Instruction *at = &program->instructions[first]; at < &program->instructions[program->count];
         at++)
        text_append(&text, "%s%s ", opcode_name(at->opcode),
                    at->dst.vreg == b.vreg         ? ":b"
                    : at->dst.vreg != sums.vreg    ? ":other"
                    : at->src[1].vreg == sums.vreg ? ":dummy"
                                                   : "");
    return text.chars;
}

static void only_a_plain_load_refreshes_src1(Kernel *kernel)
{
    ck_assert_str_eq(multiplies_on_fused_eus(kernel, lanes(1), false), "dpas dpas ");
    ck_assert_str_eq(multiplies_on_fused_eus(kernel, lanes(1), true), "dpas:dummy dpas dpas ");
    ck_assert_str_eq(multiplies_on_fused_eus(kernel, lanes_where(1, 0), false),
                     "mov:b dpas:dummy dpas dpas ");
}

/* The second product's sums are where the first one's B was. Each count of nops shifts the code. */
static void dummies_change_src1_within_a_cache_line(Kernel *kernel)
{
    for (int nops = 0; nops < 4; nops++) {
        Program *program = new_program(kernel->program->job, target_of(HW_XEHPG), 128);
        Operand places[4];
        for (int i = 0; i < 4; i++)
            places[i] =
                (Operand){.file = FILE_GRF, .type = TYPE_HF, .stride = 1, .offset = 256U * (uint32_t)(i + 1)};
        Operand a = places[0], first_b = places[1], second_b = places[2];
        for (int i = 0; i < nops; i++)
            append_instruction(program, OP_NOP);
        emit_zero(program, a, 32);
        emit_dpas(program, 8, with_type(places[3], TYPE_F), with_type(places[3], TYPE_F), first_b, a);
        emit_zero(program, second_b, 32);
        emit_dpas(program, 8, with_type(first_b, TYPE_F), with_type(first_b, TYPE_F), second_b, a);
        annotate_dependencies(program);
        int last_dummy = program->count - 2;
        const Instruction *dummy = &program->instructions[last_dummy];
        ck_assert(dummy->opcode == OP_DPAS && dummy->atomic && dummy->src[0].file == FILE_NULL);
        ck_assert_uint_eq(dummy->dst.offset, first_b.offset);
        ck_assert_uint_eq(dummy->src[1].offset, second_b.offset + 32);
        ck_assert_uint_eq(dummy->src[2].offset, second_b.offset + 32);
        ck_assert_int_eq(last_dummy / 4, (last_dummy + 1) / 4);
    }
}

static void (*const checks[])(Kernel *) = {pipes_order_their_own_writes,
                                           distances_clamp_and_expire,
                                           only_shared_words_conflict,
                                           waits_fold_where_the_encoding_allows,
                                           payloads_wait_for_the_whole_send,
                                           loads_stay_in_flight_over_the_back_edge,
                                           multiplies_do_not_take_a_stale_source,
                                           branches_merge_to_the_nearest,
                                           macros_end_before_a_later_load,
                                           macros_obey_the_hardware,
                                           slm_is_ordered,
                                           only_a_plain_load_refreshes_src1,
                                           dummies_change_src1_within_a_cache_line,
                                           flags_wait_across_pipes};

START_TEST(annotation)
{
    with_wide_program(256, _i, checks[_i]);
}
END_TEST

void add_swsb_tests(Suite *suite)
{
    TCase *tests = tcase_create("swsb");
    tcase_add_loop_test(tests, annotation, 0, COUNT_OF(checks));
    suite_add_tcase(suite, tests);
}
