/* A user's fused kernel: checking its tensors against its description. */
#include "planner/fused/fused.h"

static Memory declare_tensor(Schedule *schedule, xejit_arg arg, const xejit_tensor *tensor, bool is_output,
                             const char *name)
{
    Job *job = schedule->job;
    check_tensor_of_any_type(job, tensor, name);
    if (tensor->any_layout || tensor->block_count)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "%s has blocks or the layout 'any': a fused kernel needs its strides", name);
    if (is_output)
        check_no_overlap(job, tensor, name);
    schedule->tensors[arg] = tensor;
    schedule->outputs |= (uint64_t)is_output << arg;
    return memory_of(schedule, &(Placed){.tensor = *tensor, .arg = arg},
                     &(AxisMap){.axes = {0, 1, 2, 3, 4, 5}});
}

static void check_sizes(Job *job, const Graph *graph, const int64_t *sizes)
{
    double reduced_points = 1;
    for (int dim = 0; dim < graph->dim_count; dim++) {
        if (sizes[dim] < 0 || sizes[dim] > MAX_SIZE)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "the space has size %lld in dimension %d: expected 0 to %d",
                     (long long)sizes[dim], dim, MAX_SIZE);
        reduced_points *= graph->reduced >> dim & 1 ? (double)sizes[dim] : 1;
    }
    for (const Node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->op == NODE_REDUCE && node->type == XEJIT_S64 && reduced_points > MAX_SIZE &&
            (node->detail == XEJIT_REDUCE_ARGMIN || node->detail == XEJIT_REDUCE_ARGMAX))
            job_fail(job, XEJIT_UNIMPLEMENTED, "%s over more than %d points", reduction_names[node->detail],
                     MAX_SIZE);
}

static bool is_stored(const Graph *graph, int view)
{
    for (const Node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->op == NODE_STORE && node->number == view)
            return true;
    return false;
}

/* The choice keeps the count, which later alignments must repeat. */
int count_fused_retries(Schedule *schedule)
{
    schedule->choice.splits = 1;
    schedule->choice.desc.op = OPERATION_FUSED;
    return schedule->choice.desc.iter[DIM_K] += (uint16_t)schedule->rejected_count;
}

void schedule_fused(Schedule *schedule, const FusedRequest *request)
{
    static const xejit_tensor flag = {.type = XEJIT_S32, .rank = 1, .sizes = {1}, .strides = {1}};
    Job *job = schedule->job;
    Fused *fused = JOB_NEW(job, Fused, 1);
    Graph *graph = fused->graph = JOB_NEW(job, Graph, 1);
    *graph = request->graph;
    graph->job = job;
    graph->nodes = (Node *)request->nodes;
    check_sizes(job, graph, request->sizes);
    memcpy(fused->sizes, request->sizes, sizeof request->sizes);
    memcpy(fused->parameters, request->scalars, sizeof request->scalars);
    for (int view = 0; view < graph->view_count; view++) {
        const xejit_tensor *tensor = &request->tensors[view];
        const View *declared = &graph->views[view];
        Text name = {.job = job};
        text_append(&name, "tensor %d", view);
        fused->tensors[view] =
            declare_tensor(schedule, XEJIT_ARG_TENSOR + view, tensor, is_stored(graph, view), name.chars);
        if (tensor->type != declared->type || tensor->rank != declared->rank)
            job_fail(job, XEJIT_INVALID_ARGUMENT,
                     "%s is %s with %d dimensions, and was declared as %s with %d", name.chars,
                     element_type_names[tensor->type], tensor->rank, element_type_names[declared->type],
                     declared->rank);
    }
    if (graph->reports_faults) {
        Memory memory = declare_tensor(schedule, XEJIT_ARG_FAULT, &flag, true, arg_name(XEJIT_ARG_FAULT));
        add_fused_tensor(fused, &memory, 1);
    }
    fused->retries = count_fused_retries(schedule);
    schedule->name = "xejit:ir_v2:fused";
    add_fused(schedule, fused);
}
