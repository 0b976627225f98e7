#include "planner/generators/nest.h"

enum { MAX_THREADS_BY_LANES = 1024 };

static const char *const role_names[ROLES] = {"M", "N", "K", "batch"};

void place_axis(Placement *placement, int axis, Dim dim, Scalar step, Scalar origin)
{
    Site *site = &placement->site;
    for (int side = ROWS; side <= COLUMNS; side++) {
        Role role = role_of_side(placement->slot, side);
        if (placement->tiling->dims[role] != dim)
            continue;
        site->sides[side] =
            plain_side(axis, placement->tiling->tile[role], placement->index[dim], placement->sizes[dim]);
        site->sides[side].step = step;
        site->sides[side].is_reduced = role == ROLE_K;
        site->origin[axis] = origin;
        return;
    }
    site->origin[axis] = plus(origin, times(placement->index[dim], step));
}

static const TensorFormat *given_format(const Descriptor *desc, const Nest *nest, int slot)
{
    return (const TensorFormat *)((const char *)desc + nest->operands[slot].format);
}

int innermost_axis(const Descriptor *desc, const Nest *nest, int slot)
{
    const Tag *tag = &given_format(desc, nest, slot)->tag;
    return nest->operands[slot].axes[min_int(tag->order[tag->count - 1], 3)];
}

static void check_formats(Job *job, const Descriptor *desc, const Nest *nest)
{
    for (int slot = SLOT_A; slot <= SLOT_C; slot++) {
        const Tag *tag = &given_format(desc, nest, slot)->tag;
        const char *key = nest->operands[slot].key;
        if (!tag->count)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "the descriptor has no %s: expected one such as %s=axb:f32",
                     key, key);
        if (tag->block_count > 1 || (tag->block_count && tag->block_dims[0] != tag->order[tag->count - 1]))
            job_fail(
                job, XEJIT_UNIMPLEMENTED,
                "blocked %s tags in a descriptor, other than a padded innermost dimension such as axcB32b: "
                "operations reorder such tensors themselves",
                key);
    }
    xejit_type a = given_format(desc, nest, SLOT_A)->type, b = given_format(desc, nest, SLOT_B)->type;
    bool are_bytes = element_bytes(a) == 1 && element_bytes(b) == 1;
    if (!are_bytes && (a != b || a == XEJIT_S32))
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "%s is %s and %s is %s: a kernel multiplies floats of one type, or 8-bit integers",
                 nest->operands[SLOT_A].key, element_type_names[a], nest->operands[SLOT_B].key,
                 element_type_names[b]);
    const Target *target = target_of(desc->hw);
    if (a == XEJIT_F32 && desc->fma == FMA_DPAS && !target->has_tf32)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "%s has no tf32, so dpas cannot multiply f32: use fma=mad and fpmath=strict", target->name);
    if (desc->fpmath && (a != XEJIT_F32 || desc->fma != FMA_DPAS))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "fpmath=tf32 needs f32 operands and fma=dpas");
    if (desc->fma == FMA_DPAS && a == XEJIT_F32 && !desc->fpmath)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "fma=dpas cannot multiply f32: use fma=mad, or add fpmath=tf32");
}

static const NestDim *find_dim(Job *job, const Nest *nest, Dim dim, const char *key)
{
    for (const NestDim *found = nest->dims; found < nest->dims + nest->dim_count; found++)
        if (found->dim == dim)
            return found;
    Text known = {.job = job};
    for (int i = 0; i < nest->dim_count; i++)
        text_append(&known, "%s%s", *dim_names[nest->dims[i].dim] ? " " : "", dim_names[nest->dims[i].dim]);
    job_fail(job, XEJIT_INVALID_ARGUMENT,
             "%s names %s, which is no loop of this operation: expected some of%s", key, dim_names[dim],
             known.chars);
}

