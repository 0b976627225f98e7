#include "planner/kernel/arguments.h"

static Message chunk_load(int bytes)
{
    int element_bytes = bytes > 256 ? 8 : 4;
    return (Message){.kind = MESSAGE_LOAD,
                     .shape = SHAPE_BLOCK,
                     .space = SPACE_ARGUMENTS,
                     .element_bytes = (uint8_t)element_bytes,
                     .vector = (uint8_t)(bytes / element_bytes),
                     .cache = CACHE_BOTH};
}

/* All that one message can bring. */
static int preloaded_bytes(const Generator *gen)
{
    return 8 * gen->target->grf_bytes;
}

static Operand load_arguments(Generator *gen, int offset, int bytes)
{
    Program *program = gen->program;
    Operand address = new_vector(program, TYPE_UD, 1), data = new_vector(program, TYPE_UB, bytes);
    emit2(program, OP_AND, 1, address, thread_header(TYPE_UD, 0), immediate(TYPE_UD, ~63U));
    if (offset)
        emit2(program, OP_ADD, 1, address, lane_of(address, 0), int_immediate(offset));
    emit_message(program, lanes(1), chunk_load(bytes), address, data);
    return data;
}

/* The first chunks come in one load at entry. Later ones, which only long epilogues have, load when needed,
 * so that they take no registers from the main loop. */
void begin_arguments(Generator *gen)
{
    Operand data = load_arguments(gen, 0, preloaded_bytes(gen));
    gen->arguments.preload = gen->program->count - 1;
    for (int chunk = 0; chunk < preloaded_bytes(gen) / ARGUMENT_CHUNK_BYTES; chunk++)
        gen->arguments.chunks[chunk] = at_byte(data, chunk * ARGUMENT_CHUNK_BYTES);
}

/* Returns the bytes that it loads, once cut down to those in use. */
static int trim_preload(Generator *gen)
{
    int bytes = preloaded_bytes(gen);
    while (bytes / 2 >= max_int(gen->arguments.bytes, ARGUMENT_CHUNK_BYTES))
        bytes /= 2;
    Instruction *load = &gen->program->instructions[gen->arguments.preload];
    Message trimmed = chunk_load(bytes);
    load->message.element_bytes = trimmed.element_bytes;
    load->message.vector = trimmed.vector;
    load->message.dst_registers = (uint8_t)(bytes / gen->target->grf_bytes);
    gen->program->vregs[load->dst.vreg].bytes = (uint32_t)bytes;
    return bytes;
}

void finish_arguments(Generator *gen)
{
    int bytes = max_int((int)round_up(gen->arguments.bytes, ARGUMENT_CHUNK_BYTES), trim_preload(gen));

    /* The struct is an image of the whole block, and its spans are what lies between the pointers. */
    KernelInterface *interface = &gen->program->interface;
    interface->struct_bytes = gen->recipe.struct_bytes = bytes;
    interface->pointer_count = gen->recipe.pointer_count;
    int start = 0;
    for (int i = 0; i <= interface->pointer_count; i++) {
        int end = i < interface->pointer_count ? interface->pointer_offsets[i] : bytes;
        if (end > start)
            interface->spans[interface->span_count++] =
                (ArgumentSpan){(uint16_t)start, (uint16_t)start, (uint16_t)(end - start)};
        start = end + 8;
    }
}

static int reserve(Generator *gen, int bytes)
{
    Arguments *arguments = &gen->arguments;
    int offset = arguments->spare_dword;
    if (bytes == 4 && offset) {
        arguments->spare_dword = 0;
        return offset;
    }
    if (bytes > 4 && arguments->bytes % 8) {
        arguments->spare_dword = arguments->bytes;
        arguments->bytes += 4;
    }
    offset = arguments->bytes;
    arguments->bytes += bytes;
    if (arguments->bytes > MAX_ARGUMENT_BYTES)
        job_fail(gen->job, XEJIT_INTERNAL_ERROR, "the arguments exceed %d bytes", MAX_ARGUMENT_BYTES);
    return offset;
}

static Operand argument_at(Generator *gen, int offset, Type type)
{
    int chunk = offset / ARGUMENT_CHUNK_BYTES;
    Operand *data = &gen->arguments.chunks[chunk];
    if (data->file == FILE_NULL)
        remember(gen, data, load_arguments(gen, chunk * ARGUMENT_CHUNK_BYTES, ARGUMENT_CHUNK_BYTES));
    return with_stride(with_type(at_byte(*data, offset % ARGUMENT_CHUNK_BYTES), type), 0);
}

int put_on_tape(Generator *gen, Scalar x)
{
    ScalarNode *node = x.node;
    if (node && node->tape_position)
        return node->tape_position - 1;
    TapeEntry entry = {.is_constant = !node, .value = x.value};
    if (node) {
        entry.op = node->op;
        entry.value = node->left.value;
        if (node->op != SCALAR_PARAMETER) {
            entry.left = (uint16_t)put_on_tape(gen, node->left);
            entry.right = (uint16_t)put_on_tape(gen, node->right);
        }
    }
    LaunchRecipe *recipe = &gen->recipe;
    if (recipe->tape_count == MAX_TAPE)
        job_fail(gen->job, XEJIT_INTERNAL_ERROR, "the launch needs over %d values", MAX_TAPE);
    if (recipe->tape_count == gen->arguments.tape_capacity)
        recipe->tape = job_grow(gen->job, recipe->tape, sizeof(TapeEntry), &gen->arguments.tape_capacity);
    recipe->tape[recipe->tape_count++] = entry;
    if (node)
        node->tape_position = recipe->tape_count;
    return recipe->tape_count - 1;
}

Operand launch_argument(Generator *gen, Scalar x, bool wide)
{
    int offset = x.node ? x.node->argument_offset[wide] - 1 : -1;
    if (offset < 0) {
        int bytes = wide ? 8 : 4;
        offset = reserve(gen, bytes);
        LaunchRecipe *recipe = &gen->recipe;
        if (recipe->argument_count == gen->arguments.argument_capacity)
            recipe->arguments =
                job_grow(gen->job, recipe->arguments, sizeof(Argument), &gen->arguments.argument_capacity);
        recipe->arguments[recipe->argument_count++] =
            (Argument){(uint16_t)put_on_tape(gen, x), (uint16_t)offset, (uint16_t)bytes};
        if (x.node)
            x.node->argument_offset[wide] = offset + 1;
    }
    return argument_at(gen, offset, wide ? TYPE_Q : TYPE_D);
}

Operand pointer_argument(Generator *gen, ScalarNode *node)
{
    LaunchRecipe *recipe = &gen->recipe;
    int slot = (int)node->left.value, i = 0;
    while (i < recipe->pointer_count && recipe->pointers[i].slot != slot)
        i++;
    if (i == recipe->pointer_count) {
        int offset = reserve(gen, 16);
        gen->program->interface.pointer_offsets[i] = (uint16_t)offset;
        recipe->pointers[recipe->pointer_count++] = (PointerArgument){(uint16_t)slot, (uint16_t)(offset + 8)};
    }
    return argument_at(gen, recipe->pointers[i].offset_position - (node->op == SCALAR_POINTER ? 8 : 0),
                       TYPE_Q);
}
