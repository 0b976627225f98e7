/* Depthwise forward and backward data: each row of inputs is loaded once, and added into every output that it
 * reaches. An output's taps come in the same order whatever the patch's size. */
#include "planner/generators/depthwise.h"
#include "planner/kernel/epilogue.h"

enum { CHANNEL_LOOP = SPATIAL_AXES };

typedef struct Filtering {
    Patch patch;
    Walk *walk; /* NULL where nothing loops */
    Scalar iterations;
    Guards has_output, has_tap;
    RowStream streams[2];   /* by slot, as are the zero points */
    Access *zero_points[2]; /* or NULL */
    Tile *sums;             /* for each row of outputs */
} Filtering;

static bool has_zero_points(const Generator *gen, int slot)
{
    return gen->key->slots[SLOT_ZERO_POINTS + slot].type != XEJIT_TYPE_NONE;
}

static Type sum_type(const Generator *gen)
{
    return type_bytes(type_of(gen, SLOT_A)) == 1 && type_bytes(type_of(gen, SLOT_B)) == 1 ? TYPE_D : TYPE_F;
}

/* The hardware multiplies words natively, but a zero point may be any dword. */
static Type factor_type(const Generator *gen, int slot)
{
    return sum_type(gen) == TYPE_D && slot == SLOT_A && !has_zero_points(gen, slot) ? TYPE_W : sum_type(gen);
}

/* A mad's last factor must lie a dword apart, like its result: that is the first row of a pack of two. */
static Tile low_words(Tile tile)
{
    tile.layout.type = TYPE_W;
    tile.layout.pack = 2;
    tile.data.type = TYPE_W;
    return tile;
}

static void spread_work(Filtering *f)
{
    Patch *patch = &f->patch;
    Generator *gen = patch->gen;
    const Descriptor *desc = gen->desc;
    bool is_backward = desc->prop == XEJIT_BACKWARD_DATA;
    enum { GROUPS, CHANNELS, SPACE, IMAGES = SPACE + 2 * SPATIAL_AXES, DIMS };
    GridDim grid[DIMS] = {[GROUPS] = {size_of(gen, DIM_G), patch->groups, tile_size(desc->tg, DIM_G)},
                          [CHANNELS] = {size_of(gen, is_backward ? DIM_IC : DIM_OC), 1, 1},
                          [IMAGES] = {size_of(gen, DIM_MB), 1, tile_size(desc->tg, DIM_MB)}};
    Scalar trips[MAX_LOOPS] = {[CHANNEL_LOOP] = size_of(gen, is_backward ? DIM_OC : DIM_IC)};
    f->iterations = trips[CHANNEL_LOOP];
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const Window *window = &patch->windows[WIDTH - i];
        grid[SPACE + 2 * i] = (GridDim){.size = window->phases, .tile = 1, .threads = 1};
        grid[SPACE + 2 * i + 1] = (GridDim){
            .size = window->positions, .tile = window->outputs, .threads = tile_size(desc->tg, window->dim)};
        trips[i] = window->tap_trips;
        f->iterations = times(f->iterations, trips[i]);
    }
    require_32_bits(gen, f->iterations, "taps");
    spread_grid(gen, grid, DIMS);
    for (const GridDim *dim = grid; dim < grid + DIMS; dim++)
        if (dim->threads > 1)
            add_guard(&f->has_output, dim->index, dim->size);

    Walk *walk = new_walk(gen, trips, MAX_LOOPS, constant(0));
    f->walk = walk->levels ? walk : NULL;
    patch->group = grid[GROUPS].index;
    patch->image = grid[IMAGES].index;
    patch->output_channel = grid[CHANNELS].index;
    patch->input_channel = walk->at[CHANNEL_LOOP];
    for (int i = 0; i < SPATIAL_AXES; i++) {
        place_window(patch, WIDTH - i, grid[SPACE + 2 * i + 1].index, grid[SPACE + 2 * i].index, walk->at[i]);
        const Window *window = &patch->windows[WIDTH - i];
        if (!is_constant(window->phases, 1))
            add_guard(&f->has_tap, window->tap, size_of(gen, DIM_KW - i));
    }
}

