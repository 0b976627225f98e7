#include "planner/fused/space.h"

static Reach *find_reach(Job *job, const Fused *fused, const Node *access)
{
    Reach *reach = JOB_NEW(job, Reach, 1);
    reach->memory = fused->tensors[access->number];
    reach->rank = coordinates_in(fused->graph, access->operands[0], reach->at);
    memset(reach->dims, NO_DIM, sizeof reach->dims);
    for (int axis = 0; axis < reach->rank; axis++) {
        int dim = direct_dim(fused, (int)access->number, axis, reach->at[axis]);
        int64_t place;
        if (dim != NO_DIM && axis_along(reach, dim) < 0) {
            reach->dims[axis] = (uint8_t)dim;
            reach->memory.extents[axis] = fused->sizes[dim];
            reach->at[axis] = 0;
        } else if (constant_in(fused->graph, reach->at[axis], &place) && !place) {
            reach->at[axis] = 0;
        }
    }
    return reach;
}

int axis_along(const Reach *reach, int dim)
{
    for (int axis = 0; axis < reach->rank && dim != NO_DIM; axis++)
        if (reach->dims[axis] == dim)
            return axis;
    return -1;
}

int inputs_of(const Space *space, Value value, Value inputs[XEJIT_MAX_RANK + 2])
{
    const Reach *reach = space->reaches[value];
    int count = 0;
    for (int axis = 0; reach && axis < reach->rank; axis++)
        if (reach->at[axis])
            inputs[count++] = reach->at[axis];
    for (int i = reach != NULL; i < 3; i++)
        if (node_of(space->graph, value)->operands[i])
            inputs[count++] = node_of(space->graph, value)->operands[i];
    return count;
}

/* Returns the dimensions whose indices are computed with, and so cannot be merged. */
static Dims find_needed(Job *job, Space *space)
{
    const Graph *graph = space->graph;
    Dims indexed = 0;
    for (Value value = (Value)graph->count - 1; value > 0; value--) {
        const Node *node = node_of(graph, value);
        if (!(space->is_needed[value] |= node->op == NODE_STORE))
            continue;
        if (node->op == NODE_LOAD || node->op == NODE_STORE)
            space->reaches[value] = find_reach(job, space->fused, node);
        Value inputs[XEJIT_MAX_RANK + 2];
        for (int i = inputs_of(space, value, inputs) - 1; i >= 0; i--)
            space->is_needed[inputs[i]] = true;
        indexed |= node->op == NODE_INDEX ? node->dims : 0;
    }
    return indexed;
}

/* Returns the dimensions that the work varies along. */
static Dims survey_nodes(Space *space)
{
    Dims used = space->fused->fixed       ? long_dims(space->fused)
                : space->fused->is_serial ? space->graph->reduced
                                          : 0;
    bool has_variance = false, has_wide_points = false;
    for (Value value = 1; value < (Value)space->graph->count; value++) {
        const Node *node = node_of(space->graph, value);
        if (!space->is_needed[value])
            continue;
        Value inputs[XEJIT_MAX_RANK + 2];
        for (int i = inputs_of(space, value, inputs) - 1; i >= 0; i--)
            space->depths[value] = max_int(space->depths[value], space->depths[inputs[i]]);
        for (int axis = 0; space->reaches[value] && axis < XEJIT_MAX_RANK; axis++)
            space->data_rows |= dims_of(space->graph, space->reaches[value]->at[axis]);
        used |= node->dims;
        has_wide_points |= space->reaches[value] && node->dims == long_dims(space->fused) &&
                           element_bytes(space->reaches[value]->memory.type) > 2;
        space->stores_points |= node->op == NODE_STORE && node->dims & space->graph->reduced;
        space->has_scan |= node->op == NODE_SCAN;
        if (node->op != NODE_REDUCE)
            continue;
        used |= space->graph->reduced;
        space->depth = max_int(space->depth, ++space->depths[value]);
        has_variance |= node->detail == XEJIT_REDUCE_VARIANCE;
        space->has_positions |= node->detail == XEJIT_REDUCE_ARGMIN || node->detail == XEJIT_REDUCE_ARGMAX;
        space->keeps_order |= node->detail == XEJIT_REDUCE_PRODUCT && element_bytes(node->type) == 8;
    }
    space->has_narrow_variance = has_variance && !has_wide_points;
    return used;
}

