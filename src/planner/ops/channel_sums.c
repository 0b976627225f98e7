/* The bias gradient, and the sum of a split product's parts. */
#include "planner/ops/channel_sums.h"

#include "planner/fused/fused.h"
#include "planner/ops/post_ops.h"

/* The narrowest that holds every sum. */
static xejit_type sum_type(const Memory *input)
{
    if (!is_integer_type(input->type))
        return XEJIT_F32;
    double largest = element_bytes(input->type) == 1 ? UINT8_MAX : UINT32_MAX;
    for (int axis = 0; axis < AXES; axis++)
        largest *= axis == AXIS_CHANNEL ? 1 : (double)input->extents[axis];
    return largest <= INT32_MAX ? XEJIT_S32 : XEJIT_S64;
}

void add_channel_sums(Schedule *schedule, const Memory *input, const Memory *total)
{
    Dims others = (1 << AXES) - 1 - (1 << AXIS_CHANNEL);
    Fused *fused = new_fused(schedule->job, AXES, input->extents, others);
    Graph *graph = fused->graph;
    Value terms = build_load(graph, add_fused_tensor(fused, input, AXES), NULL, 0);
    Value sums = build_reduce(graph, XEJIT_REDUCE_SUM, build_cast(graph, terms, sum_type(input)), others);
    build_store(graph, add_fused_tensor(fused, total, AXES), NULL, 0, saturated(graph, sums, total->type),
                false);
    add_fused(schedule, fused);
}