static void find_tiles(Job *job, const Descriptor *desc, Tiling *tiling)
{
    const Nest *nest = tiling->nest;
    tiling->fuses_taps =
        desc->op == OPERATION_CONV && desc->prop != XEJIT_BACKWARD_DATA && desc->iter[DIM_KW] > 1;
    for (Dim dim = 0; dim < DIM_COUNT; dim++) {
        bool is_fused = tiling->fuses_taps && (dim == DIM_IC || dim == DIM_KW);
        if (desc->iter[dim] <= 1 && !is_fused)
            continue;
        const NestDim *found = find_dim(job, nest, is_fused ? DIM_IC : dim, "iter");
        if (!found->can_tile)
            job_fail(job, XEJIT_UNIMPLEMENTED, "iter over %s in this operation", dim_names[dim]);
        Role role = found->role;
        if (tiling->tile[role] && !is_fused)
            job_fail(job, XEJIT_UNIMPLEMENTED, "iter over two %s dimensions, %s and %s: keep one",
                     role_names[role], dim_names[tiling->dims[role]], dim_names[dim]);
        tiling->dims[role] = found->dim;
        tiling->tile[role] = max_int(tiling->tile[role], 1) * tile_size(desc->iter, dim);
    }
    for (const NestDim *dim = nest->dims; dim < nest->dims + nest->dim_count; dim++) {
        if (dim->can_tile && !tiling->tile[dim->role]) {
            tiling->dims[dim->role] = dim->dim;
            tiling->tile[dim->role] = 1;
        }
    }
}

static void find_threads_and_parts(Job *job, const Descriptor *desc, Tiling *tiling)
{
    const Target *target = target_of(desc->hw);
    int most = min_int(target->eus_per_core * target->threads_per_eu[desc->regs > 128],
                       MAX_THREADS_BY_LANES / target->simd);
    if (tile_product(desc->tg) > most)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "tg has %d threads, and a core holds %d with regs=%d",
                 tile_product(desc->tg), most, desc->regs);
    for (Dim dim = 0; dim < DIM_COUNT; dim++) {
        if (desc->tg[dim])
            tiling->threads[find_dim(job, tiling->nest, dim, "tg")->role] *= desc->tg[dim];
        if (desc->iter_outer[dim] <= 1)
            continue;
        Role role = find_dim(job, tiling->nest, dim, "iter_outer")->role;
        if (tile_size(desc->iter, dim) % desc->iter_outer[dim])
            job_fail(job, XEJIT_INVALID_ARGUMENT, "iter_outer %s%d does not divide iter's %s%d",
                     dim_names[dim], desc->iter_outer[dim], dim_names[dim], tile_size(desc->iter, dim));
        tiling->parts[role] *= desc->iter_outer[dim];
    }
}

/* Loops that the descriptor leaves out follow, in the default order. */
static void find_loops(Job *job, const Descriptor *desc, Tiling *tiling)
{
    const Nest *nest = tiling->nest;
    for (int i = 0; i < desc->loop_count; i++) {
        if (find_dim(job, nest, desc->loops[i], "loop_desc")->role != ROLE_K)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "loop_desc names %s, which this direction does not reduce",
                     dim_names[desc->loops[i]]);
        tiling->loops[tiling->loop_count++] = desc->loops[i];
    }
    for (const NestDim *dim = nest->dims; dim < nest->dims + nest->dim_count; dim++)
        if (dim->role == ROLE_K && !memchr(desc->loops, (int)dim->dim, desc->loop_count))
            tiling->loops[tiling->loop_count++] = dim->dim;
}

static void require_multiple(Job *job, const Tiling *tiling, Role role, int multiple, const char *because)
{
    if (tiling->tile[role] / tiling->parts[role] % multiple)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "iter has %s%d in %d part(s): %s needs a multiple of %d in each",
                 dim_names[tiling->dims[role]], tiling->tile[role], tiling->parts[role], because, multiple);
}

static void check_tile(Job *job, const Descriptor *desc, const Tiling *tiling)
{
    const Target *target = target_of(desc->hw);
    bool is_dpas = desc->fma == FMA_DPAS;
    if (desc->simd != target->simd && (is_dpas || desc->simd != 2 * target->simd))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "simd=%d: on %s, dpas takes %d and mad takes %d or %d",
                 desc->simd, target->name, target->simd, target->simd, 2 * target->simd);
    require_multiple(job, tiling, ROLE_N, desc->simd, "simd");
    int bytes = element_bytes(given_format(desc, tiling->nest, SLOT_A)->type);
    if (is_dpas)
        require_multiple(job, tiling, ROLE_K, 32 / bytes, "dpas");
    if (tiling->parts[ROLE_M] > 1 && is_dpas)
        require_multiple(job, tiling, ROLE_M, 8, "iter_outer");

    /* A floor, so that absurd tiles are refused before any code is made. The allocator has the last word. */
    const int *tile = tiling->tile, *parts = tiling->parts;
    int64_t inputs = (int64_t)(tile[ROLE_M] / parts[ROLE_M] / (tiling->pairs_share_a ? 2 : 1) +
                               tile[ROLE_N] / parts[ROLE_N]) *
                     tile[ROLE_K] / parts[ROLE_K] * (is_dpas ? bytes : 4);
    int64_t registers = ((int64_t)tile[ROLE_M] * tile[ROLE_N] * 4 + inputs) / target->grf_bytes;
    if (registers >= desc->regs) {
        Text iter = {.job = job};
        print_tile(&iter, desc->iter);
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "iter %s needs over %d registers and regs=%d has no more: halve %s or %s", iter.chars,
                 (int)registers, desc->regs, dim_names[tiling->dims[ROLE_M]],
                 dim_names[tiling->dims[ROLE_N]]);
    }
    if ((int64_t)tile[ROLE_M] * tile[ROLE_N] * tile[ROLE_K] > (is_dpas ? 1 << 20 : 1 << 17))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "iter makes too long a loop: halve %s",
                 dim_names[tiling->dims[ROLE_K]]);
}

