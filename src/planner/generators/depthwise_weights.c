/* Depthwise backward weights. A thread adds up its share of the patches for the taps that it holds. The
 * threads of a team then add their sums through SLM, and DIM_SPLIT teams leave one partial result each. */
#include "planner/generators/depthwise.h"
#include "planner/generators/group_sum.h"

enum { IMAGE_LOOP = SPATIAL_AXES };

typedef struct Correlation {
    Patch patch;
    Walk *walk;
    Team team;
    Scalar part, first, total, share; /* the last three count patches */
    Scalar pair_group;
    Tile sums; /* a row for each tap */
} Correlation;

static void spread_work(Correlation *c)
{
    Patch *patch = &c->patch;
    Generator *gen = patch->gen;
    const Descriptor *desc = gen->desc;
    int teams = tile_size(desc->tg, DIM_G), members = tile_product(desc->tg) / teams;
    Scalar parts = desc->stream_k ? size_of(gen, DIM_SPLIT) : constant(1);
    enum { GROUPS, OUTPUTS, INPUTS, TAPS, SHARES = TAPS + SPATIAL_AXES, DIMS };
    GridDim grid[DIMS] = {[GROUPS] = {size_of(gen, DIM_G), patch->groups, teams},
                          [OUTPUTS] = {size_of(gen, DIM_OC), 1, 1},
                          [INPUTS] = {size_of(gen, DIM_IC), 1, 1},
                          [SHARES] = {scaled(parts, members), 1, members}};
    Scalar trips[MAX_LOOPS] = {[IMAGE_LOOP] = size_of(gen, DIM_MB)};
    c->total = trips[IMAGE_LOOP];
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const Window *window = &patch->windows[WIDTH - i];
        grid[TAPS + i] = (GridDim){.size = window->tap_trips, .tile = 1, .threads = 1};
        trips[i] = quotient_up(window->positions, constant(window->outputs));
        c->total = times(c->total, trips[i]);
    }
    require_32_bits(gen, c->total, "patches of pixels");
    spread_grid(gen, grid, DIMS);
    c->team = (Team){grid[GROUPS].thread, grid[SHARES].thread, teams, members};
    c->part = desc->stream_k ? quotient(grid[SHARES].index, constant(members)) : constant(0);
    c->share = quotient_up(c->total, grid[SHARES].size);
    c->first = times(grid[SHARES].index, c->share);

    c->walk = new_walk(gen, trips, MAX_LOOPS, c->first);
    patch->group = grid[GROUPS].index;
    c->pair_group = grid[GROUPS].pair_index;
    patch->output_channel = grid[OUTPUTS].index;
    patch->input_channel = grid[INPUTS].index;
    patch->image = c->walk->at[IMAGE_LOOP];
    for (int i = 0; i < SPATIAL_AXES; i++)
        place_window(patch, WIDTH - i, scaled(c->walk->at[i], patch->windows[WIDTH - i].outputs), constant(0),
                     grid[TAPS + i].index);
}

/* The second is null wherever the first is. */
static Operand either_mask(Program *program, Operand first, Operand second)
{
    if (second.file == FILE_NULL)
        return first;
    Operand either = new_scalar(program, TYPE_D);
    emit2(program, OP_OR, 1, either, first, second);
    return either;
}

static void correlate_patch(const Correlation *c, RowStream *sources, RowStream *gradients)
{
    const Patch *patch = &c->patch;
    Generator *gen = patch->gen;
    const Window *height = &patch->windows[HEIGHT], *width = &patch->windows[WIDTH];
    start_rows(gradients, 0);
    start_rows(sources, 0);
    Operand input_masks = pixel_masks(patch, SLOT_A, &width->input);
    Terms terms = {patch,
                   .masks = pair_masks(patch, input_masks, pixel_masks(patch, SLOT_B, &width->output))};
    Tile *outputs = JOB_NEW(gen->job, Tile, height->outputs);
    Operand input_rows = row_masks(patch, SLOT_A, &height->input);
    Operand output_rows = row_masks(patch, SLOT_B, &height->output);
    for (int row = 0, taken = 0; row < height->inputs; row++) {
        for (; taken < height->outputs && input_at(height, taken, 0) <= row; taken++)
            outputs[taken] = take_row(gradients, taken, BANK_ODD);
        Tile inputs = take_row(sources, row, BANK_ANY);
        for (int tap_row = 0; tap_row < height->taps; tap_row++) {
            int output = output_at(height, row, tap_row);
            if (output == NO_OUTPUT)
                continue;
            Operand mask = either_mask(gen->program, lane_of(input_rows, row), lane_of(output_rows, output));
            for (int pair = 0; pair < width->outputs * width->taps; pair++) {
                int pixel = pair / width->taps, tap = pair % width->taps;
                add_term(&terms, &(Term){&c->sums, &inputs, &outputs[output], tap_row * width->taps + tap,
                                         input_at(width, pixel, tap), pixel, pair, mask});
            }
        }
        emit_terms(&terms);
    }
}

