#include "planner/cost.h"

#include <math.h>

#include "planner/traffic.h"

enum { MAX_SPLITS = 1024, MAX_COUNTED_TAPS = 16, CACHE_LINE = 64, LARGEST_DISPATCH_BATCH = 8 };

static const double CYCLES_PER_NS = 1.6, L3_BYTES_PER_CORE_NS = 64;
/* A core's share of L3's bandwidth, against what its own port can carry. */
static const double SHARE_OF_PORT = 0.625;

/* The share of a launch's own time that waiting for memory does not hide. */
static const double UNHIDDEN_SHARE = 0.1;

static double most(double a, double b)
{
    return a > b ? a : b;
}

static double least(double a, double b)
{
    return a < b ? a : b;
}

/* In cycles of L1, for a tile of rows that are `bytes` wide. */
static double message_cycles(bool is_2d, double rows, double bytes)
{
    double lines = rows * ceil(bytes / CACHE_LINE);
    return is_2d ? 3 * ceil(rows / 32) * ceil(bytes / CACHE_LINE) + lines / 4 : 5 * lines;
}

/* The same for an input that comes in units of 256 bytes, which its sharers may first have to stage. */
static double unit_cycles(const Descriptor *desc, const Tiling *tiling, int slot, double lines_read)
{
    double unit_lines = 256.0 / (tiling->tile[ROLE_K] * element_bytes(desc->wei.type));
    double staged = desc->staged >> slot & 1 ? tiling->tile[slot == SLOT_A ? ROLE_M : ROLE_N] : 0;
    return (3 * lines_read + 4 * staged / tiling->threads[sharing_role(slot)]) / unit_lines;
}

CostModel estimate_model(const Descriptor *desc, const Tiling *tiling)
{
    double m = tiling->tile[ROLE_M], n = tiling->tile[ROLE_N], k = tiling->tile[ROLE_K];
    double bytes = element_bytes(desc->wei.type);
    const Target *target = target_of(desc->hw);
    unsigned by_blocks = desc->block_2d | desc->staged, by_units = target->has_block_2d ? 0 : by_blocks;
    double a_rows = tiling->pairs_share_a ? m / 2 : m, lanes = target->simd;
    double multiply = 1.2 * m * n * k / lanes * (desc->fma == FMA_DPAS ? bytes / 2 / lanes : 1);
    double messages = (by_units & OPERANDS_A ? unit_cycles(desc, tiling, SLOT_A, a_rows)
                                             : message_cycles(by_blocks & OPERANDS_A, a_rows, k * bytes)) +
                      (by_units & OPERANDS_B ? unit_cycles(desc, tiling, SLOT_B, n)
                                             : message_cycles(by_blocks & OPERANDS_B, k, n * bytes));
    double moves = (desc->staged ? 130 : 30) + (by_blocks & OPERANDS_A ? 0 : 8 * a_rows) +
                   (by_blocks & OPERANDS_B ? 0 : 8 * k * ceil(n / 32));
    double registers = (a_rows + n) * k * bytes / target->grf_bytes;
    double finish = m * n / 8 * (tiling->threads[ROLE_K] > 1 ? 2 : 1);
    double latency = desc->prefetch_distance || desc->staged ? 220 : 550;
    CostModel model = {{
        [COST_LAUNCH] = 1300 * CYCLES_PER_NS,
        [COST_FIXED_ALONE] = 1300 + 2 * finish,
        [COST_FIXED_BUSY] = 400 + 1.5 * finish,
        [COST_SCATTERED] = 100 + 6 * finish,
        [COST_STEP_ALONE] = latency + multiply * (desc->fma == FMA_DPAS ? 1 : 1.7) + 2 * moves + registers,
        [COST_STEP_BUSY] = most(multiply, registers) + moves / 2,
        [COST_STEP_MESSAGES] = target->eus_per_core * messages * (desc->prefetch_distance ? 1.3 : 1),
        [COST_STEP_MISSING] = 400.0 / (1 + desc->prefetch_distance),
    }};
    for (Cost cost = 0; cost < COST_A_BYTE; cost++)
        model.costs[cost] /= CYCLES_PER_NS;
    model.costs[COST_A_BYTE] = model.costs[COST_B_BYTE] = model.costs[COST_C_BYTE] = 1 / L3_BYTES_PER_CORE_NS;
    model.costs[COST_A_AGAIN] = 0.2 / L3_BYTES_PER_CORE_NS;
    model.costs[FACTOR_SKIPPED] = 0.3;
    model.costs[FACTOR_LATER_WAVE] = 0.7;
    model.costs[FACTOR_TRANSPOSED] = model.costs[FACTOR_STRIDED] = model.costs[FACTOR_RAGGED] = 1.05;
    model.costs[FACTOR_IDLE] = 1.5;
    return model;
}

