/* The self-test's steps. Each probe is a kernel and, beside it, the same answer worked out on the host. */
#include "selftest/step.h"

#include "types.h"

#include <math.h>

enum {
    LANES = 16,
    WIDE = 32,
    BLOCK_BYTES = 256,
    MATRIX_COLUMNS = 64, /* the buffers as 2D surfaces */
    MATRIX_ROWS = BENCH_PROBE_ELEMENTS / MATRIX_COLUMNS
};

typedef const BenchProbeKernel Kernel;

static const xejit_value no_mask;

static int bytes_of(xejit_type type)
{
    return (int)bench_types[type].bytes;
}

static xejit_value integer(Kernel *kernel, int value)
{
    return xejit_build_int(kernel->builder, value);
}

static xejit_value compute(Kernel *kernel, xejit_value left, xejit_operator operation, xejit_value right)
{
    return xejit_build_compute(kernel->builder, left, operation, right);
}

static xejit_value plus_times(Kernel *kernel, xejit_value base, xejit_value index, int step)
{
    return compute(kernel, base, XEJIT_PLUS, compute(kernel, index, XEJIT_TIMES, integer(kernel, step)));
}

static xejit_value read_input(Kernel *kernel, xejit_value first, int count)
{
    xejit_type type = kernel->probe->input;
    return xejit_build_load(kernel->builder, XEJIT_GLOBAL,
                            plus_times(kernel, kernel->input, first, bytes_of(type)), type, count, no_mask);
}

static void write_output(Kernel *kernel, xejit_value first, xejit_value value, int count)
{
    int bytes = bytes_of(kernel->probe->output),
        piece = count * bytes < BLOCK_BYTES ? count : BLOCK_BYTES / bytes;
    xejit_value start = plus_times(kernel, kernel->output, first, bytes);
    for (int done = 0; done < count; done += piece)
        xejit_build_store(kernel->builder, XEJIT_GLOBAL,
                          plus_times(kernel, start, integer(kernel, done), bytes),
                          xejit_build_slice(kernel->builder, value, done, piece), no_mask);
}

/* ---- Launching ---- */

static void build_nothing(Kernel *kernel)
{
    (void)kernel;
}

static void build_argument(Kernel *kernel)
{
    xejit_value lanes = xejit_build_lanes(kernel->builder, LANES);
    write_output(kernel, integer(kernel, 0), compute(kernel, lanes, XEJIT_PLUS, kernel->argument), LANES);
}

static double expect_argument(const BenchProbe *probe, int index)
{
    (void)probe;
    return index + BENCH_PROBE_ARGUMENT;
}

/* The indices are the digits of a position, which holds them again in decimal. */
static void build_indices(Kernel *kernel)
{
    xejit_value position = integer(kernel, 0), digits = position;
    for (xejit_index which = XEJIT_GROUP_X; which <= XEJIT_THREAD; which++) {
        xejit_value index = xejit_build_index(kernel->builder, which);
        position = plus_times(kernel, index, position, kernel->probe->groups);
        digits = plus_times(kernel, index, digits, 10);
    }
    write_output(kernel, position, digits, 1);
}

static double expect_indices(const BenchProbe *probe, int index)
{
    int digits = 0;
    for (int place = 1; index; place *= 10, index /= probe->groups)
        digits += index % probe->groups * place;
    return digits;
}

/* ---- Flat messages ---- */

static void build_copy(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_space space = (xejit_space)probe->variant;
    xejit_value data =
        xejit_build_load(kernel->builder, space, kernel->input, probe->input, probe->count, no_mask);
    xejit_build_store(kernel->builder, space, kernel->output, data, no_mask);
}

static double expect_copy(const BenchProbe *probe, int index)
{
    (void)probe;
    return bench_probe_input(index);
}

enum { GATHER_STEP = 3, LOADED_LANES = 19, STORED_LANES = 27 };

