/* Which epilogues are made of integer steps. */
#include <math.h>

#include "planner/schedule/exact.h"

/* Any base but 0, 1 and -1 is out of reach from this power on, so only a greater one's parity matters. */
enum { LARGEST_EXPONENT = 64 };

static bool is_whole(int64_t bits)
{
    return isfinite(float_from_bits(bits)) && float_from_bits(bits) == truncf(float_from_bits(bits));
}

static bool is_integer_function(xejit_eltwise function, const Slot *slot)
{
    switch (function) {
    case XEJIT_ABS:
    case XEJIT_ROUND:
    case XEJIT_SQUARE: return true;
    case XEJIT_RELU: return is_whole(slot->alpha);
    case XEJIT_LINEAR: return is_whole(slot->alpha) && is_whole(slot->beta);
    case XEJIT_POW: return is_whole(slot->alpha) && is_whole(slot->beta) && float_from_bits(slot->beta) >= 0;
    case XEJIT_CLIP:
        return (is_whole(slot->alpha) || isinf(float_from_bits(slot->alpha))) &&
               (is_whole(slot->beta) || isinf(float_from_bits(slot->beta)));
    default: return false;
    }
}

static bool is_integer_step(const EpilogueItem *item, const Slot *slot)
{
    if (item->is_scaled && !is_whole(slot->scale))
        return false;
    if (item->kind == ITEM_ELTWISE)
        return is_integer_function(item->function, slot);
    return is_integer_type(slot->memory.type) && !(item->kind == ITEM_BINARY && item->function == XEJIT_DIV);
}

bool is_all_integer(const Product *product)
{
    const Problem *problem = product->problem;
    bool is_integer = true;
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        is_integer &= is_integer_type(problem->slots[slot].memory.type);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        is_integer &= !product->zero_points[slot].type || is_integer_type(product->zero_points[slot].type);
    for (int i = 0; i < problem->item_count; i++)
        is_integer &= is_integer_step(&problem->items[i], &problem->slots[SLOT_EPILOGUE + i]);
    return is_integer;
}

/* f32 rounds only sums that a byte saturates anyway, and clamping keeps them there. */
static bool only_clamps_to_bytes(const Problem *problem)
{
    for (int i = 0; i < problem->item_count; i++) {
        const EpilogueItem *item = &problem->items[i];
        if (item->kind != ITEM_ELTWISE || item->is_scaled ||
            (item->function != XEJIT_RELU && item->function != XEJIT_CLIP))
            return false;
    }
    return element_bytes(problem->slots[SLOT_C].memory.type) == 1;
}

static int64_t make_whole(int64_t *bits)
{
    float value = truncf(fminf(fmaxf(float_from_bits(*bits), -LARGEST_WHOLE), LARGEST_WHOLE));
    *bits = bits_from_float(value);
    return (int64_t)value;
}

void mark_exact_items(Problem *problem)
{
    if (only_clamps_to_bytes(problem))
        return;
    for (int i = 0; i < problem->item_count; i++) {
        EpilogueItem *item = &problem->items[i];
        Slot *slot = &problem->slots[SLOT_EPILOGUE + i];
        item->is_exact = true;
        slot->whole_scale = make_whole(&slot->scale);
        if (item->kind != ITEM_ELTWISE)
            continue;
        slot->whole_alpha = make_whole(&slot->alpha);
        slot->whole_beta = make_whole(&slot->beta);
        if (item->function == XEJIT_POW)
            item->variant = (uint8_t)min_int64(slot->whole_beta, LARGEST_EXPONENT + slot->whole_beta % 2);
    }
}
