#include "planner/kernel/messages.h"

static const char *const kind_names[ACCESS_KINDS] = {"",
                                                     "scattered lanes",
                                                     "1D blocks",
                                                     "2D blocks",
                                                     "transposed 2D blocks",
                                                     "packed rows",
                                                     "packed columns",
                                                     "rows through SLM",
                                                     "columns through SLM",
                                                     "1D blocks or scattered lanes"};

static bool is_2d(AccessKind kind)
{
    return kind == ACCESS_2D || kind == ACCESS_2D_TRANSPOSED;
}

static bool is_packed(AccessKind kind)
{
    return BY_PACKED >> kind & 1;
}

static bool is_staged(AccessKind kind)
{
    return kind == ACCESS_STAGED || kind == ACCESS_STAGED_TRANSPOSED;
}

static bool is_side_axis(const Site *site, int axis)
{
    return axis == site->sides[ROWS].axis || axis == site->sides[COLUMNS].axis;
}

Site part_of_site(const Site *site, int side, Scalar skipped, int size)
{
    Site part = *site;
    part.sides[side].index = plus(part.sides[side].index, skipped);
    part.sides[side].size = size;
    return part;
}

Site swapped_sides(const Site *site)
{
    Site swapped = *site;
    for (int side = ROWS; side <= COLUMNS; side++) {
        swapped.sides[side] = site->sides[!side];
        swapped.joint.steps[side] = site->joint.steps[!side];
    }
    return swapped;
}

bool is_blocked(const Generator *gen, int slot)
{
    return gen->key->slots[slot].block_axes[0] != 0;
}

Scalar outer_offset(Generator *gen, int slot, const Site *site)
{
    Scalar offset = site->extra_offset;
    for (int axis = 0; axis < AXES; axis++)
        if (!is_side_axis(site, axis))
            offset = plus(offset, offset_of(gen, site->origin[axis], stride_of(gen, slot, axis)));
    const uint8_t *block_axes = gen->key->slots[slot].block_axes;
    for (int i = 0; i < XEJIT_MAX_BLOCKS && block_axes[i]; i++) {
        const Block *block = &gen->problem->slots[slot].memory.blocks[i];
        if (is_side_axis(site, block_axes[i] - 1))
            continue;
        Scalar blocks = quotient(site->origin[block_axes[i] - 1], parameter(gen, &block->divisor));
        Scalar bytes = scaled(parameter(gen, &block->stride), type_bytes(type_of(gen, slot)));
        offset = plus(offset, offset_of(gen, blocks, bytes));
    }
    return offset;
}

/* A tensor that is being padded ends before the indices do. */
Scalar readable_count(Generator *gen, int slot, const Site *site, int side)
{
    const Side *along = &site->sides[side];
    if (is_windowed(site, along->axis) || site->joint.exists || is_constant(along->count, 1))
        return along->count;
    return smaller(along->count, extent_of(gen, slot, along->axis));
}

const char *contiguity_rule(Generator *gen, int slot, const Site *site, int side)
{
    const Side *along = &site->sides[side];
    if (is_blocked(gen, slot))
        return "the layout must not be blocked";
    if (is_windowed(site, along->axis) || along->is_strided)
        return "the innermost dimension must not be a padded or strided window";
    if (!is_constant(stride_of(gen, slot, along->axis), type_bytes(type_of(gen, slot))) &&
        (site->joint.exists || !is_constant(extent_of(gen, slot, along->axis), 1)))
        return "the dimension that the tag puts innermost must have stride 1";
    return NULL;
}

static const char *unmet_rule(Generator *gen, int slot, const Site *site, AccessKind kind)
{
    if (is_2d(kind))
        return block_2d_rule(gen, slot, site, kind == ACCESS_2D_TRANSPOSED);
    if (is_staged(kind))
        return staging_rule(gen, slot, site, kind == ACCESS_STAGED ? COLUMNS : ROWS);
    if (is_packed(kind))
        return gen->problem->slots[slot].memory.packing == kind ? NULL
                                                                : "it must be repacked in dpas's order";
    return kind == ACCESS_BLOCK ? block_rule(gen, slot, site) : NULL;
}

