/* The contraction generator. It knows tiles, loops and multiplies; a Nest says what they mean. */
#include "planner/generators/generators.h"
#include "planner/generators/group_sum.h"
#include "planner/generators/nest.h"
#include "planner/kernel/epilogue.h"

enum { DPAS_ROWS = 8, DPAS_ROW_BYTES = 32, BAND_ROWS = 32, TURNED_ROWS = 16 };

typedef struct Contraction {
    Generator *gen;
    Tiling tiling;
    Scalar sizes[DIM_COUNT], index[DIM_COUNT];
    Scalar thread[ROLES]; /* this thread's place among those of its work-group that differ in that role */
    Guards has_output;
    Scalar trips[MAX_LOOPS];
    Scalar first, iterations; /* this thread's run of the flattened reduction */
    Tile sums;
    bool turns_a; /* A loads as if it were B, and is transposed in registers */
} Contraction;

static void spread_work(Contraction *c)
{
    Generator *gen = c->gen;
    const Tiling *tiling = &c->tiling;
    const Nest *nest = tiling->nest;
    GridDim grid[MAX_NEST_DIMS + 2];
    int count = 0, k_threads = tiling->threads[ROLE_K];
    for (const NestDim *dim = nest->dims; dim < nest->dims + nest->dim_count; dim++) {
        c->sizes[dim->dim] = nest->size(gen, tiling, dim->dim);
        if (dim->role != ROLE_K)
            grid[count++] = (GridDim){.size = c->sizes[dim->dim],
                                      .tile = tile_along(tiling, dim),
                                      .threads = tile_size(gen->desc->tg, dim->dim)};
    }
    Scalar splits = gen->desc->stream_k ? size_of(gen, DIM_SPLIT) : constant(1);
    grid[count] = (GridDim){.size = constant(k_threads), .tile = 1, .threads = k_threads};
    grid[count + 1] = (GridDim){.size = splits, .tile = 1, .threads = 1};
    spread_grid(gen, grid, count + 2);

    for (int i = 0; i < count; i++) {
        const NestDim *dim = &nest->dims[i];
        c->index[dim->dim] = grid[i].index;
        c->thread[dim->role] = plus(scaled(c->thread[dim->role], grid[i].threads), grid[i].thread);
        /* Along a tile's own sides, the messages mask what lies outside. */
        bool is_side = dim->role != ROLE_BATCH && tiling->dims[dim->role] == dim->dim;
        if (grid[i].threads > 1)
            add_guard(&c->has_output, is_side ? grid[i].pair_index : grid[i].index, grid[i].size);
    }
    c->thread[ROLE_K] = grid[count].thread;
    c->index[DIM_SPLIT] = grid[count + 1].index;

    Scalar total = constant(1);
    for (int i = 0; i < tiling->loop_count; i++) {
        Dim dim = tiling->loops[i];
        c->trips[i] =
            quotient_up(c->sizes[dim], constant(dim == tiling->dims[ROLE_K] ? tiling->tile[ROLE_K] : 1));
        total = times(total, c->trips[i]);
        require_32_bits(gen, total, "steps in a reduction");
    }
    Scalar run = quotient_up(total, scaled(splits, k_threads));
    c->first = times(plus(scaled(c->index[DIM_SPLIT], k_threads), c->thread[ROLE_K]), run);
    c->iterations = smaller(run, minus(total, c->first));
}

static Walk *walk_from(const Contraction *c, int ahead)
{
    return new_walk(c->gen, c->trips, c->tiling.loop_count, offset_by(c->first, ahead));
}

/* `walk` is NULL for the output. */
static Site locate(const Contraction *c, int slot, const Walk *walk)
{
    Generator *gen = c->gen;
    const Tiling *tiling = &c->tiling;
    Scalar index[DIM_COUNT];
    memcpy(index, c->index, sizeof index);
    for (int i = 0; walk && i < tiling->loop_count; i++)
        index[tiling->loops[i]] =
            scaled(walk->at[i], tiling->loops[i] == tiling->dims[ROLE_K] ? tiling->tile[ROLE_K] : 1);
    Placement placement = {.gen = gen, .tiling = tiling, .sizes = c->sizes, .index = index, .slot = slot};
    tiling->nest->place(&placement);
    if (slot == SLOT_C && gen->desc->stream_k) {
        Scalar stride = parameter(gen, &gen->problem->constants[CONSTANT_SPLIT_STRIDE]);
        placement.site.extra_offset =
            offset_of(gen, index[DIM_SPLIT], scaled(stride, type_bytes(type_of(gen, slot))));
    }
    return slot == SLOT_A && c->turns_a ? swapped_sides(&placement.site) : placement.site;
}

