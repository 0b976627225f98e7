/* Choosing a tile. Columns run along the dimension that most bytes are contiguous in. The choice depends on
 * sizes and strides and never on alignment, since it decides the order of sums. */
#include "planner/fused/space.h"
#include "planner/kernel/access.h"

enum { USUAL_THREADS = 8, MOST_THREADS = 32, MOST_SPLITS = 512 };
enum { FEW_COLUMNS = 8, MANY_ROWS = 64, FEWEST_ELEMENTS = 64, SUMMED_COLUMNS = 64, BLOCK_COLUMNS = 128 };

static bool is_in(Dims dims, int dim)
{
    return dim != NO_DIM && dims >> dim & 1;
}

int64_t tiles_along(const Space *space, const TileShape *shape, int dim)
{
    for (int side = ROWS; side <= COLUMNS; side++)
        if (shape->sides[side].dim == dim)
            return divide_up(space->sizes[dim],
                             (int64_t)shape->sides[side].extent * shape->sides[side].threads);
    return divide_up(space->sizes[dim],
                     shape->owners && dim == last_dim(space->reduced) ? SEARCHED_POINTS : 1);
}

int64_t tiles_over(Job *job, const Space *space, const TileShape *shape, Dims dims)
{
    int64_t tiles = 1;
    for (int dim = 0; dim < MAX_DIMS; dim++)
        if (dims >> dim & 1 && (tiles *= tiles_along(space, shape, dim)) > INT32_MAX / 2)
            job_fail(job, XEJIT_UNIMPLEMENTED,
                     "fused kernels with 2^30 or more tiles in a grid or a reduction");
    return tiles;
}

/* For each dimension, the bytes of the accesses that step along it, weighted by how closely. */
typedef struct Closeness {
    double contiguous[MAX_DIMS], near[MAX_DIMS];
} Closeness;

static Closeness weigh_dims(const Space *space)
{
    Closeness weights = {0};
    for (int value = 1; value < space->graph->count; value++) {
        const Reach *reach = space->reaches[value];
        if (!reach)
            continue;
        /* A scattered store costs more than a scattered load. */
        double bytes =
            element_bytes(reach->memory.type) * (space->graph->nodes[value].op == NODE_STORE ? 1.25 : 1);
        for (int dim = 0; dim < MAX_DIMS; dim++)
            bytes *= space->graph->nodes[value].dims >> dim & 1 ? (double)space->sizes[dim] : 1;
        for (int axis = 0; axis < reach->rank; axis++) {
            int64_t stride = reach->memory.strides[axis];
            if (reach->dims[axis] == NO_DIM || !stride)
                continue;
            weights.contiguous[reach->dims[axis]] += stride == 1 ? bytes : 0;
            weights.near[reach->dims[axis]] += bytes / (double)stride;
        }
    }
    return weights;
}

/* The last one where they tie, or NO_DIM of none. */
static int heaviest(const double *weights, Dims among)
{
    int best = NO_DIM;
    for (int dim = 0; dim < MAX_DIMS; dim++)
        if (among >> dim & 1 && (best == NO_DIM || weights[dim] >= weights[best]))
            best = dim;
    return best;
}

static Dims without(Dims dims, int dim)
{
    return (Dims)(dim == NO_DIM ? dims : dims & ~(1 << dim));
}

/* A second dimension that a good share of the bytes are contiguous in, or NO_DIM. */
static int rival_of(const Space *space, const Closeness *weights, int columns, Dims among)
{
    int rival = heaviest(weights->contiguous, without(among, columns));
    bool matters = rival != NO_DIM && weights->contiguous[rival] > 0 &&
                   8 * weights->contiguous[rival] >= weights->contiguous[columns] &&
                   space->sizes[rival] >= FEW_COLUMNS;
    return matters ? rival : NO_DIM;
}

bool space_transposes(const Space *space)
{
    Closeness weights = weigh_dims(space);
    Dims all = space->parallel | space->reduced;
    return rival_of(space, &weights, heaviest(weights.near, all), all) != NO_DIM;
}

