#include "sim_check/mutants.h"

#include "sim/check/code.h"
#include "support/process.h"

/* An in-order instruction's state is its distance. Any other's is one of these. */
enum { READING = 1, RUNNING, STATES = 20 };

typedef struct Place {
    uint32_t index, state;
    bool spared; /* the removed annotation would have waited for the producer by here */
} Place;

typedef struct Walk {
    const SimKernel *original, *mutated;
    const SimFootprint *footprints, *original_footprints;
    uint32_t producer, last_member;
    SimSpan source; /* the one register of an out-of-order producer's sources that this walk follows */
    int token;      /* the producer's, or -1 */
    bool *visited;
    Place *stack;
    Redundancy verdict;
} Walk;

static bool overlap(const SimSpan *a, unsigned a_count, const SimSpan *b, unsigned b_count)
{
    for (unsigned i = 0; i < a_count; i++)
        for (unsigned j = 0; j < b_count; j++)
            if (sim_span_overlap(&a[i], &b[j]) != SIM_NO_BYTE)
                return true;
    return false;
}

/* The producer's state once the instruction's waits are over; 0 if it has finished. */
static uint32_t after_waits(const Walk *walk, const SimInstruction *instruction,
                            const SimFootprint *footprint, uint32_t state)
{
    SimQueue queue = walk->footprints[walk->producer].queue;
    if (sim_is_in_order(queue))
        return footprint->awaited_queues >> queue & 1 && state >= instruction->swsb.distance ? 0 : state;
    if (walk->token < 0)
        return state;
    if (sim_completed_tokens(instruction) >> walk->token & 1)
        return 0;
    bool read = sim_synced_tokens(instruction, SIM_SYNC_ALLRD) >> walk->token & 1 ||
                (instruction->swsb.token_use == SIM_TOKEN_SRC && instruction->swsb.token == walk->token);
    return read && !(queue == SIM_QUEUE_SEND && instruction->hw == SIM_XEHPC) ? RUNNING : state;
}

static bool in_same_unit(const Walk *walk, uint32_t index)
{
    const SimInstruction *instructions = walk->mutated->instructions;
    SimQueue queue = walk->footprints[index].queue;
    return queue == walk->footprints[walk->producer].queue &&
           (queue != SIM_QUEUE_SEND ||
            instructions[index].send.message.unit == instructions[walk->producer].send.message.unit);
}

/* A unit reads in order, so a later instruction of it that touches the register, and is itself checked,
 * answers for it. */
static bool answers_for_source(const Walk *walk, uint32_t index)
{
    const SimFootprint *newer = &walk->footprints[index];
    return in_same_unit(walk, index) && walk->mutated->instructions[index].predicate == SIM_PRED_NONE &&
           (overlap(&walk->source, 1, newer->reads, SIM_READ_COUNT) ||
            overlap(&walk->source, 1, newer->writes, 1));
}

/* Other threads, and SLM itself, count on its loads and fences having returned. */
static bool overtakes_slm(const SimInstruction *older, const SimInstruction *newer)
{
    const SimMessage *first = &older->send.message, *second = &newer->send.message;
    if (older->form != SIM_FORM_SEND || newer->form != SIM_FORM_SEND || !first->dst_registers)
        return false;
    if (first->kind == SIM_MESSAGE_FENCE && first->unit != SIM_UNIT_SLM)
        return true;
    return first->unit == SIM_UNIT_SLM &&
           (second->kind == SIM_MESSAGE_BARRIER ||
            (second->unit == SIM_UNIT_SLM && second->kind != SIM_MESSAGE_LOAD));
}

static Redundancy judge_use(const Walk *walk, uint32_t index, uint32_t state)
{
    const SimFootprint *older = &walk->footprints[walk->producer], *newer = &walk->footprints[index];
    const SimInstruction *instructions = walk->mutated->instructions;
    bool in_order = sim_is_in_order(older->queue);
    if (instructions[index].swsb.token_use == SIM_TOKEN_SET && instructions[index].swsb.token == walk->token)
        return REDUNDANT_EARLY;
    bool same_unit = in_same_unit(walk, index);
    bool read_after_write = overlap(older->writes, SIM_WRITE_COUNT, newer->reads, SIM_READ_COUNT);
    bool write_after_write = overlap(older->writes, SIM_WRITE_COUNT, newer->writes, SIM_WRITE_COUNT);
    bool write_after_read =
        in_order ? overlap(older->reads, SIM_READ_COUNT, newer->writes, SIM_WRITE_COUNT)
                 : state == READING && overlap(&walk->source, 1, newer->writes, SIM_WRITE_COUNT);
    bool control = in_order && newer->queue != SIM_QUEUE_NONE &&
                   (older->writes_control || newer->reads_control || newer->writes_control);
    bool reads_grf = older->writes[SIM_WRITE_DST].begin < SIM_ACC_AT &&
                     (overlap(older->writes, 1, newer->reads, SIM_READ_COUNT) ||
                      overlap(older->writes, 1, &newer->merged, 1));
    if (control || reads_grf || overtakes_slm(&instructions[walk->producer], &instructions[index]) ||
        (write_after_write && !(same_unit && in_order)) || (write_after_read && !same_unit))
        return NOT_REDUNDANT;
    return read_after_write || write_after_write || write_after_read ? REDUNDANT_ORDERED : REDUNDANT_EARLY;
}

