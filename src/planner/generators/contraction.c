/* The contraction generator: which outputs a thread makes, and what becomes of its sums. */
#include "planner/generators/contraction.h"

#include "planner/generators/generators.h"
#include "planner/generators/group_sum.h"
#include "planner/kernel/epilogue.h"

static void take_place(Contraction *c, const NestDim *dim, const GridDim *place)
{
    Scalar size = c->sizes[dim->dim];
    c->index[dim->dim] = place->index;
    c->thread[dim->role] = plus(scaled(c->thread[dim->role], place->threads), place->thread);
    if (place->threads == 1)
        return;
    /* Along a tile's own sides, the messages mask what lies outside. */
    bool is_side = dim->role != ROLE_BATCH && c->tiling.dims[dim->role] == dim->dim;
    add_guard(&c->has_output, is_side ? place->pair_index : place->index, size);
    if (!is_side)
        add_guard(&c->has_rows, place->index, size);
}

/* N comes first in every nest. With panels, its place in the grid spans one, and they follow all of M. */
static void spread_outputs(Contraction *c, Scalar splits)
{
    Generator *gen = c->gen;
    const Tiling *tiling = &c->tiling;
    const NestDim *dims = tiling->nest->dims, *end = dims + tiling->nest->dim_count, *last_m = dims;
    for (const NestDim *dim = dims; dim < end; dim++) {
        c->sizes[dim->dim] = tiling->nest->size(gen, tiling, dim->dim);
        last_m = dim->role == ROLE_M ? dim : last_m;
    }
    GridDim grid[MAX_NEST_DIMS + 3], *next = grid, *places[MAX_NEST_DIMS], *panels = NULL;
    for (const NestDim *dim = dims; dim < end && dim->role != ROLE_K; dim++) {
        *(places[dim - dims] = next++) = (GridDim){.size = c->sizes[dim->dim],
                                                   .tile = tile_along(tiling, dim),
                                                   .threads = tile_size(gen->desc->tg, dim->dim)};
        if (dim != last_m || !(gen->key->variant & CONTRACTION_PANELS))
            continue;
        grid->size = scaled(parameter(gen, &gen->problem->constants[CONSTANT_PANEL_GROUPS]),
                            grid->tile * grid->threads);
        *(panels = next++) =
            (GridDim){.size = quotient_up(c->sizes[dims->dim], grid->size), .tile = 1, .threads = 1};
    }
    int k_threads = tiling->threads[ROLE_K];
    next[0] = (GridDim){.size = constant(k_threads), .tile = 1, .threads = k_threads};
    next[1] = (GridDim){.size = splits, .tile = 1, .threads = 1};
    spread_grid(gen, grid, (int)(next + 2 - grid));

    if (panels) {
        if (gen->plan)
            text_append(gen->plan, "work-groups run in panels\n");
        Scalar start = times(panels->index, grid->size);
        grid->index = plus(grid->index, start);
        grid->pair_index = plus(grid->pair_index, start);
        /* The last panel may be narrower. */
        add_guard(&c->has_output, grid->pair_index, c->sizes[dims->dim]);
        if (gen->desc->staged)
            add_guard(&c->has_steps, plus(grid->group_index, start), c->sizes[dims->dim]);
    }
    for (const NestDim *dim = dims; dim < end && dim->role != ROLE_K; dim++)
        take_place(c, dim, places[dim - dims]);
    c->thread[ROLE_K] = next[0].thread;
    c->index[DIM_SPLIT] = next[1].index;
}

static void spread_work(Contraction *c)
{
    Generator *gen = c->gen;
    const Tiling *tiling = &c->tiling;
    int k_threads = tiling->threads[ROLE_K];
    Scalar splits = gen->desc->stream_k ? size_of(gen, DIM_SPLIT) : constant(1);
    spread_outputs(c, splits);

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
    if (!is_constant(c->first, 0))
        add_guard(&c->has_steps, offset_by(c->iterations, -1), constant(INT32_MAX));
}

