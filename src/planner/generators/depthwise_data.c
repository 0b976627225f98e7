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
    Tile *weights;          /* for each tap */
    Tile *sums;             /* for each row of outputs */
    Terms terms;
    Operand row_masks;
} Filtering;

static bool has_zero_points(const Generator *gen, int slot)
{
    return gen->key->slots[SLOT_ZERO_POINTS + slot].type != XEJIT_TYPE_NONE;
}

static Type sum_type(const Generator *gen)
{
    bool has_bytes = type_bytes(type_of(gen, SLOT_A)) == 1 && type_bytes(type_of(gen, SLOT_B)) == 1;
    return has_bytes && !(gen->key->variant & DEPTHWISE_SUMS_FLOATS) ? TYPE_D : TYPE_F;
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
    /* Along the groups and the width, the messages mask what lies outside, so a fused pair stays together. */
    for (const GridDim *dim = grid; dim < grid + DIMS; dim++)
        if (dim->threads > 1)
            add_guard(&f->has_output, dim <= &grid[SPACE + 1] ? dim->pair_index : dim->index, dim->size);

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

static Tile negated_zero_points(const Filtering *f, int slot)
{
    Tile tile = load_or_zero(f->zero_points[slot]);
    emit_mov(f->patch.gen->program, f->patch.groups, tile.data, negated(tile.data));
    return tile;
}

/* Adds the one row of `offsets` to each of the tile's. */
static void add_to_rows(Program *program, const Tile *tile, const Tile *offsets)
{
    const Layout *layout = &tile->layout;
    for (int column = 0; column < layout->columns; column += layout->panel) {
        for (int row = 0; row < layout->rows; row++) {
            Operand values = tile_at(tile, row, column);
            emit2(program, OP_ADD, layout->panel, values, values, tile_at(offsets, 0, column));
        }
    }
}

static void take_weights(Filtering *f)
{
    RowStream *stream = &f->streams[SLOT_B];
    Generator *gen = f->patch.gen;
    Tile *weights = JOB_NEW(gen->job, Tile, stream->count);
    for (int row = 0; row < stream->count; row++)
        weights[row] = take_row(stream, row, BANK_ODD);
    if (f->zero_points[SLOT_B]) {
        Tile offsets = negated_zero_points(f, SLOT_B);
        for (int row = 0; row < stream->count; row++)
            add_to_rows(gen->program, &weights[row], &offsets);
    }
    f->weights = JOB_NEW(gen->job, Tile, stream->count * stream->width);
    for (int tap = 0; tap < stream->count * stream->width; tap++) {
        Tile weight = part_of_tile(&weights[tap / stream->width], tap % stream->width, 0, 1, f->patch.groups);
        f->weights[tap] =
            weight.layout.type == TYPE_D && !f->zero_points[SLOT_B] ? low_words(weight) : weight;
    }
}

/* Integers may be multiplied by the zeros that load in place of padding. But a zero point would shift those,
 * and a folded surface has the end of the previous row there. */
static bool needs_masks(const Generator *gen)
{
    return sum_type(gen) == TYPE_F || has_zero_points(gen, SLOT_A) || gen->key->variant >> SLOT_A & 1;
}

/* For one row of inputs, and the taps along the width from `first_tap` to before `end_tap`. */
static void multiply_taps(Filtering *f, Term term, int row, int first_tap, int end_tap)
{
    const Window *height = &f->patch.windows[HEIGHT], *width = &f->patch.windows[WIDTH];
    for (int input = 0; input < width->inputs; input++) {
        for (int tap = first_tap; tap < end_tap; tap++) {
            int output = output_at(width, input, tap);
            for (int tap_row = 0; tap_row < height->taps && output != NO_OUTPUT; tap_row++) {
                if (output_at(height, row, tap_row) == NO_OUTPUT)
                    continue;
                term.sums = &f->sums[output_at(height, row, tap_row)];
                term.sum = output;
                term.mask = term.input = input;
                term.factors = &f->weights[tap_row * width->taps + tap];
                add_term(&f->terms, &term);
            }
        }
    }
    emit_terms(&f->terms);
}

/* Those of the taps from `first` to before `end` that the filter has. Each pass sets every flag anew, so it
 * tries all up to `middle` at once, and then halves. */
static void multiply_existing_taps(Filtering *f, Term term, int row, int first, int middle, int end)
{
    Generator *gen = f->patch.gen;
    Guards exists = {0};
    if (middle > 1 && tile_size(gen->desc->iter, DIM_KW) > 1)
        add_guard(&exists, offset_by(f->patch.windows[WIDTH].tap, middle - 1), size_of(gen, DIM_KW));
    begin_guarded(gen, &exists);
    multiply_taps(f, term, row, first, middle);
    if (middle < end)
        multiply_existing_taps(f, term, row, middle, (middle + end + 1) / 2, end);
    if (exists.count && first < middle - 1) {
        begin_else(gen);
        multiply_existing_taps(f, term, row, first, (first + middle) / 2, middle - 1);
    }
    end_guarded(gen, &exists);
}

/* Before the loop for a line that stays put, and otherwise inside it. */
static void find_masks(Filtering *f, bool is_in_loop)
{
    const Patch *patch = &f->patch;
    const Line *rows = &patch->windows[HEIGHT].input, *pixels = &patch->windows[WIDTH].input;
    if (!needs_masks(patch->gen))
        return;
    if (is_in_loop == (!f->walk || level_of(first_pixel(pixels)) == LEVEL_LOOP))
        f->terms.masks = pixel_masks(patch, SLOT_A, pixels);
    if (is_in_loop)
        f->row_masks = row_masks(patch, SLOT_A, rows);
}

static void filter_patch(Filtering *f)
{
    RowStream *rows = &f->streams[SLOT_A];
    start_rows(&f->streams[SLOT_B], 0);
    start_rows(rows, 0);
    find_masks(f, true);
    bool is_offset = f->zero_points[SLOT_A] != NULL;
    Tile offsets = is_offset ? negated_zero_points(f, SLOT_A) : (Tile){0};
    take_weights(f);
    int taps = f->patch.windows[WIDTH].taps;
    for (int row = 0; row < rows->count; row++) {
        Tile inputs = take_row(rows, row, BANK_ANY);
        if (is_offset)
            add_to_rows(f->patch.gen->program, &inputs, &offsets);
        Term term = {.inputs = &inputs, .row_mask = lane_of(f->row_masks, row)};
        multiply_existing_taps(f, term, row, 0, taps, taps);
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
    for (int spatial = 0; spatial < SPATIAL_AXES; spatial++) {
        const Line *line = &patch->windows[spatial].input;
        if (spatial != WIDTH && line->side.size == 1)
            add_guard(&f->has_tap, first_pixel(line), extent_of(gen, SLOT_A, line->side.axis));
        if (f->walk && needs_masks(gen))
            prepare_value(gen, f->walk, first_pixel(line));
    }
    find_masks(f, false);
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
    f.terms.patch = &f.patch;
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