static Role role_along(const Contraction *c, int slot, int side)
{
    return role_of_side(slot, slot == SLOT_A && c->turns_a ? !side : side);
}

/* A transposing message reads half a cache line a row, and narrow types need moves after it too. VNNI loads
 * read whole lines, and leave only dwords to transpose. */
static bool should_turn_a(const Contraction *c, const Site *site)
{
    const Descriptor *desc = c->gen->desc;
    int rows = c->tiling.tile[ROLE_M] / c->tiling.parts[ROLE_M];
    return desc->block_2d & OPERANDS_A && c->gen->target->has_block_2d && desc->fma == FMA_DPAS &&
           type_bytes(type_of(c->gen, SLOT_A)) < 4 &&
           innermost_axis(desc, c->tiling.nest, SLOT_A) == site->sides[ROWS].axis &&
           rows % (2 * TURNED_ROWS) == 0;
}

/* A unit starts on multiples of its sides, which a window over pixels does not. */
static void check_packing(const Contraction *c, int slot)
{
    const Descriptor *desc = c->gen->desc;
    const Tiling *tiling = &c->tiling;
    bool has_window = slot == SLOT_A && desc->op == OPERATION_CONV && tiling->dims[ROLE_M] != DIM_MB &&
                      tiling->dims[ROLE_K] != DIM_MB;
    if (desc->fma != FMA_DPAS || has_window || tiling->fuses_taps ||
        (slot == SLOT_A && tiling->tile[ROLE_M] % PACKED_WIDTH))
        job_fail(
            c->gen->job, XEJIT_INVALID_ARGUMENT,
            "%s has no 2D messages, and cannot repack %s in their place: that needs dpas, no fused kw, and "
            "for A a multiple of 8 rows and no tile over pixels",
            c->gen->target->name, tiling->nest->operands[slot].key);
}

static void choose_input_access(const Contraction *c, int slot, const Site *site)
{
    Generator *gen = c->gen;
    unsigned allowed = BY_LANES | (c->tiling.parts[role_along(c, slot, COLUMNS)] == 1 ? BY_BLOCKS : 0);
    if (gen->desc->block_2d >> slot & 1 && !gen->target->has_block_2d) {
        check_packing(c, slot);
        allowed = 1U << packing_of(slot);
    } else if (gen->desc->block_2d >> slot & 1) {
        bool is_transposed = innermost_axis(gen->desc, c->tiling.nest, slot) == site->sides[ROWS].axis;
        allowed = is_transposed ? BY_2D_TRANSPOSED : BY_2D;
        int inner = role_along(c, slot, is_transposed ? ROWS : COLUMNS);
        if (c->tiling.tile[inner] / c->tiling.parts[inner] * type_bytes(type_of(gen, slot)) % 4)
            job_fail(gen->job, XEJIT_INVALID_ARGUMENT,
                     "2D messages cannot load %s, whose tile is not whole dwords wide: use 2d=%s or 2d=0",
                     c->tiling.nest->operands[slot].key, slot == SLOT_A ? "b" : "a");
        if (site->joint.exists && site->sides[is_transposed ? COLUMNS : ROWS].axis == AXIS_WIDTH)
            job_fail(
                gen->job, XEJIT_INVALID_ARGUMENT,
                "2D messages cannot load rows that overlap, as fusing kw makes those over ow: tile oh or mb "
                "instead, or use 2d=b");
    }
    choose_access(gen, slot, site, allowed);
}