/* Zero points vary with the channels alone. */
static Site zero_point_site(const Patch *patch, int slot)
{
    Site site = (slot == SLOT_A ? input_site : weights_site)(patch, constant(0));
    site.windowed = 0;
    site.origin[AXIS_DEPTH] = site.origin[AXIS_HEIGHT] = site.origin[AXIS_WIDTH] = constant(0);
    site.sides[ROWS] = plain_side(AXIS_WIDTH, 1, constant(0), constant(1));
    return site;
}

/* 1 for each input inside the tensor and 0 for the padding, which has no zero point. */
static Operand zero_point_factors(const Patch *patch)
{
    Generator *gen = patch->gen;
    int count = patch->windows[WIDTH].inputs;
    Operand factors = new_vector(gen->program, sum_type(gen) == TYPE_F ? TYPE_F : TYPE_W, count);
    emit_mov(gen->program, count, factors, negated(inputs_inside(patch)));
    return factors;
}

static Tile negated_zero_points(const Filtering *f, int slot)
{
    Tile tile = load_or_zero(f->zero_points[slot]);
    emit_mov(f->patch.gen->program, f->patch.groups, tile.data, negated(tile.data));
    return tile;
}

/* Adds the one row of `offsets` to each of the tile's, times that row's lane of `weights` if there are any.
 */
static void add_to_rows(Program *program, const Tile *tile, const Tile *offsets, Operand weights)
{
    const Layout *layout = &tile->layout;
    for (int column = 0; column < layout->columns; column += layout->panel) {
        for (int row = 0; row < layout->rows; row++) {
            Operand values = tile_at(tile, row, column), offset = tile_at(offsets, 0, column);
            if (weights.file == FILE_NULL)
                emit2(program, OP_ADD, layout->panel, values, values, offset);
            else
                emit_mad(program, layout->panel, values, values, offset, lane_of(weights, row));
        }
    }
}

static Tile *take_weights(Filtering *f)
{
    RowStream *stream = &f->streams[SLOT_B];
    Generator *gen = f->patch.gen;
    Tile *weights = JOB_NEW(gen->job, Tile, stream->count);
    for (int row = 0; row < stream->count; row++)
        weights[row] = take_row(stream, row, BANK_ODD);
    if (f->zero_points[SLOT_B]) {
        Tile offsets = negated_zero_points(f, SLOT_B);
        for (int row = 0; row < stream->count; row++)
            add_to_rows(gen->program, &weights[row], &offsets, no_operand);
    }
    return weights;
}

static void filter_row(const Patch *patch, const Tile *sums, const Tile *inputs, const Tile *weights)
{
    const Window *width = &patch->windows[WIDTH];
    Generator *gen = patch->gen;
    for (int tap = 0; tap < width->taps; tap++) {
        /* A run may pass the filter's end, where a zero weight would not cancel an infinite input. */
        Guards exists = {0};
        if (tap)
            add_guard(&exists, offset_by(width->tap, tap), size_of(gen, DIM_KW));
        begin_guarded(gen, &exists);
        Tile weight = part_of_tile(weights, tap, 0, 1, patch->groups);
        if (weight.layout.type == TYPE_D && !has_zero_points(gen, SLOT_B))
            weight = low_words(weight);
        for (int output = 0; output < width->outputs; output++)
            if (input_at(width, output, tap) != NO_INPUT)
                multiply_row(gen->program, sums, output, inputs, input_at(width, output, tap), &weight, 0);
        end_guarded(gen, &exists);
    }
}

static void filter_patch(Filtering *f)
{
    const Patch *patch = &f->patch;
    Generator *gen = patch->gen;
    const Window *height = &patch->windows[HEIGHT];
    RowStream *rows = &f->streams[SLOT_A];
    start_rows(&f->streams[SLOT_B], 0);
    start_rows(rows, 0);
    bool is_offset = f->zero_points[SLOT_A] != NULL;
    Tile offsets = is_offset ? negated_zero_points(f, SLOT_A) : (Tile){0};
    Operand inside = is_offset ? zero_point_factors(patch) : no_operand;
    const Tile *weights = take_weights(f);
    for (int row = 0; row < height->inputs; row++) {
        Tile inputs = take_row(rows, row, BANK_ANY);
        if (is_offset) {
            begin_guarded(gen, &rows->loads[row]->guards);
            add_to_rows(gen->program, &inputs, &offsets, inside);
            end_guarded(gen, &rows->loads[row]->guards);
        }
        for (int output = 0; output < height->outputs; output++)
            for (int tap = 0; tap < height->taps; tap++)
                if (input_at(height, output, tap) == row)
                    filter_row(patch, &f->sums[output], &inputs, &weights[tap]);
    }
}

