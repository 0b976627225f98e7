/* GroupNorm's second kernel. A thread or a team adds up the records of one group of one image, or those of
 * one channel, which lie together. The order is fixed, so the result is the same on every run. */
#include "planner/generators/group_norm.h"
#include "planner/generators/group_sum.h"

typedef struct Merge {
    Generator *gen;
    Team team;
    Branch is_first;
    Operand lane_indices;
} Merge;

typedef struct Segment {
    int slot, fields;
    Scalar index, leader_index, count, records;
    Scalar is_meant;
} Segment;

static void add_own_records(const Merge *merge, const Segment *segment, const Centre *centre, Operand sums)
{
    Generator *gen = merge->gen;
    Program *program = gen->program;
    int step = merge->team.members * MERGED_RECORDS;
    Operand numbers = new_vector(program, TYPE_D, MERGED_RECORDS), remaining = new_scalar(program, TYPE_D);
    emit2(program, OP_ADD, MERGED_RECORDS, numbers, merge->lane_indices,
          value_of(gen, scaled(merge->team.member, MERGED_RECORDS)));
    set_to_value(gen, remaining, quotient_up(segment->records, constant(step)));
    Operand limit = value_of(gen, segment->records);
    Records records = {segment->slot, segment->fields, offset_of(gen, segment->index, segment->records),
                       no_operand};

    begin_loop(gen);
    Operand loaded[MERGED_RECORDS / RUN];
    for (int i = 0; i < MERGED_RECORDS / RUN; i++) {
        records.bytes = new_vector(program, TYPE_D, RUN);
        emit_compare(program, RUN, mask_flag(gen, i), run_of(numbers, i), CONDITION_LT, limit);
        emit2(program, OP_MUL, RUN, records.bytes, run_of(numbers, i), int_immediate(4 * segment->fields));
        loaded[i] = gather_records(gen, lanes_where(RUN, mask_flag(gen, i)), &records);
    }
    emit2(program, OP_ADD, MERGED_RECORDS, numbers, numbers, int_immediate(step));
    for (int i = 0; i < MERGED_RECORDS / RUN; i++) {
        Operand terms = is_forward(gen) ? new_vector(program, TYPE_F, 2 * RUN) : loaded[i];
        if (is_forward(gen))
            moments_about(gen, lanes(RUN), terms, loaded[i], RUN, centre);
        emit2(program, OP_ADD, 2 * RUN, sums, sums, terms);
    }
    end_loop(gen, remaining);
}

/* Two sums, in every member. Each `pass` has SLM of its own, so that one barrier is enough for it. */
static Operand sum_segment(const Merge *merge, const Segment *segment, const Centre *centre, int pass)
{
    Generator *gen = merge->gen;
    Tile sums = new_tile(gen, plain_layout(TYPE_F, 1, 2 * RUN, 2 * RUN), BANK_ANY);
    emit_zero(gen->program, sums.data, tile_bytes(&sums));
    add_own_records(merge, segment, centre, sums.data);
    if (merge->team.members > 1) {
        Team team = merge->team;
        team.team = constant(pass);
        publish_to_team(gen, &team, &sums);
        team.member = constant(0);
        sums = sum_of_team(gen, &team, &sums);
    }
    return sum_neighbours(gen, sums.data, 2 * RUN, RUN);
}

static void merge_moments(const Merge *merge, const Segment *group)
{
    Generator *gen = merge->gen;
    Records first = {group->slot, 1, offset_of(gen, group->index, scaled(group->records, MOMENT_FIELDS)),
                     int_immediate(4 * MOMENT_PIVOT)};
    Centre centre = {.value = lane_of(gather_records(gen, lanes(1), &first), 0)};
    centre = refine_centre(gen, &centre, divided_by_group_size(gen, sum_segment(merge, group, &centre, 0)));
    Operand means = divided_by_group_size(gen, sum_segment(merge, group, &centre, 1));
    begin_guarded(gen, &merge->is_first.guards);
    Statistics statistics = finish_statistics(gen, &centre, means);
    const Operand results[] = {[RESULT_MEAN] = statistics.mean,
                               [RESULT_REMAINDER] = statistics.remainder,
                               [RESULT_RECIPROCAL] = statistics.reciprocal};
    store_record(gen, SLOT_GROUP_RESULTS, group->index, results, RESULT_FIELDS, group->is_meant);
    save_statistics(gen, &statistics, group->index, group->is_meant);
    end_guarded(gen, &merge->is_first.guards);
}

