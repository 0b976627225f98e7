/* A builder's life: its kernel's arguments, control flow, and the finished zebin. */
#include <ctype.h>
#include <stdlib.h>

#include "builder/state.h"
#include "runtime/engine.h"

enum { MAX_KERNEL_POINTERS = 16, MAX_KERNEL_SCALARS = 32, MAX_NAME = 200 };

bool begin_call(xejit_builder *builder, const char *call, jmp_buf *landing)
{
    if (!builder || builder->job.status != XEJIT_SUCCESS || builder->zebin.size)
        return false;
    builder->call = call;
    builder->job.on_failure = landing;
    return true;
}

static bool is_identifier(const char *name)
{
    size_t length = 0;
    while (isalpha((unsigned char)name[length]) || name[length] == '_' ||
           (length && isdigit((unsigned char)name[length])))
        length++;
    return length && length <= MAX_NAME && !name[length];
}

xejit_status xejit_hw_query(const char *hw, xejit_hw_features *features)
{
    REQUIRE_ARGUMENT(hw);
    REQUIRE_ARGUMENT(features);
    const Target *target;
    xejit_status status = find_target(hw, &target);
    if (status == XEJIT_SUCCESS)
        *features = (xejit_hw_features){.mma_columns = target->simd,
                                        .register_bytes = target->grf_bytes,
                                        .slm_bytes = target->slm_bytes,
                                        .has_2d = target->has_block_2d,
                                        .has_tf32 = target->has_tf32,
                                        .has_pair_mma = target->fuses_eus};
    return status;
}

static const Target *check_shape(xejit_builder *builder)
{
    const xejit_kernel_shape *shape = &builder->shape;
    const Target *target;
    DEMAND(builder, shape->hw, "the shape's hw is NULL: take it from xejit_engine_hw");
    pass_on(&builder->job, find_target(shape->hw, &target));
    DEMAND(builder, shape->name && is_identifier(shape->name),
           "the name must be a C identifier of at most %d characters", MAX_NAME);
    DEMAND(builder, shape->registers == 128 || shape->registers == 256, "%d registers: expected 128 or 256",
           shape->registers);
    int most = target->eus_per_core * target->threads_per_eu[shape->registers > 128];
    DEMAND(builder, shape->threads >= 1 && shape->threads <= most, "%d threads: expected 1 to %d",
           shape->threads, most);
    DEMAND(builder,
           (unsigned)shape->pointers <= MAX_KERNEL_POINTERS && (unsigned)shape->scalars <= MAX_KERNEL_SCALARS,
           "%d pointers and %d scalars: expected at most %d and %d", shape->pointers, shape->scalars,
           MAX_KERNEL_POINTERS, MAX_KERNEL_SCALARS);
    DEMAND(builder, (unsigned)shape->slm_bytes <= (unsigned)target->slm_bytes,
           "%d bytes of SLM: expected at most %d", shape->slm_bytes, target->slm_bytes);
    return target;
}

/* 32 bytes at a time, since the driver rounds the block up to no more than that. */
static void load_arguments(xejit_builder *builder, int bytes)
{
    enum { PIECE = 32 };
    Program *program = builder->program;
    builder->arguments = new_vector(program, TYPE_UD, (bytes + PIECE) / 4);
    for (int offset = 0; offset < bytes; offset += PIECE) {
        Operand address = new_vector(program, TYPE_UD, 1), piece = new_vector(program, TYPE_UD, PIECE / 4);
        emit2(program, OP_AND, 1, address, thread_header(TYPE_UD, 0), immediate(TYPE_UD, ~63U));
        emit2(program, OP_ADD, 1, address, lane_of(address, 0), int_immediate(offset));
        Message load = {MESSAGE_LOAD,       SHAPE_BLOCK,         SPACE_ARGUMENTS,
                        .element_bytes = 4, .vector = PIECE / 4, .cache = CACHE_BOTH};
        emit_message(program, lanes(1), load, address, piece);
        emit_mov(program, PIECE / 4, at_byte(builder->arguments, offset), piece);
    }
}