DeviceModel estimate_device(int cores)
{
    double byte = 1.5 / (L3_BYTES_PER_CORE_NS * cores);
    return (DeviceModel){{[COPY_LAUNCH] = 3000,
                          [COPY_READ_BYTE] = byte,
                          [COPY_WRITTEN_BYTE] = byte,
                          [SUM_LAUNCH] = 2500,
                          [SUM_PART] = 250,
                          [SUM_BYTE] = byte,
                          [CACHE_BYTES] = 3e6 * cores,
                          [MEMORY_BYTE] = 1 / (15.6 * cores)}};
}

int64_t memory_elements(const Memory *memory)
{
    int64_t elements = 1;
    for (int axis = 0; axis < AXES; axis++)
        elements *= memory->strides[axis] ? memory->extents[axis] : 1;
    return elements;
}

/* ---- From a problem to a workload ---- */

static int64_t loop_size(Job *job, const Descriptor *desc, const Tiling *tiling, const Problem *problem,
                         Dim dim)
{
    /* Sizes fold to constants, which needs no more of a generator than this. */
    Generator gen;
    gen.job = job;
    gen.desc = desc;
    gen.problem = problem;
    gen.program = NULL;
    return max_int64(tiling->nest->size(&gen, tiling, dim).value, 1);
}

/* The pairs of an output and a tap that meet the input, and not its padding. */
static double pairs_inside(const int64_t *sizes, int spatial)
{
    int64_t outputs = sizes[DIM_OD + spatial], taps = sizes[DIM_KD + spatial],
            stride = sizes[DIM_SD + spatial];
    if (taps > MAX_COUNTED_TAPS || taps * outputs == 1)
        return (double)(taps * outputs);
    int64_t pairs = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t origin = tap * (sizes[DIM_DD + spatial] + 1) - sizes[DIM_PD + spatial];
        int64_t first = divide_up(max_int64(-origin, 0), stride);
        int64_t end = divide_up(max_int64(sizes[DIM_ID + spatial] - origin, 0), stride);
        pairs += max_int64(min_int64(end, outputs) - first, 0);
    }
    return (double)max_int64(pairs, 1);
}

static void count_skipped_steps(Shape *shape, bool has_phases)
{
    const int64_t *sizes = shape->problem->sizes, *loops = shape->sizes;
    for (int i = 0; i < 3; i++) {
        double taps = (double)(loops[DIM_KD + i] * (has_phases ? sizes[DIM_SD + i] : 1));
        int64_t positions = has_phases ? loops[DIM_ID + i] * loops[DIM_SD + i] : loops[DIM_OD + i];
        shape->inside[i] = least(pairs_inside(sizes, i) / (double)(loops[DIM_KD + i] * positions), 1);
        shape->phased[i] = least((double)sizes[DIM_KD + i] / taps, 1);
        shape->is_strided |= sizes[DIM_SD + i] > 1;
    }
}

static RowAlignment rows_of(const Memory *memory)
{
    int64_t bytes = element_bytes(memory->type);
    RowAlignment rows = {.bytes = bytes};
    for (int axis = 0; axis < AXES; axis++) {
        if (memory->strides[axis] == 1) {
            rows.bytes = memory->extents[axis] * bytes;
            continue;
        }
        rows.pitch_bits |= memory->strides[axis] * bytes;
        rows.straddling_axes |= memory->strides[axis] * bytes % CACHE_LINE ? 1U << axis : 0;
    }
    return rows;
}