static void merge_group_gradients(const Merge *merge, const Segment *group)
{
    Generator *gen = merge->gen;
    Operand means = divided_by_group_size(gen, sum_segment(merge, group, NULL, 0));
    begin_guarded(gen, &merge->is_first.guards);
    const Operand results[] = {lane_of(means, 0), lane_of(means, 1)};
    store_record(gen, SLOT_GROUP_RESULTS, group->index, results, GRADIENT_FIELDS, group->is_meant);
    end_guarded(gen, &merge->is_first.guards);
}

static void merge_channel_gradients(const Merge *merge, const Segment *channel)
{
    Operand sums = sum_segment(merge, channel, NULL, 0), shift = lane_of(sums, 0), scale = lane_of(sums, 1);
    store_record(merge->gen, SLOT_SHIFT, channel->index, &shift, 1, channel->is_meant);
    store_record(merge->gen, SLOT_SCALE, channel->index, &scale, 1, channel->is_meant);
}

static void merge_if_exists(const Merge *merge, Segment *segment,
                            void (*finish)(const Merge *, const Segment *))
{
    if (!has_slot(merge->gen, segment->slot))
        return;
    Branch exists = branch_below(merge->gen, segment->index, segment->leader_index, segment->count);
    if (!is_constant(exists.is_meant, 1))
        segment->index = smaller(segment->index, offset_by(segment->count, -1));
    segment->is_meant = times(exists.is_meant, merge->is_first.is_meant);
    begin_guarded(merge->gen, &exists.guards);
    finish(merge, segment);
    end_guarded(merge->gen, &exists.guards);
}

void generate_norm_merge(Generator *gen)
{
    Scalar images = size_of(gen, DIM_MB), parts = size_of(gen, DIM_SPLIT);
    Scalar groups = has_slot(gen, SLOT_GROUP_PARTS) ? times(images, size_of(gen, DIM_G)) : constant(0);
    Scalar channels = has_slot(gen, SLOT_CHANNEL_PARTS) ? size_of(gen, DIM_IC) : constant(0);
    int members = tile_size(gen->desc->tg, DIM_IW);
    /* Channels are many and have few records, so each gets a lone thread, after the groups' teams. */
    Scalar team_threads = scaled(groups, members);
    if (gen->target->fuses_eus)
        team_threads = scaled(quotient_up(team_threads, constant(2)), 2);
    GridDim threads = {.size = plus(team_threads, channels), .tile = 1, .threads = NORM_THREADS};
    spread_grid(gen, &threads, 1);
    Scalar group_records = times(quotient(size_of(gen, DIM_IC), size_of(gen, DIM_G)), parts);
    require_32_bits(gen, scaled(group_records, 4 * MOMENT_FIELDS), "bytes of sums for a group");
    require_32_bits(gen, threads.size, "threads");
    if (is_planning(gen))
        return;

    Merge lone = {.gen = gen, .team = {.teams = 2, .members = 1}, .is_first.is_meant = constant(1)};
    lone.lane_indices = with_type(emit_lane_indices(gen->program, MERGED_RECORDS), TYPE_W);
    Merge team = lone;
    team.team.members = members;
    team.team.member = modulo(threads.index, constant(members));
    team.is_first =
        branch_below(gen, team.team.member, modulo(threads.pair_index, constant(members)), constant(1));
    Scalar leader_group = quotient(threads.pair_index, constant(members));
    Segment group = {.slot = SLOT_GROUP_PARTS,
                     .fields = is_forward(gen) ? MOMENT_FIELDS : GRADIENT_FIELDS,
                     .index = members > 1 ? leader_group : threads.index,
                     .leader_index = leader_group,
                     .count = groups,
                     .records = group_records};
    Segment channel = {.slot = SLOT_CHANNEL_PARTS,
                       .fields = GRADIENT_FIELDS,
                       .index = minus(threads.index, team_threads),
                       .leader_index = minus(threads.pair_index, team_threads),
                       .count = channels,
                       .records = times(images, parts)};
    merge_if_exists(&team, &group, is_forward(gen) ? merge_moments : merge_group_gradients);
    merge_if_exists(&lone, &channel, merge_channel_gradients);
}
