#include "planner/compile.h"

#include <inttypes.h>

#include "ir/graph_print.h"
#include "ir/hash.h"
#include "planner/generators/generators.h"
#include "planner/generators/nest.h"
#include "planner/kernel/arguments.h"
#include "planner/lower/lower.h"

static void generate(Generator *gen)
{
    const Descriptor *desc = gen->desc;
    if (desc->op == OPERATION_FUSED)
        lower_graph(gen);
    else if (desc->depthwise)
        generate_depthwise(gen);
    else if (desc->op == OPERATION_MAP)
        generate_map(gen);
    else
        generate_contraction(gen);
}

static void start_generator(Generator *gen, Job *job, KernelKey *key, const Problem *problem)
{
    *gen = (Generator){
        .job = job, .target = target_of(key->desc.hw), .key = key, .desc = &key->desc, .problem = problem};
    gen->pool.job = job;
}

/* Whether an offset may pass 2^31 bytes, counting windows that hang over the tensor's edges. */
static bool needs_wide_offsets(const Problem *problem, const Memory *memory)
{
    const int64_t *sizes = problem->sizes;
    double reach = (double)sizes[DIM_SPLIT] * (double)problem->constants[CONSTANT_SPLIT_STRIDE];
    for (int axis = 0; axis < AXES; axis++) {
        double extent = (double)memory->extents[axis];
        if (axis >= AXIS_DEPTH) {
            int i = axis - AXIS_DEPTH;
            extent += 2 * __builtin_fabs((double)sizes[DIM_PD + i]) +
                      (double)(sizes[DIM_KD + i] + sizes[DIM_SD + i]) * (double)(sizes[DIM_DD + i] + 1) +
                      __builtin_fabs((double)(sizes[DIM_OD + i] * sizes[DIM_SD + i] - sizes[DIM_ID + i]));
        }
        reach += (extent - 1) * (double)memory->strides[axis];
    }
    for (const Block *block = memory->blocks; block < memory->blocks + memory->block_count; block++) {
        int64_t blocks = memory->extents[block->axis] / block->divisor;
        reach += (double)blocks * __builtin_fabs((double)block->stride);
    }
    return reach * element_bytes(memory->type) >= INT32_MAX;
}

/* To keep kernels few, an operand is a scalar, or varies by channel or row or column, or may vary on all the
 * other axes too. */
static uint8_t broadcast_axes(const KernelKey *key, const Memory *memory, const Memory *output)
{
    unsigned varying = 0, matrix = 1U << AXIS_ROW | 1U << AXIS_COLUMN, all = (1U << AXES) - 1;
    for (int axis = 0; axis < AXES; axis++)
        varying |= memory->strides[axis] ||
                           (key->desc.op == OPERATION_MAP && memory->extents[axis] < output->extents[axis])
                       ? 1U << axis
                       : 0;
    bool is_matrix = key->desc.op == OPERATION_MATMUL || key->desc.op == OPERATION_MAP;
    unsigned kept = is_matrix ? matrix : 1U << AXIS_GROUP | 1U << AXIS_CHANNEL;
    if (varying & ~kept)
        varying |= all & ~kept;
    if (!is_matrix && varying & kept)
        varying |= kept;
    return (uint8_t)(all & ~varying);
}

Unmet plan_step(Job *job, Step *step)
{
    KernelKey *key = &step->key;
    const Problem *problem = &step->problem;
    key->wide_offsets = false;
    if (key->graph)
        hash_graph(key->graph, key->graph_hash);
    key->item_count = (uint8_t)problem->item_count;
    memset(key->items, 0, sizeof key->items);
    memcpy(key->items, problem->items, sizeof(EpilogueItem) * key->item_count);
    memset(key->slots, 0, sizeof key->slots);
    for (int slot = 0; slot < SLOT_EPILOGUE + problem->item_count; slot++) {
        const Memory *memory = &problem->slots[slot].memory;
        if (memory->type == XEJIT_TYPE_NONE)
            continue;
        key->slots[slot].type = (uint8_t)memory->type;
        if (slot >= SLOT_EPILOGUE && !key->graph)
            key->slots[slot].broadcast_axes = broadcast_axes(key, memory, &problem->slots[SLOT_C].memory);
        for (int i = 0; i < memory->block_count; i++)
            key->slots[slot].block_axes[i] = (uint8_t)(memory->blocks[i].axis + 1);
        key->wide_offsets |= needs_wide_offsets(problem, memory);
    }
    Generator gen;
    start_generator(&gen, job, key, problem);
    generate(&gen);
    return (Unmet){{gen.unmet[SLOT_A], gen.unmet[SLOT_B], gen.unmet[SLOT_C]}};
}