/* Whether 2D messages can serve a tile whose rows lie along this dimension. */
static bool is_surface(const RowAlignment *rows, Dim dim)
{
    static const uint8_t axes[DIM_COUNT] = {
        [DIM_MB] = 1 << AXIS_BATCH,  [DIM_ID] = 1 << AXIS_DEPTH,  [DIM_OD] = 1 << AXIS_DEPTH,
        [DIM_IH] = 1 << AXIS_HEIGHT, [DIM_OH] = 1 << AXIS_HEIGHT, [DIM_IW] = 1 << AXIS_WIDTH,
        [DIM_OW] = 1 << AXIS_WIDTH,  [DIM_IC] = 1 << WEIGHTS_IC,  [DIM_M] = 1 << AXIS_ROW | 1 << AXIS_COLUMN};
    return rows->bytes >= CACHE_LINE && rows->pitch_bits % 16 == 0 &&
           !(rows->straddling_axes & ~(unsigned)axes[dim]);
}

/* An input that 2D messages cannot serve is repacked, and so aligned. */
static bool has_ragged_a(const Descriptor *desc, const Tiling *tiling, const RowAlignment *rows)
{
    if (!(desc->block_2d & OPERANDS_A))
        return (rows->bytes | rows->pitch_bits) % 4 != 0;
    Dim pixels = tiling->dims[desc->prop == XEJIT_BACKWARD_WEIGHTS ? ROLE_K : ROLE_M];
    return rows->straddling_axes && (tiling->fuses_taps || is_surface(rows, pixels));
}

Shape shape_of_problem(Job *job, const Descriptor *desc, const Tiling *tiling, const Problem *problem)
{
    Shape shape = {.problem = problem, .inside = {1, 1, 1}, .phased = {1, 1, 1}};
    Tiling unfused = *tiling;
    unfused.fuses_taps = false;
    const Nest *nest = tiling->nest;
    for (const NestDim *dim = nest->dims; dim < nest->dims + nest->dim_count; dim++)
        shape.sizes[dim->dim] = loop_size(job, desc, &unfused, problem, dim->dim);
    if (desc->op == OPERATION_CONV)
        count_skipped_steps(&shape, desc->prop == XEJIT_BACKWARD_DATA);
    for (int slot = SLOT_A; slot <= SLOT_C; slot++) {
        const Memory *memory = &problem->slots[slot].memory;
        double bytes = memory_bytes(memory);
        /* A stride longer than the filter leaves some of the source untouched. */
        for (int i = 0; i < 3 && slot == SLOT_A && desc->prop != XEJIT_BACKWARD_DATA; i++)
            bytes *= least((double)problem->sizes[DIM_KD + i] / (double)problem->sizes[DIM_SD + i], 1);
        shape.bytes += bytes;
        if (slot != SLOT_C)
            shape.input_sizes[slot] = bytes;
    }
    const Memory *output = &problem->slots[SLOT_C].memory;
    shape.outputs = (double)memory_elements(output);
    shape.input_bytes = element_bytes(desc->wei.type);
    shape.output_bytes = element_bytes(output->type);
    shape.a_rows = rows_of(&problem->slots[SLOT_A].memory);
    shape.c_rows = rows_of(output);
    int rows = desc->op == OPERATION_MATMUL  ? AXIS_ROW
               : desc->prop == XEJIT_FORWARD ? WEIGHTS_IC
                                             : WEIGHTS_OC;
    shape.has_b_by_rows =
        desc->prop != XEJIT_BACKWARD_WEIGHTS && problem->slots[SLOT_B].memory.strides[rows] == 1;
    return shape;
}

static int resident_groups(const Descriptor *desc, const Tiling *tiling, const Target *target)
{
    const int *threads = tiling->threads;
    int size = threads[ROLE_M] * threads[ROLE_N] * threads[ROLE_K] * threads[ROLE_BATCH];
    int groups = target->eus_per_core * target->threads_per_eu[desc->regs > 128] / size;
    return tiling->slm_bytes ? min_int(groups, target->core_slm_bytes / tiling->slm_bytes) : groups;
}

/* Takes the steps in the padding off the work, and what taps read twice off A's bytes. `covered` is how much
 * of each loop one work-group spans. */
