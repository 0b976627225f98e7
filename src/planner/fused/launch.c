/* The launches of a resolved graph. Each makes a pass over the reduced dimensions for every depth of
 * reduction, and then one that stores. A pass computes again what earlier ones did, unless the tile holds all
 * the points. Where work-groups split the passes, each pass is a launch that leaves its states in scratch. */
#include "planner/fused/tiler.h"
#include "planner/lower/lower.h"

enum { MOST_ELEMENTS = 512, MOST_INSTRUCTIONS = 1200, LOADS_SENT_AHEAD = MAX_STATE };

/* The states that splits leave for one reduction. The axes are its parallel dimensions and the split. */
typedef struct Partials {
    Memory parts[MAX_STATE];
    int split_axis, rank;
    uint8_t dims[XEJIT_MAX_RANK];
} Partials;

typedef struct Launch {
    Tiler tiler;
    Schedule *schedule;
    Partials **partials; /* by node */
    bool is_split;       /* its work-groups share the passes */
    Value first_step, steps;
    Value owner; /* this work-group, where owners share a serial store */
} Launch;

static bool varies_in_pass(const Space *space, Value value)
{
    const Node *node = node_of(space->graph, value);
    return node->dims & space->stepped ||
           (node->op == NODE_STORE && space->fused->is_serial && space->reduced);
}

/* ---- States in scratch ---- */

static Partials *new_partials(Launch *launch, const Node *node, const State *state)
{
    const Tiler *tiler = &launch->tiler;
    Partials *partials = JOB_NEW(tiler->job, Partials, 1);
    /* The tile's columns come last, and so are contiguous. The splits take the place of the reduced side. */
    int columns = tiler->shape->sides[COLUMNS].dim;
    Dims dims = node->dims & tiler->space->parallel;
    int64_t sizes[MAX_DIMS] = {0};
    for (int dim = 0; dim <= MAX_DIMS + 1; dim++) {
        bool is_split = dim == MAX_DIMS;
        int own = dim > MAX_DIMS ? columns : dim;
        if (!is_split && (!(dims >> own & 1) || (dim < MAX_DIMS && dim == columns)))
            continue;
        partials->split_axis = is_split ? partials->rank : partials->split_axis;
        sizes[partials->rank] = is_split ? tiler->shape->splits : tiler->space->sizes[own];
        partials->dims[partials->rank++] = (uint8_t)own;
    }
    for (int i = 0; i < state->count; i++)
        partials->parts[i] = scratch_over(launch->schedule, sizes, (Dims)((1 << partials->rank) - 1),
                                          type_of_value(tiler->graph, state->parts[i]));
    return partials;
}

static void partial_coordinates(Tiler *tiler, const Partials *partials, Value split, Value at[XEJIT_MAX_RANK])
{
    for (int axis = 0; axis < partials->rank; axis++)
        at[axis] = axis == partials->split_axis ? split : direct_coordinate(tiler, partials->dims[axis]);
}

static void leave_state(Launch *launch, Value reduction, const State *state, Value split)
{
    Tiler *tiler = &launch->tiler;
    const Node *node = node_of(tiler->space->graph, reduction);
    const Partials *partials = launch->partials[reduction] = new_partials(launch, node, state);
    Value at[XEJIT_MAX_RANK];
    partial_coordinates(tiler, partials, build_range(tiler->graph, split, NO_DIM), at);
    for (int i = 0; i < state->count; i++) {
        TensorView view = add_tensor_view(tiler, &partials->parts[i], partials->rank, false);
        build_store(tiler->graph, view.number, at, is_first_holder(tiler, node->dims), state->parts[i],
                    false);
    }
}

static State carry_state(Tiler *tiler, const Node *node, Dims threads)
{
    State state = empty_state(tiler, node);
    Dims dims = register_dims(tiler, node->dims) | thread_dims(tiler, node->dims) | threads;
    for (int i = 0; i < state.count; i++)
        state.parts[i] = build_carry(tiler->graph, state.parts[i], dims);
    return state;
}