void choose_access(Generator *gen, int slot, const Site *site, unsigned allowed)
{
    static const AccessKind best_first[] = {
        ACCESS_PACKED_A, ACCESS_PACKED_B,      ACCESS_STAGED, ACCESS_STAGED_TRANSPOSED,
        ACCESS_2D,       ACCESS_2D_TRANSPOSED, ACCESS_BLOCK,  ACCESS_LANES};
    uint8_t *chosen = &gen->key->slots[slot].access;
    if (!gen->target->has_block_2d)
        allowed &= ~(unsigned)(BY_2D | BY_2D_TRANSPOSED);
    if (is_planning(gen) || *chosen == ACCESS_UNCHOSEN) {
        const char *rule = "this GPU has no 2D messages";
        for (size_t i = 0; i < COUNT_OF(best_first) && rule; i++) {
            if (!(allowed >> best_first[i] & 1))
                continue;
            *chosen = (uint8_t)best_first[i];
            rule = unmet_rule(gen, slot, site, best_first[i]);
        }
        if (slot <= SLOT_C)
            gen->unmet[slot] = rule;
    }
    if (gen->plan) {
        static const char *const names[] = {"A", "B", "C", "operand"};
        text_append(gen->plan, "%s: %d x %d %s by %s\n", names[min_int(slot, SLOT_EXTRA)],
                    site->sides[ROWS].size, site->sides[COLUMNS].size,
                    element_type_names[gen->key->slots[slot].type], kind_names[*chosen]);
    }
}

Layout natural_layout(const Generator *gen, int slot, const Site *site, Type type)
{
    AccessKind kind = gen->key->slots[slot].access;
    int columns = site->sides[COLUMNS].size;
    Layout layout =
        plain_layout(type, site->sides[ROWS].size, columns, min_int(largest_power_of_two_in(columns), 32));
    if (is_2d(kind) && type == type_of(gen, slot))
        return block_2d_layout(type, layout, kind == ACCESS_2D_TRANSPOSED);
    return layout;
}

Access *new_access(Generator *gen, Walk *walk, int slot, const Site *site, Layout layout)
{
    Access *access = JOB_NEW(gen->job, Access, 1);
    access->gen = gen;
    access->slot = slot;
    access->kind = gen->key->slots[slot].access;
    access->site = *site;
    access->is_in_loop = walk != NULL;
    access->layout = layout;
    for (int axis = 0; axis < AXES; axis++)
        if (is_windowed(site, axis) && !is_side_axis(site, axis))
            add_guard(&access->guards, site->origin[axis], extent_of(gen, slot, axis));
    return access;
}

void prepare_guards(Generator *gen, Walk *walk, const Guards *guards)
{
    for (int i = 0; walk && i < guards->count; i++) {
        prepare_value(gen, walk, guards->items[i].at);
        prepare_value(gen, walk, guards->items[i].extent);
    }
}

static Access *open_access(Generator *gen, Walk *walk, int slot, const Site *site, Layout layout,
                           Direction direction)
{
    Access *access = new_access(gen, walk, slot, site, layout);
    if (is_2d(access->kind))
        open_block_2d(access, walk, direction);
    else if (is_packed(access->kind))
        open_packed(access, walk);
    else
        open_rows(access, walk);
    if (direction == LOADING && needs_fused_mask(access))
        open_fused_mask(access, walk);
    prepare_guards(gen, walk, &access->guards);
    return access;
}

Access *open_load(Generator *gen, Walk *walk, int slot, const Site *site, Layout layout)
{
    return open_access(gen, walk, slot, site, layout, LOADING);
}

/* Splits a side into as many parts as it can, up to `sharers` and down to `grain`. Returns how many. */
static int share_side(Site *site, int side, int grain, Scalar share, int sharers)
{
    int size = site->sides[side].size, parts = 1;
    while (sharers % (2 * parts) == 0 && size % (2 * parts * grain) == 0)
        parts *= 2;
    *site = part_of_site(site, side, scaled(modulo(share, constant(parts)), size / parts), size / parts);
    return parts;
}