static Layout input_layout(const Contraction *c, int slot, const Site *site)
{
    Generator *gen = c->gen;
    Type type = type_of(gen, slot);
    int rows = site->sides[ROWS].size, columns = site->sides[COLUMNS].size, bytes = type_bytes(type);
    if (gen->desc->fma == FMA_DPAS) {
        if (slot == SLOT_A && !c->turns_a)
            return plain_layout(type, rows, columns, DPAS_ROW_BYTES / bytes);
        return (Layout){type, rows, columns, gen->target->simd, 4 / bytes};
    }
    /* mad broadcasts A an element at a time, so any layout serves. Its second integer factor is a word. */
    if (slot == SLOT_A)
        return natural_layout(gen, slot, site, type_is_float(type) ? TYPE_F : TYPE_W);
    return plain_layout(c->sums.layout.type, rows, columns, gen->desc->simd);
}

/* Where dpas finds rows of A from (m, k) on. A turned tile keeps the shape that it was loaded in. */
static Operand dpas_rows(const Contraction *c, const Tile *a, int m, int k)
{
    if (!c->turns_a)
        return tile_at(a, m, k);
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
                emit_dpas(gen->program, min_int(sums->layout.rows - m, DPAS_ROWS), sum, sum, weights,
                          with_type(dpas_rows(c, a, m, k), a_type));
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

/* An input's loads, one for each part of its tile: by K, then by its other side. */
typedef struct Input {
    Access **loads;
    int bands; /* that each part of K comes in */
    int other_parts;
} Input;

/* A 2D load is at most 32 rows tall, and takes whole cache lines only if it fills several panels at once. */
static int bands_of(const Contraction *c, int slot)
{
    int depth = c->tiling.tile[ROLE_K] / c->tiling.parts[ROLE_K];
    bool is_tall = slot == SLOT_B && c->gen->key->slots[slot].access == ACCESS_2D && depth % BAND_ROWS == 0;
    return is_tall ? depth / BAND_ROWS : 1;
}

static Input open_input(const Contraction *c, int slot, Walk *walk)
{
    Generator *gen = c->gen;
    int k_side = role_along(c, slot, ROWS) == ROLE_K ? ROWS : COLUMNS;
    Input input = {.bands = bands_of(c, slot), .other_parts = c->tiling.parts[role_along(c, slot, !k_side)]};
    int k_parts = c->tiling.parts[ROLE_K] * input.bands;
    input.loads = JOB_NEW(gen->job, Access *, k_parts * input.other_parts);
    Site whole = locate(c, slot, walk);
    int depth = whole.sides[k_side].size / k_parts, width = whole.sides[!k_side].size / input.other_parts;
    for (int i = 0; i < k_parts * input.other_parts; i++) {
        Site site = part_of_site(&whole, k_side, constant(i / input.other_parts * depth), depth);
        site = part_of_site(&site, !k_side, constant(i % input.other_parts * width), width);
        input.loads[i] = open_load(gen, walk, slot, &site, input_layout(c, slot, &site));
    }
    return input;
}

static const Access *load_of(const Input *input, int k, int other)
{
    return input->loads[k * input->other_parts + other];
}

static void multiply(const Contraction *c, const Tile *a, int m, const Tile *b_bands, int bands, int n)
{
    int rows = c->turns_a ? a->layout.columns : a->layout.rows;
    int depth = b_bands->layout.rows, columns = b_bands->layout.columns;
    Tile sums = part_of_tile(&c->sums, m * rows, n * columns, rows, columns);
    for (int band = 0; band < bands; band++) {
        Tile a_band = c->turns_a ? part_of_tile(a, band * depth, 0, depth, rows)
                                 : part_of_tile(a, 0, band * depth, rows, depth);
        (c->gen->desc->fma == FMA_DPAS ? multiply_by_dpas : multiply_by_mad)(c, &sums, &a_band,
                                                                             &b_bands[band]);
    }
}

/* Each part loads just before its first use, so that it can take the registers of one that is done. */
static void load_and_multiply(const Contraction *c, const Input *a, const Input *b)
{
    Tile *a_parts = JOB_NEW(c->gen->job, Tile, a->other_parts),
         *b_bands = JOB_NEW(c->gen->job, Tile, b->bands);
    for (int k = 0; k < c->tiling.parts[ROLE_K]; k++) {
        for (int n = 0; n < b->other_parts; n++) {
            for (int m = 0; m < a->other_parts; m++) {
                int bands = m == 0 ? b->bands : 0;
                if (n == 0)
                    a_parts[m] = send_load(load_of(a, k, m), BANK_ODD);
                for (int band = 0; band < bands; band++)
                    b_bands[band] = send_load(load_of(b, k * bands + band, n), BANK_EVEN);
                if (n == 0)
                    a_parts[m] = finish_load(load_of(a, k, m), &a_parts[m], BANK_ODD);
                if (n == 0 && c->turns_a)
                    turn_vnni_blocks(c->gen, &a_parts[m]);
                for (int band = 0; band < bands; band++)
                    b_bands[band] = finish_load(load_of(b, k * bands + band, n), &b_bands[band], BANK_EVEN);
                multiply(c, &a_parts[m], m, b_bands, b->bands, n);
            }
        }
    }
}

/* Prefetch is a second walk that runs ahead, shared out among the threads that read the same tile. */
typedef struct Prefetch {
    Walk *walk;
    Access *inputs[2];
} Prefetch;

static Prefetch open_prefetches(const Contraction *c)
{
    Generator *gen = c->gen;
    Prefetch prefetch = {0};
    if (!gen->desc->prefetch_distance)
        return prefetch;
    prefetch.walk = walk_from(c, gen->desc->prefetch_distance == 1);
    start_walk(prefetch.walk);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        Role sharers = slot == SLOT_A ? ROLE_N : ROLE_M;
        Site site = locate(c, slot, prefetch.walk);
        if (gen->desc->prefetch_operands >> slot & 1)
            prefetch.inputs[slot] = open_prefetch(gen, prefetch.walk, slot, &site, c->thread[sharers],
                                                  c->tiling.threads[sharers]);
    }
    return prefetch;
}

