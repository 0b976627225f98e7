/* Resolves each instruction's registers, refuses what cannot run, and picks its handler. */
#include "sim/exec/operation.h"
#include "sim/exec/vector.h"

typedef struct Extent {
    uint32_t at, end;
} Extent;

/* From a register to the end of its file. */
static Extent register_extent(const SimKernel *kernel, const SimOperand *operand)
{
    uint32_t grf_bytes = kernel->gpu->grf_bytes, reg = operand->reg;
    switch (operand->file) {
    case SIM_FILE_GRF: return (Extent){reg * grf_bytes, kernel->info.grf_count * grf_bytes};
    case SIM_FILE_ACC: return (Extent){SIM_ACC_AT + reg * grf_bytes, SIM_ACC_AT + 16 * grf_bytes};
    case SIM_FILE_FLAG:
        return (Extent){SIM_FLAG_AT + reg * 4, SIM_FLAG_AT + kernel->gpu->flag_registers * 4u};
    case SIM_FILE_ADDRESS: return (Extent){SIM_ADDRESS_AT + reg * 64, SIM_CONTROL_AT};
    case SIM_FILE_CONTROL: return (Extent){SIM_CONTROL_AT + reg * 64, SIM_STATE_AT};
    case SIM_FILE_STATE: return (Extent){SIM_STATE_AT + reg * 16, SIM_SCALAR_AT};
    case SIM_FILE_SCALAR: return (Extent){SIM_SCALAR_AT + reg * 64, SIM_SPECIAL_AT};
    case SIM_FILE_NONE:
    case SIM_FILE_NULL:
    case SIM_FILE_IMMEDIATE: return (Extent){SIM_NULL_AT, UINT32_MAX};
    case SIM_FILE_MESSAGE: return (Extent){SIM_SPECIAL_AT, SIM_SPECIAL_AT + 32};
    default: return (Extent){SIM_SPECIAL_AT + 32, SIM_NULL_AT};
    }
}

static uint32_t region_bytes(const SimOperand *operand, unsigned lanes)
{
    unsigned columns = lanes < operand->width ? lanes : operand->width, rows = lanes / columns;
    return ((rows - 1) * operand->vstride + (columns - 1) * operand->hstride + 1) *
           sim_types[operand->type].bytes;
}

int sim_lane_stride(const SimOperand *operand, unsigned lanes)
{
    bool even = operand->width == 1 || operand->width >= lanes ||
                operand->vstride == operand->width * operand->hstride;
    int stride = lanes == 1 ? 0
                            : (operand->width == 1 ? operand->vstride : operand->hstride) *
                                  sim_types[operand->type].bytes;
    return even && stride <= UINT8_MAX ? stride : -1;
}

static uint32_t operand_bytes(const SimInstruction *instruction, unsigned index)
{
    switch (instruction->form) {
    case SIM_FORM_DPAS: return sim_dpas_operand_bytes(instruction, index);
    case SIM_FORM_SEND:
    case SIM_FORM_SYNC: return 1;
    case SIM_FORM_BRANCH: return index == 0 || instruction->opcode == SIM_OP_RET ? 8 : 4;
    default: return region_bytes(operand_of(instruction, index), instruction->exec_size);
    }
}

static const char *place_operands(const SimKernel *kernel, SimOperation *operation)
{
    for (unsigned i = 0; i < 4; i++) {
        const SimOperand *operand = operand_of(operation->instruction, i);
        Extent extent = register_extent(kernel, operand);
        operation->at[i] = (uint16_t)(extent.at + operand->offset);
        if (operand->file != SIM_FILE_NONE && !operand->indirect &&
            extent.at + operand->offset + operand_bytes(operation->instruction, i) > extent.end)
            return operand->file == SIM_FILE_GRF ? "an operand lies beyond the kernel's grf_count"
                                                 : "an operand lies beyond its register";
    }
    return NULL;
}

