#include "reference/contraction.h"

#include "parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A tile stays in registers. Sums over one DEPTH are f32, which holds those of 8-bit integers exactly. */
enum { TILE_ROWS = 6, TILE_COLUMNS = 16, ROWS = 192, COLUMNS = 256, DEPTH = 128 };

/* Where consecutive iterations of some loops fall in one operand. */
typedef struct Places {
    int count;
    int64_t offsets[COLUMNS];
    uint32_t coordinates[3][COLUMNS];
} Places;

typedef struct Workspace {
    float left[DEPTH][ROWS + TILE_COLUMNS], right[DEPTH][COLUMNS + TILE_COLUMNS];
    double sums[ROWS][COLUMNS];
    Places left_rows, right_columns, outer, inner;
} Workspace;

/* One side of the result matrix, cut into the parts that tasks take. */
typedef struct Side {
    const BenchLoops *loops;
    int64_t size, part_size, part_count;
} Side;

typedef struct Plan {
    const BenchContraction *contraction;
    BenchOperand left, right;
    Side rows, columns;
    int64_t depth;
    bool magnitudes;
    double *sums;
    Workspace *workspaces;
} Plan;

static int64_t iteration_count(const BenchLoops *loops)
{
    int64_t count = 1;
    for (int i = 0; i < loops->count; i++)
        count *= loops->at[i].size;
    return count;
}

static void locate(Places *places, const BenchLoops *loops, BenchOperand operand, int64_t first,
                   int64_t count)
{
    places->count = (int)count;
    for (int done = 0; done < count;) {
        int64_t rest = first + done, offset = 0, coordinates[3] = {0}, run = count - done;
        BenchLoop innermost = {0};
        for (int i = loops->count - 1; i >= 0; i--) {
            const BenchLoop *loop = &loops->at[i];
            int64_t index = rest % loop->size;
            rest /= loop->size;
            offset += index * loop->steps[operand];
            coordinates[loop->axis] += index * loop->axis_step;
            if (!innermost.size && loop->size > 1) {
                innermost = *loop;
                run = bench_min(run, loop->size - index);
            }
        }
        for (; run > 0; run--, done++) {
            places->offsets[done] = offset;
            for (int axis = 0; axis < 3; axis++)
                places->coordinates[axis][done] = (uint32_t)coordinates[axis];
            offset += innermost.steps[operand];
            coordinates[innermost.axis] += innermost.axis_step;
        }
    }
}

/* The offsets of element i of `outer` with each of `inner`; -1 for those on the image's padding. */
BENCH_VECTORISED static void address_line(const BenchContraction *contraction, BenchOperand operand,
                                          int64_t base, const Places *outer, int i, const Places *inner,
                                          int64_t *restrict offsets)
{
    int count = inner->count;
    base += outer->offsets[i];
    if (operand != BENCH_IMAGE) {
        for (int j = 0; j < count; j++)
            offsets[j] = base + inner->offsets[j];
        return;
    }
    uint32_t start[3], extents[3];
    for (int axis = 0; axis < 3; axis++) {
        start[axis] = outer->coordinates[axis][i] - (uint32_t)contraction->pads[axis];
        extents[axis] = (uint32_t)contraction->extents[axis];
    }
    base += contraction->image_origin;
    for (int j = 0; j < count; j++) {
        int64_t is_outside = (start[0] + inner->coordinates[0][j] >= extents[0]) |
                             (start[1] + inner->coordinates[1][j] >= extents[1]) |
                             (start[2] + inner->coordinates[2][j] >= extents[2]);
        offsets[j] = (base + inner->offsets[j]) | -is_outside;
    }
}

/* Lines past `across`'s count keep older values, which only reach sums that are never stored. */
BENCH_VECTORISED static void gather(const Plan *plan, BenchOperand operand, int64_t base, const Places *depth,
                                    const Places *across, float *restrict block, int pitch)
{
    const float *values = plan->contraction->values[operand];
    int count = across->count;
    bool magnitudes = plan->magnitudes;
    int64_t offsets[COLUMNS] = {0};
    for (int k = 0; k < depth->count; k++, block += pitch) {
        address_line(plan->contraction, operand, base, depth, k, across, offsets);
        int64_t breaks = offsets[0] < 0;
        for (int j = 0; j < count; j++)
            breaks |= offsets[j] ^ (offsets[0] + j);
        if (!breaks)
            memcpy(block, values + offsets[0], (size_t)count * sizeof(float));
        for (int j = 0; breaks && j < count; j++)
            block[j] = values[offsets[j] < 0 ? 0 : offsets[j]];
        for (int j = 0; j < count; j++)
            block[j] = offsets[j] < 0 ? 0 : magnitudes ? fabsf(block[j]) : block[j];
    }
}

BENCH_VECTORISED static void multiply(Workspace *space, int rows, int columns, int depth)
{
    for (int column = 0; column < columns; column += TILE_COLUMNS) {
        for (int row = 0; row < rows; row += TILE_ROWS) {
            float tile[TILE_ROWS][TILE_COLUMNS] = {0};
            for (int k = 0; k < depth; k++)
#pragma omp simd
                for (int j = 0; j < TILE_COLUMNS; j++)
#pragma GCC unroll 6
                    for (int i = 0; i < TILE_ROWS; i++)
                        tile[i][j] += space->left[k][row + i] * space->right[k][column + j];
            for (int i = 0; i < TILE_ROWS; i++)
#pragma omp simd
                for (int j = 0; j < TILE_COLUMNS; j++)
                    space->sums[row + i][column + j] += tile[i][j];
        }
    }
}