static void send_prefetches(const Prefetch *prefetch)
{
    refresh_fields(prefetch->walk);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        if (prefetch->inputs[slot])
            run_prefetch(prefetch->inputs[slot]);
}

/* A walk that leads by several iterations asks for them all at once, so that their misses overlap. */
static void take_lead(const Contraction *c, const Prefetch *prefetch)
{
    Generator *gen = c->gen;
    if (gen->desc->prefetch_distance < 2)
        return;
    Operand remaining = new_scalar(gen->program, TYPE_D);
    set_to_value(gen, remaining, smaller(c->iterations, constant(gen->desc->prefetch_distance)));
    begin_loop(gen);
    send_prefetches(prefetch);
    advance_walk(prefetch->walk);
    end_loop(gen, remaining);
}

static void run_prefetches(const Contraction *c, const Prefetch *prefetch, Operand remaining)
{
    Generator *gen = c->gen;
    if (!prefetch->walk)
        return;
    /* Past the end of the reduction, only its tiled dimension is clipped by the messages themselves. */
    const Walk *walk = prefetch->walk;
    bool is_clipped = false;
    for (int i = 0; i < c->tiling.loop_count; i++)
        is_clipped = walk->at[i].node ? c->tiling.loops[i] == c->tiling.dims[ROLE_K] : is_clipped;
    is_clipped &= gen->target->has_block_2d || !gen->desc->block_2d;
    if (!is_clipped) {
        emit_compare(gen->program, 1, loop_flag(gen), remaining, CONDITION_GT,
                     int_immediate(gen->desc->prefetch_distance));
        begin_if(gen, lanes_where(1, loop_flag(gen)));
    }
    send_prefetches(prefetch);
    if (!is_clipped)
        end_if(gen);
}

