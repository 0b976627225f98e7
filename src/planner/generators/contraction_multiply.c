/* Multiplying tiles that are in registers. */
#include "planner/generators/contraction.h"

/* Where dpas finds rows of A from (m, k) on. A turned tile keeps the shape that it was loaded in. */
static Operand dpas_rows(const Contraction *c, const Tile *a, int m, int k)
{
    if (!c->turns_a)
        return tile_at(a, c->tiling.pairs_share_a ? m / 2 : m, k);
    return at_byte(with_stride(tile_at(a, k, m / TURNED_ROWS * TURNED_ROWS), 1),
                   m % TURNED_ROWS * DPAS_ROW_BYTES);
}

/* B stays put while A and the sums step, which lets the hardware skip reading it again. */
static void multiply_by_dpas(const Contraction *c, const Tile *sums, const Tile *a, const Tile *b)
{
    Generator *gen = c->gen;
    Type a_type = gen->desc->fpmath ? TYPE_TF32 : a->layout.type;
    Type b_type = gen->desc->fpmath ? TYPE_TF32 : b->layout.type;
    for (int k = 0; k < b->layout.rows; k += DPAS_ROW_BYTES / type_bytes(a_type)) {
        for (int n = 0; n < b->layout.columns; n += b->layout.panel) {
            Operand weights = with_type(with_stride(tile_at(b, k, n), 1), b_type);
            for (int m = 0; m < sums->layout.rows; m += DPAS_ROWS) {
                Operand sum = tile_at(sums, m, n);
                Operand rows = with_type(dpas_rows(c, a, m, k), a_type);
                if (c->tiling.pairs_share_a)
                    emit_dpasw(gen->program, sum, sum, weights, rows);
                else
                    emit_dpas(gen->program, min_int(sums->layout.rows - m, DPAS_ROWS), sum, sum, weights,
                              rows);
            }
        }
    }
}

static void multiply_by_mad(const Contraction *c, const Tile *sums, const Tile *a, const Tile *b)
{
    int width = b->layout.panel;
    for (int k = 0; k < a->layout.columns; k++) {
        for (int n = 0; n < b->layout.columns; n += width) {
            Operand weights = tile_at(b, k, n), sum = tile_at(sums, 0, n);
            for (int m = 0; m < a->layout.rows; m++, sum = at_lane(sum, width))
                emit_mad(c->gen->program, width, sum, sum, weights, with_stride(tile_at(a, m, k), 0));
        }
    }
}

void multiply_parts(const Contraction *c, const Tile *a, int m, const Tile *b_bands, int bands, int n)
{
    int rows = c->tiling.tile[ROLE_M] / c->tiling.parts[ROLE_M];
    int depth = b_bands->layout.rows, columns = b_bands->layout.columns;
    Tile sums = part_of_tile(&c->sums, m * rows, n * columns, rows, columns);
    for (int band = 0; band < bands; band++) {
        Tile a_band = c->turns_a ? part_of_tile(a, band * depth, 0, depth, rows)
                                 : part_of_tile(a, 0, band * depth, a->layout.rows, depth);
        (c->gen->desc->fma == FMA_DPAS ? multiply_by_dpas : multiply_by_mad)(c, &sums, &a_band,
                                                                             &b_bands[band]);
    }
}

enum { HALF_ROWS = DPAS_ROWS / 2 };

/* dpasw takes four rows from each thread of a pair in turn. This is where that leaves a block of four. */
static int riffled_place(int block, int blocks)
{
    return block < blocks / 2 ? 2 * block : 2 * (block - blocks / 2) + 1;
}

static bool is_least_of_its_cycle(int block, int blocks)
{
    int next = riffled_place(block, blocks);
    while (next > block)
        next = riffled_place(next, blocks);
    return next == block;
}

static void unriffle(Program *program, Operand rows, int blocks, int block_lanes)
{
    for (int first = 1; first < blocks - 1; first++) {
        if (!is_least_of_its_cycle(first, blocks))
            continue;
        Operand held = new_vector(program, rows.type, block_lanes);
        convert_elements(program, block_lanes, held, at_lane(rows, first * block_lanes));
        for (int to = first, from = -1; from != first; to = from) {
            from = riffled_place(to, blocks);
            convert_elements(program, block_lanes, at_lane(rows, to * block_lanes),
                             from == first ? held : at_lane(rows, from * block_lanes));
        }
    }
}

void order_sums(const Contraction *c)
{
    const Layout *layout = &c->sums.layout;
    int rows = layout->rows / c->tiling.parts[ROLE_M];
    for (int column = 0; c->tiling.pairs_share_a && column < layout->columns; column += layout->panel)
        for (int row = 0; row < layout->rows; row += rows)
            unriffle(c->gen->program, tile_at(&c->sums, row, column), rows / HALF_ROWS,
                     HALF_ROWS * layout->panel);
}

void copy_sum_rows(const Contraction *c, int first, const Tile *to)
{
    const Layout *layout = &to->layout;
    int blocks = c->sums.layout.rows / c->tiling.parts[ROLE_M] / HALF_ROWS;
    for (int row = 0; row < layout->rows; row += HALF_ROWS) {
        int block = (first + row) / HALF_ROWS;
        if (c->tiling.pairs_share_a)
            block += riffled_place(block % blocks, blocks) - block % blocks;
        for (int column = 0; column < layout->columns; column += layout->panel)
            convert_elements(c->gen->program, HALF_ROWS * layout->panel, tile_at(to, row, column),
                             tile_at(&c->sums, block * HALF_ROWS, column));
    }
}