/* Returns whether the tile transposes. A reduction keeps one reduced side, which merging its splits needs. */
static bool choose_dims(const Space *space, TileShape *shape)
{
    Closeness weights = weigh_dims(space);
    Dims reduced = space->keeps_order ? 0 : space->reduced;
    if (reduced && space->has_scan)
        reduced = (Dims)(1 << last_dim(reduced));
    Dims all = space->parallel | reduced;
    int columns = heaviest(weights.near, all), rows = rival_of(space, &weights, columns, all);
    bool transposes = rows != NO_DIM;
    if (reduced && !is_in(reduced, columns) && !is_in(reduced, rows)) {
        rows = heaviest(weights.near, reduced);
        transposes = false;
    } else if (!transposes) {
        /* Short rows of a reduction leave room for more of the same sum. */
        bool fills_up =
            is_in(reduced, columns) && space->sizes[columns] <= BLOCK_COLUMNS && without(reduced, columns);
        Dims others =
            without(fills_up || !without(space->parallel, columns) ? all : space->parallel, columns);
        rows = heaviest(weights.near, fills_up ? others & reduced : others);
    }
    /* A few columns would leave most lanes idle, so the lanes run along the rows and scatter. */
    bool is_turned = rows != NO_DIM && space->sizes[columns] < FEW_COLUMNS && space->sizes[rows] >= MANY_ROWS;
    shape->sides[ROWS].dim = is_turned ? columns : rows;
    shape->sides[COLUMNS].dim = is_turned ? rows : columns;
    return transposes && !is_turned;
}

/* The least power of two that covers `size`, up to `limit`, which is one too. */
static int covering(int64_t size, int limit)
{
    int extent = 1;
    while (extent < size && extent < limit)
        extent *= 2;
    return extent;
}

static int64_t size_of_side(const Space *space, const TileSide *side)
{
    return side->dim == NO_DIM ? 1 : space->sizes[side->dim];
}

/* A tile is one long row where that leaves few lanes idle, since each row has an alignment of its own. A
 * shorter width that divides the size is better than a tail which cannot move by blocks, or is a large part.
 */
static int columns_for(int64_t size, int limit)
{
    int divisor = (int)min_int64(size & -size, limit), extent = covering(size, limit);
    bool has_small_tail = divisor >= BLOCK_COLUMNS && size >= USUAL_THREADS * limit;
    if (divisor >= min_int(FEWEST_ELEMENTS, limit) && !has_small_tail)
        return divisor;
    return size > limit && extent > 1 && 2 * round_up(size, extent) > 3 * size ? extent / 2 : extent;
}

/* Idle threads would keep other work-groups off the core. Each count is a kernel, so there are few. */
static int threads_to_hold(int64_t tiles)
{
    static const uint8_t counts[] = {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, MOST_THREADS};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i] >= tiles)
            return counts[i];
    return 2 * USUAL_THREADS;
}

/* As many as leave an eighth of them idle at most. */
static int threads_for(int64_t tiles, int limit)
{
    int threads = tiles <= limit ? threads_to_hold(tiles) : limit;
    while (threads > 1 && 8 * round_up(tiles, threads) > 9 * tiles)
        threads /= 2;
    return threads;
}

static void size_sides(const Space *space, TileShape *shape, bool transposes, int elements)
{
    TileSide *rows = &shape->sides[ROWS], *columns = &shape->sides[COLUMNS];
    int64_t height = size_of_side(space, rows), width = size_of_side(space, columns);
    bool sums_columns = is_in(space->reduced, columns->dim), sums_rows = is_in(space->reduced, rows->dim);
    if (transposes)
        columns->extent = covering(width, covering((int64_t)__builtin_sqrt(elements), elements));
    else if (sums_rows && !sums_columns)
        columns->extent = covering(width, min_int(SUMMED_COLUMNS, elements));
    else
        columns->extent = columns_for(width, elements);
    /* A row that one work-group can hold is read only once. */
    if (sums_columns && !transposes && width <= (int64_t)MOST_THREADS * elements)
        columns->extent = max_int(columns->extent, covering(divide_up(width, MOST_THREADS), elements));
    /* With one row in a thread, a gathered row is a block at one address. */
    bool gathers_rows = is_in(space->data_rows, rows->dim) && !is_in(space->data_rows, columns->dim) &&
                        width >= FEWEST_ELEMENTS / 2;
    rows->extent = gathers_rows ? 1 : covering(height, min_int(elements / columns->extent, 32));

    int64_t across = divide_up(width, columns->extent), down = divide_up(height, rows->extent);
    if (sums_columns)
        columns->threads = threads_to_hold(across);
    else
        columns->threads = sums_rows ? 1 : threads_for(across, transposes ? 2 : USUAL_THREADS);
    rows->threads = covering(
        down,
        floor_power_of_two(max_int((sums_rows ? 2 * USUAL_THREADS : USUAL_THREADS) / columns->threads, 1)));
}