static void start_kernel(Job *job, void *context)
{
    xejit_builder *builder = context;
    const xejit_kernel_shape *shape = &builder->shape;
    Program *program = builder->program = new_program(job, check_shape(builder), shape->registers);
    KernelInterface *interface = &program->interface;
    Text name = {.job = job};
    text_append(&name, "%s", shape->name);
    interface->name = name.chars;
    interface->threads = shape->threads;
    interface->slm_bytes = shape->slm_bytes;
    interface->pointer_count = shape->pointers;
    for (int i = 0; i < shape->pointers; i++)
        interface->pointer_offsets[i] = (uint16_t)(8 * i);
    interface->struct_bytes = 4 * shape->scalars;
    interface->span_count = shape->scalars > 0;
    interface->spans[0] =
        (ArgumentSpan){(uint16_t)(8 * shape->pointers), 0, (uint16_t)interface->struct_bytes};
    emit_entry(program);
    load_arguments(builder, 8 * shape->pointers + interface->struct_bytes);
}

xejit_status xejit_builder_create(const xejit_kernel_shape *shape, xejit_builder **builder)
{
    REQUIRE_ARGUMENT(builder);
    *builder = NULL;
    REQUIRE_ARGUMENT(shape);
    xejit_builder *made = calloc(1, sizeof *made);
    if (!made)
        return report(XEJIT_OUT_OF_MEMORY, "no host memory for a builder");
    made->shape = *shape;
    xejit_status status = job_try(&made->job, start_kernel, made);
    if (status == XEJIT_SUCCESS) {
        *builder = made;
        return status;
    }
    report(status, "%s", made->job.reason);
    xejit_builder_destroy(made);
    return status;
}

void xejit_builder_destroy(xejit_builder *builder)
{
    if (builder)
        job_release(&builder->job);
    free(builder);
}

size_t xejit_builder_group_size(const xejit_builder *builder)
{
    return builder ? (size_t)builder->shape.threads * (size_t)builder->program->interface.simd : 0;
}

static void finish_kernel(xejit_builder *builder)
{
    BUILDING(builder, );
    Program *program = builder->program;
    builder->call = "xejit_builder_finish";
    DEMAND(builder, builder->depth == 0, "%d loops or branches have no xejit_build_end", builder->depth);
    emit_end_of_thread(program);
    decide_fusion(program);
    DEMAND(builder, program->interface.runs_fused || !builder->needs_pairs,
           "xejit_build_pair_mma needs threads 2i and 2i + 1 to jump alike, and a loop or branch may tell "
           "them apart");
    interleave_scalars(program);
    bool fits = allocate_registers(program);
    DEMAND(builder, fits,
           "the kernel needs %d registers and has %d: nothing spills, so keep fewer values alive",
           program->registers_used, builder->shape.registers);
    annotate_dependencies(program);
    validate_program(program);
    builder->zebin = package_zebin(program, encode_program(program));
}

typedef struct Listing {
    const Program *program;
    Text text;
} Listing;

static void list_program(Job *job, void *context)
{
    Listing *listing = context;
    listing->text.job = job;
    print_program(&listing->text, listing->program);
}

xejit_status xejit_builder_finish(xejit_builder *builder, const void **zebin, size_t *bytes,
                                  const char **assembly)
{
    REQUIRE_ARGUMENT(builder);
    REQUIRE_ARGUMENT(zebin);
    REQUIRE_ARGUMENT(bytes);
    finish_kernel(builder);
    builder->job.on_failure = NULL;
    Listing listing = {.program = builder->program};
    if (builder->zebin.size)
        builder->job.status = assembly ? job_try(&builder->job, list_program, &listing) : XEJIT_SUCCESS;
    /* Each call checks its own arguments, so what the layers below refuse is not the caller's doing. */
    xejit_status status = builder->job.status;
    if (status == XEJIT_INTERNAL_ERROR)
        return report(status, "%s: the calls are valid, and this is a fault in xejit: %s", builder->call,
                      builder->job.reason);
    if (status != XEJIT_SUCCESS)
        return report(status, "%s: %s", builder->call, builder->job.reason);
    *zebin = builder->zebin.data;
    *bytes = builder->zebin.size;
    if (assembly)
        *assembly = listing.text.chars;
    return XEJIT_SUCCESS;
}

xejit_value xejit_build_pointer(xejit_builder *builder, int position)
{
    BUILDING(builder, no_value);
    DEMAND(builder, position >= 0 && position < builder->shape.pointers,
           "there is no pointer %d: the shape has %d", position, builder->shape.pointers);
    return add_value(builder,
                     value_in(with_type(at_byte(builder->arguments, 8 * position), TYPE_Q), ADDRESS, 1));
}