static void run_patches(const Correlation *c)
{
    const Patch *patch = &c->patch;
    Generator *gen = patch->gen;
    const Window *height = &patch->windows[HEIGHT], *width = &patch->windows[WIDTH];
    RowStream sources = new_row_stream(patch, SLOT_A, input_site, height->inputs, width->inputs, TYPE_F);
    RowStream gradients = new_row_stream(patch, SLOT_B, output_site, height->outputs, width->outputs, TYPE_F);
    Guards has_pixels = {0};
    start_walk(c->walk);
    open_row_stream(&sources, c->walk, &has_pixels);
    open_row_stream(&gradients, c->walk, &has_pixels);
    for (const Window *window = height; window <= width; window++) {
        prepare_value(gen, c->walk, first_pixel(&window->input));
        prepare_value(gen, c->walk, first_pixel(&window->output));
    }
    limit_row_stream(&sources,
                     registers_for(patch, c->sums.layout.rows + height->outputs * width->outputs, TYPE_F) +
                         height->inputs + height->outputs);
    Operand remaining = new_scalar(gen->program, TYPE_D);
    emit_mov(gen->program, 1, remaining, value_of(gen, smaller(c->share, minus(c->total, c->first))));

    begin_loop(gen);
    begin_guarded(gen, &has_pixels);
    refresh_fields(c->walk);
    correlate_patch(c, &sources, &gradients);
    end_guarded(gen, &has_pixels);
    advance_walk(c->walk);
    end_loop(gen, remaining);
}

static Site tap_site(const Correlation *c, Scalar tap)
{
    Generator *gen = c->patch.gen;
    Scalar columns = constant(c->patch.windows[WIDTH].taps);
    Site row = weights_site(&c->patch, quotient(tap, columns));
    Site site = part_of_site(&row, ROWS, modulo(tap, columns), 1);
    Scalar stride = scaled(parameter(gen, &gen->problem->constants[CONSTANT_SPLIT_STRIDE]),
                           type_bytes(type_of(gen, SLOT_C)));
    site.extra_offset = offset_of(gen, c->part, stride);
    return site;
}

static void finish_sums(const Correlation *c, Guards finishes)
{
    Generator *gen = c->patch.gen;
    const Team *team = &c->team;
    if (team->members > 1) {
        gen->program->interface.slm_bytes = tile_bytes(&c->sums) * team->teams * team->members;
        if (gen->program->interface.slm_bytes > gen->target->slm_bytes)
            job_fail(gen->job, XEJIT_INVALID_ARGUMENT,
                     "tg needs %d bytes of SLM, and a work-group has %d: halve it",
                     gen->program->interface.slm_bytes, gen->target->slm_bytes);
        publish_to_team(gen, team, &c->sums);
        add_guard(&finishes, team->member, constant(finishing_members(team, c->sums.layout.rows)));
    }
    begin_guarded(gen, &finishes);
    Tile slice = team->members > 1 ? sum_of_team(gen, team, &c->sums) : c->sums;
    for (int row = 0; row < slice.layout.rows; row++) {
        Site site = tap_site(c, offset_by(scaled(team->member, slice.layout.rows), row));
        Tile values = part_of_tile(&slice, row, 0, 1, c->patch.groups);
        store_tile(gen, SLOT_C, &site, &values);
    }
    end_guarded(gen, &finishes);
}

void generate_depthwise_weights(Generator *gen)
{
    Correlation c = {.patch = new_patch(gen)};
    spread_work(&c);
    const Window *height = &c.patch.windows[HEIGHT];
    int taps = height->taps * c.patch.windows[WIDTH].taps;
    Site sites[] = {input_site(&c.patch, any_row(gen, height->inputs)),
                    output_site(&c.patch, any_row(gen, height->outputs)), tap_site(&c, any_row(gen, taps))};
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        choose_operand_access(gen, slot, &sites[slot]);
    choose_access(gen, SLOT_C, &sites[SLOT_C], BY_BLOCKS | BY_LANES);
    if (is_planning(gen))
        return;

    c.sums = new_patch_tile(&c.patch, taps, TYPE_F, BANK_EVEN);
    emit_zero(gen->program, c.sums.data, tile_bytes(&c.sums));
    Guards has_groups = {0};
    if (c.team.teams > 1)
        add_guard(&has_groups, c.pair_group, size_of(gen, DIM_G));
    Guards has_work = has_groups;
    add_guard(&has_work, c.first, c.total);
    begin_guarded(gen, &has_work);
    run_patches(&c);
    end_guarded(gen, &has_work);
    /* Threads with nothing to add still reach the barrier. */
    finish_sums(&c, has_groups);
}