static void push_successors(const Walk *walk, Place place, size_t *depth)
{
    uint32_t next[3];
    for (unsigned i = sim_successors(walk->mutated, place.index, next); i-- > 0;) {
        bool *visited = &walk->visited[((size_t)next[i] * STATES + place.state) * 2 + place.spared];
        if (!*visited)
            walk->stack[(*depth)++] = (Place){next[i], place.state, place.spared};
        *visited = true;
    }
}

static void follow_paths(Walk *walk, bool spared)
{
    static const uint8_t depths[SIM_QUEUE_IN_ORDER_COUNT] = {11, 11, 15, 19, 3};
    SimQueue queue = walk->footprints[walk->producer].queue;
    size_t depth = 0;
    memset(walk->visited, 0, (size_t)walk->mutated->instruction_count * STATES * 2);
    push_successors(walk, (Place){walk->last_member, 1, spared}, &depth);
    while (depth) {
        Place place = walk->stack[--depth];
        uint32_t index = place.index;
        uint32_t intended = after_waits(walk, &walk->original->instructions[index],
                                        &walk->original_footprints[index], place.state);
        place.state =
            after_waits(walk, &walk->mutated->instructions[index], &walk->footprints[index], place.state);
        place.spared |= intended != place.state;
        if (!place.state)
            continue;
        if (place.spared) {
            Redundancy verdict = judge_use(walk, index, place.state);
            walk->verdict = verdict > walk->verdict ? verdict : walk->verdict;
        }
        if (!sim_is_in_order(queue) && answers_for_source(walk, index))
            place.state = RUNNING;
        if (!sim_is_in_order(queue) || walk->footprints[index].queue != queue ||
            ++place.state < depths[queue])
            push_successors(walk, place, &depth);
    }
}

static void follow_producer(Walk *walk, bool spared)
{
    const SimFootprint *footprint = &walk->footprints[walk->producer];
    uint16_t grf_bytes = walk->mutated->gpu->grf_bytes;
    walk->source = (SimSpan){0};
    follow_paths(walk, spared);
    for (unsigned i = 0; !sim_is_in_order(footprint->queue) && i < SIM_READ_COUNT; i++) {
        for (uint16_t at = footprint->reads[i].begin; at < footprint->reads[i].end; at += grf_bytes) {
            walk->source = (SimSpan){.begin = at, .end = at + grf_bytes};
            follow_paths(walk, spared);
        }
    }
}

/* The member whose token covers this instruction: itself, outside a dpas macro. */
static uint32_t last_member(const SimKernel *kernel, uint32_t index)
{
    while (kernel->instructions[index].form == SIM_FORM_DPAS && kernel->instructions[index].atomic)
        index++;
    return index;
}

static SimFootprint *footprints_of(const SimKernel *kernel)
{
    SimFootprint *footprints = malloc(kernel->instruction_count * sizeof *footprints);
    require_that(footprints != NULL, "malloc");
    for (uint32_t i = 0; i < kernel->instruction_count; i++)
        sim_footprint(kernel, &kernel->instructions[i], &footprints[i]);
    return footprints;
}

Redundancy explain_survivor(const SimKernel *original, const SimKernel *mutated, const Mutant *mutant)
{
    size_t places = (size_t)mutated->instruction_count * STATES * 2;
    SimFootprint *footprints = footprints_of(mutated), *original_footprints = footprints_of(original);
    Walk walk = {.original = original,
                 .mutated = mutated,
                 .footprints = footprints,
                 .original_footprints = original_footprints,
                 .visited = malloc(places),
                 .stack = malloc(places * sizeof(Place)),
                 .verdict = REDUNDANT_REPEATED};
    require_that(walk.visited && walk.stack, "malloc");
    for (walk.producer = 0; walk.producer < mutated->instruction_count; walk.producer++) {
        uint32_t last = walk.last_member = last_member(mutated, walk.producer);
        const SimSwsb *was = &original->instructions[last].swsb, *is = &mutated->instructions[last].swsb;
        walk.token = is->token_use == SIM_TOKEN_SET ? is->token : -1;
        if (mutant->removal == REMOVE_DISTANCE
                ? sim_is_in_order(footprints[walk.producer].queue)
                : was->token_use == SIM_TOKEN_SET && was->token == mutant->token)
            follow_producer(&walk, mutant->removal == REMOVE_TOKEN && last == mutant->index);
    }
    free(footprints);
    free(original_footprints);
    free(walk.visited);
    free(walk.stack);
    return mutant->removal == REMOVE_TOKEN && walk.verdict != NOT_REDUNDANT ? REDUNDANT_UNUSED_TOKEN
                                                                            : walk.verdict;
}