static void carry_on(Graph *graph, const State *carried, const State *next)
{
    for (int i = 0; i < carried->count; i++)
        build_next(graph, carried->parts[i], next->parts[i]);
}

/* The splits lie along the tile's reduced side. */
static Value merge_splits(Launch *launch, Value reduction)
{
    Tiler *tiler = &launch->tiler;
    Graph *graph = tiler->graph;
    const Node *node = node_of(tiler->space->graph, reduction);
    const Partials *partials = launch->partials[reduction];
    int side = register_dims(tiler, tiler->space->reduced) >> COLUMNS & 1 ? COLUMNS : ROWS;
    int span = tiler->shape->sides[side].extent * tiler->shape->sides[side].threads;
    Dims threads = (Dims)(1 << (THREADS_ALONG + side));
    State carried = carry_state(tiler, node, threads), empty = empty_state(tiler, node), loaded = empty;
    TensorView views[MAX_STATE] = {0};
    for (int i = 0; i < loaded.count; i++)
        views[i] = add_tensor_view(tiler, &partials->parts[i], partials->rank, false);
    Value splits = build_extent(graph, views[0].number, partials->split_axis);
    Value trips = build_binary(graph, PRIMITIVE_DIVIDE_INDEX,
                               build_binary(graph, XEJIT_FN_ADD, splits, build_int(graph, span - 1)),
                               build_int(graph, span));

    Value start = start_of_tile(tiler, side, build_loop(graph, trips)), at[XEJIT_MAX_RANK];
    partial_coordinates(tiler, partials, build_range(graph, start, side), at);
    for (int i = 0; i < loaded.count; i++)
        loaded.parts[i] = load_elements(tiler, &views[i], at);
    Value exists = build_binary(graph, XEJIT_FN_LT,
                                build_binary(graph, XEJIT_FN_ADD, start, build_index(graph, side)), splits);
    loaded = state_where(graph, exists, &loaded, &empty);
    loaded = collapse_state(graph, &loaded, (Dims)(1 << side));
    loaded = combine_states(graph, &carried, &loaded);
    carry_on(graph, &carried, &loaded);
    build_end(graph);

    carried = collapse_state(graph, &carried, threads);
    return finish_reduction(tiler, reduction, &carried);
}

/* ---- Passes ---- */

typedef struct Pass {
    bool *is_goal;  /* the reductions that it makes, or the stores */
    bool *is_input; /* what they need, and no earlier pass has left */
    State *states; /* for each goal that is a reduction, and each scan, whose one part is its running total */
    bool loops;
} Pass;

static void find_inputs(const Tiler *tiler, Pass *pass)
{
    const Space *space = tiler->space;
    for (Value value = (Value)space->graph->count - 1; value > 0; value--) {
        Value inputs[XEJIT_MAX_RANK + 2];
        if (!pass->is_goal[value] &&
            (!pass->is_input[value] || node_of(space->graph, value)->op == NODE_REDUCE))
            continue;
        for (int i = inputs_of(space, value, inputs) - 1; i >= 0; i--)
            pass->is_input[inputs[i]] = !tiler->values[inputs[i]];
    }
}

/* Returns the prefix sums of this tile, and replaces the total of the earlier ones with the next. */
static Value scan_tile(Tiler *tiler, const Node *scan, Value *total)
{
    Graph *graph = tiler->graph;
    Dims own = register_dims(tiler, tiler->space->reduced),
         threads = thread_dims(tiler, tiler->space->reduced);
    Value terms = build_where(graph, is_inside(tiler, tiler->space->reduced),
                              tiler->values[scan->operands[0]], build_constant(graph, scan->type, 0));
    Value in_thread = build_reduce(graph, XEJIT_REDUCE_SUM, terms, own);
    Value before = build_binary(graph, XEJIT_FN_ADD, build_scan(graph, in_thread, threads, true), *total);
    *total =
        build_binary(graph, XEJIT_FN_ADD, *total, build_reduce(graph, XEJIT_REDUCE_SUM, in_thread, threads));
    return build_binary(graph, XEJIT_FN_ADD, build_scan(graph, terms, own, false), before);
}

