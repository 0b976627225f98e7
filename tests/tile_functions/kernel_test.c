/* Each function and cast as a fused kernel on the simulator, held to the bounds of its expansion. */
#include "bounds.h"
#include "ir/interpret.h"
#include "operands.h"
#include "runtime/fixture.h"
#include "xejit/fused.h"

enum { POINTS = 3001 }; /* all pairs of special values, and some random ones */

static const xejit_type value_types[] = {XEJIT_BOOL, XEJIT_S32, XEJIT_U32, XEJIT_S64, XEJIT_U64, XEJIT_F32};

/* A kernel of one step. Its result is the tensor after its operands. */
typedef struct Trial {
    xejit_fused *fused;
    int operand_count;
    xejit_type types[4];
    xejit_expr operands[3];
    int64_t bits[POINTS][4];
} Trial;

static Trial trial;

static void begin_trial(int operand_count, xejit_type first_type, xejit_type type)
{
    memset(&trial, 0, sizeof trial);
    trial.operand_count = operand_count;
    CHECK_XEJIT(xejit_fused_begin(1, 0, &trial.fused));
    for (int i = 0; i < operand_count; i++) {
        trial.types[i] = i ? type : first_type;
        int tensor = xejit_fused_tensor(trial.fused, trial.types[i], 1);
        trial.operands[i] = xejit_fused_load(trial.fused, tensor, NULL, (xejit_expr){0});
    }
}

/* Leaves each point's result in its last bits. */
static void run_trial(xejit_expr result, xejit_type type)
{
    static char data[POINTS * sizeof(int64_t)];
    const int64_t size = POINTS;
    int last = trial.operand_count;
    xejit_tensor tensors[4];
    xejit_memory memories[4];
    trial.types[last] = type;
    xejit_fused_store(trial.fused, xejit_fused_tensor(trial.fused, type, 1), NULL, (xejit_expr){0}, result);
    for (int i = 0; i <= last; i++) {
        CHECK_XEJIT(xejit_tensor_init(&tensors[i], trial.types[i], 1, &size, "a"));
        for (int point = 0; point < POINTS; point++)
            write_element(trial.types[i], data + point * element_bytes(trial.types[i]), trial.bits[point][i]);
        memories[i] =
            (xejit_memory){.arg = XEJIT_ARG_TENSOR + i,
                           .buffer = create_test_buffer(device, xejit_tensor_bytes(&tensors[i]), data)};
    }
    xejit_op *op;
    CHECK_XEJIT(xejit_fused_create(engine, trial.fused, &size, tensors, NULL, &op));
    CHECK_XEJIT(xejit_op_run(op, device.queue, memories, (size_t)last + 1, NULL, 0, NULL));
    CHECK_CL(clEnqueueReadBuffer(device.queue, memories[last].buffer, CL_TRUE, 0,
                                 xejit_tensor_bytes(&tensors[last]), data, 0, NULL, NULL));
    for (int point = 0; point < POINTS; point++)
        trial.bits[point][3] = read_element(type, data + point * element_bytes(type));
    for (int i = 0; i <= last; i++)
        clReleaseMemObject(memories[i].buffer);
    xejit_op_destroy(op);
    xejit_fused_destroy(trial.fused);
}

/* With `is_constant`, the second operand is a constant. */
static void run_function(xejit_function function, xejit_type type, bool is_constant)
{
    Random random = {function};
    int count = functions[function].operand_count;
    int64_t constant = type == XEJIT_F32 ? bits_from_float(-7) : wrap_to(type, 7);
    begin_trial(count, function == XEJIT_FN_WHERE ? XEJIT_BOOL : type, type);
    for (int point = 0; point < POINTS; point++) {
        if (type == XEJIT_F32)
            draw_operands(&random, function, point, trial.bits[point]);
        for (int i = 0; i < count; i++)
            if (trial.types[i] != XEJIT_F32)
                trial.bits[point][i] = draw_integer(&random, trial.types[i]);
        if (is_constant)
            trial.bits[point][1] = constant;
    }
    xejit_fused *fused = trial.fused;
    xejit_expr *x = trial.operands;
    if (is_constant)
        x[1] = type == XEJIT_F32 ? xejit_fused_float(fused, float_from_bits(constant))
                                 : xejit_fused_int(fused, type, constant);
    run_trial(count == 1   ? xejit_fused_unary(fused, function, x[0])
              : count == 2 ? xejit_fused_binary(fused, function, x[0], x[1])
                           : xejit_fused_ternary(fused, function, x[0], x[1], x[2]),
              functions[function].result ? functions[function].result : type);
}

static bool is_right(xejit_function function, xejit_type type, const int64_t bits[4])
{
    int64_t expected = evaluate_map(function, type, bits[0], bits[1], bits[2]);
    if (function == XEJIT_FN_RANDOM_NORMAL)
        return is_near_normal_number(float_from_bits(bits[3]), float_from_bits(expected));
    if (type != XEJIT_F32)
        return bits[3] == expected;
    if (function == XEJIT_FN_WHERE)
        return is_same_float(bits[3], expected);
    return error_in_ulps(bound_of(function), bits, bits[3]) <= bound_of(function)->ulps;
}

START_TEST(each_function_keeps_its_bound)
{
    for (size_t i = 0; i < 2 * COUNT_OF(value_types); i++) {
        xejit_type type = value_types[i / 2];
        if (!(functions[_i].types >> type & 1) || (i % 2 && functions[_i].operand_count == 1))
            continue;
        run_function(_i, type, i % 2);
        for (int point = 0; point < POINTS; point++) {
            const int64_t *bits = trial.bits[point];
            if (!is_right(_i, type, bits))
                ck_abort_msg("%s %s of %#llx and %s%#llx is %#llx", element_type_names[type],
                             functions[_i].name, (long long)bits[0], i % 2 ? "the constant " : "",
                             (long long)bits[1], (long long)bits[3]);
        }
    }
}
END_TEST

START_TEST(each_cast_is_exact)
{
    Random random = {(uint64_t)_i};
    xejit_type from = value_types[_i];
    for (xejit_type to = XEJIT_F32; (int)to < ELEMENT_TYPE_COUNT; to++) {
        if (!is_tensor_type(to))
            continue;
        begin_trial(1, from, from);
        for (int point = 0; point < POINTS; point++)
            trial.bits[point][0] = draw_for_cast(&random, from);
        run_trial(xejit_fused_cast(trial.fused, trial.operands[0], to), value_type(to));
        for (int point = 0; point < POINTS; point++) {
            int64_t x = trial.bits[point][0], got = trial.bits[point][3],
                    expected = evaluate_cast(from, to, x);
            if (is_integer_type(to) ? got != expected : !is_same_float(got, expected))
                ck_abort_msg("%s %#llx as %s is %#llx: expected %#llx", element_type_names[from],
                             (long long)x, element_type_names[to], (long long)got, (long long)expected);
        }
    }
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("kernels");
    tcase_add_loop_test(tests, each_function_keeps_its_bound, 0, XEJIT_FN_COUNT);
    tcase_add_loop_test(tests, each_cast_is_exact, 0, COUNT_OF(value_types));
    return run_test_case("tile function kernels", tests);
}
