#include "kernel.h"

/* Appends a mention of the operand. After allocation, its place is that instruction's destination. */
static int touch(Program *program, Operand operand)
{
    emit_mov(program, 1, with_type(operand, TYPE_UD), int_immediate(0));
    return program->count - 1;
}

static int byte_at(const Program *program, int instruction)
{
    return (int)program->instructions[instruction].dst.offset;
}

static int register_at(const Program *program, int instruction)
{
    return byte_at(program, instruction) / GRF;
}

static Operand new_registers(Program *program, int count)
{
    return new_vector(program, TYPE_UD, 16 * count);
}

static void tight_kernel_fits(Kernel *kernel)
{
    Program *program = kernel->program;
    Operand headers[25];
    for (size_t index = 0; index < COUNT_OF(headers); index++) {
        touch(program, new_registers(program, 3));
        touch(program, headers[index] = new_registers(program, 1));
    }
    Operand sums = new_banked_vector(program, TYPE_F, 128 * 16, BANK_EVEN);
    emit_loop(program);
    Operand a = new_banked_vector(program, TYPE_UD, 32 * 16, BANK_ODD), b = new_registers(program, 64);
    for (size_t index = 0; index < COUNT_OF(headers); index++)
        touch(program, headers[index]);
    int dpas = program->count;
    emit_dpas(program, 8, sums, sums, b, a);
    emit_end_loop(program, lanes_where(1, 0));
    Operand packed = new_registers(program, 96);
    touch(program, packed);
    for (size_t index = 0; index < COUNT_OF(headers); index++)
        touch(program, headers[index]);
    touch(program, sums);
    touch(program, packed);
    ck_assert(allocate_registers(program));
    ck_assert_int_eq(program->registers_used, 1 + 25 + 128 + 96);
    const Operand *sources = program->instructions[dpas].src;
    ck_assert_int_eq(sources[0].offset / GRF % 2, 0);
    ck_assert_int_eq(sources[2].offset / GRF % 2, 1);
    ck_assert_int_ne(sources[0].offset / GRF % 4, sources[1].offset / GRF % 4);
}

static void last_register_is_usable(Kernel *kernel)
{
    Program *program = kernel->program;
    Operand first = new_banked_vector(program, TYPE_UD, 128 * 16, BANK_EVEN),
            second = new_registers(program, 127);
    touch(program, first);
    touch(program, second);
    touch(program, first);
    ck_assert(allocate_registers(program));
    ck_assert_int_eq(program->registers_used, 256);
}

static void overflow_reports_its_need(Kernel *kernel)
{
    Program *program = kernel->program;
    Operand first = new_registers(program, 200), second = new_registers(program, 100);
    emit_mov(program, 16, first, second);
    ck_assert(!allocate_registers(program));
    ck_assert_int_eq(program->registers_used, 301);
}

static void allocate(Job *job, void *program)
{
    (void)job;
    allocate_registers(program);
}

static void an_operand_past_its_value_is_an_error(Kernel *kernel)
{
    Program *program = kernel->program;
    emit_mov(program, 32, new_vector(program, TYPE_D, 16), int_immediate(0));
    ck_assert_int_eq(job_try(program->job, allocate, program), XEJIT_INTERNAL_ERROR);
    ck_assert_ptr_nonnull(strstr(program->job->reason, "reaches byte 128"));
}

static void unmentioned_registers_take_no_room(Kernel *kernel)
{
    Program *program = kernel->program;
    new_registers(program, 300);
    int removed = touch(program, new_registers(program, 300));
    program->instructions[removed].opcode = OP_NONE;
    int kept = touch(program, new_registers(program, 1));
    ck_assert(allocate_registers(program));
    ck_assert_int_eq(program->registers_used, 2);
    ck_assert_int_ne(register_at(program, kept), 0);
}

/* An odd seed makes the first tile before the loop, and so carries it round. */
static void loops_keep_what_was_born_before(Kernel *kernel)
{
    Program *program = kernel->program;
    Operand early = new_registers(program, 150);
    emit_loop(program);
    touch(program, kernel->seed % 2 ? early : new_registers(program, 150));
    touch(program, new_registers(program, 150));
    emit_end_loop(program, lanes_where(1, 0));
    ck_assert_int_eq(allocate_registers(program), kernel->seed % 2 == 0);
}

static void scalars_share_but_not_with_payloads(Kernel *kernel)
{
    Program *program = kernel->program;
    Operand scalars[16], address = new_scalar(program, TYPE_UQ);
    int payload = touch(program, address), first = program->count + 1;
    emit_message(program, lanes(1), (Message){.shape = SHAPE_BLOCK, .element_bytes = 4, .vector = 16},
                 address, no_operand);
    for (size_t index = 0; index < COUNT_OF(scalars); index++)
        touch(program, scalars[index] = new_scalar(program, TYPE_D));
    for (size_t index = 0; index < COUNT_OF(scalars); index++)
        touch(program, scalars[index]);
    touch(program, address);
    ck_assert(allocate_registers(program));
    ck_assert_int_eq(program->registers_used, 3);
    for (int index = 0; index < (int)COUNT_OF(scalars); index++) {
        ck_assert_int_eq(byte_at(program, first + index), byte_at(program, first) + 4 * index);
        ck_assert_int_ne(register_at(program, first + index), register_at(program, payload));
    }
}

static void temporaries_rotate(Kernel *kernel)
{
    Program *program = kernel->program;
    for (int index = 0; index < 30; index++)
        touch(program, new_registers(program, 8));
    emit_end_of_thread(program);
    ck_assert(allocate_registers(program));
    for (int index = 1; index < 30; index++)
        ck_assert_int_eq(register_at(program, index), register_at(program, index - 1) + 8);
    ck_assert_int_ge(register_at(program, 30), 240);
}

static void addresses_avoid_what_is_loaded_next(Kernel *kernel)
{
    Program *program = kernel->program;
    int address = touch(program, new_registers(program, 1));
    Operand arguments = new_registers(program, 1);
    int loaded = touch(program, arguments);
    emit_loop(program);
    touch(program, arguments);
    emit_end_loop(program, lanes_where(1, 0));
    ck_assert(allocate_registers(program));
    ck_assert_int_ne(register_at(program, address), register_at(program, loaded));
}

static void (*const checks[])(Kernel *) = {tight_kernel_fits,
                                           last_register_is_usable,
                                           overflow_reports_its_need,
                                           an_operand_past_its_value_is_an_error,
                                           unmentioned_registers_take_no_room,
                                           loops_keep_what_was_born_before,
                                           loops_keep_what_was_born_before,
                                           scalars_share_but_not_with_payloads,
                                           temporaries_rotate,
                                           addresses_avoid_what_is_loaded_next};

START_TEST(allocation)
{
    with_wide_program(256, _i, checks[_i]);
}
END_TEST

void add_allocate_tests(Suite *suite)
{
    TCase *tests = tcase_create("allocate");
    tcase_add_loop_test(tests, allocation, 0, COUNT_OF(checks));
    suite_add_tcase(suite, tests);
}