Access *open_prefetch(Generator *gen, Walk *walk, int slot, const Site *site, Scalar share, int sharers)
{
    enum { CACHE_LINE = 64 };
    Type type = type_of(gen, slot);
    int inner = gen->key->slots[slot].access == ACCESS_2D_TRANSPOSED ? ROWS : COLUMNS;
    Site part = *site;
    if (is_packed(gen->key->slots[slot].access)) {
        share_side(&part, !packed_depth_side(gen->key->slots[slot].access), PACKED_WIDTH, share, sharers);
        return open_access(gen, walk, slot, &part, (Layout){0}, PREFETCHING);
    }
    int parts = share_side(&part, inner, CACHE_LINE / type_bytes(type), share, sharers);
    share_side(&part, !inner, 1, quotient(share, constant(parts)), sharers / parts);
    return open_access(gen, walk, slot, &part, natural_layout(gen, slot, &part, type), PREFETCHING);
}

static void run_1d(const Access *access, Direction direction, const Tile *tile)
{
    (is_packed(access->kind) ? run_packed : run_rows)(access, direction, tile);
}

Tile send_load(const Access *access, Bank bank)
{
    bool is_final = !is_2d(access->kind) || same_layout(access->raw, access->layout);
    Tile tile = new_tile(access->gen, is_final ? access->layout : access->raw, is_final ? bank : BANK_ANY);
    if (is_2d(access->kind))
        run_block_2d(access, LOADING, lanes(1), &tile);
    else if (is_staged(access->kind))
        read_staged(access, &tile);
    else
        run_1d(access, LOADING, &tile);
    return tile;
}

Tile finish_load(const Access *access, const Tile *sent, Bank bank)
{
    Tile tile = *sent;
    if (!same_layout(sent->layout, access->layout)) {
        tile = new_tile(access->gen, access->layout, bank);
        copy_tile(access->gen, &tile, sent);
    }
    if (needs_fused_mask(access))
        mask_fused_tile(access, &tile);
    return tile;
}

void run_prefetch(const Access *access)
{
    Generator *gen = access->gen;
    const Guards *guards = &access->guards;
    if (is_2d(access->kind)) {
        run_block_2d(access, PREFETCHING,
                     test_guards(gen, guards) ? lanes_where(1, guard_flag(gen)) : lanes(1), NULL);
        return;
    }
    begin_guarded(gen, guards);
    run_1d(access, PREFETCHING, NULL);
    end_guarded(gen, guards);
}

Tile send_load_or_zero(const Access *access)
{
    Generator *gen = access->gen;
    if (access->guards.count && is_2d(access->kind)) {
        Tile sent = new_tile(gen, access->raw, BANK_ANY);
        test_guards(gen, &access->guards);
        emit_zero(gen->program, sent.data, tile_bytes(&sent));
        run_block_2d(access, LOADING, lanes_where(1, guard_flag(access->gen)), &sent);
        return sent;
    }
    begin_guarded(gen, &access->guards);
    Tile sent = send_load(access, BANK_ANY);
    if (access->guards.count) {
        begin_else(gen);
        emit_zero(gen->program, sent.data, tile_bytes(&sent));
    }
    end_guarded(gen, &access->guards);
    return sent;
}

Tile load_or_zero(const Access *access)
{
    Tile sent = send_load_or_zero(access);
    return finish_load(access, &sent, BANK_ANY);
}

Tile load_tile(Generator *gen, int slot, const Site *site, Layout layout)
{
    return load_or_zero(open_load(gen, NULL, slot, site, layout));
}

void store_tile(Generator *gen, int slot, const Site *site, const Tile *tile)
{
    AccessKind kind = gen->key->slots[slot].access;
    Tile packed;
    if (is_packed(kind)) {
        packed = in_layout(gen, tile,
                           packed_layout(kind, type_of(gen, slot), tile->layout.rows, tile->layout.columns));
        tile = &packed;
    }
    Access *access = open_access(gen, NULL, slot, site, tile->layout, STORING);
    begin_guarded(gen, &access->guards);
    if (is_2d(access->kind))
        run_block_2d(access, STORING, lanes(1), tile);
    else
        run_1d(access, STORING, tile);
    end_guarded(gen, &access->guards);
}