/* Sends the first few of these loads that need no other value, so that they are waited for together. */
static void send_loads(Tiler *tiler, const bool *is_wanted, bool is_in_pass)
{
    const Space *space = tiler->space;
    int sent = 0;
    for (Value value = 1; value < (Value)space->graph->count && sent < LOADS_SENT_AHEAD; value++) {
        Value inputs[XEJIT_MAX_RANK + 2];
        if (!is_wanted[value] || tiler->values[value] || node_of(space->graph, value)->op != NODE_LOAD ||
            varies_in_pass(space, value) != is_in_pass || inputs_of(space, value, inputs))
            continue;
        tile_node(tiler, value);
        sent++;
    }
}

/* Computes the inputs that vary in the pass, or those that do not. */
static void tile_inputs(Launch *launch, Pass *pass, bool is_in_pass, State *nexts)
{
    Tiler *tiler = &launch->tiler;
    const Space *space = tiler->space;
    send_loads(tiler, pass->is_input, is_in_pass);
    for (Value value = 1; value < (Value)space->graph->count; value++) {
        const Node *node = node_of(space->graph, value);
        if (!pass->is_input[value] || tiler->values[value] || varies_in_pass(space, value) != is_in_pass)
            continue;
        if (node->op == NODE_REDUCE) {
            tiler->values[value] = merge_splits(launch, value);
        } else if (node->op == NODE_SCAN) {
            nexts[value] = pass->states[value];
            tiler->values[value] = scan_tile(tiler, node, nexts[value].parts);
        } else {
            tile_node(tiler, value);
        }
    }
}

static void start_states(Tiler *tiler, Pass *pass)
{
    const Space *space = tiler->space;
    for (Value value = 1; value < (Value)space->graph->count; value++) {
        const Node *node = node_of(space->graph, value);
        if (pass->is_goal[value] && node->op == NODE_REDUCE && pass->loops)
            pass->states[value] = carry_state(tiler, node, thread_dims(tiler, dims_reduced_by(space, node)));
        if (!pass->is_input[value] || node->op != NODE_SCAN)
            continue;
        Value zero = build_constant(tiler->graph, node->type, 0);
        Dims parallel = node->dims & space->parallel,
             dims = register_dims(tiler, parallel) | thread_dims(tiler, parallel);
        pass->states[value] =
            (State){.count = 1, .parts = {pass->loops ? build_carry(tiler->graph, zero, dims) : zero}};
    }
}

/* Steps count the reduced dimensions' tiles in row-major order. */
static void move_to_step(Tiler *tiler, Value step)
{
    Graph *graph = tiler->graph;
    for (int dim = MAX_DIMS - 1; dim >= 0; dim--) {
        Dims reduced = tiler->space->stepped;
        if (!(reduced >> dim & 1))
            continue;
        bool is_outermost = !(reduced & ((1 << dim) - 1));
        Value rest = is_outermost
                         ? build_int(graph, 0)
                         : build_binary(graph, PRIMITIVE_DIVIDE_INDEX, step, tiler->tile_counts[dim]);
        move_to_tile(tiler, dim,
                     build_binary(graph, XEJIT_FN_SUB, step,
                                  build_binary(graph, XEJIT_FN_MUL, rest, tiler->tile_counts[dim])));
        step = rest;
    }
}

/* Asks for what a pass will load at one of its steps. Past the last, it asks for that one again. */
static void prefetch_step(Launch *launch, const bool *is_loaded, Value step)
{
    Tiler ahead = launch->tiler;
    const Space *space = ahead.space;
    Graph *graph = ahead.graph;
    Value last = build_binary(graph, XEJIT_FN_SUB, launch->steps, build_int(graph, 1));
    move_to_step(&ahead, build_binary(graph, XEJIT_FN_ADD, build_binary(graph, XEJIT_FN_MIN, step, last),
                                      launch->first_step));
    for (Value value = 1; value < (Value)space->graph->count; value++) {
        Value inputs[XEJIT_MAX_RANK + 2];
        if (is_loaded[value] && node_of(space->graph, value)->op == NODE_LOAD &&
            varies_in_pass(space, value) && !inputs_of(space, value, inputs))
            prefetch_tile(&ahead, value);
    }
}

