/* Probes of arithmetic, conversions and loops. */
#include "selftest/probes/kernel.h"

#include <math.h>

enum { PAST_A_WORD = 1001, SHIFT_MASK = 7 };

/* Each operator that the type has gives WIDE outputs. The right side is never 0 or short. */
void bench_build_operators(Kernel *kernel)
{
    bool is_float = kernel->probe->input == XEJIT_F32;
    xejit_value left = read_input(kernel, integer(kernel, 0), WIDE),
                raw = read_input(kernel, integer(kernel, WIDE), WIDE);
    xejit_value right = is_float ? compute(kernel, raw, XEJIT_PLUS, xejit_build_float(kernel->builder, 0.5F))
                                 : compute(kernel, raw, XEJIT_TIMES, integer(kernel, PAST_A_WORD));
    for (int operation = 0; operation < kernel->probe->count / WIDE; operation++) {
        if (operation == XEJIT_OVER && !is_float)
            continue;
        xejit_value operand = operation < XEJIT_SHIFT_LEFT
                                  ? right
                                  : compute(kernel, right, XEJIT_AND, integer(kernel, SHIFT_MASK));
        xejit_value result = compute(kernel, left, (xejit_operator)operation, operand);
        write_output(kernel, integer(kernel, operation * WIDE),
                     xejit_build_convert(kernel->builder, result, kernel->probe->output), WIDE);
    }
}

double bench_expect_operators(const BenchProbe *probe, int index)
{
    bool is_float = probe->input == XEJIT_F32;
    int left = bench_probe_input(index % WIDE), raw = bench_probe_input(WIDE + index % WIDE),
        bits = raw * PAST_A_WORD;
    double right = is_float ? raw + 0.5 : bits;
    switch (index / WIDE) {
    case XEJIT_PLUS: return left + right;
    case XEJIT_MINUS: return left - right;
    case XEJIT_TIMES: return left * right;
    case XEJIT_LEAST: return fmin(left, right);
    case XEJIT_GREATEST: return fmax(left, right);
    case XEJIT_BELOW: return left < right;
    case XEJIT_EQUAL: return left == right;
    case XEJIT_OVER: return is_float ? left / right : BENCH_UNTOUCHED;
    case XEJIT_AND: return left & bits;
    case XEJIT_OR: return left | bits;
    case XEJIT_XOR: return left ^ bits;
    case XEJIT_SHIFT_LEFT: return ldexp(left, bits & SHIFT_MASK);
    default: return floor(ldexp(left, -(bits & SHIFT_MASK)));
    }
}

/* x^3 / 32 has ties, fractions and values that saturate. */
void bench_build_conversion(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_value x =
        xejit_build_convert(kernel->builder, read_input(kernel, integer(kernel, 0), probe->count), XEJIT_F32);
    xejit_value product = xejit_build_float(kernel->builder, 1.0F / 32);
    for (int power = 0; power < 3; power++)
        product = compute(kernel, x, XEJIT_TIMES, product);
    write_output(kernel, integer(kernel, 0), xejit_build_convert(kernel->builder, product, probe->output),
                 probe->count);
}

double bench_expect_conversion(const BenchProbe *probe, int index)
{
    float x = (float)bench_probe_input(index);
    return (double)bench_round(probe->output, x * x * x / 32);
}

static const struct {
    xejit_eltwise function;
    double (*reference)(double);
} functions[FUNCTION_COUNT] = {{XEJIT_EXP, exp}, {XEJIT_LOG, log}, {XEJIT_SQRT, sqrt}, {XEJIT_TANH, tanh}};

void bench_build_functions(Kernel *kernel)
{
    xejit_value x = xejit_build_eltwise(kernel->builder, XEJIT_LINEAR,
                                        read_input(kernel, integer(kernel, 0), WIDE), 1.0F / 64, 3);
    for (int i = 0; i < FUNCTION_COUNT; i++)
        write_output(kernel, integer(kernel, i * WIDE),
                     xejit_build_eltwise(kernel->builder, functions[i].function, x, 0, 0), WIDE);
}

double bench_expect_functions(const BenchProbe *probe, int index)
{
    (void)probe;
    return functions[index / WIDE].reference(bench_probe_input(index % WIDE) / 64.0 + 3);
}

/* Adds the odd rows and subtracts the even ones. */
void bench_build_loop(Kernel *kernel)
{
    xejit_builder *builder = kernel->builder;
    xejit_value sum = xejit_build_variable(builder, XEJIT_S32, LANES);
    xejit_value row = xejit_build_loop(builder, integer(kernel, 0), kernel->argument, 1);
    xejit_value data = read_input(kernel, compute(kernel, row, XEJIT_TIMES, integer(kernel, LANES)), LANES);
    xejit_build_if(builder, compute(kernel, row, XEJIT_AND, integer(kernel, 1)));
    xejit_build_assign(builder, sum, compute(kernel, sum, XEJIT_PLUS, data));
    xejit_build_else(builder);
    xejit_build_assign(builder, sum, compute(kernel, sum, XEJIT_MINUS, data));
    xejit_build_end(builder);
    xejit_build_end(builder);
    write_output(kernel, integer(kernel, 0), sum, LANES);
}

double bench_expect_loop(const BenchProbe *probe, int index)
{
    (void)probe;
    int sum = 0;
    for (int row = 0; row < BENCH_PROBE_ARGUMENT; row++)
        sum += (row % 2 ? 1 : -1) * bench_probe_input(row * LANES + index);
    return sum;
}
