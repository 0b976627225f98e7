#include "kernel.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/gpu.h"
#include "support/opencl.h"

typedef struct Trial {
    const Target *target;
    int registers;
    Kernel kernel;
    void (*test)(Kernel *kernel);
} Trial;

static void run_trial(Job *job, void *context)
{
    Trial *trial = context;
    trial->kernel.program = new_program(job, trial->target, trial->registers);
    trial->test(&trial->kernel);
}

static void with_program_for(const Target *target, int registers, uint64_t seed, void (*test)(Kernel *kernel))
{
    Job job = {0};
    Trial trial = {target, registers, {.seed = seed}, test};
    if (job_try(&job, run_trial, &trial) != XEJIT_SUCCESS)
        fail_kernel(&trial.kernel, "%s", job.reason);
    job_release(&job);
}

void with_program(int registers, uint64_t seed, void (*test)(Kernel *kernel))
{
    with_program_for(target_named(test_hw()), registers, seed, test);
}

void with_wide_program(int registers, uint64_t seed, void (*test)(Kernel *kernel))
{
    const Target *target = target_named(test_hw());
    with_program_for(target->grf_bytes == GRF ? target : target_of(HW_XEHPC), registers, seed, test);
}

void for_seeds(int count, int registers, void (*test)(Kernel *kernel))
{
    const char *only = getenv("XEJIT_TEST_SEED"), *scale = getenv("XEJIT_TEST_SCALE");
    uint64_t first = only ? strtoull(only, NULL, 10) : 1;
    uint64_t total = only ? 1 : (uint64_t)count * (scale ? strtoull(scale, NULL, 10) : 1);
    for (uint64_t seed = first; seed < first + total; seed++)
        with_program(registers, seed, test);
}

void begin_kernel(Kernel *kernel)
{
    Program *program = kernel->program;
    program->interface.pointer_count = 1;
    emit_entry(program);
    Operand block = new_scalar(program, TYPE_UD), arguments = new_vector(program, TYPE_UQ, 1);
    emit2(program, OP_AND, 1, block, thread_header(TYPE_UD, 0), immediate(TYPE_UD, ~63U));
    emit_message(program, lanes(1),
                 (Message){.shape = SHAPE_BLOCK, .space = SPACE_ARGUMENTS, .element_bytes = 4, .vector = 2},
                 block, arguments);
    kernel->buffer = lane_of(arguments, 0);
}

void end_kernel(Kernel *kernel)
{
    emit_end_of_thread(kernel->program);
    if (!allocate_registers(kernel->program))
        fail_kernel(kernel, "it needs %d registers", kernel->program->registers_used);
    annotate_dependencies(kernel->program);
    validate_program(kernel->program);
}

void transfer(Kernel *kernel, MessageKind kind, Operand data, int offset, int registers)
{
    for (int done = 0, count = 8 * kernel->program->target->grf_bytes / GRF; done < registers;
         done += count) {
        while (done + count > registers)
            count /= 2;
        Operand address = new_scalar(kernel->program, TYPE_UQ);
        emit2(kernel->program, OP_ADD, 1, address, kernel->buffer, int_immediate(offset + done * GRF));
        Message block = {.kind = kind, .shape = SHAPE_BLOCK, .element_bytes = 8, .vector = 8 * count};
        emit_message(kernel->program, lanes(1), block, address, data.file ? at_byte(data, done * GRF) : data);
    }
}

bool try_kernel(const Kernel *kernel, void *buffer, size_t bytes)
{
    TestDevice gpu = open_test_device(NULL);
    Bytes zebin = package_zebin(kernel->program, encode_program(kernel->program));
    const unsigned char *binary = zebin.data;
    size_t size = (size_t)kernel->program->interface.simd;
    cl_mem memory = create_test_buffer(gpu, bytes, buffer);
    cl_program program = clCreateProgramWithBinary(gpu.context, 1, &gpu.id, &zebin.size, &binary, NULL, NULL);
    bool built = clBuildProgram(program, 0, NULL, NULL, NULL, NULL) == CL_SUCCESS;
    cl_kernel entry = built ? clCreateKernel(program, kernel->program->interface.name, NULL) : NULL;
    cl_event done = NULL;
    bool ran =
        entry && clSetKernelArg(entry, 0, sizeof(cl_mem), &memory) == CL_SUCCESS &&
        clEnqueueNDRangeKernel(gpu.queue, entry, 1, NULL, &size, &size, 0, NULL, &done) == CL_SUCCESS &&
        clWaitForEvents(1, &done) == CL_SUCCESS &&
        clEnqueueReadBuffer(gpu.queue, memory, CL_TRUE, 0, bytes, buffer, 0, NULL, NULL) == CL_SUCCESS;
    if (done)
        clReleaseEvent(done);
    if (entry)
        clReleaseKernel(entry);
    clReleaseProgram(program);
    clReleaseMemObject(memory);
    close_test_device(gpu);
    return ran;
}

void run_kernel(const Kernel *kernel, void *buffer, size_t bytes)
{
    if (!try_kernel(kernel, buffer, bytes))
        fail_kernel(kernel, "the simulator refused it");
}

const char *listing(const Program *program)
{
    Text text = {.job = program->job};
    print_program(&text, program);
    return text.chars ? text.chars : "";
}

int count_opcode(const Program *program, Opcode opcode)
{
    int count = 0;
    for (int index = 0; index < program->count; index++)
        count += program->instructions[index].opcode == opcode;
    return count;
}

void fail_kernel(const Kernel *kernel, const char *format, ...)
{
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fputs(listing(kernel->program), stderr);
    ck_abort_msg("seed %" PRIu64 " %s: %s", kernel->seed, kernel->about ? kernel->about : "", reason);
}
