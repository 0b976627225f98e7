/* Probes of 2D messages. */
#include "selftest/probes/kernel.h"

/* Loads hang over the matrix's top and left, and the store over its right. */
enum {
    LOAD_X = -4,
    LOAD_Y = -2,
    STORE_X = MATRIX_COLUMNS - 8,
    MATRIX_ROWS = BENCH_PROBE_ELEMENTS / MATRIX_COLUMNS
};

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

void bench_build_load_2d(Kernel *kernel)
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

double bench_expect_load_2d(const BenchProbe *probe, int index)
{
    if (probe->variant == XEJIT_TRANSPOSED)
        return matrix_element(LOAD_Y + index % LANES, LOAD_X + index / LANES);
    int packed = probe->variant == XEJIT_VNNI ? 4 / bytes_of(probe->input) : 1;
    int block = index / (LANES * LANES), slot = index % (LANES * LANES) / packed;
    return matrix_element(LOAD_Y + slot / LANES * packed + index % packed,
                          LOAD_X + block * LANES + slot % LANES);
}

void bench_build_store_2d(Kernel *kernel)
{
    xejit_block_2d block = block_of(kernel, kernel->output, STORE_ROWS, LANES, XEJIT_ROW_MAJOR);
    xejit_build_store_2d(kernel->builder, &block, integer(kernel, STORE_X), integer(kernel, 0),
                         read_input(kernel, integer(kernel, 0), STORE_ROWS * LANES));
}

double bench_expect_store_2d(const BenchProbe *probe, int index)
{
    (void)probe;
    int column = index % MATRIX_COLUMNS - STORE_X;
    return column < 0 ? BENCH_UNTOUCHED : bench_probe_input(index / MATRIX_COLUMNS * LANES + column);
}