static void apply_windows(const Descriptor *desc, const Tiling *tiling, const Shape *shape,
                          const double *covered, Workload *workload)
{
    bool has_phases = desc->prop == XEJIT_BACKWARD_DATA;
    const int64_t *sizes = shape->problem->sizes;
    double fresh = 1;
    for (int i = 0; i < 3; i++) {
        if (sizes[DIM_KD + i] * sizes[DIM_SD + i] == 1)
            continue;
        Dim pixels = (Dim)((has_phases ? DIM_ID : DIM_OD) + i);
        bool is_fused = tiling->fuses_taps && pixels == DIM_OW;
        bool is_tiled = is_fused || tiling->dims[ROLE_M] == pixels || tiling->dims[ROLE_K] == pixels;
        workload->worked *= is_tiled ? shape->phased[i] : shape->inside[i];
        workload->most_worked *=
            is_tiled ? 1 : least((double)sizes[DIM_ID + i] / (double)sizes[DIM_KD + i], 1);
        double taps = is_fused ? (double)sizes[DIM_KW] : covered[DIM_KD + i];
        double step = has_phases ? 1 : least((double)sizes[DIM_SD + i], taps);
        fresh *= ((covered[pixels] - 1) * step + taps) / (covered[pixels] * taps);
    }
    workload->a_again = workload->a_bytes * (1 - fresh);
    workload->a_bytes *= fresh;
}

Workload workload_of(Job *job, const Descriptor *desc, const Tiling *tiling, const Shape *shape)
{
    const Target *target = target_of(desc->hw);
    Workload workload = {.groups = 1,
                         .steps = 1,
                         .groups_in_column = 1,
                         .resident_groups = resident_groups(desc, tiling, target),
                         .k_threads = tiling->threads[ROLE_K],
                         .eus = target->eus_per_core,
                         .most_threads = tiling->threads[ROLE_K],
                         .worked = 1,
                         .most_worked = 1,
                         .bytes = shape->bytes,
                         .input_sizes = {shape->input_sizes[SLOT_A], shape->input_sizes[SLOT_B]},
                         .outputs = shape->outputs,
                         .output_bytes = shape->output_bytes,
                         .transposes_b = shape->has_b_by_rows && !tiling->fuses_taps,
                         .is_strided = shape->is_strided,
                         .is_ragged = has_ragged_a(desc, tiling, &shape->a_rows),
                         .scatters_output = !is_surface(&shape->c_rows, tiling->dims[ROLE_M])};
    double covered[DIM_COUNT] = {0}, spans[ROLES] = {1, 1, 1, 1}, fills[ROLES] = {1, 1, 1, 1},
           threads = workload.k_threads;
    const Nest *nest = tiling->nest;
    for (const NestDim *dim = nest->dims; dim < nest->dims + nest->dim_count; dim++) {
        int64_t size = tiling->fuses_taps && (dim->dim == DIM_IC || dim->dim == DIM_KW)
                           ? loop_size(job, desc, tiling, shape->problem, dim->dim)
                           : shape->sizes[dim->dim];
        int tile = tile_along(tiling, dim), together = tile_size(desc->tg, dim->dim);
        int64_t tiles = tile == 1 ? size : divide_up(size, tile);
        int64_t groups = dim->role == ROLE_K ? 1 : together == 1 ? tiles : divide_up(tiles, together);
        covered[dim->dim] = groups == size ? 1 : (double)size / (double)groups;
        spans[dim->role] *= covered[dim->dim];
        if (tile > 1)
            fills[dim->role] = (double)size / (double)(tiles * tile);
        if (dim->role == ROLE_K) {
            workload.steps *= tiles;
            continue;
        }
        workload.groups *= groups;
        workload.groups_in_row = dim->role == ROLE_N ? groups : workload.groups_in_row;
        workload.groups_in_column *= dim->role == ROLE_M ? groups : 1;
        workload.most_threads *= (double)min_int64(tiles, together);
        threads *= (double)tiles;
    }
    workload.threads = threads / (double)workload.groups;
    workload.idle =
        desc->prefetch_distance || desc->staged ? 1 - workload.threads / tile_product(desc->tg) : 0;
    workload.fill = (1 + fills[ROLE_K] * (fills[ROLE_M] + fills[ROLE_N]) / 2) / 2;
    double depth = spans[ROLE_K] * spans[ROLE_BATCH] * shape->input_bytes;
    /* A tile that is narrower than a cache line fetches all of it. */
    double line = (double)CACHE_LINE / shape->input_bytes;
    bool has_a_by_columns = desc->prop == XEJIT_BACKWARD_WEIGHTS && !tiling->fuses_taps;
    workload.a_bytes = most(spans[ROLE_M], has_a_by_columns ? line : 0) * depth;
    workload.b_bytes = most(spans[ROLE_N], workload.transposes_b ? 0 : line) * depth;
    workload.outputs_of_group = spans[ROLE_M] * spans[ROLE_N] * spans[ROLE_BATCH];
    if (desc->op == OPERATION_CONV)
        apply_windows(desc, tiling, shape, covered, &workload);
    return workload;
}