static void reach_goals(Tiler *tiler, Pass *pass, State *nexts)
{
    const Space *space = tiler->space;
    for (Value value = 1; value < (Value)space->graph->count; value++) {
        const Node *node = node_of(space->graph, value);
        if (!pass->is_goal[value])
            continue;
        if (node->op == NODE_STORE) {
            tile_node(tiler, value);
            continue;
        }
        State points = state_of_tile(tiler, node);
        nexts[value] = pass->loops ? combine_states(tiler->graph, &pass->states[value], &points) : points;
    }
}

/* Returns the state of each goal that is a reduction, in each thread. */
static State *run_pass(Launch *launch, bool *is_goal, bool loops)
{
    Tiler *tiler = &launch->tiler;
    const Space *space = tiler->space;
    Graph *graph = tiler->graph;
    int count = space->graph->count;
    Pass pass = {is_goal, JOB_NEW(tiler->job, bool, count), JOB_NEW(tiler->job, State, count), loops};
    State *nexts = JOB_NEW(tiler->job, State, count);
    find_inputs(tiler, &pass);
    /* With no loop to stay out of, the large loads are sent before the small ones are waited for. */
    if (!loops && !launch->owner)
        send_loads(tiler, pass.is_input, true);
    bool prefetches = loops && space->fused->fixed && space->fused->fixed->streamed;
    if (prefetches)
        prefetch_step(launch, pass.is_input, build_int(graph, 0));
    tile_inputs(launch, &pass, false, nexts);
    start_states(tiler, &pass);
    Value step = loops ? build_loop(graph, launch->steps) : 0;
    if (loops)
        move_to_step(tiler, build_binary(graph, XEJIT_FN_ADD, step, launch->first_step));
    if (prefetches) {
        send_loads(tiler, pass.is_input, true);
        prefetch_step(launch, pass.is_input, build_binary(graph, XEJIT_FN_ADD, step, build_int(graph, 1)));
    }
    OwnedLoop owned = launch->owner ? begin_owned_points(tiler, launch->owner) : (OwnedLoop){0};
    tile_inputs(launch, &pass, true, nexts);
    reach_goals(tiler, &pass, nexts);
    if (launch->owner)
        end_owned_points(tiler, owned);
    if (!loops)
        return nexts;
    for (Value value = 1; value < (Value)count; value++) {
        carry_on(graph, &pass.states[value], &nexts[value]);
        if (varies_in_pass(space, value))
            tiler->values[value] = 0;
    }
    build_end(graph);
    return pass.states;
}

static void reduce_at_depth(Launch *launch, int depth, Value split)
{
    Tiler *tiler = &launch->tiler;
    const Space *space = tiler->space;
    bool *is_goal = JOB_NEW(tiler->job, bool, space->graph->count);
    Dims dims = 0;
    for (int value = 1; value < space->graph->count; value++) {
        is_goal[value] = space->graph->nodes[value].op == NODE_REDUCE && space->depths[value] == depth;
        dims |= is_goal[value] ? dims_reduced_by(space, &space->graph->nodes[value]) : 0;
    }
    State *states = run_pass(launch, is_goal, launch->steps && dims & space->stepped);
    /* What only the stores need can arrive while the threads meet. */
    if (!launch->steps && depth == space->depth)
        send_loads(tiler, space->is_needed, true);
    if (space->fused->fixed)
        send_loads(tiler, space->is_needed, false);
    /* No result is used until all have been asked for, so that they can share barriers. */
    for (Value value = 1; value < (Value)space->graph->count; value++)
        if (is_goal[value])
            states[value] = collapse_state(tiler->graph, &states[value], thread_dims(tiler, dims));
    for (Value value = 1; value < (Value)space->graph->count; value++) {
        if (is_goal[value] && launch->is_split)
            leave_state(launch, value, &states[value], split);
        else if (is_goal[value])
            tiler->values[value] = finish_reduction(tiler, value, &states[value]);
    }
}

