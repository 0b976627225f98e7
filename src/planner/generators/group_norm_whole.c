/* GroupNorm in one kernel, where a work-group has a whole group of one image. It saves two launches, and the
 * second pass finds the group in a cache. */
#include "planner/generators/group_norm.h"
#include "planner/kernel/epilogue.h"

enum { PASSES = 2 };

/* Of two vectors of sweep->channels terms in every thread. Each `pass` has SLM of its own, so that one
 * barrier is enough for it. */
static Operand group_means(const Sweep *sweep, Operand terms, int pass)
{
    Generator *gen = sweep->gen;
    Program *program = gen->program;
    int threads = program->interface.threads, bytes = 2 * threads * 4;
    program->interface.slm_bytes = PASSES * bytes;
    Operand places = new_vector(program, TYPE_D, 2), start = new_vector(program, TYPE_D, 1);
    emit_mad(program, 2, places, value_of(gen, offset_by(scaled(sweep->thread, 4), pass * bytes)),
             sweep->lane_indices, int_immediate(threads * 4));
    emit_mov(program, 1, start, int_immediate(pass * bytes));
    Message store = {.kind = MESSAGE_STORE, .space = SPACE_SLM, .element_bytes = 4, .vector = 1};
    emit_message(program, lanes(2), store, places,
                 sum_neighbours(gen, terms, 2 * sweep->channels, sweep->channels));
    emit_barrier(program);
    Operand sums = new_vector(program, TYPE_F, 2 * threads);
    Message load = {
        .shape = SHAPE_BLOCK, .space = SPACE_SLM, .element_bytes = 4, .vector = (uint8_t)(2 * threads)};
    emit_message(program, lanes(1), load, start, sums);
    return divided_by_group_size(gen, sum_neighbours(gen, sums, 2 * threads, threads));
}

/* Zeros, and the mode that writes the lanes whose channels exist. */
static Operand new_terms(const Sweep *sweep, Mode *mode)
{
    Operand terms = new_vector(sweep->gen->program, TYPE_F, 2 * sweep->channels);
    emit_zero(sweep->gen->program, terms, 2 * sweep->channels * 4);
    *mode = existing_channels(sweep);
    mode->lanes = (uint16_t)sweep->channels;
    return terms;
}

static Operand means_about(const Sweep *sweep, Operand moments, const Centre *centre, int pass)
{
    Mode mode;
    Operand terms = new_terms(sweep, &mode);
    moments_about(sweep->gen, mode, terms, moments, sweep->lanes, centre);
    return group_means(sweep, terms, pass);
}

/* One vector after the other. */
static Operand broadcast_pair(const Sweep *sweep, Operand pair)
{
    Operand vectors = new_vector(sweep->gen->program, TYPE_F, 2 * sweep->lanes);
    for (int i = 0; i < 2; i++)
        emit_mov(sweep->gen->program, sweep->lanes, at_lane(vectors, i * sweep->lanes), lane_of(pair, i));
    return vectors;
}

static void find_statistics(Sweep *sweep, NormInputs *inputs)
{
    Generator *gen = sweep->gen;
    Operand first =
        gather_records(gen, lanes(1), &(Records){SLOT_A, 1, first_element(sweep), int_immediate(0)});
    Operand moments = begin_moments(sweep, NULL), value = new_vector(gen->program, TYPE_F, 1);
    convert_elements(gen->program, 1, value, first);
    Centre centre = {.value = lane_of(value, 0)};
    centre = refine_centre(gen, &centre, means_about(sweep, moments, &centre, 0));
    Statistics statistics = finish_statistics(gen, &centre, means_about(sweep, moments, &centre, 1));
    inputs->mean = statistics.mean;
    inputs->remainder = statistics.remainder;
    inputs->reciprocal = statistics.reciprocal;
    derive_normaliser(sweep, inputs);
    if (!has_slot(gen, SLOT_MEAN))
        return;
    Branch is_first = branch_below(gen, sweep->thread, sweep->leader.thread, constant(1));
    begin_guarded(gen, &is_first.guards);
    save_statistics(gen, &statistics, plus(times(sweep->image, size_of(gen, DIM_G)), sweep->group),
                    is_first.is_meant);
    end_guarded(gen, &is_first.guards);
}

static void find_gradient_means(Sweep *sweep, NormInputs *inputs)
{
    Mode mode;
    Operand sums = begin_gradient_sums(sweep, inputs, NULL), terms = new_terms(sweep, &mode);
    for (int i = 0; i < GRADIENT_FIELDS; i++)
        emit(sweep->gen->program, OP_MOV, mode, at_lane(terms, i * sweep->channels),
             at_lane(sums, i * sweep->lanes), no_operand, no_operand);
    inputs->gradient_means = broadcast_pair(sweep, group_means(sweep, terms, 0));
}

void generate_norm_whole(Generator *gen)
{
    Sweep sweep = plan_sweep(gen);
    plan_epilogue(gen, &sweep.site);
    if (is_planning(gen))
        return;
    begin_channels(&sweep);
    NormInputs inputs = load_norm_inputs(&sweep);
    (is_forward(gen) ? find_statistics : find_gradient_means)(&sweep, &inputs);
    open_tiles(&sweep);
    apply_norm(&sweep, &inputs);
    end_channels(&sweep);
}
