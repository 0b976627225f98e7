/* A depthwise thread's patch: which pixels it holds, and where they lie. */
#include "planner/generators/depthwise.h"

enum { MAX_PATCH_PIXELS = 512, MAX_UNROLLED_TAPS = 64, MAX_GROUPS = 128 };

static Dim output_dim(const Descriptor *desc, int spatial)
{
    return (Dim)((desc->prop == XEJIT_BACKWARD_DATA ? DIM_ID : DIM_OD) + spatial);
}

static void check_tiles(Job *job, const Descriptor *desc)
{
    const char *height = dim_names[output_dim(desc, HEIGHT)], *width = dim_names[output_dim(desc, WIDTH)];
    for (Dim dim = 0; dim < DIM_COUNT; dim++) {
        bool can_tile = dim == DIM_G || dim == output_dim(desc, HEIGHT) || dim == output_dim(desc, WIDTH);
        if (!can_tile && dim != DIM_KW && desc->iter[dim] > 1)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "iter names %s, and dw=1 tiles only g, kw, %s and %s here",
                     dim_names[dim], height, width);
        if (!can_tile && dim != DIM_MB && desc->tg[dim] > 1)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "tg names %s, and dw=1 spreads only g, mb, %s and %s here",
                     dim_names[dim], height, width);
    }
    int groups = tile_size(desc->iter, DIM_G);
    if (desc->simd < 16 || groups < desc->simd || groups > MAX_GROUPS || !is_power_of_two(groups))
        job_fail(
            job, XEJIT_INVALID_ARGUMENT,
            "iter has g%d with simd=%d: dw=1 needs simd 16 or 32, and for g a power of two from simd to %d",
            groups, desc->simd, MAX_GROUPS);
    const Target *target = target_of(desc->hw);
    int most = target->eus_per_core * target->threads_per_eu[desc->regs > 128];
    if (tile_product(desc->tg) > most)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "tg has %d threads, and a core holds %d with regs=%d",
                 tile_product(desc->tg), most, desc->regs);
}

static void check_descriptor(Job *job, const Descriptor *desc)
{
    if (desc->op != OPERATION_CONV || desc->fma != FMA_MAD || desc->fpmath)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "dw=1 needs op=conv, fma=mad and fpmath=strict");
    if (!desc->src.type || !desc->wei.type || !desc->dst.type)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "dw=1 needs src, wei and dst, such as src=axb:f32");
    if (desc->prefetch_distance || tile_product(desc->iter_outer) > 1)
        job_fail(job, XEJIT_UNIMPLEMENTED, "prefetch and iter_outer with dw=1");
    if (desc->stream_k && desc->prop != XEJIT_BACKWARD_WEIGHTS)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "with dw=1, only prop=bwd_w has a reduction for stream_k=1 to split");
    check_tiles(job, desc);
}