/* ---- From a workload to a time ---- */

/* A maximum with rounded corners: limits that are close never overlap perfectly. */
static double soft_maximum(double a, double b, double c, double d)
{
    a *= a, b *= b, c *= c, d *= d;
    return sqrt(sqrt(a * a + b * b + c * c + d * d));
}

/* The work-groups that one core holds at once. */
typedef struct Wave {
    int64_t groups, splits;
    bool is_only; /* then the fullest work-group decides */
    int cores;
    double bandwidth_share, missing;
} Wave;

typedef struct WaveTime {
    double fixed, loop;
} WaveTime;

/* Intel's driver gives a core this many neighbours along N, which share A. */
static int64_t dispatch_batch(const Workload *workload, const Wave *wave)
{
    int64_t batch = LARGEST_DISPATCH_BATCH, row = workload->groups_in_row;
    while (batch > 1 && (row & (batch - 1) || batch > wave->groups ||
                         workload->groups * wave->splits < batch * wave->cores))
        batch /= 2;
    return batch;
}

static WaveTime time_wave(const double *costs, const Workload *workload, const Wave *wave)
{
    double groups = (double)wave->groups, worked = wave->is_only ? workload->most_worked : workload->worked;
    /* Threads that split the reduction wait for the one that skips least. */
    worked = workload->k_threads > 1 ? (worked + workload->most_worked) / 2 : worked;
    double per_eu = groups * (wave->groups == 1 ? workload->most_threads : workload->threads) / workload->eus;
    double on_busiest = wave->is_only ? ceil(per_eu) : most(per_eu, 1);
    double steps = (double)divide_up(workload->steps, wave->splits * workload->k_threads) *
                   (worked + (1 - worked) * costs[FACTOR_SKIPPED]) *
                   (workload->transposes_b ? costs[FACTOR_TRANSPOSED] : 1) *
                   (workload->is_strided ? costs[FACTOR_STRIDED] : 1) *
                   (workload->is_ragged ? costs[FACTOR_RAGGED] : 1);

    double batch = (double)dispatch_batch(workload, wave), row = (double)workload->groups_in_row;
    double b_tiles = row <= batch || (int64_t)batch * wave->cores % workload->groups_in_row == 0
                         ? batch
                         : least(groups, row);
    b_tiles = wave->splits > 1 ? groups : b_tiles;
    double fetch =
        (groups / batch * (workload->a_bytes * costs[COST_A_BYTE] + workload->a_again * costs[COST_A_AGAIN]) +
         b_tiles * workload->b_bytes * costs[COST_B_BYTE]) *
        worked * wave->bandwidth_share / (double)wave->splits;
    double store = groups * workload->outputs_of_group * (wave->splits > 1 ? 4 : workload->output_bytes) *
                   costs[COST_C_BYTE] * wave->bandwidth_share;
    double scattered = workload->scatters_output && wave->splits == 1 ? costs[COST_SCATTERED] : 0;
    double step_alone = costs[COST_STEP_ALONE] * (1 + workload->idle * (costs[FACTOR_IDLE] - 1)) +
                        wave->missing * costs[COST_STEP_MISSING];
    return (WaveTime){soft_maximum(costs[COST_FIXED_ALONE] + scattered,
                                   on_busiest * (costs[COST_FIXED_BUSY] + scattered), store, 0),
                      soft_maximum(steps * step_alone, steps * on_busiest * costs[COST_STEP_BUSY],
                                   steps * per_eu * workload->fill * costs[COST_STEP_MESSAGES], fetch)};
}

