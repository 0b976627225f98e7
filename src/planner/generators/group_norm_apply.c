/* GroupNorm's last kernel: C = epilogue(centred A * slope + intercept + B * gain), with coefficients for each
 * channel. A thread stores only the tiles that it loaded, so it works in place. */
#include "planner/generators/group_norm.h"
#include "planner/kernel/epilogue.h"
#include "planner/kernel/messages.h"

typedef struct Coefficients {
    const Normaliser *normaliser;
    Operand slope, intercept, gain;
} Coefficients;

NormInputs load_norm_inputs(const Sweep *sweep)
{
    const Generator *gen = sweep->gen;
    NormInputs inputs = {.scale = channel_values(sweep, SLOT_SCALE, 1)};
    if (is_forward(gen))
        inputs.shift = channel_values(sweep, SLOT_SHIFT, 0);
    if (is_forward(gen) && is_whole(gen))
        return inputs;
    bool has_results = has_slot(gen, SLOT_GROUP_RESULTS) && gen->desc->stage == STAGE_APPLY;
    if (is_forward(gen) && has_results) {
        Operand results = group_values(sweep, SLOT_GROUP_RESULTS, RESULT_FIELDS);
        inputs.mean = at_lane(results, RESULT_MEAN * sweep->lanes);
        inputs.remainder = at_lane(results, RESULT_REMAINDER * sweep->lanes);
        inputs.reciprocal = at_lane(results, RESULT_RECIPROCAL * sweep->lanes);
        return inputs;
    }
    inputs.variance = group_values(sweep, SLOT_VARIANCE, 1);
    if (has_slot(gen, SLOT_A))
        inputs.mean = group_values(sweep, SLOT_MEAN, 1);
    if (has_results)
        inputs.gradient_means = group_values(sweep, SLOT_GROUP_RESULTS, GRADIENT_FIELDS);
    return inputs;
}

static Coefficients forward_coefficients(const Sweep *sweep, const NormInputs *inputs)
{
    Program *program = sweep->gen->program;
    int count = sweep->lanes;
    Coefficients terms = {&inputs->normaliser, .slope = inputs->scale, .intercept = inputs->shift};
    if (inputs->remainder.file != FILE_NULL) {
        Operand excess = new_vector(program, TYPE_F, count);
        emit2(program, OP_MUL, count, excess, inputs->remainder, inputs->reciprocal);
        emit_mad(program, count, terms.intercept, terms.intercept, negated(excess), inputs->scale);
    }
    emit2(program, OP_MUL, count, terms.slope, terms.slope, inputs->normaliser.slope);
    return terms;
}

static Coefficients backward_coefficients(const Sweep *sweep, const NormInputs *inputs)
{
    Program *program = sweep->gen->program;
    int count = sweep->lanes;
    Coefficients terms = {&inputs->normaliser, .intercept = inputs->gradient_means, .gain = inputs->scale};
    emit2(program, OP_MUL, count, terms.gain, terms.gain, inputs->reciprocal);
    if (has_slot(sweep->gen, SLOT_A)) {
        terms.slope = at_lane(terms.intercept, count);
        emit2(program, OP_MUL, count, terms.slope, terms.slope, inputs->normaliser.slope);
        emit2(program, OP_MUL, count, terms.intercept, terms.intercept, negated(inputs->reciprocal));
        emit2(program, OP_MUL, count, terms.slope, terms.slope, negated(inputs->reciprocal));
    }
    return terms;
}

static void normalise_runs(const Sweep *sweep, const Coefficients *terms, const Tile tiles[2], int first,
                           Operand result)
{
    Generator *gen = sweep->gen;
    Program *program = gen->program;
    int end = first + RUNS_AT_ONCE;
    if (has_slot(gen, SLOT_A)) {
        Operand x = float_runs(gen, &tiles[SLOT_A], first);
        for (int run = first; run < end; run++)
            centre_run(sweep, terms->normaliser, run, run_of(result, run), run_of(x, run - first));
        for (int run = first; run < end; run++)
            emit_mad(program, RUN, run_of(result, run), by_channel(sweep, terms->intercept, run),
                     run_of(result, run), by_channel(sweep, terms->slope, run));
    }
    if (!has_slot(gen, SLOT_B))
        return;
    Operand dy = float_runs(gen, &tiles[SLOT_B], first);
    for (int run = first; run < end; run++) {
        Operand own = run_of(result, run), gain = by_channel(sweep, terms->gain, run);
        if (has_slot(gen, SLOT_A))
            emit_mad(program, RUN, own, own, run_of(dy, run - first), gain);
        else
            emit2(program, OP_MUL, RUN, own, run_of(dy, run - first), gain);
    }
}

/* The epilogue knows nothing of loops, so it sees the current pixel as a value of the thread's. */
static Site current_site(const Sweep *sweep)
{
    Generator *gen = sweep->gen;
    Scalar pixel = new_variable(&gen->pool, LEVEL_THREAD);
    remember(gen, &pixel.node->home, value_of(gen, sweep->pixel));
    Site site = sweep->site;
    Side *pixels = &site.sides[sweep->is_planar ? COLUMNS : ROWS];
    pixels->index = pixel;
    pixels->count = times(pixels->count, sweep->is_meant);
    return site;
}

void apply_norm(Sweep *sweep, const NormInputs *inputs)
{
    Generator *gen = sweep->gen;
    Coefficients terms = (is_forward(gen) ? forward_coefficients : backward_coefficients)(sweep, inputs);
    prepare_value(gen, NULL, plus(address_of(gen, SLOT_C), widened(outer_offset(gen, SLOT_C, &sweep->site))));
    Tile tiles[2];
    begin_tiles(sweep, tiles);
    const Side *sides = sweep->site.sides;
    Tile result = new_tile(gen, plain_layout(TYPE_F, sides[ROWS].size, sides[COLUMNS].size, RUN), BANK_ANY);
    for (int run = 0; run < run_count(sweep); run += RUNS_AT_ONCE)
        normalise_runs(sweep, &terms, tiles, run, result.data);
    Site site = current_site(sweep);
    emit_epilogue(gen, &site, &result);
    end_tiles(sweep);
}

void generate_norm_apply(Generator *gen)
{
    Sweep sweep = plan_sweep(gen);
    plan_epilogue(gen, &sweep.site);
    if (is_planning(gen))
        return;
    begin_channels(&sweep);
    NormInputs inputs = load_norm_inputs(&sweep);
    open_tiles(&sweep);
    derive_normaliser(&sweep, &inputs);
    apply_norm(&sweep, &inputs);
    end_channels(&sweep);
}