/* Returns NULL if there are none. */
static bool *find_stores(Job *job, const Space *space, bool is_in_pass)
{
    bool *is_goal = JOB_NEW(job, bool, space->graph->count);
    for (Value value = 1; value < (Value)space->graph->count; value++)
        is_goal[value] =
            node_of(space->graph, value)->op == NODE_STORE && varies_in_pass(space, value) == is_in_pass;
    return memchr(is_goal, true, (size_t)space->graph->count) ? is_goal : NULL;
}

/* ---- Launches ---- */

/* Returns the work-group's split. The grid runs along the tile's columns first, as memory does. */
static Value place_in_grid(Launch *launch)
{
    Tiler *tiler = &launch->tiler;
    const Space *space = tiler->space;
    Graph *graph = tiler->graph;
    int axis = 0;
    for (int turn = 0; turn < MAX_DIMS + 2; turn++) {
        int dim = turn < 2 ? tiler->shape->sides[!turn].dim : MAX_DIMS + 1 - turn;
        if (dim == NO_DIM || tiler->sizes[dim] || !((space->parallel | space->reduced) >> dim & 1))
            continue;
        tiler->sizes[dim] = tiler_parameter(tiler, XEJIT_S32, space->sizes[dim]);
        tiler->tile_counts[dim] = tiler_parameter(tiler, XEJIT_S32, tiles_along(space, tiler->shape, dim));
        move_to_tile(tiler, dim,
                     space->parallel >> dim & 1 ? build_group(graph, axis++, tiler->tile_counts[dim])
                                                : build_int(graph, 0));
    }
    int64_t steps = tiles_over(tiler->job, space, tiler->shape, space->reduced),
            splits = tiler->shape->splits;
    if (tiler->shape->owners)
        launch->owner = build_group(graph, axis, tiler_parameter(tiler, XEJIT_S32, tiler->shape->owners));
    launch->first_step = build_int(graph, 0);
    const FixedTile *fixed = space->fused->fixed;
    int parts = fixed ? fixed->part_dim : NO_DIM;
    launch->steps =
        steps > 1 || (fixed && fixed->always_loops) ? tiler_parameter(tiler, XEJIT_S32, steps) : 0;
    if (!launch->is_split && parts == NO_DIM)
        return 0;
    Value split = launch->is_split ? build_group(graph, axis, tiler_parameter(tiler, XEJIT_S32, splits))
                                   : tiler->starts[parts];
    Value run =
        tiler_parameter(tiler, XEJIT_S32, divide_up(steps, launch->is_split ? splits : space->sizes[parts]));
    launch->first_step = build_binary(graph, XEJIT_FN_MUL, split, run);
    launch->steps = build_binary(graph, XEJIT_FN_MIN, run,
                                 build_binary(graph, XEJIT_FN_SUB, launch->steps, launch->first_step));
    return split;
}

/* Makes the passes from `first_depth` to `last_depth`, where the one after the deepest reduction stores. */
static void add_launch(Schedule *schedule, const Space *space, const TileShape *shape, Partials **partials,
                       int first_depth, int last_depth)
{
    Job *job = schedule->job;
    Step *step = add_step(schedule, new_problem(job));
    Graph *graph = new_graph(job, true);
    graph->dim_count = TILE_DIMS;
    for (int side = ROWS; side <= COLUMNS; side++) {
        graph->dimensions[side] =
            (Dimension){shape->sides[side].extent, side == ROWS ? PLACE_ROWS : PLACE_COLUMNS};
        graph->dimensions[THREADS_ALONG + side] = (Dimension){shape->sides[side].threads, PLACE_THREADS};
    }
    bool *stores_in_pass = find_stores(job, space, true), *other_stores = find_stores(job, space, false);
    Launch launch = {.tiler = {job, space, shape, graph, &step->problem,
                               .values = JOB_NEW(job, Value, space->graph->count),
                               .views = JOB_NEW(job, TensorView, space->graph->count),
                               .states = JOB_NEW(job, State, space->graph->count)},
                     .schedule = schedule,
                     .partials = partials,
                     .is_split = shape->splits > 1 && (last_depth <= space->depth || stores_in_pass)};
    Value split = place_in_grid(&launch);
    for (int depth = first_depth; depth <= min_int(last_depth, space->depth); depth++)
        reduce_at_depth(&launch, depth, split);
    if (last_depth > space->depth && stores_in_pass)
        run_pass(&launch, stores_in_pass, launch.steps != 0);
    if (last_depth > space->depth && other_stores)
        run_pass(&launch, other_stores, false);
    step->key.graph = graph;
    step->problem.item_count = max_int(graph->view_count - SLOT_EPILOGUE, 0);
}