static int threads_in(const TileShape *shape)
{
    return shape->sides[ROWS].threads * shape->sides[COLUMNS].threads;
}

/* Pooling a variance takes three barriers, and a tile of 16-bit points is too few bytes to be worth that wait
 * in a large work-group. So where rows are plentiful, a few threads step along each, and read it again from
 * the cache. They are enough to keep the rows that are under way small beside L3. */
static void step_along_rows(const Space *space, TileShape *shape, int64_t resident)
{
    enum { POINTS_IN_A_THREAD = 6144 };
    TileSide *rows = &shape->sides[ROWS], *columns = &shape->sides[COLUMNS];
    int64_t width = size_of_side(space, columns);
    int threads = covering(divide_up(width, POINTS_IN_A_THREAD), MOST_THREADS);
    bool is_large = columns->threads > (width % columns->extent ? 1 : 2) * USUAL_THREADS;
    if (!space->has_narrow_variance || !is_in(space->reduced, columns->dim) ||
        !is_in(space->parallel, rows->dim) || !is_large || threads > USUAL_THREADS ||
        size_of_side(space, rows) * threads < resident * rows->extent)
        return;
    columns->threads = threads;
    rows->threads = USUAL_THREADS / threads;
}

TileShape choose_tile_shape(const Schedule *schedule, const Space *space, int elements)
{
    const Target *target = schedule->target;
    int64_t resident = (int64_t)schedule->cores * target->eus_per_core * target->threads_per_eu[1];
    TileShape shape = {.splits = 1};
    bool transposes = choose_dims(space, &shape), may_split = !space->has_scan && !space->keeps_order;
    int64_t groups, steps;
    /* Smaller tiles spread a small problem over more of the GPU. */
    for (;; elements /= 2) {
        size_sides(space, &shape, transposes, elements);
        step_along_rows(space, &shape, resident);
        groups = tiles_over(schedule->job, space, &shape, space->parallel);
        steps = tiles_over(schedule->job, space, &shape, space->reduced);
        if (elements <= FEWEST_ELEMENTS || 2 * groups * threads_in(&shape) >= resident || steps > 1 ||
            (transposes && elements <= 4 * FEWEST_ELEMENTS) ||
            (space->reduced && 2 * threads_in(&shape) > MOST_THREADS))
            break;
    }
    /* Splitting costs a launch, which a few steps do not repay. A lone pass is split more readily, to even
     * out the last wave. Where there are more, each would read its points from memory again. */
    bool has_one_pass = space->depth == 1 && !space->stores_points;
    int64_t wanted = (has_one_pass ? 4 : 2) * resident / (groups * threads_in(&shape));
    if (may_split && (wanted >= 4 ? steps > 4 : has_one_pass && wanted >= 2 && steps > 16)) {
        int64_t run = divide_up(steps, min_int64(min_int64(wanted, MOST_SPLITS), steps / 2));
        shape.splits = divide_up(steps, run);
    }
    /* Every owner searches all the points, so each should find a few. */
    int64_t owners = min_int64(min_int64(2 * resident / (groups * threads_in(&shape)), steps / 4),
                               space->owner_key_extent);
    shape.owners = owners > 1 ? floor_power_of_two((int)owners) : 0;
    /* A fused pair needs two threads, if one has nothing to do. */
    if (target->fuses_eus && threads_in(&shape) % 2 && shape.sides[COLUMNS].dim != NO_DIM)
        shape.sides[COLUMNS].threads++;
    return shape;
}

TileShape shrink_fixed_tile(const FixedTile *fixed, int elements)
{
    TileShape shape = {.sides = {fixed->sides[ROWS], fixed->sides[COLUMNS]}, .splits = 1};
    TileSide *rows = &shape.sides[ROWS], *columns = &shape.sides[COLUMNS];
    while (rows->extent * columns->extent > elements) {
        bool halves_rows = is_in(fixed->held, columns->dim) ||
                           (!is_in(fixed->held, rows->dim) && rows->extent > 1 && columns->extent <= 64);
        TileSide *side = halves_rows ? rows : columns;
        if (side->extent == 1)
            break;
        side->extent /= 2;
    }
    return shape;
}