static void check_staging(Job *job, const Descriptor *desc, const Tiling *tiling)
{
    const Target *target = target_of(desc->hw);
    if (target->has_block_2d)
        job_fail(job, XEJIT_UNIMPLEMENTED, "slm on %s, whose threads share tiles through L1: use 2d",
                 target->name);
    if (desc->staged & desc->block_2d)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "slm and 2d name the same input: give each input to one of them");
    if (desc->fma != FMA_DPAS || (tiling->fuses_taps && desc->staged & OPERANDS_A))
        job_fail(job, XEJIT_UNIMPLEMENTED, "slm with fma=mad, or for a source whose kw is fused with ic");
    if (tiling->threads[ROLE_K] * tiling->threads[ROLE_BATCH] > 1)
        job_fail(job, XEJIT_UNIMPLEMENTED, "slm with a tg that splits K or a batch dimension");
    if (desc->staged & OPERANDS_A)
        require_multiple(job, tiling, ROLE_M, 8, "slm");
}

/* Staged tiles have two buffers, so that one fills while the other is read. */
static void count_slm(Job *job, const Descriptor *desc, Tiling *tiling)
{
    const int *tile = tiling->tile, *threads = tiling->threads;
    int depth = tile[ROLE_K] * element_bytes(given_format(desc, tiling->nest, SLOT_A)->type);
    int lines = (desc->staged & OPERANDS_A ? tile[ROLE_M] * threads[ROLE_M] : 0) +
                (desc->staged & OPERANDS_B ? tile[ROLE_N] * threads[ROLE_N] : 0);
    tiling->slm_bytes =
        threads[ROLE_K] > 1 ? tile[ROLE_M] * tile[ROLE_N] * 4 * tile_product(desc->tg) : 2 * lines * depth;
    int most = target_of(desc->hw)->slm_bytes;
    if (tiling->slm_bytes > most)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "%s takes %d bytes of SLM, and a work-group has %d: halve tg or iter",
                 desc->staged ? "slm" : "tg splits K, which", tiling->slm_bytes, most);
}

/* Neighbours along N need the same A. A packed one comes in units of 8 rows. */
static bool can_share_a(const Descriptor *desc, const Tiling *tiling)
{
    int grain = desc->block_2d & OPERANDS_A ? 2 * PACKED_WIDTH : 8;
    return target_of(desc->hw)->fuses_eus && desc->fma == FMA_DPAS && tiling->threads[ROLE_N] % 2 == 0 &&
           tiling->tile[ROLE_M] / tiling->parts[ROLE_M] % grain == 0;
}

Tiling tiling_of(Job *job, const Descriptor *desc)
{
    Tiling tiling = {.nest = desc->op == OPERATION_MATMUL ? &matmul_nest : &conv_nests[desc->prop],
                     .parts = {1, 1, 1},
                     .threads = {1, 1, 1, 1}};
    check_formats(job, desc, tiling.nest);
    if (tile_product(desc->iter) == 1)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "the descriptor has no iter: expected one such as iter=ic16oc32ow16");
    find_tiles(job, desc, &tiling);
    find_threads_and_parts(job, desc, &tiling);
    find_loops(job, desc, &tiling);
    tiling.pairs_share_a = can_share_a(desc, &tiling);
    check_tile(job, desc, &tiling);
    if (desc->staged)
        check_staging(job, desc, &tiling);
    count_slm(job, desc, &tiling);
    return tiling;
}
