#include "runtime/binding.h"

#include <stdio.h>

#include "runtime/overlap.h"

typedef struct Name {
    char text[32];
} Name;

static Name name_of(const xejit_op *op, xejit_arg arg)
{
    Name name;
    if (arg >= XEJIT_ARG_POST_OP)
        snprintf(name.text, sizeof name.text,
                 op->request.kind == REQUEST_FUSED ? "tensor %d" : "the operand of post-op %d",
                 (int)(arg - XEJIT_ARG_POST_OP));
    else
        snprintf(name.text, sizeof name.text, "%s", arg_name(arg));
    return name;
}

static bool is_given(const xejit_memory *memory)
{
    return memory && (memory->buffer || memory->usm);
}

static cl_int locate_buffer(cl_mem buffer, size_t offset, Location *location)
{
    cl_mem parent = NULL;
    void *host = NULL;
    size_t bytes = 0, origin = 0;
    cl_int error = clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    if (error == CL_SUCCESS)
        error = clGetMemObjectInfo(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, NULL);
    if (error == CL_SUCCESS && parent)
        error = clGetMemObjectInfo(buffer, CL_MEM_OFFSET, sizeof origin, &origin, NULL);
    if (error == CL_SUCCESS)
        error = clGetMemObjectInfo(buffer, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
    /* Intel's driver starts a sub-buffer at any multiple of 4 bytes. */
    *location =
        (Location){parent ? parent : buffer, origin + offset, (origin + offset) % FULL_ALIGNMENT, bytes};
    /* Buffers that are made on the caller's memory meet there, though they have no parent in common. */
    if (host) {
        location->root = NULL;
        location->start = (uintptr_t)host + offset;
    }
    return error;
}

static xejit_status locate(const xejit_op *op, const xejit_memory *memory, Location *location)
{
    if (memory->buffer) {
        cl_int error = locate_buffer(memory->buffer, memory->offset, location);
        return error == CL_SUCCESS ? XEJIT_SUCCESS : report_opencl(error, "clGetMemObjectInfo");
    }
    size_t address = (uintptr_t)memory->usm + memory->offset;
    *location = (Location){NULL, address, address % FULL_ALIGNMENT, SIZE_MAX};
    return op->engine->set_usm_argument
               ? XEJIT_SUCCESS
               : report(XEJIT_INVALID_ARGUMENT, "%s is a USM pointer, which this platform lacks",
                        name_of(op, memory->arg).text);
}

static xejit_status check_size(const xejit_op *op, const xejit_memory *memory, const Location *location,
                               size_t bytes)
{
    size_t size = location->buffer_bytes;
    if (memory->buffer && (memory->offset > size || bytes > size - memory->offset))
        return report(XEJIT_INVALID_ARGUMENT, "%s needs %zu bytes from offset %zu, and its buffer has %zu",
                      name_of(op, memory->arg).text, bytes, memory->offset, size);
    return XEJIT_SUCCESS;
}

static xejit_status bind_tensor(Binding *binding, const xejit_op *op, int index)
{
    const DeclaredTensor *declared = &op->tensors[index];
    const xejit_memory *memory = binding->memories[declared->arg];
    Location *location = &binding->locations[index];
    if (!is_given(memory))
        return report(XEJIT_INVALID_ARGUMENT, "no memory was given for %s (argument %d)",
                      name_of(op, declared->arg).text, (int)declared->arg);
    xejit_status status = locate(op, memory, location);
    if (status != XEJIT_SUCCESS)
        return status;
    size_t phase = location->phase;
    if (phase && phase % (size_t)element_bytes(declared->tensor.type))
        return report(XEJIT_INVALID_ARGUMENT, "%s is not aligned to %d bytes",
                      name_of(op, declared->arg).text, element_bytes(declared->tensor.type));
    /* Messages tell apart only 64 bytes, 4 bytes and less, so that few sequences are needed. */
    binding->misalignments[declared->arg] = phase == 0 ? 0 : phase % 4 == 0 ? 4 : 1;
    return check_size(op, memory, location, declared->bytes);
}

/* Whether each element of `input` is needed only for the element of `output` that has its index, once any
 * sums over it are complete. The thread that writes an element is then the last to read it. */
static bool may_overwrite(const xejit_op *op, xejit_arg output, xejit_arg input)
{
    if (output != XEJIT_ARG_DST && output != XEJIT_ARG_DIFF_SRC)
        return false;
    if (input >= XEJIT_ARG_POST_OP || input == XEJIT_ARG_BIAS)
        return true;
    return (op->request.kind == REQUEST_GROUP_NORM || op->request.kind == REQUEST_REORDER) &&
           (input == XEJIT_ARG_SRC || input == XEJIT_ARG_DIFF_DST);
}

static xejit_status check_elements(const xejit_op *op, const DeclaredTensor *output,
                                   const DeclaredTensor *other, int64_t distance)
{
    bool has_in_place_form = may_overwrite(op, output->arg, other->arg);
    if (has_in_place_form && !distance && have_same_layout(&output->tensor, &other->tensor))
        return XEJIT_SUCCESS;
    Overlap overlap = find_overlap(&output->tensor, &other->tensor, distance);
    if (overlap == OVERLAP_NONE)
        return XEJIT_SUCCESS;
    return report(
        XEJIT_INVALID_ARGUMENT, "%s %s %s: give it memory of its own%s", name_of(op, output->arg).text,
        overlap == OVERLAP_SOME ? "overlaps" : "is interleaved too irregularly to be told apart from",
        name_of(op, other->arg).text,
        has_in_place_form ? ", or give both the same start, sizes, layout and element size" : "");
}

/* Only tensors whose spans meet need a closer look. */
static xejit_status check_output(const Binding *binding, const xejit_op *op, const DeclaredTensor *output,
                                 const Location *location)
{
    for (int i = 0; i < op->tensor_count; i++) {
        const DeclaredTensor *other = &op->tensors[i];
        if (other == output || !other->bytes || binding->locations[i].root != location->root)
            continue;
        int64_t distance = (int64_t)(binding->locations[i].start - location->start);
        if (distance >= (int64_t)output->bytes || distance <= -(int64_t)other->bytes)
            continue;
        xejit_status status = check_elements(op, output, other, distance);
        if (status != XEJIT_SUCCESS)
            return status;
    }
    return XEJIT_SUCCESS;
}

static xejit_status index_memories(Binding *binding, const xejit_op *op, const xejit_memory *memories,
                                   size_t count)
{
    for (size_t i = 0; i < count; i++) {
        xejit_arg arg = memories[i].arg;
        if ((unsigned)arg >= ARG_COUNT || binding->memories[arg])
            return report(XEJIT_INVALID_ARGUMENT, "argument %d is unknown, or is given twice", (int)arg);
        binding->memories[arg] = &memories[i];
        if (op->declared_args >> arg & 1 || arg == XEJIT_ARG_SCRATCH || !is_given(&memories[i]))
            continue;
        if (arg > XEJIT_ARG_FAULT && arg < XEJIT_ARG_POST_OP)
            return report(XEJIT_INVALID_ARGUMENT, "argument %d is unknown", (int)arg);
        return report(XEJIT_INVALID_ARGUMENT,
                      "memory was given for %s (argument %d), which the operation was not created to use",
                      name_of(op, arg).text, (int)arg);
    }
    return XEJIT_SUCCESS;
}

xejit_status bind_tensors(Binding *binding, const xejit_op *op, const xejit_memory *memories, size_t count)
{
    xejit_status status = index_memories(binding, op, memories, count);
    for (int i = 0; i < op->tensor_count && status == XEJIT_SUCCESS; i++)
        if (op->tensors[i].bytes)
            status = bind_tensor(binding, op, i);
    for (int i = 0; i < op->tensor_count && status == XEJIT_SUCCESS; i++)
        if (op->tensors[i].bytes && op->tensors[i].is_output)
            status = check_output(binding, op, &op->tensors[i], &binding->locations[i]);
    return status;
}

xejit_status bind_given_scratch(Binding *binding, const xejit_op *op, const Sequence *sequence)
{
    const xejit_memory *given = binding->memories[XEJIT_ARG_SCRATCH];
    size_t bytes = sequence->scratch_bytes;
    binding->memories[XEJIT_ARG_SCRATCH] = NULL;
    /* Misaligned tensors may need more than the caller was told to give. */
    if (!bytes || !is_given(given) || bytes > op->sequences->scratch_bytes)
        return XEJIT_SUCCESS;
    Location location;
    xejit_status status = locate(op, given, &location);
    if (status != XEJIT_SUCCESS || location.phase)
        return status;
    binding->memories[XEJIT_ARG_SCRATCH] = given;
    DeclaredTensor scratch = {
        .arg = XEJIT_ARG_SCRATCH,
        .bytes = bytes,
        .tensor = {.type = XEJIT_U8, .rank = 1, .sizes = {(int64_t)bytes}, .strides = {1}}};
    status = check_size(op, given, &location, bytes);
    return status == XEJIT_SUCCESS ? check_output(binding, op, &scratch, &location) : status;
}