static const char *dpas_problem(const SimKernel *kernel, const SimInstruction *instruction)
{
    const SimOperand *b = &instruction->src[1], *a = &instruction->src[2];
    if (instruction->opcode == SIM_OP_DPASW && !kernel->gpu->has_fused_eus)
        return "only a GPU with fused EUs has dpasw";
    if (instruction->systolic_depth != 8 || instruction->exec_size != kernel->gpu->native_simd)
        return "dpas has depth 8 and the GPU's native width";
    if (a->file != SIM_FILE_GRF || b->file != SIM_FILE_GRF || instruction->dst.file != SIM_FILE_GRF ||
        (instruction->src[0].file != SIM_FILE_GRF && instruction->src[0].file != SIM_FILE_NULL))
        return "dpas works on general registers";
    bool is_float = sim_types[a->type].is_float;
    if (is_float ? a->type != b->type ||
                       (a->type != SIM_TYPE_HF && a->type != SIM_TYPE_BF && a->type != SIM_TYPE_TF32)
                 : sim_types[a->type].bits > 8 || sim_types[b->type].bits > 8)
        return "dpas multiplies hf, bf or tf32 by the same, or integers of at most 8 bits";
    for (unsigned i = 0; i < 2; i++) {
        const SimOperand *sum = operand_of(instruction, i);
        bool fits = is_float ? sum->type == SIM_TYPE_F || (sum->type == a->type && a->type != SIM_TYPE_TF32)
                             : sim_types[sum->type].bytes == 4;
        if (!fits && sum->file != SIM_FILE_NULL)
            return "dpas accumulates in dwords, or in its 16-bit float type";
    }
    return NULL;
}

static const char *unsupported(const SimKernel *kernel, const SimInstruction *instruction)
{
    if (instruction->form == SIM_FORM_DPAS)
        return dpas_problem(kernel, instruction);
    if (instruction->opcode == SIM_OP_BRD || instruction->opcode == SIM_OP_BRC ||
        instruction->opcode == SIM_OP_SRND ||
        (instruction->opcode == SIM_OP_MATH && instruction->function == SIM_MATH_IDIV))
        return "this operation is not simulated";
    if (instruction->dst.file == SIM_FILE_IP || instruction->dst.file == SIM_FILE_CHANNEL_ENABLE)
        return "writing this register is not simulated";
    if ((instruction->reads_acc || instruction->writes_acc) &&
        instruction->dst.offset + region_bytes(&instruction->dst, instruction->exec_size) >
            4u * kernel->gpu->grf_bytes)
        return "its implicit accumulator lies beyond the accumulators";
    return NULL;
}

static const SimOperation *do_nothing(SimThread *thread, const SimOperation *operation,
                                      const SimOperation *end)
{
    (void)thread;
    (void)end;
    return operation + 1;
}

static Handler *choose_handler(SimOperation *operation, const VectorHandlers *vector, bool reference)
{
    const SimInstruction *instruction = operation->instruction;
    switch (instruction->form) {
    case SIM_FORM_SEND:
    case SIM_FORM_BRANCH: return NULL;
    case SIM_FORM_NONE: return do_nothing;
    case SIM_FORM_SYNC: return instruction->function == SIM_SYNC_BAR ? NULL : do_nothing;
    case SIM_FORM_DPAS: return sim_is_dummy_dpas(instruction) ? do_nothing : vector->dpas;
    default: break;
    }
    if (reference)
        return sim_general_handler;
    Handler *handler = instruction->exec_size == 1 ? sim_choose_integer_handler(operation) : NULL;
    if (!handler)
        handler = sim_choose_vector_handler(operation, vector);
    if (!handler)
        handler = sim_choose_integer_handler(operation);
    return handler ? handler : sim_general_handler;
}

/* Where it matters whether the other thread of a fused pair is there too. */
static bool is_meeting_point(const SimKernel *kernel, uint32_t index)
{
    const SimInstruction *instruction = &kernel->instructions[index];
    return kernel->gpu->has_fused_eus && instruction->form == SIM_FORM_DPAS &&
           (instruction->opcode == SIM_OP_DPASW || index == 0 || !instruction[-1].atomic);
}

void sim_prepare_operations(SimKernel *kernel)
{
    bool reference;
    const VectorHandlers *vector = sim_vector_handlers(&reference);
    uint32_t stretch_end = kernel->instruction_count;
    for (uint32_t i = kernel->instruction_count + 1; i-- > 0;) {
        SimOperation *operation = &kernel->operations[i];
        const SimInstruction *instruction = operation->instruction = &kernel->instructions[i];
        operation->lane_count = instruction->exec_size;
        operation->source_count = instruction->source_count;
        operation->needed_lanes =
            instruction->no_mask ? 0 : first_lanes(instruction->exec_size) << instruction->channel_offset;
        if (!operation->problem)
            operation->problem = unsupported(kernel, instruction);
        if (!operation->problem)
            operation->problem = place_operands(kernel, operation);
        if (!operation->problem)
            operation->run = choose_handler(operation, vector, reference);
        if (instruction->opcode == SIM_OP_DPASW)
            sim_prepare_shared_rows(operation);
        if (!operation->run || is_meeting_point(kernel, i))
            stretch_end = i;
        operation->stretch_end = stretch_end;
    }
}
