/* How a contraction's inputs reach the registers. */
#include "planner/generators/contraction.h"

enum { BAND_ROWS = 32 };

static Role role_along(const Contraction *c, int slot, int side)
{
    return role_of_side(slot, slot == SLOT_A && c->turns_a ? !side : side);
}

/* A transposing message reads half a cache line a row, and narrow types need moves after it too. VNNI loads
 * read whole lines, and leave only dwords to transpose. */
static bool should_turn_a(const Contraction *c, const Site *site)
{
    const Descriptor *desc = c->gen->desc;
    int rows = c->tiling.tile[ROLE_M] / c->tiling.parts[ROLE_M];
    return desc->block_2d & OPERANDS_A && c->gen->target->has_block_2d && desc->fma == FMA_DPAS &&
           type_bytes(type_of(c->gen, SLOT_A)) < 4 &&
           innermost_axis(desc, c->tiling.nest, SLOT_A) == site->sides[ROWS].axis &&
           rows % (2 * TURNED_ROWS) == 0;
}

/* A unit starts on multiples of its sides, which a window over pixels does not. */
static void check_packing(const Contraction *c, int slot)
{
    const Descriptor *desc = c->gen->desc;
    const Tiling *tiling = &c->tiling;
    bool has_window = slot == SLOT_A && desc->op == OPERATION_CONV && tiling->dims[ROLE_M] != DIM_MB &&
                      tiling->dims[ROLE_K] != DIM_MB;
    if (desc->fma != FMA_DPAS || has_window || tiling->fuses_taps ||
        (slot == SLOT_A && tiling->tile[ROLE_M] % PACKED_WIDTH))
        job_fail(
            c->gen->job, XEJIT_INVALID_ARGUMENT,
            "%s has no 2D messages, and cannot repack %s in their place: that needs dpas, no fused kw, and "
            "for A a multiple of 8 rows and no tile over pixels",
            c->gen->target->name, tiling->nest->operands[slot].key);
}

static void choose_input_access(const Contraction *c, int slot, const Site *site)
{
    Generator *gen = c->gen;
    unsigned allowed = BY_LANES | (c->tiling.parts[role_along(c, slot, COLUMNS)] == 1 ? BY_BLOCKS : 0);
    bool is_transposed = innermost_axis(gen->desc, c->tiling.nest, slot) == site->sides[ROWS].axis;
    if (gen->desc->staged >> slot & 1) {
        allowed = is_transposed ? BY_STAGING_TRANSPOSED : BY_STAGING;
    } else if (gen->desc->block_2d >> slot & 1 && !gen->target->has_block_2d) {
        check_packing(c, slot);
        allowed = 1U << packing_of(slot);
    } else if (gen->desc->block_2d >> slot & 1) {
        allowed = is_transposed ? BY_2D_TRANSPOSED : BY_2D;
        int inner = role_along(c, slot, is_transposed ? ROWS : COLUMNS);
        if (c->tiling.tile[inner] / c->tiling.parts[inner] * type_bytes(type_of(gen, slot)) % 4)
            job_fail(gen->job, XEJIT_INVALID_ARGUMENT,
                     "2D messages cannot load %s, whose tile is not whole dwords wide: use 2d=%s or 2d=0",
                     c->tiling.nest->operands[slot].key, slot == SLOT_A ? "b" : "a");
        if (site->joint.exists && site->sides[is_transposed ? COLUMNS : ROWS].axis == AXIS_WIDTH)
            job_fail(
                gen->job, XEJIT_INVALID_ARGUMENT,
                "2D messages cannot load rows that overlap, as fusing kw makes those over ow: tile oh or mb "
                "instead, or use 2d=b");
    }
    choose_access(gen, slot, site, allowed);
}

void choose_input_accesses(Contraction *c)
{
    const Walk *walk = walk_from(c, 0);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        Site site = locate(c, slot, walk);
        if (slot == SLOT_A && (c->turns_a = should_turn_a(c, &site)))
            site = swapped_sides(&site);
        choose_input_access(c, slot, &site);
    }
}