static double beyond_cache(const DeviceModel *device, double bytes)
{
    return bytes * missing_share(device, bytes) * device->costs[MEMORY_BYTE];
}

double predict_kernel(const CostModel *model, const DeviceModel *device, const Workload *workload,
                      int64_t splits, int cores)
{
    const double *costs = model->costs;
    int64_t total = workload->groups * splits, groups = divide_up(total, cores);
    int64_t resident = workload->resident_groups;
    Wave wave = {min_int64(groups, resident),
                 splits,
                 groups <= resident,
                 cores,
                 most(SHARE_OF_PORT, (double)total / (double)(groups * cores)),
                 missing_share(device, workload->bytes)};
    WaveTime first = time_wave(costs, workload, &wave);
    double time = first.fixed + first.loop;
    if (groups > resident) {
        int64_t further = groups / resident - 1;
        time += (double)further * (costs[FACTOR_LATER_WAVE] * first.fixed + first.loop);
        wave.groups = groups % resident;
        WaveTime last = wave.groups ? time_wave(costs, workload, &wave) : (WaveTime){0};
        time += costs[FACTOR_LATER_WAVE] * last.fixed + last.loop;
    }
    if (groups > resident && groups < 4 * resident && workload->worked < 0.8 * workload->most_worked) {
        WaveTime heaviest =
            time_wave(costs, workload, &(Wave){1, splits, true, cores, SHARE_OF_PORT, wave.missing});
        time = most(time, heaviest.fixed + heaviest.loop);
    }
    double memory = least_traffic(device, workload, splits, cores).bytes * device->costs[MEMORY_BYTE];
    return costs[COST_LAUNCH] + most(time, memory + UNHIDDEN_SHARE * time);
}

double predict_copy(const DeviceModel *device, double read_bytes, double written_bytes)
{
    const double *costs = device->costs;
    return costs[COPY_LAUNCH] +
           most(read_bytes * costs[COPY_READ_BYTE] + written_bytes * costs[COPY_WRITTEN_BYTE],
                beyond_cache(device, read_bytes + written_bytes));
}

double predict_sum(const DeviceModel *device, double outputs, int64_t parts)
{
    const double *costs = device->costs;
    double bytes = 4 * outputs * (double)(parts + 1);
    return costs[SUM_LAUNCH] + soft_maximum((double)parts * costs[SUM_PART], bytes * costs[SUM_BYTE],
                                            beyond_cache(device, bytes), 0);
}

double predict_split(const CostModel *model, const DeviceModel *device, const Workload *workload,
                     int64_t splits, int cores)
{
    return predict_kernel(model, device, workload, splits, cores) +
           (splits > 1 ? predict_sum(device, workload->outputs, splits) : 0);
}

Prediction predict_best(const CostModel *model, const DeviceModel *device, const Workload *workload,
                        bool may_split, int cores)
{
    Prediction best = {1, predict_kernel(model, device, workload, 1, cores)};
    double overhead = model->costs[COST_LAUNCH] + model->costs[COST_FIXED_ALONE];
    if (!may_split || best.time < overhead + device->costs[SUM_LAUNCH])
        return best;
    /* Each count tried gives every core a whole number of work-groups, or else half the cores one. */
    int64_t limit = min_int64(MAX_SPLITS, workload->steps / workload->k_threads), previous = 0;
    for (int64_t places = 2 * (int64_t)cores * workload->resident_groups; places >= 2 * workload->groups;
         places /= 2) {
        int64_t splits = min_int64(places / workload->groups, limit);
        if (splits < 2 || splits == previous)
            continue;
        previous = splits;
        double time = predict_sum(device, workload->outputs, splits);
        time +=
            time + overhead < best.time ? predict_kernel(model, device, workload, splits, cores) : best.time;
        if (time < best.time)
            best = (Prediction){splits, time};
    }
    return best;
}