static void build_gather(Kernel *kernel)
{
    xejit_type type = kernel->probe->input;
    xejit_value lanes = xejit_build_lanes(kernel->builder, WIDE);
    xejit_value data = xejit_build_load(
        kernel->builder, XEJIT_GLOBAL, plus_times(kernel, kernel->input, lanes, GATHER_STEP * bytes_of(type)),
        type, WIDE, compute(kernel, lanes, XEJIT_BELOW, integer(kernel, LOADED_LANES)));
    xejit_build_store(kernel->builder, XEJIT_GLOBAL,
                      plus_times(kernel, kernel->output, lanes, bytes_of(type)), data,
                      compute(kernel, lanes, XEJIT_BELOW, integer(kernel, STORED_LANES)));
}

static double expect_gather(const BenchProbe *probe, int index)
{
    (void)probe;
    return index < LOADED_LANES ? bench_probe_input(GATHER_STEP * index) : 0;
}

/* ---- Arithmetic ---- */

enum { PAST_A_WORD = 1001, SHIFT_MASK = 7 };

/* Each operator that the type has gives WIDE outputs. The right side is never 0 or short. */
static void build_operators(Kernel *kernel)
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

static double expect_operators(const BenchProbe *probe, int index)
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
static void build_conversion(Kernel *kernel)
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

static double expect_conversion(const BenchProbe *probe, int index)
{
    float x = (float)bench_probe_input(index);
    return (double)bench_round(probe->output, x * x * x / 32);
}

static const struct {
    xejit_eltwise function;
    double (*reference)(double);
} functions[] = {{XEJIT_EXP, exp}, {XEJIT_LOG, log}, {XEJIT_SQRT, sqrt}, {XEJIT_TANH, tanh}};

static void build_functions(Kernel *kernel)
{
    xejit_value x = xejit_build_eltwise(kernel->builder, XEJIT_LINEAR,
                                        read_input(kernel, integer(kernel, 0), WIDE), 1.0F / 64, 3);
    for (int i = 0; i < (int)BENCH_COUNT(functions); i++)
        write_output(kernel, integer(kernel, i * WIDE),
                     xejit_build_eltwise(kernel->builder, functions[i].function, x, 0, 0), WIDE);
}

static double expect_functions(const BenchProbe *probe, int index)
{
    (void)probe;
    return functions[index / WIDE].reference(bench_probe_input(index % WIDE) / 64.0 + 3);
}

/* Adds the odd rows and subtracts the even ones. */
static void build_loop(Kernel *kernel)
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

static double expect_loop(const BenchProbe *probe, int index)
{
    (void)probe;
    int sum = 0;
    for (int row = 0; row < BENCH_PROBE_ARGUMENT; row++)
        sum += (row % 2 ? 1 : -1) * bench_probe_input(row * LANES + index);
    return sum;
}

/* ---- Work-groups ---- */

/* Each thread takes the next one's row, through the top of SLM or else the output's second half. */
static void build_exchange(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_builder *builder = kernel->builder;
    int row_bytes = LANES * bytes_of(probe->input), all_bytes = probe->threads * row_bytes;
    xejit_space space = probe->slm_bytes ? XEJIT_SLM : XEJIT_GLOBAL;
    xejit_value area = probe->slm_bytes
                           ? integer(kernel, probe->slm_bytes - all_bytes)
                           : compute(kernel, kernel->output, XEJIT_PLUS, integer(kernel, all_bytes));
    xejit_value thread = xejit_build_index(builder, XEJIT_THREAD);
    xejit_value first = compute(kernel, thread, XEJIT_TIMES, integer(kernel, LANES));
    xejit_value next = compute(kernel, compute(kernel, thread, XEJIT_PLUS, integer(kernel, 1)), XEJIT_AND,
                               integer(kernel, probe->threads - 1));
    xejit_build_store(builder, space, plus_times(kernel, area, thread, row_bytes),
                      read_input(kernel, first, LANES), no_mask);
    if (space != XEJIT_SLM)
        xejit_build_fence(builder, space);
    xejit_build_barrier(builder);
    write_output(kernel, first,
                 xejit_build_load(builder, space, plus_times(kernel, area, next, row_bytes), probe->input,
                                  LANES, no_mask),
                 LANES);
}

static double expect_exchange(const BenchProbe *probe, int index)
{
    int all = probe->threads * LANES;
    return bench_probe_input(index < all ? (index + LANES) % all : index - all);
}

/* In each round every thread stages a row, and adds up the next thread's. SLM has two halves that take turns,
 * so one barrier a round is enough. */