xejit_value xejit_build_scalar(xejit_builder *builder, int position, xejit_type type)
{
    BUILDING(builder, no_value);
    DEMAND(builder, position >= 0 && position < builder->shape.scalars,
           "there is no scalar %d: the shape has %d", position, builder->shape.scalars);
    int bytes = type_bytes(checked_type(builder, type));
    DEMAND(builder, bytes >= 4, "a scalar cannot be %s: expected f32, s32, u32, s64 or u64",
           name_of_type(type));
    DEMAND(builder, bytes == 4 || (position % 2 == 0 && position + 1 < builder->shape.scalars),
           "a 64-bit scalar takes an even position and the next: this is position %d of %d", position,
           builder->shape.scalars);
    Operand scalar = at_byte(builder->arguments, 8 * builder->shape.pointers + 4 * position);
    return add_value(builder, value_in(with_type(scalar, register_type(type)), type, 1));
}

xejit_value xejit_build_index(xejit_builder *builder, xejit_index index)
{
    BUILDING(builder, no_value);
    DEMAND(builder, (unsigned)index <= XEJIT_THREAD,
           "there is no index %d: expected XEJIT_GROUP_X, _Y or _Z, or XEJIT_THREAD", (int)index);
    Operand value = new_scalar(builder->program, TYPE_D);
    emit_mov(builder->program, 1, value, index == XEJIT_THREAD ? thread_in_group() : group_id((int)index));
    return add_value(builder, value_in(value, XEJIT_S32, 1));
}

static void open_scope(xejit_builder *builder, Scope scope)
{
    DEMAND(builder, builder->depth < MAX_NESTING, "loops and branches nest at most %d deep", MAX_NESTING);
    scope.number = ++builder->scope_count;
    builder->scopes[++builder->depth] = scope;
}

xejit_value xejit_build_loop(xejit_builder *builder, xejit_value first, xejit_value end, int32_t step)
{
    BUILDING(builder, no_value);
    Program *program = builder->program;
    DEMAND(builder, step > 0, "the step is %d: expected a positive one", step);
    Scope loop = {SCOPE_LOOP, 0, new_scalar(program, TYPE_D), find_single(builder, end, XEJIT_S32, "the end"),
                  step};
    emit_mov(program, 1, loop.index, find_single(builder, first, XEJIT_S32, "the first index"));
    open_scope(builder, loop);
    emit_compare(program, 1, FLAG_BRANCH, loop.index, CONDITION_LT, loop.end);
    emit_if(program, lanes_where(1, FLAG_BRANCH));
    emit_loop(program);
    return add_value(builder, value_in(loop.index, XEJIT_S32, 1));
}

void xejit_build_if(xejit_builder *builder, xejit_value condition)
{
    BUILDING(builder, );
    emit_compare(builder->program, 1, FLAG_BRANCH,
                 find_single(builder, condition, XEJIT_S32, "the condition"), CONDITION_NE, int_immediate(0));
    open_scope(builder, (Scope){.kind = SCOPE_IF});
    emit_if(builder->program, lanes_where(1, FLAG_BRANCH));
}

void xejit_build_else(xejit_builder *builder)
{
    BUILDING(builder, );
    DEMAND(builder, builder->scopes[builder->depth].kind == SCOPE_IF,
           "the innermost open block must be an xejit_build_if with no else yet");
    builder->depth--;
    open_scope(builder, (Scope){.kind = SCOPE_ELSE});
    emit_else(builder->program);
}

void xejit_build_end(xejit_builder *builder)
{
    BUILDING(builder, );
    DEMAND(builder, builder->depth > 0, "no loop or branch is open");
    const Scope *scope = &builder->scopes[builder->depth--];
    if (scope->kind == SCOPE_LOOP) {
        /* Saturating, so that a loop near the top of s32 still ends. */
        emit(builder->program, OP_ADD, (Mode){.lanes = 1, .saturate = true}, scope->index, scope->index,
             int_immediate(scope->step), no_operand);
        emit_compare(builder->program, 1, FLAG_BRANCH, scope->index, CONDITION_LT, scope->end);
        emit_end_loop(builder->program, lanes_where(1, FLAG_BRANCH));
    }
    emit_end_if(builder->program);
}