BENCH_VECTORISED static bool has_infinite_factor(const Workspace *space, int rows, int depth)
{
    int count = 0;
    for (int k = 0; k < depth; k++)
        for (int i = 0; i < rows; i++)
            count += !(fabsf(space->left[k][i]) < INFINITY);
    return count;
}

/* The zeros that stand for padding would turn an infinite factor into NaN. */
static void multiply_inside_image(const Plan *plan, Workspace *space, int64_t base, int rows)
{
    int64_t offsets[COLUMNS];
    for (int k = 0; k < space->outer.count; k++) {
        address_line(plan->contraction, plan->right, base, &space->outer, k, &space->right_columns, offsets);
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < space->right_columns.count; j++)
                space->sums[i][j] += offsets[j] < 0 ? 0 : (double)space->left[k][i] * space->right[k][j];
    }
}

static void compute_block(const Plan *plan, Workspace *space, const int64_t *bases, int64_t row, int64_t rows,
                          int64_t column, int64_t columns)
{
    const BenchContraction *contraction = plan->contraction;
    BenchOperand result = contraction->result;
    for (int64_t i = 0; i < bench_divide_up(rows, TILE_ROWS) * TILE_ROWS; i++)
        memset(space->sums[i], 0,
               (size_t)bench_divide_up(columns, TILE_COLUMNS) * TILE_COLUMNS * sizeof(double));
    locate(&space->left_rows, plan->rows.loops, plan->left, row, rows);
    locate(&space->right_columns, plan->columns.loops, plan->right, column, columns);
    for (int64_t k = 0; k < plan->depth; k += DEPTH) {
        int64_t depth = bench_min(DEPTH, plan->depth - k);
        locate(&space->outer, &contraction->without[result], plan->left, k, depth);
        gather(plan, plan->left, bases[plan->left], &space->outer, &space->left_rows, (float *)space->left,
               (int)BENCH_COUNT(space->left[0]));
        locate(&space->outer, &contraction->without[result], plan->right, k, depth);
        gather(plan, plan->right, bases[plan->right], &space->outer, &space->right_columns,
               (float *)space->right, (int)BENCH_COUNT(space->right[0]));
        if (has_infinite_factor(space, (int)rows, (int)depth))
            multiply_inside_image(plan, space, bases[plan->right], (int)rows);
        else
            multiply(space, (int)rows, (int)columns, (int)depth);
    }
    locate(&space->outer, plan->rows.loops, result, row, rows);
    locate(&space->inner, plan->columns.loops, result, column, columns);
    int64_t offsets[COLUMNS];
    for (int i = 0; i < rows; i++) {
        address_line(contraction, result, bases[result], &space->outer, i, &space->inner, offsets);
        for (int j = 0; j < space->inner.count; j++)
            if (offsets[j] >= 0)
                plan->sums[offsets[j]] += space->sums[i][j];
    }
}

static void compute_part(const void *context, int64_t task, int worker)
{
    const Plan *plan = context;
    Workspace *space = &plan->workspaces[worker];
    const Side *rows = &plan->rows, *columns = &plan->columns;
    int64_t first_column = task % columns->part_count * columns->part_size;
    int64_t first_row = task / columns->part_count % rows->part_count * rows->part_size;
    int64_t end_column = bench_min(columns->size, first_column + columns->part_size);
    int64_t end_row = bench_min(rows->size, first_row + rows->part_size);
    int64_t bases[BENCH_OPERAND_COUNT];
    for (int operand = 0; operand < BENCH_OPERAND_COUNT; operand++) {
        locate(&space->outer, &plan->contraction->shared, (BenchOperand)operand,
               task / columns->part_count / rows->part_count, 1);
        bases[operand] = space->outer.offsets[0];
    }
    for (int64_t row = first_row; row < end_row; row += ROWS)
        for (int64_t column = first_column; column < end_column; column += COLUMNS)
            compute_block(plan, space, bases, row, bench_min(ROWS, end_row - row), column,
                          bench_min(COLUMNS, end_column - column));
}

/* Windows overlap in the image, so a task that writes it takes whole planes. */
static Side cut_side(const BenchLoops *loops, BenchOperand result, int64_t block)
{
    int64_t plane = 1;
    for (int i = 0; i < loops->count && result == BENCH_IMAGE; i++)
        plane *= loops->at[i].axis_step ? loops->at[i].size : 1;
    Side side = {loops, iteration_count(loops), plane < block ? block / plane * plane : plane, 0};
    side.part_count = bench_divide_up(side.size, side.part_size);
    return side;
}

bool bench_contract(const BenchContraction *contraction, bool magnitudes, double *sums, BenchError *error)
{
    BenchOperand result = contraction->result;
    Plan plan = {.contraction = contraction, .magnitudes = magnitudes, .sums = sums};
    plan.left = result == BENCH_FILTER ? BENCH_MAP : BENCH_FILTER;
    plan.right = result == BENCH_IMAGE ? BENCH_MAP : BENCH_IMAGE;
    plan.rows = cut_side(&contraction->without[plan.right], result, ROWS);
    plan.columns = cut_side(&contraction->without[plan.left], result, COLUMNS);
    plan.depth = iteration_count(&contraction->without[result]);
    plan.workspaces = bench_allocate((size_t)bench_worker_count(), sizeof(Workspace), error);
    if (!plan.workspaces)
        return false;
    bench_run_parallel(compute_part, &plan,
                       iteration_count(&contraction->shared) * plan.rows.part_count *
                           plan.columns.part_count);
    free(plan.workspaces);
    return true;
}