static void run_reduction(const Contraction *c)
{
    Generator *gen = c->gen;
    Walk *walk = walk_from(c, 0);
    start_walk(walk);
    Input a = open_input(c, SLOT_A, walk), b = open_input(c, SLOT_B, walk);
    Prefetch prefetch = open_prefetches(c);

    /* An iteration whose tile lies in the padding is skipped; where that holds for all, so is the loop. */
    Guards always = {0}, each_time = {0};
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        const Guards *guards = &(slot == SLOT_A ? a : b).loads[0]->guards;
        for (const Guard *guard = guards->items; guard < guards->items + guards->count; guard++)
            add_guard(level_of(guard->at) == LEVEL_LOOP ? &each_time : &always, guard->at, guard->extent);
    }
    Operand remaining = new_scalar(gen->program, TYPE_D);
    emit_mov(gen->program, 1, remaining, value_of(gen, c->iterations));

    begin_guarded(gen, &always);
    take_lead(c, &prefetch);
    begin_loop(gen);
    run_prefetches(c, &prefetch, remaining);
    begin_guarded(gen, &each_time);
    refresh_fields(walk);
    load_and_multiply(c, &a, &b);
    end_guarded(gen, &each_time);
    advance_walk(walk);
    if (prefetch.walk)
        advance_walk(prefetch.walk);
    end_loop(gen, remaining);
    end_guarded(gen, &always);
}

static Team team_of(const Contraction *c)
{
    const int *threads = c->tiling.threads;
    Scalar team =
        plus(scaled(plus(scaled(c->thread[ROLE_BATCH], threads[ROLE_M]), c->thread[ROLE_M]), threads[ROLE_N]),
             c->thread[ROLE_N]);
    return (Team){team, c->thread[ROLE_K], threads[ROLE_BATCH] * threads[ROLE_M] * threads[ROLE_N],
                  threads[ROLE_K]};
}

static void emit_contraction(Contraction *c, const Team *team, const Site *output)
{
    Generator *gen = c->gen;
    const int *tile = c->tiling.tile;
    Type sum_type = type_is_float(type_of(gen, SLOT_A)) ? TYPE_F : TYPE_D;
    c->sums = new_tile(gen, plain_layout(sum_type, tile[ROLE_M], tile[ROLE_N], gen->desc->simd), BANK_EVEN);
    emit_zero(gen->program, c->sums.data, tile_bytes(&c->sums));

    /* Outside the branch, so that the epilogue need not divide again. */
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        if (level_of(c->index[dim]) == LEVEL_THREAD)
            value_of(gen, c->index[dim]);
    Guards has_work = c->has_output;
    if (!is_constant(c->first, 0))
        add_guard(&has_work, offset_by(c->iterations, -1), constant(INT32_MAX));
    begin_guarded(gen, &has_work);
    run_reduction(c);
    end_guarded(gen, &has_work);

    /* Threads outside the tensor still reach the barrier. */
    Guards finishes = c->has_output;
    if (team->members > 1) {
        publish_to_team(gen, team, &c->sums);
        if (finishing_members(team, tile[ROLE_M]) < team->members)
            add_guard(&finishes, team->member, constant(finishing_members(team, tile[ROLE_M])));
    }
    begin_guarded(gen, &finishes);
    Tile result = team->members > 1 ? sum_of_team(gen, team, &c->sums) : c->sums;
    if (gen->key->variant & CONTRACTION_SHIFTS)
        emit2(gen->program, OP_SHL, result.layout.rows * result.layout.columns, result.data, result.data,
              value_of(gen, parameter(gen, &gen->problem->constants[CONSTANT_SUM_SHIFT])));
    emit_epilogue(gen, output, &result);
    end_guarded(gen, &finishes);
}

void generate_contraction(Generator *gen)
{
    Contraction c = {.gen = gen, .tiling = tiling_of(gen->job, gen->desc)};
    spread_work(&c);
    const Walk *walk = walk_from(&c, 0);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        Site site = locate(&c, slot, walk);
        if (slot == SLOT_A && (c.turns_a = should_turn_a(&c, &site)))
            site = swapped_sides(&site);
        choose_input_access(&c, slot, &site);
    }
    Team team = team_of(&c);
    int rows = c.tiling.tile[ROLE_M] / finishing_members(&team, c.tiling.tile[ROLE_M]);
    Site whole = locate(&c, SLOT_C, NULL);
    Site output = part_of_site(&whole, ROWS, scaled(team.member, rows), rows);
    plan_epilogue(gen, &output);
    if (!is_planning(gen))
        emit_contraction(&c, &team, &output);
}