static void build_staging(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_builder *builder = kernel->builder;
    int row_bytes = LANES * bytes_of(probe->input);
    xejit_value thread = xejit_build_index(builder, XEJIT_THREAD), one = integer(kernel, 1);
    xejit_value next = compute(kernel, compute(kernel, thread, XEJIT_PLUS, one), XEJIT_AND,
                               integer(kernel, probe->threads - 1));
    xejit_value first = compute(kernel, thread, XEJIT_TIMES, integer(kernel, LANES));
    xejit_value sum = xejit_build_variable(builder, XEJIT_S32, LANES);
    xejit_value round = xejit_build_loop(builder, integer(kernel, 0), kernel->argument, 1);
    xejit_value half =
        plus_times(kernel, integer(kernel, 0), compute(kernel, round, XEJIT_AND, one), probe->slm_bytes / 2);
    xejit_build_store(builder, XEJIT_SLM, plus_times(kernel, half, thread, row_bytes),
                      read_input(kernel, plus_times(kernel, first, round, probe->count), LANES), no_mask);
    xejit_build_barrier(builder);
    xejit_value row = xejit_build_load(builder, XEJIT_SLM, plus_times(kernel, half, next, row_bytes),
                                       probe->input, LANES, no_mask);
    xejit_build_assign(builder, sum, plus_times(kernel, row, sum, 2));
    xejit_build_end(builder);
    write_output(kernel, first, sum, LANES);
}

static double expect_staging(const BenchProbe *probe, int index)
{
    int sum = 0;
    for (int round = 0; round < BENCH_PROBE_ARGUMENT; round++)
        sum = 2 * sum + bench_probe_input(round * probe->count + (index + LANES) % probe->count);
    return sum;
}

/* Thread t adds up t rows, so on XeHPG the driver must have kept the pairs apart. */
static void build_parting(Kernel *kernel)
{
    xejit_builder *builder = kernel->builder;
    xejit_value thread = xejit_build_index(builder, XEJIT_THREAD);
    xejit_value first = compute(kernel, thread, XEJIT_TIMES, integer(kernel, LANES));
    xejit_value sum = xejit_build_variable(builder, XEJIT_S32, LANES);
    xejit_value start = xejit_build_loop(builder, integer(kernel, 0), first, LANES);
    xejit_build_assign(builder, sum, compute(kernel, sum, XEJIT_PLUS, read_input(kernel, start, LANES)));
    xejit_build_end(builder);
    write_output(kernel, first, sum, LANES);
}

static double expect_parting(const BenchProbe *probe, int index)
{
    (void)probe;
    int sum = 0;
    for (int earlier = index % LANES; earlier < index; earlier += LANES)
        sum += bench_probe_input(earlier);
    return sum;
}

/* ---- 2D messages ---- */

/* Loads hang over the matrix's top and left, and the store over its right. */
enum { LOAD_X = -4, LOAD_Y = -2, STORE_X = MATRIX_COLUMNS - 8, STORE_ROWS = 8, PREFETCHED = 4 };

static int matrix_element(int row, int column)
{
    return row < 0 || column < 0 ? 0 : bench_probe_input(row * MATRIX_COLUMNS + column);
}

static xejit_block_2d block_of(Kernel *kernel, xejit_value base, int rows, int columns, xejit_order order)
{
    xejit_value width = integer(kernel, MATRIX_COLUMNS);
    return (xejit_block_2d){
        base,  width,       integer(kernel, MATRIX_ROWS), width, kernel->probe->input, rows, columns, 1,
        order, XEJIT_GLOBAL};
}

static void build_load_2d(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_order order = (xejit_order)(probe->variant % PREFETCHED);
    int columns = order == XEJIT_TRANSPOSED ? LANES / 2 : LANES;
    xejit_block_2d block = block_of(kernel, kernel->input, LANES, columns, order);
    block.count = probe->count / (LANES * columns);
    xejit_value x = integer(kernel, LOAD_X), y = integer(kernel, LOAD_Y);
    if (probe->variant & PREFETCHED)
        xejit_build_prefetch_2d(kernel->builder, &block, x, y);
    write_output(kernel, integer(kernel, 0), xejit_build_load_2d(kernel->builder, &block, x, y),
                 probe->count);
}