static int floor_quotient(int dividend, int divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

/* Backward, a patch covers whole strides of the padded result, so that each output's taps are known. Where
 * `spec` leaves the padding open, the patches start this far before the result to keep in step with it. */
static Scalar early_start(Generator *gen, int spatial)
{
    if (gen->desc->fixed_plus_one[DIM_PD + spatial])
        return constant(0);
    return modulo(size_of(gen, DIM_PD + spatial), size_of(gen, DIM_SD + spatial));
}

static int known_residue(const Descriptor *desc, const Window *window, int spatial)
{
    int fixed = desc->fixed_plus_one[DIM_PD + spatial];
    return fixed ? (fixed - 1) % window->stride : 0;
}

static void unroll_window(Generator *gen, Window *window, int spatial)
{
    const Descriptor *desc = gen->desc;
    int run = tile_size(desc->iter, DIM_KD + spatial);
    window->taps = run > 1 ? run : desc->fixed_plus_one[DIM_KD + spatial] - 1;
    window->spacing = desc->fixed_plus_one[DIM_DD + spatial];
    int64_t reach = (int64_t)(window->taps - 1) * window->spacing;
    if (reach + (int64_t)window->outputs * window->stride > MAX_PATCH_PIXELS)
        job_fail(gen->job, XEJIT_INVALID_ARGUMENT,
                 "the window that spec unrolls spans over %d pixels: leave %s open", MAX_PATCH_PIXELS,
                 dim_names[DIM_KD + spatial]);
    window->tap_trips = quotient_up(window->tap_trips, constant(window->taps));
    window->inputs = (window->outputs - 1) * window->stride + (int)reach + 1;
    if (!window->is_backward)
        return;
    int residue = known_residue(desc, window, spatial);
    window->lead = residue + floor_quotient((int)reach - residue, window->stride) * window->stride;
    window->inputs = max_int(floor_quotient(window->outputs - 1 + window->lead, window->stride) + 1, 1);
    window->positions = plus(window->positions, early_start(gen, spatial));
    window->starts_early = window->stride > 1 && !desc->fixed_plus_one[DIM_PD + spatial];
}

static Window new_window(Generator *gen, int spatial)
{
    const Descriptor *desc = gen->desc;
    const uint16_t *fixed = desc->fixed_plus_one;
    Window window = {.is_backward = desc->prop == XEJIT_BACKWARD_DATA,
                     .dim = output_dim(desc, spatial),
                     .taps = 1,
                     .stride = fixed[DIM_SD + spatial] - 1,
                     .phases = constant(1),
                     .tap_trips = size_of(gen, DIM_KD + spatial)};
    window.inputs = window.outputs = tile_size(desc->iter, window.dim);
    window.positions = size_of(gen, window.dim);
    int run = tile_size(desc->iter, DIM_KD + spatial);
    window.is_unrolled = spatial != DEPTH && (run > 1 || fixed[DIM_KD + spatial]) &&
                         fixed[DIM_SD + spatial] && fixed[DIM_DD + spatial] &&
                         (!window.is_backward || window.outputs % window.stride == 0);
    if (run > 1 && (!window.is_unrolled || (window.is_backward && run % window.stride)))
        job_fail(
            gen->job, XEJIT_INVALID_ARGUMENT,
            "iter over kw needs sw and dw in spec, and for bwd_d an iw and a kw that are multiples of sw");
    if (window.is_unrolled) {
        unroll_window(gen, &window, spatial);
    } else if (window.is_backward) {
        window.phases = phase_count(gen, spatial);
        window.positions = quotient_up(window.positions, size_of(gen, DIM_SD + spatial));
        window.tap_trips = quotient_up(window.tap_trips, find_phase(gen, spatial, constant(0)).tap_step);
    }
    return window;
}

Patch new_patch(Generator *gen)
{
    check_descriptor(gen->job, gen->desc);
    Patch patch = {.gen = gen, .groups = tile_size(gen->desc->iter, DIM_G), .panel = gen->desc->simd};
    for (int spatial = 0; spatial < SPATIAL_AXES; spatial++)
        patch.windows[spatial] = new_window(gen, spatial);
    const Window *height = &patch.windows[HEIGHT], *width = &patch.windows[WIDTH];
    if (height->taps * width->taps > MAX_UNROLLED_TAPS ||
        max_int(height->inputs, height->outputs) * max_int(width->inputs, width->outputs) > MAX_PATCH_PIXELS)
        job_fail(gen->job, XEJIT_INVALID_ARGUMENT,
                 "iter and spec unroll over %d taps or %d pixels: shrink iter, or leave kh open",
                 MAX_UNROLLED_TAPS, MAX_PATCH_PIXELS);
    return patch;
}

int input_at(const Window *window, int output, int tap)
{
    return window->is_unrolled ? output * window->stride + tap * window->spacing : output;
}

int output_at(const Window *window, int input, int tap)
{
    if (!window->is_unrolled)
        return input;
    int reach = tap * window->spacing;
    if (!window->is_backward && (input - reach) % window->stride)
        return NO_OUTPUT;
    int output = window->is_backward ? input * window->stride + reach - window->lead
                                     : (input - reach) / window->stride;
    return output >= 0 && output < window->outputs ? output : NO_OUTPUT;
}

/* Neighbouring pixels from `first` on, which may hang over either edge of a tensor that has `extent`. */
static void span(Line *line, Scalar first, Scalar extent)
{
    line->side.index = first;
    line->side.count = extent;
    line->is_windowed = true;
}

static void step_by_stride(Generator *gen, Line *line, int spatial, Scalar origin)
{
    line->origin = origin;
    line->side.step = size_of(gen, DIM_SD + spatial);
    line->side.is_strided = gen->desc->fixed_plus_one[DIM_SD + spatial] != 2;
}

static void place_forward(Generator *gen, Window *window, int spatial, Scalar position)
{
    Scalar padding = size_of(gen, DIM_PD + spatial);
    Scalar origin = minus(times(window->tap, offset_by(size_of(gen, DIM_DD + spatial), 1)), padding);
    if (window->is_unrolled) {
        span(&window->input, plus(scaled(position, window->stride), origin), size_of(gen, DIM_ID + spatial));
        return;
    }
    step_by_stride(gen, &window->input, spatial, origin);
    window->input.side.is_reduced = gen->desc->prop == XEJIT_BACKWARD_WEIGHTS;
}

static void place_backward(Generator *gen, Window *window, int spatial, Scalar position, Scalar phase,
                           Scalar trip)
{
    if (window->is_unrolled) {
        Scalar stride = constant(window->stride), early = early_start(gen, spatial);
        Scalar first = plus(quotient(position, stride), quotient(size_of(gen, DIM_PD + spatial), stride));
        int behind = (window->lead - known_residue(gen->desc, window, spatial)) / window->stride;
        first = plus(first, scaled(trip, -window->taps * window->spacing / window->stride));
        span(&window->input, offset_by(first, -behind), size_of(gen, DIM_OD + spatial));
        if (window->stride > 1)
            span(&window->output, minus(position, early), size_of(gen, DIM_ID + spatial));
        return;
    }
    Phase found = find_phase(gen, spatial, phase);
    window->tap = plus(found.first_tap, times(trip, found.tap_step));
    window->input.origin = minus(times(trip, scaled(found.outputs_per_tap, -1)), found.shift);
    step_by_stride(gen, &window->output, spatial, found.residue);
    window->output.is_windowed |= window->output.side.is_strided;
}

void place_window(Patch *patch, int spatial, Scalar position, Scalar phase, Scalar trip)
{
    Window *window = &patch->windows[spatial];
    int axis = AXIS_DEPTH + spatial;
    window->input =
        (Line){.side = plain_side(axis, window->inputs, position, window->positions), .is_windowed = true};
    window->output = (Line){.side = plain_side(axis, window->outputs, position, window->positions),
                            .is_windowed = spatial != WIDTH && window->outputs > 1};
    window->tap = scaled(trip, window->taps);
    if (window->is_backward)
        place_backward(patch->gen, window, spatial, position, phase, trip);
    else
        place_forward(patch->gen, window, spatial, position);
}

static Side group_side(const Patch *patch, int axis)
{
    return plain_side(axis, patch->groups, patch->group, size_of(patch->gen, DIM_G));
}

static Site activation_site(const Patch *patch, bool is_input, Scalar row)
{
    Site site = {.origin = {[AXIS_BATCH] = patch->image,
                            [AXIS_CHANNEL] = is_input ? patch->input_channel : patch->output_channel}};
    site.sides[COLUMNS] = group_side(patch, AXIS_GROUP);
    int slot = is_input ? SLOT_A : patch->gen->desc->prop == XEJIT_BACKWARD_WEIGHTS ? SLOT_B : SLOT_C;
    site.folds_outer_axes =
        patch->gen->key->variant >> slot & 1 && (is_input || !patch->windows[WIDTH].starts_early);
    for (int spatial = 0; spatial < SPATIAL_AXES; spatial++) {
        const Line *line = is_input ? &patch->windows[spatial].input : &patch->windows[spatial].output;
        Scalar *origin = &site.origin[AXIS_DEPTH + spatial];
        *origin = line->origin;
        site.windowed |= (unsigned)line->is_windowed << (AXIS_DEPTH + spatial);
        if (spatial == WIDTH)
            site.sides[ROWS] = line->side;
        else
            *origin = plus(*origin, times(line->side.index, line->side.step));
        if (spatial == HEIGHT)
            *origin = plus(*origin, times(row, line->side.step));
    }
    return site;
}

Site input_site(const Patch *patch, Scalar row)
{
    return activation_site(patch, true, row);
}

Site output_site(const Patch *patch, Scalar row)
{
    return activation_site(patch, false, row);
}

Site weights_site(const Patch *patch, Scalar row)
{
    const Window *windows = patch->windows;
    bool is_backward = windows[WIDTH].is_backward;
    return (Site){.origin = {[WEIGHTS_OC] = is_backward ? patch->input_channel : patch->output_channel,
                             [WEIGHTS_IC] = is_backward ? patch->output_channel : patch->input_channel,
                             [AXIS_DEPTH] = windows[DEPTH].tap,
                             [AXIS_HEIGHT] = plus(windows[HEIGHT].tap, row)},
                  .sides = {plain_side(AXIS_WIDTH, windows[WIDTH].taps, windows[WIDTH].tap,
                                       size_of(patch->gen, DIM_KW)),
                            group_side(patch, WEIGHTS_GROUP)}};
}

Scalar any_row(Generator *gen, int count)
{
    return count > 1 ? new_variable(&gen->pool, LEVEL_THREAD) : constant(0);
}

void choose_operand_access(Generator *gen, int slot, const Site *site)
{
    choose_access(gen, slot, site, gen->desc->block_2d >> slot & 1 ? BY_2D : BY_BLOCKS | BY_LANES);
}

void generate_depthwise(Generator *gen)
{
    if (gen->desc->prop == XEJIT_BACKWARD_WEIGHTS)
        generate_depthwise_weights(gen);
    else
        generate_depthwise_data(gen);
}