Walk *walk_from(const Contraction *c, int ahead)
{
    return new_walk(c->gen, c->trips, c->tiling.loop_count, offset_by(c->first, ahead));
}

Site locate(const Contraction *c, int slot, const Walk *walk)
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

static Team team_of(const Contraction *c)
{
    const int *threads = c->tiling.threads;
    Scalar team =
        plus(scaled(plus(scaled(c->thread[ROLE_BATCH], threads[ROLE_M]), c->thread[ROLE_M]), threads[ROLE_N]),
             c->thread[ROLE_N]);
    return (Team){team, c->thread[ROLE_K], threads[ROLE_BATCH] * threads[ROLE_M] * threads[ROLE_N],
                  threads[ROLE_K]};
}

/* Without 2D messages each row takes ten instructions to store, which unrolled are half of the kernel. */
static bool finishes_in_passes(const Contraction *c)
{
    int rows = c->tiling.tile[ROLE_M];
    return !c->gen->target->has_block_2d && c->tiling.threads[ROLE_K] == 1 && rows > DPAS_ROWS &&
           rows % DPAS_ROWS == 0 && c->gen->desc->fma == FMA_DPAS;
}

static void finish_in_passes(const Contraction *c, const Site *output)
{
    Generator *gen = c->gen;
    Program *program = gen->program;
    Layout layout = c->sums.layout;
    int rows = layout.rows;
    layout.rows = DPAS_ROWS;
    Tile part = new_tile(gen, layout, BANK_ANY);
    copy_sum_rows(c, 0, &part);
    prepare_epilogue(gen, output);
    Operand row = new_scalar(program, TYPE_D), remaining = new_scalar(program, TYPE_D);
    emit_mov(program, 1, row, int_immediate(0));
    emit_mov(program, 1, remaining, int_immediate(rows / DPAS_ROWS));

    begin_loop(gen);
    Site site = part_of_site(output, ROWS, scalar_in(gen, row), DPAS_ROWS);
    emit_epilogue(gen, &site, &part);
    emit2(program, OP_ADD, 1, row, row, int_immediate(DPAS_ROWS));
    for (int next = DPAS_ROWS; next < rows; next += DPAS_ROWS) {
        emit_compare(program, 1, loop_flag(gen), row, CONDITION_EQ, int_immediate(next));
        begin_if(gen, lanes_where(1, loop_flag(gen)));
        copy_sum_rows(c, next, &part);
        end_if(gen);
    }
    end_loop(gen, remaining);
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
    run_reduction(c);
    if (!finishes_in_passes(c))
        order_sums(c);

    /* Threads outside the tensor still reach the barrier. */
    Guards finishes = c->has_output;
    if (team->members > 1) {
        publish_to_team(gen, team, &c->sums);
        if (finishing_members(team, tile[ROLE_M]) < team->members)
            add_guard(&finishes, team->member, constant(finishing_members(team, tile[ROLE_M])));
    }
    begin_guarded(gen, &finishes);
    Tile result = team->members > 1 ? sum_of_team(gen, team, &c->sums) : c->sums;
    if (finishes_in_passes(c))
        finish_in_passes(c, output);
    else
        emit_epilogue(gen, output, &result);
    end_guarded(gen, &finishes);
}

void generate_contraction(Generator *gen)
{
    Contraction c = {.gen = gen, .tiling = tiling_of(gen->job, gen->desc)};
    spread_work(&c);
    choose_input_accesses(&c);
    Team team = team_of(&c);
    int rows = c.tiling.tile[ROLE_M] / finishing_members(&team, c.tiling.tile[ROLE_M]);
    Site whole = locate(&c, SLOT_C, NULL);
    Site output = part_of_site(&whole, ROWS, scaled(team.member, rows), rows);
    plan_epilogue(gen, &output);
    if (!is_planning(gen))
        emit_contraction(&c, &team, &output);
}