static double expect_load_2d(const BenchProbe *probe, int index)
{
    if (probe->variant == XEJIT_TRANSPOSED)
        return matrix_element(LOAD_Y + index % LANES, LOAD_X + index / LANES);
    int packed = probe->variant == XEJIT_VNNI ? 4 / bytes_of(probe->input) : 1;
    int block = index / (LANES * LANES), slot = index % (LANES * LANES) / packed;
    return matrix_element(LOAD_Y + slot / LANES * packed + index % packed,
                          LOAD_X + block * LANES + slot % LANES);
}

static void build_store_2d(Kernel *kernel)
{
    xejit_block_2d block = block_of(kernel, kernel->output, STORE_ROWS, LANES, XEJIT_ROW_MAJOR);
    xejit_build_store_2d(kernel->builder, &block, integer(kernel, STORE_X), integer(kernel, 0),
                         read_input(kernel, integer(kernel, 0), STORE_ROWS * LANES));
}

static double expect_store_2d(const BenchProbe *probe, int index)
{
    (void)probe;
    int column = index % MATRIX_COLUMNS - STORE_X;
    return column < 0 ? BENCH_UNTOUCHED : bench_probe_input(index / MATRIX_COLUMNS * LANES + column);
}

/* ---- dpas, fed by flat messages, which every GPU has ---- */

enum { DPAS_ROWS = 8, DPAS_ROW_BYTES = 32, MOST_DPAS = 4, B_START = BENCH_PROBE_ELEMENTS / 2 };

/* f32 input stands for tf32. */
static xejit_value read_factor(Kernel *kernel, xejit_value first, int count)
{
    xejit_builder *builder = kernel->builder;
    xejit_type type = kernel->probe->input;
    int piece = BLOCK_BYTES / bytes_of(type);
    xejit_value factor =
        count <= piece ? read_input(kernel, first, count) : xejit_build_variable(builder, type, count);
    for (int done = 0; count > piece && done < count; done += piece)
        xejit_build_assign(
            builder, xejit_build_slice(builder, factor, done, piece),
            read_input(kernel, compute(kernel, first, XEJIT_PLUS, integer(kernel, done)), piece));
    return type == XEJIT_F32 ? xejit_build_convert(builder, factor, XEJIT_TF32) : factor;
}

/* More than 8 rows of sums make a chain of dpas. */
static void build_dpas(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_builder *builder = kernel->builder;
    int depth = DPAS_ROW_BYTES / bytes_of(probe->input), columns = probe->count / probe->mma_rows;
    int rows = probe->mma_rows < DPAS_ROWS ? probe->mma_rows : DPAS_ROWS, chain = probe->mma_rows / rows;
    xejit_value sums = xejit_build_variable(builder, probe->output, probe->count);
    xejit_value a[MOST_DPAS], b = read_factor(kernel, integer(kernel, B_START), depth * columns);
    for (int i = 0; i < chain; i++)
        a[i] = read_factor(kernel, integer(kernel, i * rows * depth), rows * depth);
    for (int i = 0; i < chain; i++)
        xejit_build_mma(builder, xejit_build_slice(builder, sums, i * rows * columns, rows * columns), a[i],
                        b);
    write_output(kernel, integer(kernel, 0), sums, probe->count);
}

/* Of a row of A and a column of the `unit`th B. */
static int dot_product(const BenchProbe *probe, int columns, int row, int unit, int column)
{
    int depth = DPAS_ROW_BYTES / bytes_of(probe->input), packed = 4 / bytes_of(probe->input), sum = 0;
    for (int k = 0; k < depth; k++)
        sum += bench_probe_input(row * depth + k) *
               bench_probe_input(B_START + ((unit * depth + k) / packed * columns + column) * packed +
                                 k % packed);
    return sum;
}

static double expect_dpas(const BenchProbe *probe, int index)
{
    int columns = probe->count / probe->mma_rows;
    return dot_product(probe, columns, index / columns, 0, index % columns);
}