/* Whether every access takes `outer` as whole runs of `inner`, or takes neither. */
static bool continues_in(const Space *space, int outer, int inner)
{
    for (int value = 1; value < space->graph->count; value++) {
        const Reach *reach = space->reaches[value];
        if (!reach)
            continue;
        int slow = axis_along(reach, outer), fast = axis_along(reach, inner);
        if ((slow < 0) != (fast < 0) ||
            (slow >= 0 && reach->memory.strides[slow] != reach->memory.strides[fast] * space->sizes[inner]))
            return false;
    }
    return true;
}

static bool can_merge(const Space *space, Dims mergeable, int outer, int inner)
{
    Dims both = (Dims)(1 << outer | 1 << inner), reduced = space->reduced & both;
    if (outer == inner || (mergeable & both) != both || (reduced && reduced != both) ||
        space->sizes[outer] * space->sizes[inner] > MAX_SIZE)
        return false;
    /* Positions and prefix sums follow row-major order, which only neighbours keep. */
    bool has_order = space->has_scan || space->has_positions || space->keeps_order;
    if (reduced && has_order && (outer > inner || space->reduced & ((1 << inner) - (2 << outer))))
        return false;
    return continues_in(space, outer, inner);
}

static void merge(Space *space, int outer, int inner)
{
    space->sizes[inner] *= space->sizes[outer];
    space->sizes[outer] = 1;
    space->parallel &= (Dims) ~(1 << outer);
    space->reduced &= (Dims) ~(1 << outer);
    for (int value = 1; value < space->graph->count; value++) {
        Reach *reach = space->reaches[value];
        int slow = reach ? axis_along(reach, outer) : -1;
        if (slow < 0)
            continue;
        reach->memory.extents[axis_along(reach, inner)] = space->sizes[inner];
        reach->memory.extents[slow] = 1;
        reach->memory.strides[slow] = 0;
        reach->dims[slow] = NO_DIM;
    }
}

/* The axis with the most elements has the most owners. */
static void find_owner_key(Space *space)
{
    for (int value = 1; value < space->graph->count && space->fused->is_serial && space->reduced; value++) {
        const Reach *store = space->graph->nodes[value].op == NODE_STORE ? space->reaches[value] : NULL;
        for (int axis = 0; store && axis < store->rank; axis++) {
            Value key = store->at[axis], inputs[XEJIT_MAX_RANK + 2];
            if (!space->reaches[key] || inputs_of(space, key, inputs) ||
                dims_of(space->graph, key) & ~space->graph->reduced ||
                axis_along(space->reaches[key], last_dim(space->reduced)) < 0 ||
                store->memory.extents[axis] <= space->owner_key_extent)
                continue;
            space->owner_key = key;
            space->owner_key_extent = store->memory.extents[axis];
        }
    }
}

Space *find_space(Job *job, const Fused *fused)
{
    const Graph *graph = fused->graph;
    Space *space = JOB_NEW(job, Space, 1);
    *space = (Space){.fused = fused,
                     .graph = graph,
                     .is_needed = JOB_NEW(job, bool, graph->count),
                     .reaches = JOB_NEW(job, Reach *, graph->count),
                     .depths = JOB_NEW(job, int, graph->count),
                     .keeps_order = fused->is_serial};
    Dims indexed = find_needed(job, space), used = survey_nodes(space) & long_dims(fused);
    if (!memchr(space->is_needed, true, (size_t)graph->count))
        return NULL;
    bool runs_along = space->depth || space->has_scan || fused->is_serial || fused->fixed;
    space->reduced = runs_along ? graph->reduced & used : 0;
    space->parallel = used & (Dims)~space->reduced;
    for (int dim = 0; dim < MAX_DIMS; dim++)
        space->sizes[dim] = used >> dim & 1 ? fused->sizes[dim] : 1;
    for (int pair = 0; pair < MAX_DIMS * MAX_DIMS && !fused->fixed; pair++) {
        if (!can_merge(space, (space->parallel | space->reduced) & (Dims)~indexed, pair / MAX_DIMS,
                       pair % MAX_DIMS))
            continue;
        merge(space, pair / MAX_DIMS, pair % MAX_DIMS);
        pair = 0;
    }
    space->stepped = space->reduced & (Dims) ~(fused->fixed ? fused->fixed->held : 0);
    find_owner_key(space);
    return space;
}
