/* Which depthwise kernel to run. */
#include "planner/schedule/depthwise.h"

static void fix(Descriptor *desc, const int64_t *sizes, Dim dim)
{
    desc->fixed_plus_one[dim] = (uint16_t)(sizes[dim] + 1);
}

static bool is_common(const int64_t *sizes, int spatial, int64_t most_taps)
{
    return sizes[DIM_KD + spatial] <= most_taps && sizes[DIM_SD + spatial] <= 2 && !sizes[DIM_DD + spatial];
}

static Descriptor describe(const Schedule *schedule, const Product *product)
{
    const int64_t *sizes = product->problem->sizes;
    Job *job = schedule->job;
    bool is_backward = product->prop == XEJIT_BACKWARD_DATA;
    Descriptor desc = {.hw = (uint8_t)schedule->target->hw,
                       .prop = (uint8_t)product->prop,
                       .depthwise = true,
                       .src = {parse_tag(job, "axb", 3)},
                       .wei = {parse_tag(job, "xbca", 4)},
                       .block_2d = OPERANDS_BOTH,
                       .regs = 128};
    desc.dst = desc.src;
    bool is_wide = element_bytes(product->problem->slots[SLOT_A].memory.type) == 4;
    desc.simd = desc.iter[DIM_G] = is_wide || sizes[DIM_G] <= 16 ? 16 : 32;
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        if ((dim == DIM_IC || dim == DIM_OC) && sizes[dim] == 1)
            fix(&desc, sizes, dim);
    if (sizes[DIM_ID] * sizes[DIM_OD] * sizes[DIM_KD] * sizes[DIM_SD] == 1 && !sizes[DIM_PD])
        for (const Dim *dim = (Dim[]){DIM_ID, DIM_OD, DIM_KD, DIM_SD, DIM_PD, DIM_NONE}; *dim != DIM_NONE;
             dim++)
            fix(&desc, sizes, *dim);
    bool unrolls_width = is_common(sizes, 2, 7),
         unrolls_height = unrolls_width && is_common(sizes, 1, 3) && sizes[DIM_KW] <= 3;
    for (int i = 1; i < 3; i++)
        for (const Dim *dim = (Dim[]){DIM_KD, DIM_SD, DIM_DD, DIM_NONE};
             *dim != DIM_NONE && (i == 1 ? unrolls_height : unrolls_width); dim++)
            fix(&desc, sizes, *dim + (Dim)i);
    Dim width = is_backward ? DIM_IW : DIM_OW, height = width - 1;
    desc.iter[width] = sizes[DIM_SW] == 2 && !is_backward ? 4 : 8;
    desc.iter[height] = unrolls_height ? 2 : 0;
    desc.tg[width] = 2;
    desc.tg[height] = 4;
    return desc;
}

Choice choose_depthwise(const Schedule *schedule, const Product *product)
{
    Choice choice = {schedule->forced ? *schedule->forced : describe(schedule, product), 1};
    if (product->prop == XEJIT_BACKWARD_WEIGHTS && (!schedule->forced || choice.desc.stream_k)) {
        choice.splits = product->problem->sizes[DIM_MB];
        choice.desc.stream_k = choice.splits > 1;
    }
    return choice;
}

void fit_depthwise_registers(KernelKey *key)
{
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        if (key->slots[slot].access != ACCESS_2D)
            key->desc.regs = 256;
}