static void open_operands(Filtering *f)
{
    const Patch *patch = &f->patch;
    Generator *gen = patch->gen;
    const Window *height = &patch->windows[HEIGHT], *width = &patch->windows[WIDTH];
    f->streams[SLOT_A] =
        new_row_stream(patch, SLOT_A, input_site, height->inputs, width->inputs, factor_type(gen, SLOT_A));
    f->streams[SLOT_B] =
        new_row_stream(patch, SLOT_B, weights_site, height->taps, width->taps, factor_type(gen, SLOT_B));
    int busy = registers_for(patch, height->outputs * width->outputs, TYPE_F) +
               registers_for(patch, height->taps * width->taps, factor_type(gen, SLOT_B));
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        if (f->walk)
            open_row_stream(&f->streams[slot], f->walk, &f->has_tap);
        if (!has_zero_points(gen, slot))
            continue;
        Site site = zero_point_site(patch, slot);
        f->zero_points[slot] = open_load(gen, f->walk, SLOT_ZERO_POINTS + slot, &site,
                                         plain_layout(sum_type(gen), 1, patch->groups, patch->panel));
        busy += registers_for(patch, 4, TYPE_Q);
    }
    limit_row_stream(&f->streams[SLOT_A], busy);
    if (f->zero_points[SLOT_A])
        prepare_value(gen, f->walk, first_input(patch));
    prepare_value(gen, f->walk, width->tap);
    for (int i = 0; i < f->has_tap.count; i++)
        prepare_value(gen, f->walk, f->has_tap.items[i].at);
}

/* A trip whose tap is past the filter's end, or whose rows all lie in the padding, is skipped. */
static void run_taps(Filtering *f)
{
    Generator *gen = f->patch.gen;
    Operand remaining = no_operand;
    if (f->walk)
        start_walk(f->walk);
    open_operands(f);
    if (f->walk) {
        remaining = new_scalar(gen->program, TYPE_D);
        emit_mov(gen->program, 1, remaining, value_of(gen, f->iterations));
        begin_loop(gen);
    }
    begin_guarded(gen, &f->has_tap);
    if (f->walk)
        refresh_fields(f->walk);
    filter_patch(f);
    end_guarded(gen, &f->has_tap);
    if (f->walk) {
        advance_walk(f->walk);
        end_loop(gen, remaining);
    }
}

static void choose_messages(const Patch *patch)
{
    Generator *gen = patch->gen;
    const Window *height = &patch->windows[HEIGHT];
    Site sites[] = {input_site(patch, any_row(gen, height->inputs)),
                    weights_site(patch, any_row(gen, height->taps)),
                    output_site(patch, any_row(gen, height->outputs))};
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        choose_operand_access(gen, slot, &sites[slot]);
        if (!has_zero_points(gen, slot))
            continue;
        Site site = zero_point_site(patch, slot);
        choose_access(gen, SLOT_ZERO_POINTS + slot, &site, BY_LANES);
    }
    plan_epilogue(gen, &sites[SLOT_C]);
}

void generate_depthwise_data(Generator *gen)
{
    Filtering f = {.patch = new_patch(gen)};
    spread_work(&f);
    choose_messages(&f.patch);
    if (is_planning(gen))
        return;

    begin_guarded(gen, &f.has_output);
    int rows = f.patch.windows[HEIGHT].outputs;
    f.sums = JOB_NEW(gen->job, Tile, rows);
    Site *outputs = JOB_NEW(gen->job, Site, rows);
    for (int row = 0; row < rows; row++) {
        f.sums[row] = new_patch_tile(&f.patch, f.patch.windows[WIDTH].outputs, sum_type(gen), BANK_EVEN);
        emit_zero(gen->program, f.sums[row].data, tile_bytes(&f.sums[row]));
        outputs[row] = output_site(&f.patch, constant(row));
    }
    run_taps(&f);
    emit_stacked_epilogue(gen, outputs, f.sums, rows);
    end_guarded(gen, &f.has_output);
}