static Layout input_layout(const Contraction *c, int slot, const Site *site)
{
    Generator *gen = c->gen;
    Type type = type_of(gen, slot);
    int rows = site->sides[ROWS].size, columns = site->sides[COLUMNS].size, bytes = type_bytes(type);
    if (gen->desc->fma == FMA_DPAS) {
        if (slot == SLOT_A && !c->turns_a)
            return plain_layout(type, rows, columns, DPAS_ROW_BYTES / bytes);
        return (Layout){type, rows, columns, gen->target->simd, 4 / bytes};
    }
    /* mad broadcasts A an element at a time, so any layout serves. Its second integer factor is a word. */
    if (slot == SLOT_A)
        return natural_layout(gen, slot, site, type_is_float(type) ? TYPE_F : TYPE_W);
    return plain_layout(c->sums.layout.type, rows, columns, gen->desc->simd);
}

/* A 2D load is at most 32 rows tall, and takes whole cache lines only if it fills several panels at once. */
static int bands_of(const Contraction *c, int slot)
{
    int depth = c->tiling.tile[ROLE_K] / c->tiling.parts[ROLE_K];
    bool is_tall = slot == SLOT_B && c->gen->key->slots[slot].access == ACCESS_2D && depth % BAND_ROWS == 0;
    return is_tall ? depth / BAND_ROWS : 1;
}

/* The threads of a fused pair each load half of a part of A. */
static Site part_of_input(const Contraction *c, const Input *input, const Site *whole, int k, int other)
{
    int k_side = role_along(c, input->slot, ROWS) == ROLE_K ? ROWS : COLUMNS;
    int depth = whole->sides[k_side].size / (c->tiling.parts[ROLE_K] * input->bands);
    int width = whole->sides[!k_side].size / input->other_parts;
    Site part = part_of_site(whole, k_side, constant(k * depth), depth);
    part = part_of_site(&part, !k_side, constant(other * width), width);
    if (input->slot == SLOT_A && c->tiling.pairs_share_a)
        part =
            part_of_site(&part, ROWS, scaled(modulo(c->thread[ROLE_N], constant(2)), width / 2), width / 2);
    return part;
}

Input open_input(const Contraction *c, int slot, Walk *walk, const StagedTile *stage)
{
    Generator *gen = c->gen;
    Input input = {.slot = slot,
                   .bands = bands_of(c, slot),
                   .other_parts = c->tiling.parts[slot == SLOT_A ? ROLE_M : ROLE_N]};
    int count = c->tiling.parts[ROLE_K] * input.bands * input.other_parts;
    input.loads = JOB_NEW(gen->job, Access *, count);
    Site whole = locate(c, slot, walk), tile = whole;
    tile.sides[ROWS].index = tile.sides[COLUMNS].index = constant(0);
    for (int i = 0; i < count; i++) {
        Site site =
            part_of_input(c, &input, stage ? &tile : &whole, i / input.other_parts, i % input.other_parts);
        Layout layout = input_layout(c, slot, &site);
        input.loads[i] =
            stage ? open_staged_load(stage, walk, &site, layout) : open_load(gen, walk, slot, &site, layout);
    }
    return input;
}

static const Access *load_of(const Input *input, int k, int other)
{
    return input->loads[k * input->other_parts + other];
}

/* Each part loads just before its first use, so that it can take the registers of one that is done. */
void load_and_multiply(const Contraction *c, const Input *a, const Input *b)
{
    Tile *a_parts = JOB_NEW(c->gen->job, Tile, a->other_parts),
         *b_bands = JOB_NEW(c->gen->job, Tile, b->bands);
    for (int k = 0; k < c->tiling.parts[ROLE_K]; k++) {
        for (int n = 0; n < b->other_parts; n++) {
            for (int m = 0; m < a->other_parts; m++) {
                int bands = m == 0 ? b->bands : 0;
                if (n == 0)
                    a_parts[m] = send_load(load_of(a, k, m), BANK_ODD);
                for (int band = 0; band < bands; band++)
                    b_bands[band] = send_load(load_of(b, k * bands + band, n), BANK_EVEN);
                if (n == 0)
                    a_parts[m] = finish_load(load_of(a, k, m), &a_parts[m], BANK_ODD);
                if (n == 0 && c->turns_a)
                    turn_vnni_blocks(c->gen, &a_parts[m]);
                for (int band = 0; band < bands; band++)
                    b_bands[band] = finish_load(load_of(b, k * bands + band, n), &b_bands[band], BANK_EVEN);
                multiply_parts(c, &a_parts[m], m, b_bands, b->bands, n);
            }
        }
    }
}