void key_from_descriptor(const Descriptor *desc, KernelKey *key)
{
    memset(key, 0, sizeof *key);
    key->desc = *desc;
    const Nest *nest = desc->op == OPERATION_CONV ? &conv_nests[desc->prop] : &matmul_nest;
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        key->slots[slot].type = format_of(&key->desc, nest, slot)->type;
    if (desc->stream_k && key->slots[SLOT_A].type)
        key->slots[SLOT_C].type = is_integer_type(key->slots[SLOT_A].type) ? XEJIT_S32 : XEJIT_F32;
    if (desc->bias && !desc->stream_k && desc->prop != XEJIT_BACKWARD_WEIGHTS) {
        Memory bias = {.type = desc->bias};
        bias.strides[desc->op == OPERATION_MATMUL ? AXIS_COLUMN : AXIS_CHANNEL] = 1;
        key->items[key->item_count++] = (EpilogueItem){.kind = ITEM_BINARY, .function = XEJIT_ADD};
        key->slots[SLOT_EPILOGUE] =
            (SlotKey){.type = desc->bias, .broadcast_axes = broadcast_axes(key, &bias, &bias)};
    }
}

uint64_t hash_key(const KernelKey *key)
{
    return mix_bytes(0, key, KEY_BYTES);
}

void print_key(Text *text, const KernelKey *key)
{
    if (!key->graph) {
        print_descriptor(text, &key->desc);
        return;
    }
    static const char *const places[] = {
        [PLACE_COLUMNS] = "columns", [PLACE_ROWS] = "rows", [PLACE_THREADS] = "threads"};
    text_append(text, "hw=%s op=fused regs=%d", target_of(key->desc.hw)->name, key->desc.regs);
    for (const Dimension *dim = key->graph->dimensions; dim < key->graph->dimensions + key->graph->dim_count;
         dim++)
        text_append(text, " %s=%d", places[dim->place], dim->extent);
}

static const char *kernel_name(Job *job, const KernelKey *key)
{
    static const char *const operations[] = {"conv", "matmul", "map", "fused"};
    Text name = {.job = job};
    text_append(&name, "xejit_%s_%012" PRIx64, operations[key->desc.op], hash_key(key) >> 16);
    return name.chars;
}

static Program *build_program(Job *job, const KernelKey *given, Text *plan, LaunchRecipe *recipe)
{
    /* Only the addresses of its fields are used. */
    static const Problem symbolic;
    KernelKey key = *given;
    Generator gen;
    start_generator(&gen, job, &key, &symbolic);
    gen.plan = plan;
    gen.program = new_program(job, gen.target, key.desc.regs);
    gen.program->interface.name = kernel_name(job, given);
    emit_entry(gen.program);
    begin_arguments(&gen);
    generate(&gen);
    emit_end_of_thread(gen.program);
    finish_arguments(&gen);
    *recipe = gen.recipe;
    return gen.program;
}

static void list(Text *text, const Program *program)
{
    if (text)
        print_program(text, program);
}

Binary compile_kernel(Job *job, const KernelKey *key, Listings listings)
{
    Binary binary = {0};
    if (listings.plan) {
        print_key(listings.plan, key);
        text_append(listings.plan, "\n");
        if (key->graph)
            print_graph(listings.plan, key->graph);
    }
    Program *program = build_program(job, key, listings.plan, &binary.recipe);
    decide_fusion(program);
    interleave_scalars(program);
    list(listings.ir, program);
    if (!allocate_registers(program)) {
        Text iter = {.job = job};
        print_tile(&iter, key->desc.iter);
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "iter %s needs %d registers and regs=%d has no more: halve it, or split it with iter_outer",
                 iter.chars ? iter.chars : "", program->registers_used, key->desc.regs);
    }
    list(listings.allocated, program);
    annotate_dependencies(program);
    list(listings.assembly, program);
    validate_program(program);
    binary.code = encode_program(program);
    binary.zebin = package_zebin(program, binary.code);
    binary.name = program->interface.name;
    binary.program = program;
    if (listings.plan)
        text_append(
            listings.plan, "%d registers, %d %sthreads a work-group, %d bytes of SLM, %zu bytes of code\n",
            program->registers_used, program->interface.threads,
            program->interface.runs_fused ? "fused " : "", program->interface.slm_bytes, binary.code.size);
    return binary;
}