/* Each pair has rows of its own, and each thread a B. */
static void build_dpasw(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_builder *builder = kernel->builder;
    int depth = DPAS_ROW_BYTES / bytes_of(probe->input), count = probe->count / probe->threads;
    int columns = count / probe->mma_rows, chain = probe->mma_rows / DPAS_ROWS, half = DPAS_ROWS / 2 * depth;
    xejit_value thread = xejit_build_index(builder, XEJIT_THREAD), one = integer(kernel, 1);
    xejit_value first = plus_times(kernel, integer(kernel, 0),
                                   compute(kernel, thread, XEJIT_SHIFT_RIGHT, one), probe->mma_rows * depth);
    first = plus_times(kernel, first, compute(kernel, thread, XEJIT_AND, one), half);
    xejit_value sums = xejit_build_variable(builder, probe->output, count), a[MOST_DPAS];
    xejit_value b = read_factor(kernel, plus_times(kernel, integer(kernel, B_START), thread, depth * columns),
                                depth * columns);
    for (int i = 0; i < chain; i++)
        a[i] = read_factor(kernel, plus_times(kernel, first, integer(kernel, i), 2 * half), half);
    for (int i = 0; i < chain; i++)
        xejit_build_pair_mma(builder, xejit_build_slice(builder, sums, i * count / chain, count / chain),
                             a[i], b);
    write_output(kernel, compute(kernel, thread, XEJIT_TIMES, integer(kernel, count)), sums, count);
}

static double expect_dpasw(const BenchProbe *probe, int index)
{
    int count = probe->count / probe->threads, columns = count / probe->mma_rows, thread = index / count;
    return dot_product(probe, columns, thread / 2 * probe->mma_rows + index % count / columns, thread,
                       index % columns);
}

/* ---- The steps ---- */