static int instructions_in(Job *job, const Graph *graph, int lanes_at_once)
{
    const bool *is_live = find_live_nodes(job, graph);
    int instructions = 0;
    for (int value = 1; value < graph->count; value++) {
        int lanes = 1;
        for (int side = ROWS; side <= COLUMNS; side++)
            lanes *= graph->nodes[value].dims >> side & 1 ? graph->dimensions[side].extent : 1;
        instructions += is_live[value] && graph->nodes[value].type ? lanes / lanes_at_once : 0;
    }
    return instructions;
}

/* Whether the launches from `first` on leave room for addresses and temporaries, and are quick to create. */
static bool are_small_enough(const Schedule *schedule, const Fused *fused, int first, int registers,
                             int elements)
{
    const Target *target = schedule->target;
    /* A fixed tile's graph is short, and has few addresses. */
    int room = registers * target->grf_bytes * (fused->fixed ? 15 : 14) / 16;
    for (int i = first; i < schedule->step_count; i++) {
        const Graph *graph = schedule->steps[i]->key.graph;
        if (peak_bytes(schedule->job, graph, target->grf_bytes) > room ||
            (elements > 2 * target->simd &&
             instructions_in(schedule->job, graph, 2 * target->simd) > MOST_INSTRUCTIONS))
            return false;
    }
    return true;
}

/* Nothing spills: the tile halves until it fits, if need be to one element, whose values share registers. The
 * first retry only takes more registers, so that a misaligned pointer does not change the order of sums. */
void add_tiled_launches(Schedule *schedule, const Fused *fused)
{
    const Space *space = find_space(schedule->job, fused);
    if (!space)
        return;
    const Target *target = schedule->target;
    int retries = fused->retries, first = schedule->step_count;
    bool is_large = fused->fixed ? fused->fixed->takes_large_registers : space_transposes(space);
    int registers = is_large ? 256 : plain_registers(target);
    int64_t scratch_bytes = schedule->scratch_bytes;
    for (int elements = MOST_ELEMENTS << is_large, halvings = retries - 1;; elements /= 2) {
        TileShape shape = fused->fixed ? shrink_fixed_tile(fused->fixed, elements)
                                       : choose_tile_shape(schedule, space, elements);
        Partials **partials = JOB_NEW(schedule->job, Partials *, space->graph->count);
        for (int depth = 1, last; depth <= space->depth + 1; depth = last + 1)
            add_launch(schedule, space, &shape, partials, depth,
                       last = shape.splits > 1 ? depth : space->depth + 1);
        elements = min_int(elements, shape.sides[ROWS].extent * shape.sides[COLUMNS].extent);
        if (elements == 1 ||
            (are_small_enough(schedule, fused, first, registers, elements) && halvings-- <= 0))
            break;
        schedule->step_count = first;
        schedule->scratch_bytes = scratch_bytes;
    }
    for (int i = first; i < schedule->step_count; i++) {
        Descriptor *desc = &schedule->steps[i]->key.desc;
        desc->hw = (uint8_t)target->hw;
        desc->op = OPERATION_FUSED;
        desc->regs = (uint16_t)(retries ? 256 : registers);
        plan_step(schedule->job, schedule->steps[i]);
    }
}