#define PROBE(family, outputs, from, to, ...) \
    .probe = {build_##family, expect_##family, outputs, XEJIT_##from, XEJIT_##to, __VA_ARGS__}
#define CHECKED(words) .command = "--mode=CP " words
#define TIMED(words) .command = "--mode=F " words

/* clang-format off */
const BenchStep bench_steps[] = {
    {"empty kernel", .probe = {build_nothing, .input = XEJIT_S32, .output = XEJIT_S32}},
    {"argument and store", PROBE(argument, LANES, S32, S32, 0)},
    {"256 registers", PROBE(argument, LANES, S32, S32, .registers = 256)},
    {"group and thread indices", PROBE(indices, 81, S32, S32, .threads = 3, .groups = 3)},
    {"block load", PROBE(copy, 64, F32, F32, XEJIT_GLOBAL)},
    {"block load past L1", PROBE(copy, 64, F32, F32, XEJIT_GLOBAL_L3_ONLY)},
    {"masked lanes, 32 bits", PROBE(gather, STORED_LANES, F32, F32, 0)},
    {"masked lanes, 16 bits", PROBE(gather, STORED_LANES, F16, F16, 0)},
    {"masked lanes, 8 bits", PROBE(gather, STORED_LANES, S8, S8, 0)},
    {"integer arithmetic", PROBE(operators, WIDE * (XEJIT_SHIFT_RIGHT + 1), S32, S32, 0)},
    {"float arithmetic", PROBE(operators, WIDE * (XEJIT_OVER + 1), F32, F32, .tolerance = 2.4e-7)},
    {"bf16 conversions", PROBE(conversion, 64, BF16, BF16, 0)},
    {"f16 conversions", PROBE(conversion, 64, F16, F16, 0)},
    {"s8 conversions", PROBE(conversion, 256, S8, S8, 0)},
    {"s32 conversions", PROBE(conversion, 64, S32, S32, 0)},
    {"exp, log, sqrt, tanh", PROBE(functions, WIDE * BENCH_COUNT(functions), F32, F32, .tolerance = 2e-6)},
    {"loop and branch", PROBE(loop, LANES, S32, S32, 0)},
    {"threads that branch apart", PROBE(parting, 8 * LANES, S32, S32, .threads = 8)},
    {"SLM and barrier", PROBE(exchange, 4 * LANES, S32, S32, .threads = 4, .slm_bytes = 1024)},
    {"64 threads, 64 KiB of SLM", PROBE(exchange, 64 * LANES, S32, S32, .threads = 64, .slm_bytes = 64 << 10)},
    {"32 large threads, all SLM",
     PROBE(exchange, 32 * LANES, S32, S32, .registers = 256, .threads = 32, .slm_bytes = BENCH_ALL_SLM)},
    {"SLM staging in a loop", PROBE(staging, 16 * LANES, S32, S32, .threads = 16, .slm_bytes = 2048)},
    {"global fence", PROBE(exchange, 2 * 4 * LANES, S32, S32, .threads = 4)},
    {"2D load", PROBE(load_2d, 512, F16, F16, XEJIT_ROW_MAJOR), .need = BENCH_NEEDS_2D},
    {"2D prefetch", PROBE(load_2d, 256, F32, F32, XEJIT_ROW_MAJOR + PREFETCHED), .need = BENCH_NEEDS_2D},
    {"2D load, VNNI 16 bits", PROBE(load_2d, 512, BF16, BF16, XEJIT_VNNI), .need = BENCH_NEEDS_2D},
    {"2D load, VNNI 8 bits", PROBE(load_2d, 1024, S8, S8, XEJIT_VNNI), .need = BENCH_NEEDS_2D},
    {"2D load, transposed", PROBE(load_2d, 128, F32, F32, XEJIT_TRANSPOSED), .need = BENCH_NEEDS_2D},
    {"2D store", PROBE(store_2d, STORE_ROWS * MATRIX_COLUMNS, F16, F16, 0), .need = BENCH_NEEDS_2D},
    {"dpas f16, two rows", PROBE(dpas, 0, F16, F32, .mma_rows = 2)},
    {"dpas bf16, chained", PROBE(dpas, 0, BF16, F32, .mma_rows = MOST_DPAS * DPAS_ROWS)},
    {"dpas s8, chained", PROBE(dpas, 0, S8, S32, .mma_rows = 2 * DPAS_ROWS)},
    {"dpas tf32, chained", PROBE(dpas, 0, F32, F32, .mma_rows = 2 * DPAS_ROWS), .need = BENCH_NEEDS_TF32},
    {"dpasw f16", PROBE(dpasw, 0, F16, F32, .mma_rows = DPAS_ROWS, .threads = 2), .need = BENCH_NEEDS_PAIRS},
    {"dpasw s8, chained",
     PROBE(dpasw, 0, S8, S32, .mma_rows = 2 * DPAS_ROWS, .threads = 4), .need = BENCH_NEEDS_PAIRS},
    {"matmul f32", CHECKED("--matmul --dt=f32 37x70:70x45")},
    {"matmul f16, bias, GELU", CHECKED("--matmul --dt=f16 --bia-dt=f16 --attr-post-ops=gelu_erf 96x128:128x160")},
    {"matmul int8, long K", CHECKED("--matmul --dt=u8:s8:s32 8x4096:4096x32")},
    {"conv forward", CHECKED("--conv --dt=bf16 --attr-post-ops=sum+relu mb2ic32ih14oc64kh3ph1")},
    {"conv first layer", CHECKED("--conv --dir=FWD_I --dt=f16 mb1ic3ih32oc32kh7sh2ph3")},
    {"conv NCHW, odd sizes", CHECKED("--conv --dt=f16 --stag=abx --dtag=abx mb1ic17ih9oc19kh3ph1")},
    {"conv depthwise", CHECKED("--conv --dt=f16 g48mb1ic48ih14oc48kh3ph1")},
    {"conv backward data", CHECKED("--conv --dir=BWD_D --dt=bf16 mb2ic32ih14oc32kh3sh2ph1")},
    {"conv backward weights", CHECKED("--conv --dir=BWD_WB --dt=bf16 mb2ic32ih14oc32kh3ph1")},
    {"GroupNorm forward", CHECKED("--gnorm --dt=f16 --tag=axb --flags=CH --attr-post-ops=swish:1 g8mb2ic64ih16")},
    {"GroupNorm backward", CHECKED("--gnorm --dir=BWD_DW --dt=bf16 --flags=CH g8mb2ic64ih16")},
    {"large matmul, time only", TIMED("--matmul --dt=f16 4096x4096:4096x4096")},
    {"large conv, time only", TIMED("--conv --dir=FWD_I --dt=f16 mb32ic256ih14oc256kh3ph1")},
};
/* clang-format on */

const size_t bench_step_count = BENCH_COUNT(bench_steps);
